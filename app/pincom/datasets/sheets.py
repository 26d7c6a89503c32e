"""Tables of text that describe rows or columns: sample sheets and platform annotations."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from pincom.datasets import limits
from pincom.datasets.header import (
    check_width,
    find_header,
    find_separator,
    is_comment,
    sample_records,
)
from pincom.datasets.matrix import Axis, Source
from pincom.datasets.reading import identify, open_matrix, text_file
from pincom.datasets.roles import Request, check_distinct_columns, names_ids
from pincom.datasets.text.lines import Line, Record, records
from pincom.model.spellings import spellings

_PLATFORM_BEGIN, _PLATFORM_END = "!platform_table_begin", "!platform_table_end"


@dataclass(frozen=True)
class Sheet:
    """Columns of text by name. `id_column` is set where the format says which holds the ids."""

    columns: dict[str, list[str]]
    id_column: str | None = None


def read_sheet(path: Path, described: Iterable[Axis] = (), lenient: bool = False) -> Sheet:
    """Read a table, or the annotations inside a matrix file.

    A first line that holds an id of `described` is data, and the columns are then numbered.
    `lenient` is for sheets whose prose is not used, and may hold bytes that are not UTF-8.
    """
    known_ids = {
        name for axis in described for one in spellings(axis.ids) for name in one.names
    } - {""}
    match identify(path):
        case "xlsx":
            from pincom.datasets.formats.workbook import open_sheet, sheet_records

            return _from_records(list(sheet_records(open_sheet(path, None)[0])), known_ids)
        case "parquet":
            from pincom.datasets.formats.parquet import parquet_texts

            return Sheet(parquet_texts(path))
        case "table":
            file = text_file(path, limits.MAX_LABEL_BYTES, lenient)
            rows = records(file.lines(), find_separator(file.lines()))
            return _from_records(list(rows), known_ids)
        case "soft" if platform := list(_platform_lines(path)):
            # A platform's table quotes nothing, and its descriptions hold stray quotes.
            cells = [Record(number, text.split("\t")) for number, text in platform if text]
            return _from_records(cells, (), ragged=True)
        case _:
            return _annotations_of(open_matrix(path, Request()))


def _platform_lines(path: Path) -> Iterator[Line]:
    lines = text_file(path, limits.MAX_LABEL_BYTES, lenient=True).lines()
    for _, text in lines:
        if text.startswith((_PLATFORM_BEGIN, "!dataset_table_begin")):
            if text.startswith(_PLATFORM_BEGIN):
                yield from takewhile(lambda line: not line.text.startswith(_PLATFORM_END), lines)
            return


def _annotations_of(source: Source) -> Sheet:
    samples = source.columns
    if source.layer is not None:  # AnnData, whose samples are its rows
        samples = Axis([])
        for block in source.blocks():
            samples.extend(block.rows)
    return Sheet({**samples.annotations, "id": samples.ids}, "id")


def _sheet_header(
    rows: list[Record], known_ids: Collection[str], ragged: bool
) -> tuple[list[str], int]:
    """The column names, empty where there are none, and the first line below them."""

    def data_from(start: int) -> bool:
        columns = zip(*(row.cells for row in rows[start : start + 2]), strict=False)
        return any(
            all(cell.strip() in known_ids for cell in top) and not names_ids(top[0])
            for top in columns
        )

    first = [cell.strip() for cell in rows[0].cells] if rows else []
    if data_from(0):
        return [""] * max(len(first), 2), 0
    if data_from(1) and len(first) == 1 and len(rows[1].cells) == 2:
        return ["", *first], rows[1].line
    if ragged and rows:
        return first, rows[0].line + 1
    header = find_header(sample_records(rows))
    return header.names, header.first_line


def _from_records(rows: list[Record], known_ids: Collection[str], ragged: bool = False) -> Sheet:
    names, first_line = _sheet_header(rows, known_ids, ragged)
    names = [name or f"column {at + 1}" for at, name in enumerate(names)]
    check_distinct_columns(names)
    body = [row for row in rows if row.line >= first_line and not is_comment(row, len(names))]
    limits.check_limit(len(body) * len(names), limits.MAX_SHEET_CELLS, "cells in a sheet")
    cells = [_padded(row, len(names), ragged) for row in body]
    return Sheet({name: [row[at].strip() for row in cells] for at, name in enumerate(names)})


def _padded(row: Record, width: int, ragged: bool) -> list[str]:
    if len(row.cells) == width:
        return row.cells
    # Editors drop the separator before an empty label.
    unlabelled = len(row.cells) == 1 and width == 2
    if not (ragged or unlabelled):
        check_width(row, width)
    return row.cells + [""] * (width - len(row.cells))
