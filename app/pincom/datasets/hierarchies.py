"""Read a hierarchy of classes: parent and child pairs, an OBO file, or a GMT of dotted codes."""

import io
from collections import Counter
from collections.abc import Collection
from pathlib import Path

from pincom.datasets import limits
from pincom.datasets.files import library_reading
from pincom.datasets.gene_sets import holds_gene_sets, read_gene_sets
from pincom.datasets.links import read_links, typed_form
from pincom.datasets.reading import first_lines, identify, text_file
from pincom.datasets.text.lines import Record
from pincom.errors import InputError
from pincom.model.hierarchy import Hierarchy

# A gene of a part is a gene of the whole, as the Gene Ontology's own tools have it.
GENE_RELATIONS = ("is_a", "part_of")
_PROBED_LINES = 200


def read_hierarchy(path: Path, name: str, relations: Collection[str] = GENE_RELATIONS) -> Hierarchy:
    """Of a file called `name`. In an OBO file, only `relations` lead from a term to a parent."""
    if identify(path) == "table" and _is_obo(path):
        hierarchy = _read_obo(path, relations)
    elif holds_gene_sets(path, name):
        sets = read_gene_sets(path)
        hierarchy = Hierarchy.of_codes(sets.members, sets.titles())
    else:
        hierarchy = _read_pairs(read_links(path))
    if not any(hierarchy.parents.values()):
        raise InputError(
            "No term here has a parent. Give two columns, `parent` and `child`; an OBO file; or a "
            "GMT whose sets have dotted names such as 01.03.",
            "bad_hierarchy",
        )
    return hierarchy


def _is_obo(path: Path) -> bool:
    lines = first_lines(text_file(path), _PROBED_LINES)
    return any(line.strip().startswith(("format-version:", "[Term]")) for line in lines)


def _read_obo(path: Path, relations: Collection[str]) -> Hierarchy:
    import obonet

    lines = (text.strip() for _, text in text_file(path, limits.MAX_LABEL_BYTES).lines())
    # obonet wants a named ontology, and a blank line before each stanza and nowhere else.
    text = "\n".join(f"\n{line}" if line[0] == "[" else line for line in filter(None, lines))
    with library_reading("an OBO file"):
        graph = obonet.read_obo(io.StringIO(f"ontology: classes\n{text}"), ignore_obsolete=False)
    terms = dict(graph.nodes(data=True))
    aliases = {old: term for term, tags in terms.items() for old in tags.get("alt_id", ())}
    aliases |= {
        term: tags["replaced_by"][0]
        for term, tags in terms.items()
        if tags.get("replaced_by", [None])[0] in terms
    }
    current = [term for term in terms if term not in aliases]
    links = [(parent, child) for child, parent, kind in graph.edges(keys=True) if kind in relations]
    titles = {term: terms[term]["name"] for term in current if "name" in terms[term]}
    return Hierarchy.of([*(("", term) for term in current), *links], titles, aliases)


def _read_pairs(rows: list[Record]) -> Hierarchy:
    names = [cell.casefold() for cell in rows[0].cells] if rows else []

    def column(*words: str) -> int | None:
        fitting = [at for at, name in enumerate(names) if any(word in name for word in words)]
        plain = [at for at in fitting if not names[at].endswith(("name", "title"))]
        return next(iter(plain or fitting), None)

    parent, child = column("parent"), column("child", "term", "class")
    title, width = None, len(names)
    if parent is not None and child is None and width == 2:
        child = 1 - parent
    if parent is None or child is None or parent == child:
        parent, child, width = 0, 1, 2
    else:
        others = [at for at in range(width) if at not in (parent, child)]
        titled = (at for at in others if names[at].endswith(("name", "title")))
        rows, title = rows[1:], next((at for at in titled if "parent" not in names[at]), None)
    links, titles = [], {}
    spellings = Counter(cells[at] for _, cells in rows for at in (parent, child) if at < len(cells))
    usual = {typed_form(name): name for name, _ in reversed(spellings.most_common())}
    for line, cells in rows:
        if any(cells[width:]):
            raise InputError(
                f"Line {line} has {len(cells)} fields, where a hierarchy has a parent and a child. "
                "Give two columns, or a header that names `parent`, `child` and `title`.",
                "bad_hierarchy",
            )
        cells = cells + [""] * width
        above, term = (cells[at] and usual[typed_form(cells[at])] for at in (parent, child))
        if above or term:
            links.append((above, term))
        if title is not None and cells[title]:
            titles[term] = cells[title]
    return Hierarchy.of(links, titles)
