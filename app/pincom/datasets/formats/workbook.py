"""Excel workbooks."""

import re
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from python_calamine import CalamineSheet, CalamineWorkbook, CellError, SheetVisibleEnum

from pincom.arrays import LARGEST_VALUE, Floats
from pincom.datasets import limits
from pincom.datasets.cells import cell_text, parse_numbers
from pincom.datasets.files import library_reading, zip_members
from pincom.datasets.formats.delimited import recognise_dialect
from pincom.datasets.grid import SUMMARY_ROWS, Grid
from pincom.datasets.header import find_header, sample_records
from pincom.datasets.matrix import Matrix, Source, block_height
from pincom.datasets.roles import Request, find_name
from pincom.datasets.text.lines import Record
from pincom.errors import InputError, LimitError
from pincom.model.align import list_some

# Starting with a literal, and looking behind only then, lets the search skip ahead.
_FAR_COLUMN = re.compile(rb"""r=(?<=\sr=)["']([A-Z]{2,6})\d""")
_FAR_ROW = re.compile(rb"""r=(?<=\sr=)["'][A-Z]*+(\d{4,12})["']""")
# A cell with a formula, and for its result nothing or 0.
_FORMULA = re.compile(
    rb"<(?:\w+:)?c(\s[^<>]*)?>\s*<(?:\w+:)?f\b[^<>]*(?:/>|>[^<]*</[\w:]+>)\s*"
    rb"(?:<(?:\w+:)?v\s*/>|<(?:\w+:)?v>(0?)</[\w:]+>)?\s*</(?:\w+:)?c>"
)
_PLACE = re.compile(rb"""\sr=["']([A-Z]+(\d{1,12}))""")
# Programs that write formulas without working them out leave that to whoever opens the file.
_NOT_CALCULATED = re.compile(rb"""fullCalcOnLoad=["'](1|true)|calcOnSave=["'](0|false)""")

_Row = tuple[int, Sequence[object]]


def read_workbook(path: Path, request: Request) -> Source:
    """Open one worksheet as a matrix."""
    sheet, notes = open_sheet(path, request.options.sheet)
    header = find_header(sample_records(sheet_records(sheet)))
    _, header, grid = recognise_dialect(header, "\t", request)
    grid.notes.extend(notes)

    def blocks() -> Iterator[Matrix]:
        rows = islice(_rows(sheet), header.first_line - 1, None)
        before = 0
        while some := list(islice(rows, block_height(8 * len(header.names)))):
            values, texts = _typed(some, grid) or grid.parse(_records(some))
            if len(values):
                yield grid.block(values, texts, before, min(some[-1][0] / sheet.height, 1))
            before += len(values)

    return Source("Excel workbook", grid.columns, blocks, grid.notes)


def open_sheet(path: Path, wanted: str | None) -> tuple[CalamineSheet, list[str]]:
    """The worksheet of that name, or else the largest visible one, and a note of the choice."""
    formulas = _check_size(path)
    with library_reading("an Excel workbook"), path.open("rb") as stream:
        book = CalamineWorkbook.from_filelike(stream)
        names, load = book.sheet_names, partial(book.get_sheet_by_name, load_merged_cells=False)
        if wanted is not None:
            if (name := find_name(names, wanted)) is None:
                raise InputError(
                    f"There is no worksheet {wanted!r}. Name one of {list_some(names, 10)} with "
                    "--sheet.",
                    "no_such_sheet",
                )
            names = [name]
        else:
            shown = (one for one in book.sheets_metadata if one.visible == SheetVisibleEnum.Visible)
            names = [one.name for one in shown] or names
        sheet = max(map(load, names), key=lambda one: one.height * one.width)
        if formulas:
            _check_calculated(path, sheet)
    note = (
        f"Of the worksheets {list_some(names)}, the largest was read: {sheet.name!r} (see --sheet)."
    )
    return sheet, [note] if len(names) > 1 else []


def sheet_records(sheet: CalamineSheet) -> Iterator[Record]:
    """The rows that hold anything, as text, under their numbers in the spreadsheet."""
    return _records(_rows(sheet))


def _rows(sheet: CalamineSheet) -> Iterator[_Row]:
    # An error such as #DIV/0! would otherwise arrive as an empty cell, and pass for missing.
    return enumerate(sheet.iter_rows(preserve_errors=True) if sheet.height else (), 1)


def _text(cell: object) -> str:
    return cell.value if isinstance(cell, CellError) else cell_text(cell)


def _records(rows: Iterable[_Row]) -> Iterator[Record]:
    for number, row in rows:
        cells = list(map(_text, row))
        if any(map(str.strip, cells)):
            yield Record(number, cells)


def _typed(rows: Sequence[_Row], grid: Grid) -> tuple[Floats, list[str]] | None:
    """As `grid.parse`, without turning the numbers into text and back; None for unusual rows."""
    cells = np.array([row for _, row in rows], dtype=object)
    texts = list(map(_text, cells[:, grid.text_positions].flat))
    numbers = cells.take(grid.roles.number_at, axis=1)
    others = np.asarray(np.frompyfunc(type, 1, 1)(numbers) != float)  # noqa: E721
    parsed = parse_numbers(list(map(_text, numbers[others])), grid.decimal, grid.missing)
    if isinstance(parsed, int) or others.all(axis=1).any() or not grid.ordinary(texts):
        return None
    numbers[others] = parsed
    values = numbers.astype(np.float64)
    return None if (np.abs(values) > LARGEST_VALUE).any() else (values, texts)


def _check_calculated(path: Path, sheet: CalamineSheet) -> None:
    """Refuse a formula without a result, which the parser would give as 0 or as empty."""
    with zipfile.ZipFile(path) as archive:
        book = archive.read("xl/workbook.xml")
        entry = next(
            one
            for one in ElementTree.fromstring(book).iterfind(".//{*}sheet")
            if one.get("name") == sheet.name
        )
        key = next(value for name, value in entry.items() if name.endswith("}id"))
        links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        target = next(link.attrib["Target"] for link in links if link.get("Id") == key)
        xml = archive.read(target[1:] if target.startswith("/") else f"xl/{target}")
    stale = _NOT_CALCULATED.search(book) is not None
    unused: set[int] | None = None
    for cell in _FORMULA.finditer(xml):
        # Once calculated, 0 is a result, and so is empty text.
        if not stale and (cell[2] or b'"str"' in (cell[1] or b"")):
            continue
        if unused is None:
            unused = {at for at, row in _rows(sheet) if _text(row[0]).casefold() in SUMMARY_ROWS}
        place = _PLACE.search(cell[1] or b"")
        if place is None or int(place[2]) not in unused:
            raise InputError(
                f"The formula in {place[1].decode() if place else 'a cell'} of the worksheet "
                f"{sheet.name!r} was never calculated, so the file does not hold its value. Open "
                "the workbook in Excel, recalculate and save it, or write values, not formulas.",
                "uncalculated_formula",
            )


def _check_size(path: Path) -> bool:
    """Refuse before parsing, as the parser fills the whole rectangle out to the farthest cell.

    Returns whether there are formulas, which saves unpacking a workbook of values again.
    """
    sizes, formulas = zip_members(path), False
    limits.check_expansion(sum(sizes.values()), path.stat().st_size, limits.MAX_WORKBOOK_BYTES)
    with library_reading("an Excel workbook"), zipfile.ZipFile(path) as archive:
        for name in sizes:
            if name.endswith(".xml"):
                xml = archive.read(name)
                formulas = formulas or b"</f>" in xml or b":f>" in xml
                width = max(map(_column_number, set(_FAR_COLUMN.findall(xml))), default=26)
                height = max(map(int, set(_FAR_ROW.findall(xml))), default=999)
                if width * height > max(len(xml), limits.MAX_EMPTY_CELLS):
                    raise LimitError(
                        f"A worksheet reaches out to row {height:,} and column {width:,}, past "
                        f"the limit of {limits.MAX_EMPTY_CELLS:,} empty cells. Copy the table "
                        "into a new workbook."
                    )
    return formulas


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(letters[::-1]))
