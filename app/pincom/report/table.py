"""One table, as aligned text, as CSV, or as cells for a page."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from pincom.datasets.writers import spreadsheet_text

TEXT, COUNT, PERCENT, POINTS, NUMBER, SIGNED, SMALL = (
    "",
    ",.0f",
    ".1%",
    "+.1%",
    ".3g",
    "+.2f",
    ".2g",
)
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

    def cells(self) -> list[list[str]]:
        return [
            [
                "-" if value is None else printable(format(value, format_))
                for value, format_ in zip(row, self.columns.values(), strict=True)
            ]
            for row in self.rows
        ]

    def text(self) -> str:
        lines = [list(map(printable, self.columns))]
        lines += [[shortened(cell, _WIDEST_TEXT) for cell in row] for row in self.cells()]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        aligned = (
            "  ".join(
                cell.rjust(width) if numeric else cell.ljust(width)
                for cell, width, numeric in zip(line, widths, self.numeric, strict=True)
            ).rstrip()
            for line in lines
        )
        return "\n  ".join((f"{self.title}:", *aligned))

    def csv(self) -> str:
        return "".join(",".join(map(_field, row)) + "\n" for row in (self.columns, *self.rows))


def _field(value: Any) -> str:
    if isinstance(value, str):
        return spreadsheet_text(value)
    return "" if value is None else f"{value:.8g}"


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
