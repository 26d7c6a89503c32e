"""Turn rows of text cells, from a text file or a worksheet, into blocks of a matrix."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from operator import itemgetter
from typing import Self

import numpy as np

from pincom.arrays import Floats
from pincom.datasets import limits
from pincom.datasets.cells import MISSING_WORDS, bad_number, decimal_mark, is_number, parse_numbers
from pincom.datasets.header import Header, check_width, is_comment
from pincom.datasets.matrix import Axis, Matrix
from pincom.datasets.roles import Request, Roles, assign_roles, names_ids
from pincom.datasets.text.lines import Record
from pincom.errors import InputError
from pincom.model.align import list_some

# Rows that spreadsheets add below the data.
SUMMARY_ROWS = frozenset({"total", "totals", "grand total"})


@dataclass(frozen=True)
class Grid:
    """How the cells of a table become ids, annotations and numbers."""

    roles: Roles
    columns: Axis
    decimal: str
    missing: Collection[str]
    annotation_rows: frozenset[str]
    summary_rows: frozenset[str]
    notes: list[str] = field(default_factory=list)
    request: Request = field(default_factory=Request)

    @classmethod
    def of(
        cls,
        header: Header,
        request: Request,
        separator: str,
        id_at: int | None = None,
        text_at: Collection[int] = (),
        missing: Collection[str] = MISSING_WORDS,
    ) -> Self:
        """Work out the roles and the decimal mark; a format may fix some of the roles."""
        names = header.names
        for record in header.sample:
            check_width(record, len(names))
        rows = [record.cells for record in header.sample]
        roles = assign_roles(names, rows, request, id_at, text_at, missing)
        if id_at is None and request.options.id_column is None:
            _check_named(roles, request)
        folded = {name.casefold() for name in names}
        annotation_rows = request.text_names - folded
        numbers = [
            (line, [cells[at] for at in roles.number_at])
            for line, cells in header.sample
            if (name := cells[roles.id_at or 0].strip()).casefold() not in annotation_rows
            and not request.describes(name, (cells[at] for at in roles.number_at))
        ]
        return cls(
            roles=roles,
            columns=Axis([names[at] for at in roles.number_at]),
            decimal="," if request.options.decimal_comma else decimal_mark(numbers, separator),
            missing=missing,
            annotation_rows=annotation_rows,
            summary_rows=SUMMARY_ROWS - request.features,
            notes=header.notes + roles.notes,
            request=request,
        )

    @property
    def text_positions(self) -> list[int]:
        """The columns that are not numbers, the ids among them, from left to right."""
        ids = [] if self.roles.id_at is None else [self.roles.id_at]
        return sorted(ids + self.roles.text_at)

    def parse(self, every: Iterable[Record]) -> tuple[Floats, list[str]]:
        """The numbers of some rows, and their text cells row by row."""
        roles, text_positions = self.roles, self.text_positions
        # Two dummies keep the result a tuple, however few columns there are.
        pick = itemgetter(0, 0, *roles.number_at)
        values: list[list[float]] = []
        texts: list[str] = []
        for record in every:
            if is_comment(record, len(roles.names)):
                continue
            check_width(record, len(roles.names))
            cells = pick(record.cells)[2:]
            if self._set_aside(record, cells):
                continue
            numbers = parse_numbers(cells, self.decimal, self.missing)
            if isinstance(numbers, int):
                raise bad_number(f"Line {record.line}", self.columns.ids[numbers], cells[numbers])
            values.append(numbers)
            texts += [record.cells[at] for at in text_positions]
        return np.array(values, dtype=np.float64).reshape(len(values), len(self.columns)), texts

    def ordinary(self, texts: Sequence[str]) -> bool:
        """Whether text cells parsed elsewhere are free of rows that `parse` treats specially."""
        if self.roles.id_at is None:
            return True
        positions = self.text_positions
        ids = texts[positions.index(self.roles.id_at) :: len(positions)]
        special = self.annotation_rows | self.summary_rows | {""}
        return special.isdisjoint(map(str.casefold, map(str.strip, ids)))

    def block(self, values: Floats, texts: Sequence[str], before: int, share_read: float) -> Matrix:
        """The block that parsed rows make, with `before` rows above it."""
        limits.check_shape(before + len(values), 0)
        positions = self.text_positions
        cells = {
            at: list(map(str.strip, texts[offset :: len(positions)]))
            for offset, at in enumerate(positions)
        }
        if self.roles.id_at is None:
            ids = list(map(str, range(before + 1, before + len(values) + 1)))
        else:
            ids = cells.pop(self.roles.id_at)
        names = self.roles.names
        annotations = {names[at]: column for at, column in cells.items() if names[at]}
        return Matrix(values, Axis(ids, annotations), self.columns, share_read)

    def _set_aside(self, record: Record, cells: Sequence[str]) -> bool:
        if self.roles.id_at is None:
            return False
        name = record.cells[self.roles.id_at].strip()
        if name.casefold() in self.annotation_rows or self.request.describes(name, cells):
            self.columns.annotations[name] = [cell.strip() for cell in cells]
            note = f"The row {name!r} was taken to describe the columns, not as measurements."
        elif name.casefold() in self.summary_rows:
            note = f"The row {name!r} sums up other rows, and was left out."
        else:
            return False
        if note not in self.notes:
            self.notes.append(note)
        return True


def _check_named(roles: Roles, request: Request) -> None:
    measured = [roles.names[at] for at in roles.number_at]
    if (
        measured
        and all(map(is_number, measured))
        and not any(
            names_ids(name) or name.casefold() in request.text_names for name in roles.names
        )
        and request.features.isdisjoint(measured)
    ):
        raise InputError(
            f"The table seems to have no header: its first line holds {list_some(roles.names, 3)}. "
            "Add a line of column names, or if that is one, name its id column with --id-column.",
            "no_header",
        )
