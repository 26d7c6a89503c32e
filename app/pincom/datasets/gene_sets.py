"""Gene sets from GMT and GAF files."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

from pincom.datasets import limits
from pincom.datasets.reading import first_lines, identify, text_file
from pincom.datasets.roles import names_ids
from pincom.datasets.text.lines import Line
from pincom.errors import InputError
from pincom.model.align import list_some, match_names

_GO_TERM = re.compile(r"[A-Z]+:\d{7}")
_NO_TITLE = re.compile(r"|n/?a|none|null|-|https?://.*", re.IGNORECASE)
_GAF_COLUMNS = 15
_PROBED_LINES = 200


@dataclass(frozen=True)
class GeneSets:
    """Named sets of genes.

    Attributes
    ----------
    aliases : dict
        Every name that stands for exactly one member, and that member.
    annotations : int
        The lines of a GAF that were used; 0 for a GMT.
    """

    format: str
    members: dict[str, frozenset[str]]
    descriptions: dict[str, str]
    aliases: dict[str, str] = field(default_factory=dict)
    annotations: int = 0

    def titles(self) -> dict[str, str]:
        """The descriptions that say something. A GAF has none, only each term's branch."""
        described = self.descriptions.items() if self.format == "GMT" else ()
        return {name: text for name, text in described if not _NO_TITLE.fullmatch(text)}

    def names_for(self, ids: Iterable[str]) -> list[str]:
        """The aliases that `ids` may be matched to, exactly or after a repair.

        Human pathways list pathogens' genes too, which start with a small letter. Where those are
        the exception only an exact match counts: `ptpA` is not `PTPA`, nor `tat` `TAT`.
        Beside a gene's own symbol, its synonym names another gene, which the file may not list.
        """
        ids = set(ids)
        small = {name for name in self.aliases if name[:1].islower()}
        foreign = small.difference(ids) if 2 * len(small) < len(self.aliases) else set()
        return [
            name
            for name, gene in self.aliases.items()
            if name not in foreign and (name == gene or gene not in ids)
        ]

    def among(self, ids: Sequence[str]) -> dict[str, frozenset[str]]:
        """Each set as those of `ids` that name its members, by symbol, accession or synonym."""
        names = self.names_for(ids)
        written = defaultdict(list)
        for name, place in zip(ids, match_names(ids, names).places, strict=True):
            if place >= 0:
                written[self.aliases[names[place]]].append(name)
        found = frozenset(written)
        return {
            title: frozenset(chain.from_iterable(map(written.__getitem__, genes & found)))
            for title, genes in self.members.items()
        }


def holds_gene_sets(path: Path, name: str) -> bool:
    """Whether a file called `name` is a GMT or a GAF, and not a sample sheet."""
    if identify(path) != "table":
        return False
    lines = first_lines(text_file(path), _PROBED_LINES)
    if _is_gaf(lines) or ".gmt" in name.casefold():
        return True
    if re.search(r"\.(csv|tsv)(\.gz)?$", name, re.IGNORECASE):
        return False
    # Under another name, a GMT is known by its ragged lines, or by MSigDB's descriptions.
    rows = [line.split("\t") for line in lines]
    if len(rows) < 2 or min(map(len, rows)) < 3 or names_ids(rows[0][0]):
        return False
    ragged = 2 * max(Counter(map(len, rows)).values()) <= len(rows)
    return ragged or all(re.match(r"https?:|na$", row[1]) for row in rows)


def read_gene_sets(path: Path, aspect: str | None = None) -> GeneSets:
    """Read a GMT or a GAF. Of a GAF, `aspect` keeps one branch: P, F or C."""
    file = text_file(path, limits.MAX_LABEL_BYTES)
    is_gaf = _is_gaf(first_lines(file, _PROBED_LINES))
    sets = _read_gaf(file.lines(), aspect) if is_gaf else _read_gmt(file.lines())
    if not any(sets.members.values()):
        raise InputError(
            "The file holds no gene sets. A GMT has one set a line: its name, a description and "
            "its genes, separated by tabs.",
            "empty_file",
        )
    return sets


def _is_gaf(lines: Sequence[str]) -> bool:
    if lines and lines[0].startswith("!gaf-version"):
        return True
    cells = next((line.split("\t") for line in lines if not line.startswith("!")), [])
    return len(cells) >= _GAF_COLUMNS and bool(_GO_TERM.fullmatch(cells[4])) and len(cells[8]) == 1


def _read_gmt(lines: Iterable[Line]) -> GeneSets:
    members: dict[str, frozenset[str]] = {}
    descriptions = {}
    for number, text in lines:
        name, *cells = map(_unquoted if '"' in text else str.strip, text.split("\t"))
        if not any(cells) and (not name or name.startswith("#")):
            continue
        if not cells or not name:
            raise InputError(
                f"Line {number} is not a gene set: it needs a name, a description and genes, "
                "separated by tabs.",
                "bad_gene_set",
            )
        genes = frozenset(filter(None, cells[1:]))
        if members.get(name, genes) != genes:
            raise InputError(
                f"Line {number}: the set {list_some([name])} occurs more than once, with other "
                "genes. Rename one.",
                "duplicate_sets",
            )
        members[name], descriptions[name] = genes, cells[0]
    genes = frozenset().union(*members.values())
    return GeneSets("GMT", members, descriptions, {gene: gene for gene in sorted(genes)})


def _unquoted(cell: str) -> str:
    # Excel puts quotes around any cell that holds a comma.
    cell = cell.strip()
    return cell[1:-1].replace('""', '"') if len(cell) > 1 and cell[0] == cell[-1] == '"' else cell


def _read_gaf(lines: Iterable[Line], aspect: str | None) -> GeneSets:
    members = defaultdict(set)
    aspects, accessions = {}, {}
    symbols = set()
    synonyms = defaultdict(set)
    count = 0
    for number, text in lines:
        if text.startswith("!") or not text.strip():
            continue
        cells = text.split("\t")
        if len(cells) < _GAF_COLUMNS:
            raise InputError(
                f"Line {number} has {len(cells)} fields, where a GAF has 15 to 17, separated by "
                "tabs. Fetch the file again.",
                "wrong_width",
            )
        accession, symbol, qualifier, term = cells[1:5]
        # Every line says whose names these are, even one whose term is not used.
        gene = accessions[accession] = symbol or accession
        symbols.add(gene)
        for synonym in filter(None, cells[10].split("|")):
            synonyms[synonym].add(gene)
        if "NOT" not in qualifier.upper().split("|") and aspect in (None, cells[8]):
            count += 1
            members[term].add(gene)
            aspects[term] = cells[8]
    aliases = {name: genes.pop() for name, genes in synonyms.items() if len(genes) == 1}
    aliases |= accessions | {gene: gene for gene in sorted(symbols)}
    sets = {term: frozenset(genes) for term, genes in members.items()}
    return GeneSets("GAF", sets, aspects, aliases, count)
