"""A Matrix Market file with its lists of genes and cells, in a folder or in a zip."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path, PurePosixPath

import numpy as np

from pincom.arrays import Floats
from pincom.datasets import limits
from pincom.datasets.cells import bad_number, parse_numbers
from pincom.datasets.files import is_zip, zip_members
from pincom.datasets.header import check_width
from pincom.datasets.matrix import Axis, Matrix, Source, Values
from pincom.datasets.roles import counts_rows
from pincom.datasets.text.lines import Chunk, Record, TextFile
from pincom.datasets.text.table import prefetched
from pincom.errors import InputError
from pincom.model.align import list_some

MATRIX_NAME = re.compile(r"(.*?)(matrix)?\.mtx(\.gz)?", re.IGNORECASE)
_BANNER = re.compile(
    r"%%MatrixMarket\s+matrix\s+coordinate\s+((unsigned-)?integer|real|double)\s+general",
    re.IGNORECASE,
)
_HEADER_LINES = 1_000
_FIELDS = ("row", "column", "value")
_GENES = "Gene Expression"
# The words by which a list is known, the surest first.
_KINDS = {"features": ("feature", "gene", "var"), "barcodes": ("barcode", "cell", "obs")}
_PLAIN_WORDS = ("feature", "gene", "barcode")
_KIND_WORD = re.compile(r"(feature|gene|barcode|cell|var|obs)(?:s|_?names?|_?ids?)?(?![a-z])")
_LIST_ENDING = re.compile(r"\.(tsv|txt|csv)(\.gz)?$")


def read_tenx(path: Path) -> Source:
    """Open a folder, a zip of one, or the folder that a matrix.mtx lies in."""
    files, name = _files(path)
    lists = [_companion(files, name, kind) for kind in _KINDS]
    features, barcodes = _fields(files[lists[0]]), _first_fields(files[lists[1]])
    limits.check_shape(len(barcodes), len(features))
    first_line, shape, declared = _read_header(files[name])
    turned = _has_cells_in_rows(shape, len(features), len(barcodes), name, lists[1])
    genes, cells = shape[::-1] if turned else shape
    # A list that is one too long starts with a header.
    features, barcodes = features[len(features) - genes :], barcodes[len(barcodes) - cells :]
    # kallisto's pipeline lists the symbols apart.
    symbols = lists[0].replace(".genes.", ".genes.names.")
    if symbols != lists[0] and symbols in files:
        names = _first_fields(files[symbols])
        if len(names) == genes:
            features = [[fields[0], name] for fields, name in zip(features, names, strict=True)]
    values = _read_values(files[name], first_line, shape, declared, turned)
    source = genes_by_cells("10x Matrix Market", values, features, barcodes)
    if turned:
        source.notes.append("The sizes show that the Matrix Market file has the cells in its rows.")
    return source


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
    if len(barcodes) > limits.MAX_COLUMNS:
        # An unfiltered matrix lists every barcode of the kit, most of which were never seen.
        seen = np.flatnonzero(values.getnnz(axis=0))
        notes.append(
            f"This matrix is unfiltered: {len(barcodes) - len(seen):,} barcodes without a count "
            "were left out. Most of the others are empty droplets, so prefer the filtered matrix."
        )
        values, barcodes = values[:, seen], [barcodes[at] for at in seen]
    return Source.of(format, Matrix(values, rows, Axis(barcodes)), notes)


def _files(path: Path) -> tuple[Mapping[str, TextFile], str]:
    """The files beside the matrix by name, and the name of the matrix."""
    if is_zip(path):
        files = {name: TextFile(path, name) for name in zip_members(path)}
    else:
        folder = path if path.is_dir() else path.parent
        shown = (file for file in sorted(folder.iterdir()) if not file.name.startswith("."))
        files = {file.name: TextFile(file) for file in shown if file.is_file()}
    named = files if is_zip(path) or path.is_dir() else [path.name]
    matrices = list(filter(MATRIX_NAME.fullmatch, named))
    if len(matrices) != 1:
        raise InputError(
            "A 10x matrix is one matrix.mtx with its features.tsv and barcodes.tsv, and here the "
            f"matrices are: {list_some(matrices) or 'none'}. Give the folder of one, such as "
            "filtered_feature_bc_matrix, or a zip of it.",
            "no_matrix",
        )
    return files, matrices[0]


def _companion(files: Mapping[str, TextFile], matrix: str, kind: str) -> str:
    """The list of one kind that is named like the matrix, or else the only one there is."""
    found = {name: word for name in files if (word := _kind_word(name)) in _KINDS[kind]}
    alike = [name for name, word in found.items() if _rest(name, word) == _rest(matrix, "matrix")]
    # Samples may share their features, but barcodes named otherwise may be another sample's.
    shared = kind == "features" or sum(map(bool, map(MATRIX_NAME.fullmatch, files))) == 1
    names = alike or (list(found) if shared else [])
    best = min((found[name] for name in names), key=_KINDS[kind].index, default=None)
    names = [name for name in names if found[name] == best]
    if alike or len(names) == 1:
        return names[0]
    if names:
        raise InputError(
            f"Any of {list_some(names)} may hold the {kind} of the matrix. Keep one beside it.",
            "missing_file",
        )
    prefix = MATRIX_NAME.sub(r"\1", matrix, count=1)
    raise InputError(
        f"{prefix}{kind}.tsv is missing. Keep it beside the matrix; to upload the three files, zip "
        "their folder.",
        "missing_file",
    )


def _kind_word(name: str) -> str | None:
    """The word that says what a list holds.

    >>> [_kind_word(name) for name in ("cells_x_genes.barcodes.txt", "GSM1_genes_Tcells.tsv.gz")]
    ['barcode', 'gene']
    """
    stem = PurePosixPath(name).name.casefold()
    if not _LIST_ENDING.search(stem):
        return None
    words = _KIND_WORD.findall(stem)
    return next(reversed([word for word in words if word in _PLAIN_WORDS] or words), None)


def _rest(name: str, word: str) -> str:
    """A file's name without its kind and its ending, which is what the three files share."""
    stem = _LIST_ENDING.sub("", re.sub(r"\.mtx(\.gz)?$", "", name.casefold()))
    before, found, after = stem.rpartition(word)
    return re.sub(r"[\W_]", "", before + after.removeprefix("s") if found else stem)


def _lines(file: TextFile) -> tuple[list[str], str, int]:
    """The lines of a list, their separator, and how many fields of row numbers they start with."""
    limited = replace(file, limit=limits.MAX_LABEL_BYTES)
    lines = [text.replace('"', "") for _, text in limited.lines() if text.strip()]
    separator = "," if lines and "\t" not in lines[-1] else "\t"
    top = [line.split(separator) for line in lines[:_HEADER_LINES]]
    firsts = [fields[0] for fields in top]
    numbered = len(top) > 2 and len(top[-1]) > 1 and any(map(counts_rows, (firsts, firsts[1:])))
    return lines, separator, int(numbered)


def _fields(file: TextFile) -> list[list[str]]:
    lines, separator, skipped = _lines(file)
    return [line.split(separator)[skipped:] or [""] for line in lines]


def _first_fields(file: TextFile) -> list[str]:
    lines, separator, skipped = _lines(file)
    return [line.split(separator, 2)[: skipped + 1][-1].strip() for line in lines]


def _has_cells_in_rows(
    shape: tuple[int, int], features: int, barcodes: int, matrix: str, barcode_list: str
) -> bool:
    """Whether the matrix is turned against Cell Ranger's. Either list may have a header line."""
    for headers in ({0}, {0, 1}):
        usual, turned = (
            {features - genes, barcodes - cells} <= headers for genes, cells in (shape, shape[::-1])
        )
        if usual != turned:
            return turned
        if usual and "cells_x_genes" in matrix:
            return True
        if usual and "barcodes.tsv" in barcode_list:
            return False
        if usual:
            raise InputError(
                f"The matrix has the size {list(shape)}, so its orientation is unclear: the rows "
                "may be the genes or the cells. Write the genes in rows, and name the files "
                "matrix.mtx, features.tsv and barcodes.tsv.",
                "ambiguous_orientation",
            )
    raise InputError(
        f"The matrix declares the size {list(shape)}, but there are {features:,} features and "
        f"{barcodes:,} barcodes. Use three files of the same run.",
        "wrong_count",
    )


def _read_values(
    file: TextFile, first_line: int, shape: tuple[int, int], declared: int, turned: bool
) -> Values:
    """The genes by the cells."""
    # SciPy's mmread ends the whole process on a file that is cut short within its last line.
    from scipy import sparse

    # A line is one entry, not one row of the matrix.
    chunks = replace(file, most_lines=first_line + limits.MAX_HELD_VALUES).chunks(first_line)
    places, values = np.empty((2, declared), dtype=np.int32), np.empty(declared)
    held = 0
    for chunk, parsed in prefetched(chunks, " ", ".", np.zeros(len(_FIELDS), dtype=bool)):
        entries = parsed[0] if parsed else _read_entries(chunk)
        above, held = held, held + len(entries)
        if held > declared:
            break
        for side, size in enumerate(shape):
            places[side, above:held] = _positions(entries[:, side], size, chunk.line)
        values[above:held] = entries[:, 2]
    if held != declared:
        raise InputError(
            f"The matrix does not have the {declared:,} entries that it declares. Fetch it again.",
            "wrong_count",
        )
    # By columns, so that turning it to have the cells in rows costs nothing.
    order = slice(None, None, -1 if turned else 1)
    return sparse.csc_matrix((values, places[order]), shape[order])


def _positions(written: Floats, size: int, line: int) -> Floats:
    positions = written - 1
    if not ((positions >= 0) & (positions < size) & (positions == np.rint(positions))).all():
        raise InputError(
            f"An entry from line {line} on lies outside the matrix, whose rows and columns count "
            "from 1. Export it again.",
            "damaged_file",
        )
    return positions


def _read_header(file: TextFile) -> tuple[int, tuple[int, int], int]:
    """The line on which the entries start, the matrix's size, and how many entries there are."""
    top = [line for line in islice(file.lines(), _HEADER_LINES) if line.text.strip()]
    if not top or not _BANNER.match(top[0].text):
        raise InputError(
            "The matrix must start with `%%MatrixMarket matrix coordinate integer general`, or "
            "`real` for `integer`. Export it as a general sparse matrix.",
            "bad_header",
        )
    number, text = next((line for line in top if not line.text.startswith("%")), (0, ""))
    counts = [int(word) for word in text.split() if word.isdecimal() and len(word) < 19]
    if len(counts) != 3:
        raise InputError(
            "The matrix must declare its rows, columns and entries on its first line that is no "
            "comment. Export it again.",
            "wrong_count",
        )
    limits.check_held(counts[2])
    return number + 1, (counts[0], counts[1]), counts[2]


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
