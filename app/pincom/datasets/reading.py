"""Open a matrix in any format. The format is told by content, as uploads lose their names."""

import re
from itertools import islice
from pathlib import Path
from typing import Literal

from pincom.datasets import limits
from pincom.datasets.by_products import without_by_products
from pincom.datasets.files import NOT_TEXT, is_zip, leading_bytes, zip_members
from pincom.datasets.formats.delimited import (
    read_delimited,
    read_gct,
    read_series_matrix,
    read_soft,
)
from pincom.datasets.formats.tenx import MATRIX_NAME, read_tenx
from pincom.datasets.matrix import Source
from pincom.datasets.roles import Request
from pincom.datasets.text.lines import TextFile
from pincom.errors import InputError
from pincom.model.align import list_some

Format = Literal["10x", "h5ad", "parquet", "xlsx", "gct", "series matrix", "soft", "table"]

_BINARY_FORMATS: dict[bytes, Format] = {b"\x89HDF": "h5ad", b"PAR1": "parquet"}
_UNREAD_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an old Excel workbook (.xls), or one with a password. Save it as .xlsx",
    b"BZh9": "compressed with bzip2. Decompress it, or use gzip",
    b"\xfd7zX": "compressed with xz. Decompress it, or use gzip",
}
_FIRST_LINES: dict[str, Format] = {
    r"#1\.[23]\s*$": "gct",
    r"!(Series_|Sample_|series_matrix_table_begin)": "series matrix",
    r"\^(DATABASE|DATASET|SERIES|PLATFORM|Annotation)": "soft",
    r"%%MatrixMarket": "10x",
}


def identify(path: Path) -> Format:
    start = leading_bytes(path)
    if path.is_dir():
        return "10x"
    limits.check_limit(path.stat().st_size, limits.MAX_BYTES, "bytes")
    if start in _BINARY_FORMATS:
        return _BINARY_FORMATS[start]
    if start in _UNREAD_FORMATS:
        raise InputError(f"This is {_UNREAD_FORMATS[start]}.", "unknown_format")
    if is_zip(path):
        members = zip_members(path)
        if "xl/workbook.xml" in members:
            return "xlsx"
        if any(map(MATRIX_NAME.fullmatch, members)):
            return "10x"
    file = text_file(path, lenient=True)
    if any(b"\0" in chunk.data.partition(b"\n")[0] for chunk in islice(file.chunks(), 1)):
        raise InputError(NOT_TEXT, "not_utf8")
    first = next(iter(first_lines(file, 1)), "")
    return next((kind for mark, kind in _FIRST_LINES.items() if re.match(mark, first)), "table")


def text_file(path: Path, limit: int = 0, lenient: bool = False) -> TextFile:
    """The text in a file, or in the only file of a zip."""
    if not is_zip(path):
        return TextFile(path, limit=limit, lenient=lenient)
    members = list(zip_members(path))
    if len(members) != 1:
        raise InputError(
            f"A zip must hold one table, or the three files of a 10x matrix, and this holds "
            f"{list_some(members) or 'nothing'}. Unpack it and give the file you mean.",
            "unknown_format",
        )
    return TextFile(path, members[0], limit, lenient=lenient)


def first_lines(file: TextFile, count: int) -> list[str]:
    """The first lines that hold anything."""
    return list(islice((text for _, text in file.lines() if text.strip()), count))


def open_matrix(path: Path, request: Request) -> Source:
    """Open a matrix file, less what a pipeline wrote beside its genes and samples."""
    return without_by_products(_open_format(path, request), request)


def _open_format(path: Path, request: Request) -> Source:
    """Heavy libraries are imported only for the formats that need them."""
    match identify(path):
        case "10x":
            return read_tenx(path)
        case "h5ad":
            from pincom.datasets.formats.hdf5 import read_hdf5

            return read_hdf5(path, request)
        case "parquet":
            from pincom.datasets.formats.parquet import read_parquet

            return read_parquet(path, request)
        case "xlsx":
            from pincom.datasets.formats.workbook import read_workbook

            return read_workbook(path, request)
        case "gct":
            return read_gct(text_file(path), request)
        case "series matrix":
            return read_series_matrix(text_file(path, lenient=True), request)
        case "soft":
            return read_soft(text_file(path, lenient=True), request)
        case "table":
            return read_delimited(text_file(path), request)
