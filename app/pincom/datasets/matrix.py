"""What every format is read into: numbers, with ids and annotations along both sides."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

import numpy as np

from pincom.arrays import LARGEST_VALUE, Floats, Ints
from pincom.datasets import limits
from pincom.errors import InputError
from pincom.model.align import list_some, repeated

Side = Literal["rows", "columns"]
# A dense array or a SciPy sparse matrix. SciPy is imported only by the formats that need it.
type Values = Any

_BLOCK_VALUES = 2**21
_BLOCK_ROWS = 16_384
_DENSE_VALUES = 2**27


@dataclass(frozen=True)
class Axis:
    """The ids along one side of a matrix, and columns of text about each."""

    ids: list[str]
    annotations: dict[str, list[str]] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.ids)

    def take(self, positions: Sequence[int] | Ints) -> Axis:
        return Axis(
            [self.ids[at] for at in positions],
            {name: [cells[at] for at in positions] for name, cells in self.annotations.items()},
        )

    def between(self, start: int, stop: int) -> Axis:
        annotations = {name: cells[start:stop] for name, cells in self.annotations.items()}
        return Axis(self.ids[start:stop], annotations)

    def extend(self, more: Axis) -> None:
        self.ids.extend(more.ids)
        for name, cells in more.annotations.items():
            self.annotations.setdefault(name, []).extend(cells)

    def annotated(self, annotations: dict[str, list[str]]) -> Axis:
        """With more annotations, which replace those of the same name in any letter case."""
        replaced = {name.casefold() for name in annotations}
        kept = {n: cells for n, cells in self.annotations.items() if n.casefold() not in replaced}
        return Axis(self.ids, annotations | kept)


@dataclass(frozen=True)
class Matrix:
    """A whole matrix, or a block of its rows that ends `share_read` of the way through it."""

    values: Values
    rows: Axis
    columns: Axis
    share_read: float = 1.0

    def transposed(self) -> Matrix:
        return Matrix(by_rows(self.values.T), self.columns, self.rows)

    def side(self, side: Side) -> Axis:
        return self.rows if side == "rows" else self.columns

    def with_side(self, side: Side, axis: Axis) -> Self:
        """With other ids or annotations along one side."""
        return replace(self, rows=axis) if side == "rows" else replace(self, columns=axis)


@dataclass(frozen=True)
class Source:
    """An opened file, in its own orientation. `blocks` may be called more than once.

    Reading the blocks can add to `notes` and to the annotations of `columns`. `whole` is set where
    the matrix is in memory, and `at_once` where reading it in one piece is quicker than by blocks.
    """

    format: str
    columns: Axis
    blocks: Callable[[], Iterator[Matrix]]
    notes: list[str] = field(default_factory=list)
    label_column: str | None = None
    layer: str | None = None
    layers: tuple[str, ...] = ()
    whole: Matrix | None = None
    at_once: Callable[[], Matrix] | None = None

    @classmethod
    def of(cls, format: str, matrix: Matrix, notes: list[str]) -> Self:
        """A source over a matrix that is in memory."""

        def blocks() -> Iterator[Matrix]:
            return row_blocks(
                by_rows(matrix.values), matrix.values.size, matrix.rows, matrix.columns
            )

        return cls(format, matrix.columns, blocks, notes, whole=matrix)

    def holding(self, matrix: Matrix) -> Source:
        """The same file, after its matrix was read and changed."""
        return Source.of(self.format, matrix, self.notes)

    def read(self) -> Matrix:
        """The whole matrix. Sparse values stay sparse, and a huge table of zeros becomes so."""
        if self.whole is not None:
            return self.whole
        if self.at_once is not None:
            return replace(self.at_once(), columns=self.columns)
        stack = _Stack(len(self.columns))
        rows = Axis([])
        for block in self.blocks():
            stack.add(block)
            rows.extend(block.rows)
        return Matrix(stack.values(), rows, self.columns)


class _Stack:
    """Blocks of rows, joined without holding the dense ones twice."""

    def __init__(self, width: int) -> None:
        self._dense: Floats = np.empty((0, width))
        self._height = 0
        self._sparse: list[Values] = []

    def add(self, block: Matrix) -> None:
        values = block.values
        held = self._height * values.shape[1] + sum(part.nnz for part in self._sparse)
        limits.check_held(held)
        if (
            isinstance(values, np.ndarray)
            and not self._sparse
            and (held < _DENSE_VALUES or 4 * np.count_nonzero(values) > values.size)
        ):
            # Half of what the file's size suggests is certain enough to refuse it early.
            if held > _BLOCK_VALUES and 4 * np.count_nonzero(values[0]) > values.shape[1]:
                limits.check_held(int(held / block.share_read / 2))
            self._add_dense(values, block.share_read)
            return
        from scipy import sparse

        if self._height:
            self._sparse.append(sparse.csr_matrix(self._dense[: self._height]))
            self._dense, self._height = self._dense[:0].copy(), 0
        self._sparse.append(sparse.csr_matrix(values))

    def _add_dense(self, values: Floats, share_read: float) -> None:
        top, (added, width) = self._height, values.shape
        self._height += added
        if self._height > len(self._dense) and top * width <= _BLOCK_VALUES:
            # Room for the height that the file's size suggests: pages never touched cost nothing.
            expected = min(
                1.2 * self._height / max(share_read, 1e-9), _DENSE_VALUES / max(width, 1)
            )
            above = self._dense[:top]
            self._dense = np.empty((max(self._height, int(expected)), width), dtype=values.dtype)
            self._dense[:top] = above
        elif self._height > len(self._dense):
            self._dense.resize((self._height, width), refcheck=False)
        self._dense[top : self._height] = values

    def values(self) -> Values:
        if not self._sparse:
            self._dense.resize((self._height, self._dense.shape[1]), refcheck=False)
            return self._dense
        from scipy import sparse

        return sparse.vstack(self._sparse, format="csr")


def block_height(width: int) -> int:
    """How many rows of this many stored values to take at a time."""
    return max(1, min(_BLOCK_ROWS, _BLOCK_VALUES // max(width, 1)))


def fits_densely(height: int, width: int) -> bool:
    """Whether a table is held dense even if it is mostly zeros."""
    return height * width <= min(_DENSE_VALUES, limits.MAX_HELD_VALUES)


def row_blocks(values: Any, stored: int, rows: Axis, columns: Axis) -> Iterator[Matrix]:
    """Cut anything that slices by rows, in memory or on disk, into checked blocks.

    `stored` counts its values, so a block of a sparse matrix can be too large to make dense.
    """
    height = block_height(stored // max(len(rows), 1))
    for start in range(0, len(rows), height):
        stop = min(start + height, len(rows))
        block = Matrix(
            as_floats(values[start:stop]), rows.between(start, stop), columns, stop / len(rows)
        )
        check_finite(block)
        yield block


def as_floats(values: Values) -> Values:
    """Single precision stays single; everything else becomes double."""
    return values if values.dtype == np.float32 else values.astype(np.float64, copy=False)


def by_rows(values: Values) -> Values:
    """The same values, as CSR if they are sparse."""
    return values if isinstance(values, np.ndarray) else values.tocsr()


def stored_values(values: Values) -> Floats:
    """All of a dense matrix, or the entries of a sparse one."""
    stored: Floats = values if isinstance(values, np.ndarray) else values.data
    return stored


def check_finite(matrix: Matrix) -> None:
    """Refuse infinity, naming its row and column."""
    values = matrix.values
    ends = (f.reduce(stored_values(values), axis=None, initial=0) for f in (np.fmin, np.fmax))
    if max(map(abs, ends)) <= LARGEST_VALUE:
        return
    rows, columns = (abs(values) > LARGEST_VALUE).nonzero()
    raise InputError(
        f"Row {list_some([matrix.rows.ids[rows[0]]])}, column "
        f"{list_some([matrix.columns.ids[columns[0]]])}: {values[rows[0], columns[0]]} is "
        "infinite or too large. Correct it (the log of 0 is a common cause), or leave it empty.",
        "infinite_value",
    )


def check_structure(values: Values) -> None:
    """SciPy trusts the indices of a sparse matrix, and would write wherever they point."""
    if hasattr(values, "check_format"):
        values.check_format(full_check=True)


def check_not_empty(source: Source, rows: int) -> None:
    """Refuse a matrix with no numbers in it."""
    if source.format == "GEO series matrix" and not rows:
        raise InputError(
            "This series matrix has labels but an empty table, as is usual for RNA-seq. Fetch the "
            "series' counts from GEO and use those as the table, with this file as --labels.",
            "empty_table",
        )
    if not rows:
        raise InputError("The table has a header but no rows. Export it again.", "empty_table")
    if not len(source.columns):
        raise InputError(
            "The table has no column of numbers. Separate the fields with commas, tabs or "
            "semicolons, and write the numbers without units or thousands separators.",
            "empty_table",
        )


def check_ids(ids: Sequence[str], before: int = 0) -> None:
    """Refuse empty or repeated ids among things to classify, which follow `before` others."""
    if "" in ids:
        raise InputError(
            f"Row {before + ids.index('') + 1} below the header has no id. Give it one or remove "
            "it, or name another column with --id-column.",
            "missing_id",
        )
    check_distinct_ids(repeated(ids))


def check_distinct_ids(twice: Sequence[str]) -> None:
    """Refuse the ids that were found to be repeated, if there are any."""
    if twice:
        raise InputError(
            f"Duplicate ids: {list_some(twice)} occur(s) more than once. Give each row an id of "
            "its own, name another column with --id-column, or merge probes with --collapse.",
            "duplicate_ids",
        )
