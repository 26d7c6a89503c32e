"""Write a table of results block by block. Text stays text in every format."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain
from json.encoder import encode_basestring_ascii
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from pincom.arrays import Floats
from pincom.datasets.cells import is_number
from pincom.datasets.files import InputFiles
from pincom.datasets.reading import identify
from pincom.errors import InputError, LimitError
from pincom.outputs import temporary_folder
from pincom.schemas.options import BatchOptions, OutputFormat

if TYPE_CHECKING:
    import pandas as pd

# Text columns are lists, or object arrays with None for empty. Floats have NaN for empty.
Column = NDArray[Any] | Sequence[str]
Block = Mapping[str, Column]

MEDIA_TYPES: dict[OutputFormat, str] = {
    "csv": "text/csv; charset=utf-8",
    "tsv": "text/tab-separated-values; charset=utf-8",
    "json": "application/json",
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


def write_table(
    blocks: Iterable[Block], path: Path, format: OutputFormat, title: str = "predictions"
) -> None:
    """Write one or more blocks with the same columns. `title` names a workbook's sheet."""
    writers: dict[str, Callable[[Iterator[Block], Path], None]] = {
        "csv": partial(_write_delimited, separator=","),
        "tsv": partial(_write_delimited, separator="\t"),
        "json": _write_json,
        "jsonl": _write_json_lines,
        "xlsx": partial(_write_workbook, title=title),
        "parquet": _write_parquet,
    }
    writers[format](iter(blocks), path)


def write_calls(
    blocks: Iterator[Block], path: Path, files: InputFiles, options: BatchOptions
) -> None:
    """Write the calls on `files.table` as a table or, for h5ad, into a copy of that file."""
    if options.format != "h5ad":
        write_table(blocks, path, options.format)
        return
    with files.reading(files.table):
        if identify(files.table) != "h5ad" or options.accepted_only or options.every_class:
            raise InputError(
                "An h5ad result is a copy of the input with a call for every cell, so it needs an "
                "h5ad as input, and neither --accepted-only nor --every-class. Choose another "
                "format.",
                "bad_format",
            )
    from pincom.datasets.formats.h5ad import copy_with_columns

    copy_with_columns(files.table, path, to_frame(blocks), options.id_column)


def to_frame(blocks: Iterable[Block]) -> pd.DataFrame:
    """Join one or more blocks into a DataFrame, where text is `str` even if all of it is empty."""
    import pandas as pd

    frames = (
        pd.DataFrame(
            {
                name: pd.array(cells, "str") if _kind(cells) == "O" else cells
                for name, cells in block.items()
            }
        )
        for block in blocks
    )
    return pd.concat(frames, ignore_index=True)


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
            columns = (_fields(column, _spreadsheet_texts, "") for column in block.values())
            lines = map(separator.join, zip(*columns, strict=True))
            file.write("\n".join([*lines, ""]))


def _fields(column: Column, quote: Callable[[list[str]], list[str]], empty: str) -> list[str]:
    """A column's cells as they are written. `quote` does that for text."""
    if not isinstance(column, np.ndarray):
        return quote(list(column))
    if _kind(column) == "f":
        return _decimals(column, empty)
    if _kind(column) == "b":
        return ["true" if cell else "false" for cell in column.tolist()]
    if _kind(column) != "O":
        return list(map(str, column.tolist()))
    cells = column.tolist()
    distinct = list(set(cells) - {None})
    written = dict(zip([None, *distinct], [empty, *quote(distinct)], strict=True))
    return list(map(written.__getitem__, cells))


def _spreadsheet_texts(texts: list[str]) -> list[str]:
    plain = not _NEEDS_CARE.search("\0" + "\0".join(texts))
    return texts if plain else list(map(spreadsheet_text, texts))


def _json_texts(texts: list[str]) -> list[str]:
    return list(map(encode_basestring_ascii, texts))


def _decimals(values: Floats, empty: str) -> list[str]:
    """Shares with eight decimals, by digit groups: `%f` adds up to 16% to `pincom predict`."""
    missing = np.isnan(values)
    shares = np.where(missing, 0.0, values)
    if ((shares < 0) | (shares > 1 + 1e-9)).any():
        return [empty if cell is None else repr(cell) for cell in _listed(values)]
    units = np.rint(shares * 10**_DECIMALS).astype(np.int64)
    # Never rounded up, or a level just short of the precision asked would seem to reach it.
    units -= units / 10**_DECIMALS > shares
    parts = np.empty(len(units), dtype=[("whole", "U2"), ("high", "U4"), ("low", "U4")])
    parts["whole"] = np.where(units < 10**_DECIMALS, "0.", "1.")
    parts["high"] = _DIGIT_GROUPS[units // 10_000 % 10_000]
    parts["low"] = _DIGIT_GROUPS[units % 10_000]
    texts = parts.view("U10")
    texts[missing] = empty
    listed: list[str] = texts.tolist()
    return listed


def _write_json(blocks: Iterator[Block], path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        objects = filter(None, (_json_objects(block, ",\n", "") for block in blocks))
        file.write("[" + next(objects, "").removeprefix(","))
        file.writelines(objects)
        file.write("\n]\n")


def _write_json_lines(blocks: Iterator[Block], path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        file.writelines(_json_objects(block, "", "\n") for block in blocks)


def _json_objects(block: Block, before: str, after: str) -> str:
    columns = [_fields(column, _json_texts, "null") for column in block.values()]
    first, *others = (f"{name}:" for name in _json_texts(list(block)))
    # One row's pieces, with a gap after each key, repeated and then filled by column.
    row = [before + "{" + first, "", *chain(*((f",{key}", "") for key in others)), "}" + after]
    pieces = row * len(columns[0])
    for at, cells in enumerate(columns):
        pieces[2 * at + 1 :: len(row)] = cells
    return "".join(pieces)


def _rows(block: Block) -> Iterator[tuple[Any, ...]]:
    return zip(*map(_listed, block.values()), strict=True)


def _write_workbook(blocks: Iterator[Block], path: Path, title: str) -> None:
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    # XlsxWriter does not remove its working files after a failure.
    with temporary_folder(path) as folder:
        book = Workbook(str(path), {"constant_memory": True, "use_zip64": True, "tmpdir": folder})
        sheet = book.add_worksheet(title)
        # The text format keeps SEPT2 a gene even when its cell is edited later.
        _fill_sheet(sheet, book.add_format({"num_format": "@"}), blocks)
        try:
            book.close()
        except FileCreateError as error:
            raise error.args[0] from None


def _fill_sheet(sheet: Any, text: Any, blocks: Iterator[Block]) -> None:
    first = next(blocks)
    # Each type by its own method, as `write` would take "{=...}" for a formula.
    by_kind = {"O": partial(sheet.write_string, cell_format=text), "b": sheet.write_boolean}
    writers = [by_kind.get(_kind(column), sheet.write_number) for column in first.values()]
    sheet.set_column(0, len(first) - 1, 16)
    sheet.freeze_panes(1, 1)
    for at, name in enumerate(first):
        sheet.write_string(0, at, name, text)
    for number, row in enumerate(chain.from_iterable(map(_rows, chain([first], blocks))), 1):
        for at, cell in enumerate(row):
            # XlsxWriter tells only by a code that it cut or dropped a cell.
            if cell is not None and (writers[at](number, at, cell) or number == _SHEET_ROWS):
                raise LimitError(
                    f"A worksheet holds {_SHEET_ROWS:,} rows and a cell 32,767 characters, and "
                    "the result has more. Write CSV or Parquet."
                )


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
