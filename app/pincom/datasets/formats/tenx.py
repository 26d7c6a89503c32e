"""Cell Ranger's Matrix Market output: three files in a folder or in a zip."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np

from pincom.arrays import Floats
from pincom.datasets import limits
from pincom.datasets.cells import bad_number, parse_numbers
from pincom.datasets.files import is_zip, zip_members
from pincom.datasets.header import check_width
from pincom.datasets.matrix import Axis, Matrix, Source, Values
from pincom.datasets.text.lines import Chunk, Record, TextFile
from pincom.datasets.text.table import prefetched
from pincom.errors import InputError
from pincom.model.align import list_some

MATRIX_NAME = re.compile(r"(.*?)(matrix)?\.mtx(\.gz)?", re.IGNORECASE)
_BANNER = re.compile(
    r"%%MatrixMarket\s+matrix\s+coordinate\s+(integer|real)\s+general", re.IGNORECASE
)
_HEADER_LINES = 1_000
_FIELDS = ("row", "column", "value")
_GENES = "Gene Expression"


def read_tenx(path: Path) -> Source:
    """Open a folder, a zip of one, or the folder that a matrix.mtx lies in."""
    matrix_file, feature_file, barcode_file = _three_files(path)
    features = [text.split("\t") for _, text in feature_file.lines() if text.strip()]
    barcodes = [text.split("\t")[0].strip() for _, text in barcode_file.lines() if text.strip()]
    limits.check_shape(len(features), len(barcodes))
    values = _read_values(matrix_file, len(features), len(barcodes))
    return genes_by_cells("10x Matrix Market", values, features, barcodes)


def genes_by_cells(
    format: str, values: Values, features: Sequence[Sequence[str]], barcodes: list[str]
) -> Source:
    """The genes of a run. A feature has an id and may have a symbol, and then a type."""
    rows = Axis(
        [fields[0].strip() for fields in features],
        {"symbol": [fields[:2][-1].strip() for fields in features]},
    )
    genes = [at for at, fields in enumerate(features) if len(fields) < 3 or fields[2] == _GENES]
    notes = []
    if 0 < len(genes) < len(features):
        notes.append(
            f"{len(features) - len(genes):,} features that are not {_GENES} were left out."
        )
        values, rows = values[genes], rows.take(genes)
    return Source.of(format, Matrix(values, rows, Axis(barcodes)), notes)


def _three_files(path: Path) -> tuple[TextFile, TextFile, TextFile]:
    files: Mapping[str, TextFile]
    if is_zip(path):
        files = {name: TextFile(path, name) for name in zip_members(path)}
        matrices = list(filter(MATRIX_NAME.fullmatch, files))
    else:
        folder = path if path.is_dir() else path.parent
        files = {file.name: TextFile(file) for file in sorted(folder.iterdir())}
        matrices = list(filter(MATRIX_NAME.fullmatch, files if path.is_dir() else [path.name]))
    if len(matrices) != 1:
        raise InputError(
            "A 10x matrix is one matrix.mtx with its features.tsv and barcodes.tsv, and here the "
            f"matrices are: {list_some(matrices) or 'none'}. Give the folder of one, such as "
            "filtered_feature_bc_matrix, or a zip of it.",
            "no_matrix",
        )
    # GEO puts a sample's accession before all three names.
    prefix = MATRIX_NAME.sub(r"\1", matrices[0], count=1)

    def companion(*kinds: str) -> TextFile:
        for name in (f"{prefix}{kind}.tsv{ending}" for kind in kinds for ending in (".gz", "")):
            if name in files:
                return replace(files[name], limit=limits.MAX_LABEL_BYTES)
        raise InputError(
            f"{prefix}{kinds[0]}.tsv is missing. Keep it beside the matrix; to upload the three "
            "files, zip their folder.",
            "missing_file",
        )

    return files[matrices[0]], companion("features", "genes"), companion("barcodes")


def _read_values(file: TextFile, features: int, barcodes: int) -> Values:
    # SciPy's mmread ends the whole process on a file that is cut short within its last line.
    from scipy import sparse

    first_line, declared = _read_header(file, features, barcodes)
    # A line is one entry, not one row of the matrix.
    chunks = replace(file, most_lines=first_line + limits.MAX_HELD_VALUES).chunks(first_line)
    places, values = np.empty((2, declared), dtype=np.int32), np.empty(declared)
    held = 0
    for chunk, parsed in prefetched(chunks, " ", ".", np.zeros(len(_FIELDS), dtype=bool)):
        entries = parsed[0] if parsed else _read_entries(chunk)
        above, held = held, held + len(entries)
        if held > declared:
            break
        for side, size in enumerate((features, barcodes)):
            places[side, above:held] = _positions(entries[:, side], size, chunk.line)
        values[above:held] = entries[:, 2]
    if held != declared:
        raise InputError(
            f"The matrix does not have the {declared:,} entries that it declares. Fetch it again.",
            "wrong_count",
        )
    # By columns, as the file is, so that turning it to have the cells in rows costs nothing.
    return sparse.csc_matrix((values, places), (features, barcodes))


def _positions(written: Floats, size: int, line: int) -> Floats:
    positions = written - 1
    if not ((positions >= 0) & (positions < size) & (positions == np.rint(positions))).all():
        raise InputError(
            f"An entry from line {line} on lies outside the matrix, whose rows and columns count "
            "from 1. Export it again.",
            "damaged_file",
        )
    return positions


def _read_header(file: TextFile, features: int, barcodes: int) -> tuple[int, int]:
    """The line on which the entries start, and how many there are."""
    top = [line for line in islice(file.lines(), _HEADER_LINES) if line.text.strip()]
    if not top or not _BANNER.match(top[0].text):
        raise InputError(
            "The matrix must start with `%%MatrixMarket matrix coordinate integer general`, or "
            "`real` for `integer`. Export it as a general sparse matrix.",
            "bad_header",
        )
    number, text = next((line for line in top if not line.text.startswith("%")), (0, ""))
    counts = [int(word) for word in text.split() if word.isdecimal() and len(word) < 19]
    if len(counts) != 3 or counts[:2] != [features, barcodes]:
        raise InputError(
            f"The matrix declares the size {counts[:2]}, but there are {features:,} features and "
            f"{barcodes:,} barcodes. Use three files of the same run, without header lines.",
            "wrong_count",
        )
    limits.check_held(counts[2])
    return number + 1, counts[2]


def _read_entries(chunk: Chunk) -> Floats:
    """Row, column and value of each line."""
    entries = []
    for number, text in chunk.lines():
        if cells := text.split():
            check_width(Record(number, cells), len(_FIELDS))
            entry = parse_numbers(cells)
            if isinstance(entry, int):
                raise bad_number(f"Line {number}", _FIELDS[entry], cells[entry])
            entries.append(entry)
    return np.array(entries).reshape(-1, len(_FIELDS))
