"""The Broad Institute's GCT, versions 1.2 and 1.3."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from pincom.datasets import limits
from pincom.datasets.cells import is_number
from pincom.datasets.grid import Grid
from pincom.datasets.header import Header, check_width, sample_records
from pincom.datasets.matrix import Axis, Matrix, Source
from pincom.datasets.roles import Request
from pincom.datasets.text.lines import Record, TextFile, records
from pincom.datasets.text.table import TextTable
from pincom.errors import InputError

_MISSING = -666


def read_gct(file: TextFile, request: Request) -> Source:
    """Open a GCT file, holding it to the counts on its second line."""
    rows = records(file.lines(), "\t")
    top = list(islice(rows, 3))
    version = top[0].cells[0].strip()[1:]
    height, width, row_annotations, column_annotations = _counts(top, version)
    names = [name.strip() for name in top[2].cells]
    first_value = 1 + row_annotations
    found = sum(map(bool, names[first_value:]))
    if found != width or len(names) < first_value:
        raise InputError(
            f"Line 2 declares {width:,} columns of values, but the header has {found:,}. Correct "
            "the count, or fetch the file again.",
            "wrong_count",
        )
    described = list(islice(rows, column_annotations))
    header = Header(names, sample_records(rows), [top[2], *described][-1].line + 1, [])
    grid = Grid.of(header, request, "\t", id_at=0, text_at=range(1, first_value))
    for record in described:
        check_width(record, len(names))
        cells = [record.cells[at].strip() for at in grid.roles.number_at]
        grid.columns.annotations[record.cells[0].strip()] = _unmarked(cells)
    table = TextTable(file, "\t", header.first_line, grid, declared_rows=height)
    # Affymetrix's old differences run far below zero, and there -666 is a value like any other.
    sample = (row.cells[at] for row in header.sample for at in grid.roles.number_at)
    numbers = (float(cell.replace(",", ".")) for cell in sample if is_number(cell))
    is_mark = not any(number < -100 and number != _MISSING for number in numbers)
    note = f"Values of {_MISSING}, GCT's mark for a missing value, were read as missing."

    def blocks() -> Iterator[Matrix]:
        for block in table.blocks():
            if is_mark and (marked := block.values == _MISSING).any():
                block.values[marked] = np.nan
                grid.notes.extend({note}.difference(grid.notes))
            about = {name: _unmarked(cells) for name, cells in block.rows.annotations.items()}
            yield replace(block, rows=Axis(block.rows.ids, about))

    return Source(f"GCT {version}", grid.columns, blocks, grid.notes)


def _unmarked(cells: list[str]) -> list[str]:
    return ["" if cell.removesuffix(".0") == str(_MISSING) else cell for cell in cells]


def _counts(top: list[Record], version: str) -> tuple[int, int, int, int]:
    words = " ".join(top[1].cells).split() if len(top) == 3 else []
    needed = 2 if version == "1.2" else 4
    if len(words) not in (2, needed) or not all(w.isdecimal() and len(w) < 15 for w in words):
        raise InputError(
            f"Line 2 of a GCT {version} file must hold {needed} counts, and line 3 the header, "
            "all separated by tabs. Correct them, or fetch the file again.",
            "bad_header",
        )
    counts = [int(word) for word in words] + ([1, 0] if version == "1.2" else [0, 0])
    limits.check_shape(counts[0], counts[1])
    return counts[0], counts[1], counts[2], counts[3]
