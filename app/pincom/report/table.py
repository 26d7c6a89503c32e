"""One table, as aligned text, as CSV, or as cells for a page."""

from collections.abc import Container, Sequence
from dataclasses import dataclass
from typing import Any

from pincom.datasets.writers import spreadsheet_text

TEXT, COUNT, NUMBER, SIGNED, SMALL = "", ",.0f", ".3g", "+.2f", ".2g"
PERCENT, POINTS = ".1%", "+.1%"
_WIDEST_TEXT = 60


@dataclass(frozen=True)
class Table:
    """`columns` gives each heading its format. A CSV has plain numbers, with shares from 0 to 1."""

    name: str
    title: str
    columns: dict[str, str]
    rows: Sequence[Sequence[Any]]
    note: str = ""

    @property
    def numeric(self) -> list[bool]:
        return [format_ != TEXT for format_ in self.columns.values()]

    def cells(self, most: int | None = None) -> list[list[str]]:
        return [
            list(map(_cell, row, self.columns.values(), strict=True)) for row in self.rows[:most]
        ]

    def text(self) -> str:
        lines = [list(map(printable, self.columns))]
        lines += [[shortened(cell, _WIDEST_TEXT) for cell in row] for row in self.cells()]
        numbers = {at for at, numeric in enumerate(self.numeric) if numeric}
        return "\n  ".join((f"{self.title}:", *aligned(lines, numbers)))

    def csv(self, separator: str = ",") -> str:
        rows = (self.columns, *self.rows)
        return "".join(separator.join(map(_field, row)) + "\n" for row in rows)


def _cell(value: Any, format_: str) -> str:
    if value is None:
        return "-"
    # A count is a fraction where it is averaged over rounds.
    return "<1" if format_ == COUNT and 0 < value < 1 else printable(format(value, format_))


def _field(value: Any) -> str:
    if isinstance(value, str):
        return spreadsheet_text(value)
    return "" if value is None else f"{value:.8g}"


def percent(share: float) -> str:
    """With no more digits than it has.

    >>> percent(0.9), percent(0.975)
    ('90%', '97.5%')
    """
    return f"{round(100 * share, 6):g}%"


def printable(text: str) -> str:
    """Without the characters that steer a terminal or that XML forbids."""
    return text if text.isprintable() else "".join(c if c.isprintable() else " " for c in text)


def shortened(text: str, width: int) -> str:
    """Cut in the middle, as long names often differ only at one end.

    >>> shortened("Branched-chain amino acid degradation", 20)
    'Branched-ch…radation'
    """
    text, tail = printable(text), 2 * width // 5
    return text if len(text) <= width else f"{text[: width - tail - 1]}…{text[-tail:]}"


def aligned(rows: Sequence[Sequence[str]], right: Container[int] = ()) -> list[str]:
    """One line for each row. The columns numbered in `right` are aligned to the right.

    >>> aligned([["name", "rows"], ["pbmc68k", "700"]], right=[1])
    ['name     rows', 'pbmc68k   700']
    """
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join(
            cell.rjust(widths[at]) if at in right else cell.ljust(widths[at])
            for at, cell in enumerate(row)
        ).rstrip()
        for row in rows
    ]
