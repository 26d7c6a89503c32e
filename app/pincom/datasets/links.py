"""Read a list of links, as a hierarchy and a network both are."""

import unicodedata
from pathlib import Path

from pincom.datasets import limits
from pincom.datasets.header import find_separator
from pincom.datasets.reading import identify, text_file
from pincom.datasets.roles import counts_rows
from pincom.datasets.sheets import read_sheet
from pincom.datasets.text.lines import Record, records


def read_links(path: Path) -> list[Record]:
    """The rows, a header too, without comments, a title above them, or a column of row numbers.

    A list of links often has no header, so the caller decides what its first row is.
    """
    match identify(path):
        case "xlsx":
            from pincom.datasets.formats.workbook import open_sheet, sheet_records

            found = list(sheet_records(open_sheet(path, None)[0]))
        case "table":
            file = text_file(path, limits.MAX_LABEL_BYTES)
            found = list(records(file.lines(), find_separator(file.lines())))
        case _:
            columns = read_sheet(path).columns
            lines = [columns, *zip(*columns.values(), strict=True)]
            found = [Record(number, list(cells)) for number, cells in enumerate(lines, 1)]
    rows = [Record(line, [cell.strip() for cell in cells]) for line, cells in found]
    rows = [row for row in rows if not row.cells[0].startswith(("#", "!"))]
    start = next((at for at, row in enumerate(rows) if sum(map(bool, row.cells)) > 1), len(rows))
    rows = rows[start:]
    if len(rows) > 1 and not rows[0].cells[0] and counts_rows([row.cells[0] for row in rows[1:]]):
        return [Record(line, cells[1:]) for line, cells in rows]
    return rows


def typed_form(name: str) -> str:
    """The same for the ways that people type one name. Inner punctuation tells codes apart."""
    return unicodedata.normalize("NFKC", name).casefold().removesuffix(".")
