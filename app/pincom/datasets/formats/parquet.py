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
from pincom.datasets.roles import NUMBERED_ROWS, Request, assign_roles, find_name, names_ids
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


def _held(frame: pd.DataFrame, request: Request, indexed: bool) -> Source:
    def parts(height: int) -> Iterator[pd.DataFrame]:
        return (frame.iloc[start : start + height] for start in range(0, len(frame), height))

    return _source(frame, parts, len(frame), request, indexed)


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
        description = file.schema_arrow.pandas_metadata or {}
        indexed = bool(description.get("index_columns"))
        if height * width <= _HELD_VALUES:
            return _held(file.read().to_pandas(), request, indexed)
        ids = _range_of_ids(description, height)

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

    return _source(next(parts(SAMPLE_ROWS)), parts, height, request, indexed)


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
        frame = file.read().to_pandas()
    columns = {str(name): column_texts(column) for name, column in frame.items()}
    index = frame.index
    if index.name is None and index.equals(pd.RangeIndex(len(frame))) and len(columns) > 1:
        return columns
    levels = {
        cell_text(name) or f"index {at + 1}": column_texts(index.get_level_values(at))
        for at, name in enumerate(index.names)
    }
    return levels | columns


def _id_level(index: pd.Index[Any]) -> int | None:
    """The level of an index that tells its entries apart. Of several, one named like ids."""
    levels = range(index.nlevels)
    distinct = [at for at in levels if len(levels) == 1 or index.get_level_values(at).is_unique]
    named = [at for at in distinct if index.names[at] and names_ids(cell_text(index.names[at]))]
    return next(iter(named or distinct[::-1]), None)


def _index_texts(index: pd.Index[Any], level: int | None) -> list[str]:
    """One level, or all of them joined."""
    if level is not None:
        return column_texts(index.get_level_values(level))
    levels = (_index_texts(index, at) for at in range(index.nlevels))
    return list(map("_".join, zip(*levels, strict=True)))


def _source(
    top: pd.DataFrame,
    parts: Callable[[int], Iterator[pd.DataFrame]],
    height: int,
    request: Request,
    indexed: bool,
) -> Source:
    """`top` holds the first rows or all. If `indexed`, its index comes before its columns."""
    head, index = top.iloc[:SAMPLE_ROWS], top.index
    levels = list(dict.fromkeys([_id_level(index), *range(index.nlevels)])) if indexed else []
    names = ["" if at is None else cell_text(index.names[at]) for at in levels]
    names += _index_texts(head.columns, _id_level(head.columns))
    if not names:
        raise InputError("The table has no columns. Export it again.", "empty_file")
    limits.check_shape(height, len(names))

    def texts(frame: pd.DataFrame, at: int) -> list[str]:
        if at < len(levels):
            return _index_texts(frame.index, levels[at])
        return column_texts(frame.iloc[:, at - len(levels)])

    # Of a column of measurements only the type matters, and one number stands for it.
    stand_ins = [None] * len(levels) + [_STAND_INS.get(dtype.kind) for dtype in head.dtypes]
    sample = [
        [number] * len(head) if number and at and not names_ids(names[at]) else texts(head, at)
        for at, number in enumerate(stand_ins)
    ]
    rows = list(zip(*sample, strict=True))
    if indexed and index.name is None and index.dtype.kind in "iu" and len(names) > 1:
        # Unnamed numbers are what is left of the rows' positions, if a column holds ids.
        plain = _source(top, parts, height, request, indexed=False)
        if not (NUMBERED_ROWS in plain.notes or request.features.intersection(sample[0])):
            return plain
    id_at = 0 if indexed and find_name(names, "id") is None else None
    roles = assign_roles(names, rows, request, id_at, text_at=range(len(levels)))
    columns = Axis([names[at] for at in roles.number_at])
    grid = Grid(roles, columns, ".", MISSING_WORDS, frozenset(), frozenset())

    def blocks(rows: int = block_height(len(names))) -> Iterator[Matrix]:
        before = 0
        for frame in parts(rows):
            values = _numbers(frame, [at - len(levels) for at in roles.number_at], before)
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
