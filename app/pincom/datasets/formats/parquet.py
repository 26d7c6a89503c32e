"""Parquet files, which are read as a series of pandas DataFrames."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pyarrow import parquet

from pincom.arrays import Floats
from pincom.datasets import limits
from pincom.datasets.cells import MISSING_WORDS, bad_number, cell_text, parse_numbers
from pincom.datasets.files import library_reading
from pincom.datasets.grid import Grid
from pincom.datasets.header import SAMPLE_ROWS
from pincom.datasets.matrix import Axis, Matrix, Source, block_height, check_finite
from pincom.datasets.roles import Request, assign_roles, find_name, names_ids
from pincom.errors import InputError

_HELD_VALUES = 2**24
_LEAST_BATCH_ROWS = 256
_STAND_INS = {"f": "0.5", "i": "1", "u": "1"}


def column_texts(column: pd.Series[Any] | pd.Index[Any]) -> list[str]:
    """A column as text, with whole numbers written as such and nothing for a missing value."""
    if pd.api.types.infer_dtype(column, skipna=False) == "string" and not column.hasnans:
        return list(map(str.strip, column.tolist()))
    codes, distinct = column.factorize()
    # The code of a missing value is -1.
    texts = [cell_text(value).strip() for value in distinct.tolist()] + [""]
    listed: list[str] = np.array(texts, dtype=object)[codes].tolist()
    return listed


def _held(frame: pd.DataFrame, request: Request) -> Source:
    def parts(height: int) -> Iterator[pd.DataFrame]:
        return (frame.iloc[start : start + height] for start in range(0, len(frame), height))

    return _source(frame.iloc[:SAMPLE_ROWS], parts, len(frame), request)


def read_parquet(path: Path, request: Request) -> Source:
    """Open a Parquet file. Every read costs time for each column, so a small one is read once."""
    with library_reading("Parquet"), parquet.ParquetFile(path) as file:
        metadata = file.metadata
        height, width = metadata.num_rows, metadata.num_columns
        limits.check_shape(height, width)
        groups = map(metadata.row_group, range(file.num_row_groups))
        limits.check_limit(
            sum(g.total_byte_size for g in groups), limits.MAX_BYTES, "bytes after decompression"
        )
        if height * width <= _HELD_VALUES:
            return _held(file.read().to_pandas(), request)
        ids = _range_of_ids(file.schema_arrow.pandas_metadata or {}, height)

    def parts(rows: int) -> Iterator[pd.DataFrame]:
        with (
            library_reading("Parquet"),
            parquet.ParquetFile(path, metadata=metadata, pre_buffer=False) as file,
        ):
            before = 0
            for batch in file.iter_batches(max(rows, _LEAST_BATCH_ROWS)):
                frame = batch.to_pandas()
                yield frame if ids is None else frame.set_axis(ids[before : before + len(frame)])
                before += len(frame)

    return _source(next(parts(SAMPLE_ROWS)).iloc[:SAMPLE_ROWS], parts, height, request)


def _range_of_ids(description: dict[str, Any], height: int) -> pd.Index[int] | None:
    """pandas stores evenly spaced ids as their ends alone, and Arrow drops those from a batch."""
    for index in description.get("index_columns", ()):
        if isinstance(index, dict):
            ids = pd.RangeIndex(index["start"], index["stop"], index["step"], name=index["name"])
            return ids if len(ids) == height else None
    return None


def parquet_texts(path: Path) -> dict[str, list[str]]:
    """Every column of a Parquet file, as text."""
    with library_reading("Parquet"), parquet.ParquetFile(path) as file:
        cells = file.metadata.num_rows * file.metadata.num_columns
        limits.check_limit(cells, limits.MAX_SHEET_CELLS, "cells in a sheet")
        frame = file.read().to_pandas(ignore_metadata=True)
    return {str(name): column_texts(column) for name, column in frame.items()}


def _source(
    head: pd.DataFrame,
    parts: Callable[[int], Iterator[pd.DataFrame]],
    height: int,
    request: Request,
) -> Source:
    indexed = not (isinstance(head.index, pd.RangeIndex) and head.index.name is None)
    names = [cell_text(head.index.name)] * indexed + [
        cell_text(n).strip() for n in head.columns.tolist()
    ]
    if not names:
        raise InputError("The table has no columns. Export it again.", "empty_file")
    limits.check_shape(height, len(names))

    def texts(frame: pd.DataFrame, at: int) -> list[str]:
        if indexed and not at:
            return column_texts(frame.index.to_flat_index())
        return column_texts(frame.iloc[:, at - indexed])

    # Of a column of measurements only the type matters, and one number stands for it.
    stand_ins = [None] * indexed + [_STAND_INS.get(dtype.kind) for dtype in head.dtypes]
    sample = [
        [number] * len(head) if number and at and not names_ids(names[at]) else texts(head, at)
        for at, number in enumerate(stand_ins)
    ]
    numbered = head.index.name is None and head.index.dtype.kind in "iu"
    id_at = 0 if indexed and not numbered and find_name(names, "id") is None else None
    rows = list(zip(*sample, strict=True))
    roles = assign_roles(names, rows, request, id_at, text_at=range(indexed))
    columns = Axis([names[at] for at in roles.number_at])
    grid = Grid(roles, columns, ".", MISSING_WORDS, frozenset(), frozenset())

    def blocks(rows: int = block_height(len(names))) -> Iterator[Matrix]:
        before = 0
        for frame in parts(rows):
            values = _numbers(frame, [at - indexed for at in roles.number_at], before)
            by_row = zip(*(texts(frame, at) for at in grid.text_positions), strict=True)
            cells = list(chain.from_iterable(by_row))
            block = grid.block(values, cells, before, (before + len(frame)) / max(height, 1))
            check_finite(block)
            before += len(frame)
            yield block

    source = Source("Parquet", columns, blocks, roles.notes)
    if height and height * len(names) <= min(_HELD_VALUES, limits.MAX_HELD_VALUES):
        return replace(source, at_once=lambda: next(blocks(height)))
    return source


def _numbers(frame: pd.DataFrame, positions: list[int], before: int) -> Floats:
    frame = frame if len(positions) == frame.shape[1] else frame.iloc[:, positions]
    if all(dtype.kind in "fiu" for dtype in frame.dtypes):
        return frame.to_numpy(dtype=np.float64, na_value=np.nan)
    values = np.empty(frame.shape)
    for at, name in enumerate(frame.columns):
        cells = column_texts(frame.iloc[:, at])
        numbers = parse_numbers(cells)
        if isinstance(numbers, int):
            raise bad_number(f"Row {before + numbers + 1}", str(name), cells[numbers])
        values[:, at] = numbers
    return values
