"""Cell Ranger's Matrix Market output: three files in a folder or in a zip."""

import re
from collections.abc import Mapping
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from pincom.datasets import limits
from pincom.datasets.files import is_zip, library_reading, open_bytes, zip_members
from pincom.datasets.matrix import Axis, Matrix, Source, as_floats, check_finite
from pincom.datasets.text.lines import TextFile
from pincom.errors import InputError
from pincom.scoring.align import list_some

MATRIX_NAME = re.compile(r"(.*?)(matrix)?\.mtx(\.gz)?", re.IGNORECASE)
_GENES = "Gene Expression"


def read_tenx(path: Path) -> Source:
    """Open a folder, a zip of one, or the folder that a matrix.mtx lies in."""
    matrix_file, feature_file, barcode_file = _three_files(path)
    features = [text.split("\t") for _, text in feature_file.lines() if text.strip()]
    barcodes = [text.split("\t")[0].strip() for _, text in barcode_file.lines() if text.strip()]
    limits.check_shape(len(features), len(barcodes))
    values = _read_values(matrix_file, len(features), len(barcodes))
    rows = Axis(
        [fields[0].strip() for fields in features],
        {"symbol": [fields[:2][-1].strip() for fields in features]},
    )
    genes = [at for at, fields in enumerate(features) if fields[2:3] in ([], [_GENES])]
    notes = []
    if 0 < len(genes) < len(features):
        notes.append(
            f"{len(features) - len(genes):,} features that are not {_GENES} were left out."
        )
        values, rows = values[genes], rows.take(genes)
    matrix = Matrix(values, rows, Axis(barcodes))
    check_finite(matrix)
    return Source.of("10x Matrix Market", matrix, notes)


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


def _read_values(file: TextFile, features: int, barcodes: int) -> Any:
    from scipy.io import mmread

    body = (text for _, text in islice(file.lines(), 1000) if text.strip() and text[0] != "%")
    counts = [int(word) for word in next(body, "").split() if word.isdecimal() and len(word) < 19]
    if len(counts) != 3 or counts[:2] != [features, barcodes]:
        raise InputError(
            f"The matrix declares the size {counts[:2]}, but there are {features:,} features and "
            f"{barcodes:,} barcodes. Use three files of the same run, without header lines.",
            "wrong_count",
        )
    limits.check_limit(counts[2], limits.MAX_HELD_VALUES, "values to hold at once")
    with open_bytes(file.path, file.member) as stream, library_reading("Matrix Market"):
        return as_floats(mmread(stream, spmatrix=True).tocsr())
