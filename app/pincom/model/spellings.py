"""Other spellings of a whole list of ids: without what a pipeline added to each of them.

A list follows one convention, so a spelling is judged on a sample of it and then applies to all.
"""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

_PROBED = 100
_LEAST_FOR_CONVENTION = 5
_MOST_FIELDS = 8

ACCESSION = (
    r"ENS[A-Z]*[GTP]\d{6,}(?:\.\d+)?|[NX][MR]_\d+(?:\.\d+)?|(?:HGNC|MGI):\d+|FBgn\d+|WBGene\d+"
    r"|AT[1-5CM]G\d{5}|ILMN_\d+|\d+(?:_[a-z])?_at"
)
_JOINT = r"[-|_:;,.~/ (\[]+"
_JOINED = (
    re.compile(rf"(?P<id>{ACCESSION}){_JOINT}(?P<symbol>\w[^|]*?)[)\]]?"),
    re.compile(rf"(?P<symbol>[^|]+?){_JOINT}(?P<id>{ACCESSION})[)\].]?"),
    re.compile(r"(?P<symbol>[^|]+?)(?:\|| ?\(|\.\.)(?P<id>\d+)[).]?"),
    re.compile(r"(?P<id>\d+)\|(?P<symbol>[^|]+)"),
)
# `AC000061.1` and `probe_12` have this form too, so the parts must tell every name apart.
_JOINED_LOOSELY = (
    re.compile(r"(?P<symbol>[A-Za-z].*?)[_:. ]+(?P<id>\d+)"),
    re.compile(r"(?P<id>\d+)[_: ]+(?P<symbol>[A-Za-z].*)"),
)
# Cell Ranger pads the shorter name of two genomes with underscores, and Seurat makes them hyphens.
_GENOME = re.compile(
    r"((?:GRC[a-z]\d+|(?:hg|mm|rn|dm|ce)\d+|[a-z]{3}[A-Z][a-z]{2}\d+|(?i:human|mouse))"
    r"(?:\.p\d+)?(?:[-_.]\d{4}[-_.]A)?)[-_.]+"
)
_OTHER_GENOME = re.compile(r"([A-Za-z][^_]*)_+")
# The second is that of a GFF file's ids. Any other word before a colon names a block.
_PREFIX = re.compile(r".*_|gene[-:]")
_SURE_FIELD = re.compile(rf"{ACCESSION}|chr\w+")
_CELL_BARCODE = re.compile(r"[ACGT]{12,}")
_LAST_SUFFIX = re.compile(r"(.*[ACGT]{12}.*?)[-_.:][^-_.:]+")
_TCGA = re.compile(
    r"(?P<patient>(?:TCGA|TARGET)[-._]\w\w[-._][A-Z\d]{4,6})"
    r"(?:[-._](?P<sample>\d\d)(?P<vial>[A-Z])?(?P<portion>[-._]\d\d[A-Z]?)?.*)?",
    re.IGNORECASE,
)
_NORMAL_OR_CONTROL = range(10, 30)


@dataclass(frozen=True)
class Spelling:
    """A list's names in another form. A name that has no such form is empty.

    Attributes
    ----------
    genome : str
        The genome whose genes these are, if the list names it.
    alone : bool
        Whether it may only be compared with names as they are written.
    least_share : float
        The share of the shorter list that must match, where a few names match by chance.
    """

    names: Sequence[str]
    cause: str = ""
    genome: str = ""
    alone: bool = False
    least_share: float = 0.0


def spellings(names: Sequence[str]) -> list[Spelling]:
    """The names as they are written, and then in each other form that they have.

    >>> [list(one.names) for one in spellings(["TP53|7157"])]
    [['TP53|7157'], ['7157'], ['TP53']]
    """
    probed = list(filter(None, names[:: len(names) // _PROBED + 1]))
    forms = (
        _parts,
        _fields,
        _without_genome,
        _without_prefix,
        _shorter_tcga_barcodes,
        _bare_cell_barcodes,
    )
    return [Spelling(names), *(one for form in forms if probed for one in form(names, probed))]


def unambiguous(names: Sequence[str], written: Sequence[str]) -> list[str]:
    """`names`, less those that stand for several of the names as `written`."""
    origins = defaultdict(set)
    for name, origin in zip(names, written, strict=True):
        origins[name].add(origin)
    return [name if len(origins[name]) == 1 else "" for name in names]


def tcga_patient(name: str) -> str:
    """The patient of a TCGA or TARGET barcode, and nothing for any other name."""
    return found["patient"] if (found := _TCGA.fullmatch(name)) else ""


def _parts(names: Sequence[str], probed: Sequence[str]) -> Iterator[Spelling]:
    forms = [form for form in _JOINED if any(map(form.fullmatch, probed))]
    forms = forms or [form for form in _JOINED_LOOSELY if _tells_apart(form, probed)]
    if not forms:
        return
    split = [
        None if "//" in name else next(filter(None, (form.fullmatch(name) for form in forms)), None)
        for name in names
    ]
    for part in ("id", "symbol"):
        parts = [found[part] if found else name for found, name in zip(split, names, strict=True)]
        yield Spelling(parts, "a symbol and an id being joined")


def _tells_apart(form: re.Pattern[str], probed: Sequence[str]) -> bool:
    split = list(filter(None, map(form.fullmatch, probed)))
    distinct = min(len({found[part] for found in split}) for part in ("id", "symbol"))
    return distinct >= max(_LEAST_FOR_CONVENTION, 0.9 * len(probed))


def _fields(names: Sequence[str], probed: Sequence[str]) -> Iterator[Spelling]:
    """As in GENCODE's records. Without an id or a chromosome, fields may be several genes."""
    for mark in ("|", "__"):
        if not all(mark in name for name in probed):
            continue
        columns = list(zip(*(name.split(mark) for name in probed), strict=False))
        if not any(all(map(_SURE_FIELD.fullmatch, column)) for column in columns):
            continue
        records = [name.split(mark) for name in names]
        for at, column in enumerate(columns[:_MOST_FIELDS]):
            if 2 * len(set(column)) > len(column):
                parts = [fields[at] if at < len(fields) else "" for fields in records]
                yield Spelling(parts, "several fields being joined into each name")


def _without_genome(names: Sequence[str], probed: Sequence[str]) -> Iterator[Spelling]:
    if not any(map(_GENOME.match, probed)):
        return
    starts = [_GENOME.match(name) or _OTHER_GENOME.match(name) for name in names]
    genomes = (_GENOME.match(name) or _OTHER_GENOME.match(name) for name in probed)
    for genome in dict.fromkeys(found[1] for found in genomes if found):
        genes = [at.string[at.end() :] if at and at[1] == genome else "" for at in starts]
        yield Spelling(genes, "the name of a genome before each gene", genome)


def _without_prefix(names: Sequence[str], probed: Sequence[str]) -> Iterator[Spelling]:
    """A custom reference has any name. What is left of `probe_12` is no gene."""
    shared = _PREFIX.match(os.path.commonprefix(probed))  # noqa: RUF071  (these are no paths)
    if not shared or len(probed) < _LEAST_FOR_CONVENTION:
        return
    prefix = shared[0]
    if not any(name[len(prefix) :].isdecimal() for name in probed):
        genes = [name.removeprefix(prefix) for name in names]
        yield Spelling(genes, f"the prefix {prefix!r} before each name")


def _shorter_tcga_barcodes(names: Sequence[str], probed: Sequence[str]) -> Iterator[Spelling]:
    if not any(map(_TCGA.fullmatch, probed)):
        return
    barcodes = list(map(_TCGA.fullmatch, names))
    cause = "the length of a TCGA barcode (a normal sample never takes its patient's label)"
    for field in ("portion", "vial", "sample", "patient"):
        cut = [
            _up_to(barcode, field) if barcode else name
            for barcode, name in zip(barcodes, names, strict=True)
        ]
        # Cut on both sides, a metastasis would pass for its patient's primary tumour.
        yield Spelling(cut, cause, alone=True)


def _up_to(barcode: re.Match[str], field: str) -> str:
    if field == "patient" and int(barcode["sample"] or 0) in _NORMAL_OR_CONTROL:
        return barcode.string
    return barcode.string[: barcode.end(field)] if barcode[field] else barcode.string


def _bare_cell_barcodes(names: Sequence[str], probed: Sequence[str]) -> Iterator[Spelling]:
    if not any(_CELL_BARCODE.search(name) and not _CELL_BARCODE.fullmatch(name) for name in probed):
        return
    shorter = [found[1] if (found := _LAST_SUFFIX.fullmatch(name)) else name for name in names]
    bare = [found[0] if (found := _CELL_BARCODE.search(name)) else name for name in names]
    for cut in (shorter,) if shorter == bare else (shorter, bare):
        # Every run draws on the same barcodes, so two runs share a few.
        yield Spelling(
            unambiguous(cut, names), "a suffix or prefix of each cell barcode", least_share=0.5
        )
