"""Write a table of results block by block. Text stays text in every format."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from pincom.arrays import Floats
from pincom.datasets.cells import is_number
from pincom.errors import LimitError
from pincom.schemas.options import OutputFormat

if TYPE_CHECKING:
    import pandas as pd

# Text columns are lists or object arrays, with None for empty. Floats have NaN for empty.
Column = NDArray[Any] | Sequence[str]
Block = Mapping[str, Column]

MEDIA_TYPES: dict[OutputFormat, str] = {
    "csv": "text/csv; charset=utf-8",
    "tsv": "text/tab-separated-values; charset=utf-8",
    "jsonl": "application/jsonl",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "parquet": "application/vnd.apache.parquet",
    "h5ad": "application/x-hdf5",
}

_DECIMALS = 8
_SHEET_ROWS = 1_048_576
_NEEDS_CARE = re.compile(r'[",;\t\r\n]|\0\s*[=+\-@]')
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')
_DIGIT_GROUPS = np.array([f"{number:04d}" for number in range(10_000)])


def write_table(blocks: Iterable[Block], path: Path, format: OutputFormat) -> None:
    """Write one or more blocks with the same columns, as CSV, TSV, JSON Lines, xlsx or Parquet."""
    writers: dict[str, Callable[[Iterator[Block], Path], None]] = {
        "csv": lambda blocks, path: _write_delimited(blocks, path, ","),
        "tsv": lambda blocks, path: _write_delimited(blocks, path, "\t"),
        "jsonl": _write_json_lines,
        "xlsx": _write_workbook,
        "parquet": _write_parquet,
    }
    writers[format](iter(blocks), path)


def to_frame(blocks: Iterable[Block]) -> "pd.DataFrame":
    """Join one or more blocks into a DataFrame."""
    import pandas as pd

    return pd.concat([pd.DataFrame(block) for block in blocks], ignore_index=True)


def spreadsheet_text(text: str) -> str:
    """A field that a spreadsheet will not run. Numbers, and signs alone, run nothing.

    >>> [spreadsheet_text(text) for text in ("=A1", "-1", "+/-", "a,b")]
    ["'=A1", '-1', '+/-', '"a,b"']
    """
    start = text.lstrip()[:1]
    harmless = start in "+-" and (is_number(text) or not any(map(str.isalnum, text)))
    if start and start in "=+-@" and not harmless:
        text = f"'{text}"
    return '"{}"'.format(text.replace('"', '""')) if _NEEDS_QUOTES.search(text) else text


def _kind(column: Column) -> str:
    return column.dtype.kind if isinstance(column, np.ndarray) else "O"


def _listed(column: Column) -> list[Any]:
    if not isinstance(column, np.ndarray):
        return list(column)
    cells = np.where(np.isnan(column), None, column) if _kind(column) == "f" else column  # type: ignore[call-overload]
    listed: list[Any] = cells.tolist()
    return listed


def _write_delimited(blocks: Iterator[Block], path: Path, separator: str) -> None:
    first = next(blocks)
    with path.open("w", encoding="utf-8", newline="") as file:
        file.write(separator.join(map(spreadsheet_text, first)) + "\n")
        for block in chain([first], blocks):
            lines = map(separator.join, zip(*map(_fields, block.values()), strict=True))
            file.write("\n".join([*lines, ""]))


def _fields(column: Column) -> list[str]:
    if isinstance(column, np.ndarray) and _kind(column) == "f":
        return _decimals(column)
    cells = _listed(column)
    if _kind(column) == "b":
        return ["true" if cell else "false" for cell in cells]
    if _kind(column) != "O":
        return list(map(str, cells))
    if isinstance(column, list) and not _NEEDS_CARE.search("\0" + "\0".join(cells)):
        return cells
    written = {cell: spreadsheet_text(cell or "") for cell in set(cells)}
    return list(map(written.__getitem__, cells))


def _decimals(values: Floats) -> list[str]:
    """Shares with eight decimals, made digit group by digit group: five times as fast as `repr`."""
    missing = np.isnan(values)
    shares = np.where(missing, 0.0, values)
    if ((shares < 0) | (shares > 1 + 1e-9)).any():
        return ["" if cell is None else repr(cell) for cell in _listed(values)]
    units = np.rint(shares * 10**_DECIMALS).astype(np.int64)
    # Never rounded up, or a level just short of the precision asked would seem to reach it.
    units -= units / 10**_DECIMALS > shares
    parts = np.empty(len(units), dtype=[("whole", "U2"), ("high", "U4"), ("low", "U4")])
    parts["whole"] = np.where(units < 10**_DECIMALS, "0.", "1.")
    parts["high"] = _DIGIT_GROUPS[units // 10_000 % 10_000]
    parts["low"] = _DIGIT_GROUPS[units % 10_000]
    texts = parts.view("U10")
    texts[missing] = ""
    listed: list[str] = texts.tolist()
    return listed


def _rows(block: Block) -> Iterator[tuple[Any, ...]]:
    return zip(*map(_listed, block.values()), strict=True)


def _write_json_lines(blocks: Iterator[Block], path: Path) -> None:
    encode = json.JSONEncoder(allow_nan=False).encode
    with path.open("w", encoding="utf-8", newline="") as file:
        for block in blocks:
            file.writelines(
                encode(dict(zip(block, row, strict=True))) + "\n" for row in _rows(block)
            )


def _write_workbook(blocks: Iterator[Block], path: Path) -> None:
    from xlsxwriter import Workbook

    first = next(blocks)
    plain = {"constant_memory": True, "strings_to_formulas": False, "strings_to_urls": False}
    with Workbook(str(path), plain | {"use_zip64": True}) as book:
        sheet = book.add_worksheet("predictions")
        # The text format keeps SEPT2 a gene even when its cell is edited later.
        text = book.add_format({"num_format": "@"})
        # `write` would take "{=...}" for an array formula, whatever the options say.
        sheet.add_write_handler(
            str, lambda _, row, at, cell, *rest: sheet.write_string(row, at, cell, text)
        )
        sheet.set_column(0, len(first) - 1, 16)
        sheet.freeze_panes(1, 1)
        rows = chain([tuple(first)], chain.from_iterable(map(_rows, chain([first], blocks))))
        for number, row in enumerate(rows):
            if number == _SHEET_ROWS:
                raise LimitError(
                    f"A worksheet holds {_SHEET_ROWS:,} rows, and the result has more. Write CSV "
                    "or Parquet."
                )
            sheet.write_row(number, 0, row)


def _write_parquet(blocks: Iterator[Block], path: Path) -> None:
    import pyarrow as pa
    from pyarrow import parquet

    first = next(blocks)
    schema = pa.schema(
        (name, pa.string() if _kind(column) == "O" else pa.array(column[:0]).type)
        for name, column in first.items()
    )
    with parquet.ParquetWriter(path, schema) as writer:
        for block in chain([first], blocks):
            arrays = [pa.array(block[one.name], one.type, from_pandas=True) for one in schema]
            writer.write_batch(pa.record_batch(arrays, schema=schema))
