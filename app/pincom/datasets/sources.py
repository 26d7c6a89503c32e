"""Read what else is known of a table's genes: a network, and further tables."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from pincom.arrays import Floats, dense
from pincom.datasets import limits
from pincom.datasets.cells import is_number
from pincom.datasets.id_maps import merge_rows
from pincom.datasets.joins import allowed_sides, find_join
from pincom.datasets.links import read_links, typed_form
from pincom.datasets.matrix import check_not_empty
from pincom.datasets.reading import open_matrix
from pincom.datasets.roles import Request
from pincom.datasets.text.lines import Record
from pincom.errors import InputError
from pincom.model.align import list_some, match_names
from pincom.model.pairs.data import GeneTable, Network, Sparse
from pincom.schemas.options import ReadOptions

_WEIGHT_NAME = re.compile(r"(combined.?)?score|weight", re.IGNORECASE)


def read_network(path: Path, genes: Sequence[str]) -> Network:
    """Two columns of ids and an optional weight, with or without a header."""
    rows = read_links(path)
    if not rows:
        raise InputError(
            "The file holds no links. Give two ids a line, and optionally a weight.", "empty_file"
        )
    rows, weight = _without_header(rows, genes)
    for line, cells in rows:
        if len(cells) < 2 or not (cells[0] and cells[1]):
            raise InputError(f"Line {line} names one gene, and a link has two.", "bad_network")
    weights = [1.0 if weight is None else _weight(row, weight) for row in rows]
    one, other = ([cells[end] for _, cells in rows] for end in (0, 1))
    return network_of(one, other, np.array(weights), genes)


def _without_header(rows: list[Record], genes: Sequence[str]) -> tuple[list[Record], int | None]:
    """The links, and their column of weights."""
    first = rows[0].cells
    names = {*genes, *(name for _, cells in rows[1:] for name in cells[:2])}
    headed = names.isdisjoint(first[:2]) and not any(map(_is_weight, first[2:]))
    named = [at for at, name in enumerate(first) if headed and _WEIGHT_NAME.fullmatch(name)]
    links = rows[headed:]
    width = max((at for _, cells in links for at, cell in enumerate(cells, 1) if cell), default=2)
    if named:
        weight = named[-1]
        ends = [at for at in range(3) if at != weight][:2]
        padded = ((line, cells + [""] * len(first)) for line, cells in links)
        return [Record(line, [cells[at] for at in (*ends, weight)]) for line, cells in padded], 2
    if width > 3:
        raise InputError(
            f"The file has {width} columns. Keep two of ids, first, and at most one of weights, or "
            "call that one `weight`.",
            "bad_network",
        )
    return links, 2 if width == 3 else None


def _is_weight(cell: str) -> bool:
    return is_number(cell.replace(",", "."))


def _weight(row: Record, column: int) -> float:
    cell = row.cells[column] if column < len(row.cells) else ""
    weight = float(cell.replace(",", ".")) if _is_weight(cell) else math.nan
    if not 0 <= weight < math.inf:
        raise InputError(
            f"Line {row.line} has the weight {list_some([cell])}. Give two ids and then a number "
            "that is not negative, or leave the column out.",
            "bad_network",
        )
    return weight


def network_of(
    one: Sequence[str], other: Sequence[str], weights: Floats, genes: Sequence[str]
) -> Network:
    """Links have no direction. Of one that is listed twice, the higher weight counts."""
    from scipy import sparse

    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise InputError("A link's weight is negative or missing. Correct it.", "bad_network")
    retyped = _retyped({*one, *other}, genes)
    one, other = ([retyped.get(name, name) for name in end] for end in (one, other))
    kept = [at for at in np.flatnonzero(weights).tolist() if one[at] != other[at]]
    written = sorted({end[at] for end in (one, other) for at in kept})
    if not written:
        raise InputError("No link joins two different genes. Check the file.", "bad_network")
    names = _as_in_table(written, genes)
    place = {name: at for at, name in enumerate(written)}
    ends = np.sort([[place[end[at]] for at in kept] for end in (one, other)], axis=0)
    strongest = np.argsort(-weights[kept], kind="stable")
    first = strongest[np.unique((ends[0] * len(names) + ends[1])[strongest], return_index=True)[1]]
    shares = weights[kept][first] / weights.max()
    half = sparse.coo_array((shares, tuple(ends[:, first])), (len(names), len(names)))
    return Network(names, Sparse.of(half + half.T))


def _retyped(names: set[str], genes: Sequence[str]) -> dict[str, str]:
    """Other spellings of a gene that the file also writes as the table does.

    Case alone tells some genes apart, so a name of the table stays, as does one that fits two.
    """
    known = set(genes)
    forms = Counter(map(typed_form, known))
    exact = {form: name for name in names & known if forms[form := typed_form(name)] == 1}
    return {name: exact[form] for name in names - known if (form := typed_form(name)) in exact}


def read_gene_table(path: Path, genes: Sequence[str]) -> GeneTable:
    """A matrix in either orientation. Rows of one gene are averaged."""
    source = open_matrix(path, Request.of(ReadOptions()))
    matrix = source.read()
    check_not_empty(source, len(matrix.rows))
    sides = allowed_sides(matrix.rows, matrix.columns, None)
    join = find_join(sides, {"genes": list(dict.fromkeys(genes))}, "The genes match")
    if join is None:
        raise _no_genes_in_common(matrix.rows.ids, genes)
    limits.check_held(len(matrix.rows) * len(matrix.columns))
    matrix = matrix.transposed() if join.side == "columns" else matrix
    merged = merge_rows(matrix, join.names, "mean")
    return table_of(merged.rows.ids, dense(merged.values), genes)


def table_of(names: Sequence[str], values: Floats, genes: Sequence[str]) -> GeneTable:
    return GeneTable(_as_in_table(names, genes), np.ascontiguousarray(values, np.float64))


def _as_in_table(names: Sequence[str], genes: Sequence[str]) -> list[str]:
    """The names, with the table's spelling where one file has damaged it."""
    wanted = list(dict.fromkeys(genes))
    match = match_names(names, wanted)
    if not match.found:
        raise _no_genes_in_common(names, genes)
    return [wanted[at] if at >= 0 else name for name, at in zip(names, match.places, strict=True)]


def _no_genes_in_common(names: Sequence[str], genes: Sequence[str]) -> InputError:
    return InputError(
        f"None of the ids here ({list_some(names, 3)}) is a row of the table "
        f"({list_some(filter(None, genes), 3) or 'whose rows have no names'}). Use one kind of id "
        "in both, or translate the table's with --id-map.",
        "no_ids_in_common",
    )
