"""Translate the ids along one side of a matrix, and merge the probes of one gene."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from pincom.arrays import column_means, dense
from pincom.datasets.files import InputFiles
from pincom.datasets.joins import MAPPED_ID, Sides, join_sheet
from pincom.datasets.matrix import Axis, Matrix, Side, Values
from pincom.datasets.roles import counts_rows, find_name, symbol_columns
from pincom.datasets.sheets import Sheet, read_sheet
from pincom.errors import InputError
from pincom.model.align import Alignment, list_some
from pincom.schemas.options import Collapse, ReadOptions

DISAGREEMENT = " /// "

_SEVERAL = re.compile(r"\s*///\s*")
_NO_GENE = {"", "---", "--", "-", "--Control", "NA", "N/A", "n/a", "#N/A", "<NA>"}
_NO_GENE |= {"NULL", "null", "NaN", "nan", "None"}


@dataclass(frozen=True)
class Translation:
    """The new id of each entry along one side; empty where there is none, or more than one."""

    side: Side
    ids: list[str]
    note: str

    def applied_to(self, matrix: Matrix) -> Matrix:
        """The matrix with the new ids as an annotation."""
        return matrix.with_side(self.side, matrix.side(self.side).annotated({MAPPED_ID: self.ids}))


def translate(sides: Sides, files: InputFiles, options: ReadOptions) -> Translation | None:
    """What the id map, or the matrix's own column, makes of the ids; None if neither is given."""
    if files.id_map is not None:
        with files.reading(files.id_map):
            sheet = read_sheet(files.id_map, sides.values(), lenient=True)
            side, targets = _look_up(sides, sheet, options.id_map_column)
    elif options.id_map_column is not None:
        with files.reading(files.table):
            side, targets = _own_column(sides, options.id_map_column)
    else:
        return None
    ids = list(map(one_gene, targets))
    genes = len(set(ids) - {""})
    note = (
        f"{len(ids) - ids.count(''):,} of the {len(ids):,} ids of the file's {side} were "
        f"translated, to {genes:,} new ids; {ids.count(''):,} have none, or several."
    )
    return Translation(side, ids, note)


def one_gene(cell: str) -> str:
    """The gene that a cell of an annotation names, if it names exactly one.

    >>> [one_gene(cell) for cell in ("DDR1 /// MIR4640", "RFC2 /// RFC2", "---")]
    ['', 'RFC2', '']
    """
    genes = set(_SEVERAL.split(cell)) - _NO_GENE
    return genes.pop() if len(genes) == 1 else ""


def _look_up(sides: Sides, sheet: Sheet, column: str | None) -> tuple[Side, list[str]]:
    named = find_name(sheet.columns, column or "")
    if column is not None and named is None:
        raise _no_target(list(sheet.columns), f"There is no column {column!r}")
    keys = {name: cells for name, cells in sheet.columns.items() if name != named}
    join = join_sheet(sides, Sheet(keys or sheet.columns))
    others = [name for name in sheet.columns if name != join.key]
    # R and pandas add row numbers, and spreadsheets empty columns.
    filled = [n for n in others if any(sheet.columns[n]) and not counts_rows(sheet.columns[n])]
    likely = filled if len(filled) == 1 else others if len(others) == 1 else symbol_columns(others)
    target = find_name(others, column) if column else next(iter(likely), None)
    if target is None:
        raise _no_target(others, "No column is plainly the one of gene symbols")
    # A probe on several lines has several genes.
    targets = defaultdict(list)
    for old, new in zip(sheet.columns[join.key], sheet.columns[target], strict=True):
        targets[old].append(new)
    olds = sheet.columns[join.key]
    return join.side, ["///".join(targets[olds[at]]) if at >= 0 else "" for at in join.match.places]


def _own_column(sides: Sides, column: str) -> tuple[Side, list[str]]:
    for side, axis in sides.items():
        name = find_name(axis.annotations, column)
        if name is None and column.casefold() == "symbol":
            name = next(iter(symbol_columns(axis.annotations)), None)
        if name is not None:
            return side, axis.annotations[name]
    names = [name for axis in sides.values() for name in axis.annotations]
    raise _no_target(names, f"{column!r} is neither a file nor a column of the matrix")


def _no_target(names: Sequence[str], problem: str) -> InputError:
    return InputError(
        f"{problem}. Name the column of new ids with --id-map-column; the columns of text are "
        f"{list_some(names, 15) or 'none'}.",
        "no_such_column",
    )


def merge_columns(
    matrix: Matrix, names: Sequence[str], how: Collapse | None
) -> tuple[Matrix, dict[str, str]]:
    """Give the columns new names, dropping those without one and merging those that share one.

    Also returns the new name of each old id that was used.
    """
    merged = list(dict.fromkeys(filter(None, names)))
    position = {name: place for place, name in enumerate(merged)}
    alignment = Alignment.of([position.get(name, -1) for name in names], len(merged), how)
    if alignment.collapse == "max-mean":
        alignment = alignment.keeping_highest(column_means(matrix.values))
    firsts = alignment.takes[np.unique(alignment.places, return_index=True)[1]]
    columns = Axis(merged, matrix.columns.take(firsts).annotations)
    used = {matrix.columns.ids[at]: names[at] for at in alignment.takes}
    return Matrix(arrange(matrix.values, alignment), matrix.rows, columns), used


def merge_rows(matrix: Matrix, names: Sequence[str], how: Collapse) -> Matrix:
    """The same for rows. An annotation on which merged rows disagree lists their values."""
    merged = merge_columns(matrix.transposed(), names, how)[0].transposed()
    annotations = {
        name: _agreed(cells, names, merged.rows.ids)
        for name, cells in matrix.rows.annotations.items()
    }
    return merged.with_side("rows", Axis(merged.rows.ids, annotations))


def _agreed(cells: Sequence[str], names: Sequence[str], merged: Sequence[str]) -> list[str]:
    values: Mapping[str, dict[str, None]] = defaultdict(dict)
    for name, cell in zip(names, cells, strict=True):
        if cell:
            values[name][cell] = None
    return [DISAGREEMENT.join(values[name]) for name in merged]


def arrange(values: Values, alignment: Alignment) -> Values:
    """The aligned columns. Sparse values stay so unless a column is absent, and so must be NaN."""
    places = alignment.places
    as_it_is = np.array_equal(alignment.takes, np.arange(values.shape[1]))
    taken = values if as_it_is else values[:, alignment.takes]
    if isinstance(values, np.ndarray) or not alignment.covered().all():
        return alignment.arrange(dense(taken))
    if not alignment.collapse:
        return taken
    from scipy import sparse

    weights = (
        1 / np.bincount(places)[places] if alignment.collapse == "mean" else np.ones(len(places))
    )
    entries = (weights.astype(values.dtype), (np.arange(len(places)), places))
    return taken @ sparse.csr_matrix(entries, shape=(len(places), alignment.width))
