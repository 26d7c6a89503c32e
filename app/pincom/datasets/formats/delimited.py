"""Delimited text: plain tables, featureCounts, PCL, CDT, Orange, GCT, and GEO's two formats.

Each reader finds the header and what stands above the values. `TextTable` then reads the rows.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import dropwhile, islice, takewhile

import numpy as np

from pincom.datasets import limits
from pincom.datasets.by_products import COUNTER
from pincom.datasets.cells import MISSING_WORDS, is_number
from pincom.datasets.grid import Grid
from pincom.datasets.header import Header, check_width, find_header, find_separator, sample_records
from pincom.datasets.matrix import Axis, Matrix, Source
from pincom.datasets.roles import Request, names_ids
from pincom.datasets.text.lines import Line, Record, TextFile, records
from pincom.datasets.text.table import TextTable
from pincom.errors import InputError
from pincom.model.spellings import ACCESSION

_FORMAT_NAMES = {"\t": "TSV", ",": "CSV", ";": "CSV with semicolons"}
_FEATURE_COUNTS = ["geneid", "chr", "start", "end", "strand", "length"]
_ALIGNMENT_FILE = re.compile(r"(.*[/\\])?(.*?)[._]?(Aligned\..*|sorted\.[bs]am|\.[bs]am)?")
_ORANGE_NUMBERS = {"c", "continuous"}
_ORANGE_TYPES = _ORANGE_NUMBERS | {"d", "discrete", "s", "string", "text", "t", "time"}
_ORANGE_FLAGS = {"class", "c", "meta", "m", "ignore", "i", "weight", "w"}
_STAR_COLUMNS = ["unstranded", "stranded_first", "stranded_second"]
_GCT_ID_NAMES = ("name", "id")
_GCT_MISSING = -666
_GEO_SAMPLE_FIELDS = {
    "!Sample_title": "title",
    "!Sample_source_name_ch1": "source name",
    "!Sample_description": "description",
}
_GEO_METADATA_LINES = 200_000


def read_delimited(file: TextFile, request: Request) -> Source:
    """Open a delimited table in whichever dialect it has."""
    separator = find_separator(file.lines())
    header = find_header(sample_records(records(file.lines(), separator)))
    if _is_orange(header):
        return _orange(file, header, separator, request)
    format, header, grid = recognise_dialect(header, separator, request)
    return TextTable(file, separator, header.first_line, grid).source(format)


def recognise_dialect(header: Header, separator: str, request: Request) -> tuple[str, Header, Grid]:
    """The dialect's name, the header with any further header rows passed, and the grid."""
    if _starts_with_data(header, request):
        header = _numbered_header(header)
    folded = [name.casefold() for name in header.names]
    if folded[:6] == _FEATURE_COUNTS:
        grid = Grid.of(header, request, separator, id_at=0, text_at=range(1, 6))
        grid.columns.annotations["sample"] = list(map(_sample_of_file, grid.columns.ids))
        return "featureCounts", header, grid
    weights = list(takewhile(_is_cluster_row, header.sample))
    if weights or "gweight" in folded[:5] or folded[:1] + folded[2:3] == ["gid", "name"]:
        header = _below(header, weights)
        id_at = int(folded[0] == "gid" and len(folded) > 1)
        described = [
            at for at, name in enumerate(folded[:6]) if name in ("name", "gweight", "gorder")
        ]
        text_at = range(max(described, default=id_at) + 1)
        grid = Grid.of(header, request, separator, id_at, text_at)
        return "CDT" if id_at else "PCL", header, grid
    return _FORMAT_NAMES.get(separator, "text table"), header, Grid.of(header, request, separator)


def _starts_with_data(header: Header, request: Request) -> bool:
    """Whether the first line is a gene and its counts, as htseq-count and STAR write it."""
    first, *rest = _filled(header.names)
    values = list(dropwhile(lambda cell: not is_number(cell), rest))
    if request.options.id_column or not values or not all(map(is_number, values)):
        return False
    if is_number(first):  # an Entrez id, if the lines below start with others
        known = request.features.intersection(row.cells[0] for row in header.sample)
        return len(rest) == 1 and len(known) > 1
    if COUNTER.fullmatch(first) or re.fullmatch(ACCESSION, first):
        return True
    named = any(names_ids(name) or name.casefold() in request.text_names for name in (first, *rest))
    below = [row.cells[0] for row in header.sample[:1]]
    return (
        not named
        and not any(map(is_number, below))
        and (len(values) == 1 or first.casefold() in request.features)
    )


def _filled(cells: list[str]) -> list[str]:
    """Without the empty fields of a line that ends in separators."""
    return cells[: max((at for at, cell in enumerate(cells) if cell), default=0) + 1]


def _numbered_header(header: Header) -> Header:
    """With the first line as data, under names for its id, its symbol and its samples."""
    cells = _filled(header.names)
    texts = 1 + sum(not is_number(cell) for cell in cells[1:])
    samples = [f"sample {at + 1}" for at in range(len(cells) - texts)]
    note = f"There is no header, so the first line is data, of {len(samples):,} sample(s)."
    # STAR counts one sample in three ways, and its unmapped reads are the same in each.
    if cells[0] == "N_unmapped" and len(cells) == 4 and len(set(cells[1:])) == 1:
        samples, note = _STAR_COLUMNS, "This is STAR's table of one sample, which has no header."
    names = ["id", "symbol", *(f"column {at + 1}" for at in range(2, texts))][:texts] + samples
    names += header.names[len(cells) :]
    line = header.first_line - 1
    return Header(names, [Record(line, header.names), *header.sample], line, [*header.notes, note])


def _sample_of_file(path: str) -> str:
    found = _ALIGNMENT_FILE.fullmatch(path)
    return found[2] if found else path


def _is_cluster_row(record: Record) -> bool:
    # AID is also a gene, but only the row of array ids holds them.
    name = record.cells[0].strip().upper()
    return name in ("EWEIGHT", "EORDER") or (name == "AID" and "ARRY" in record.cells[-1])


def _below(header: Header, passed: list[Record]) -> Header:
    if not passed:
        return header
    return replace(header, sample=header.sample[len(passed) :], first_line=passed[-1].line + 1)


def _is_orange(header: Header) -> bool:
    if not header.sample or len(header.sample[0].cells) != len(header.names):
        return False
    types = header.sample[0].cells
    # A discrete column may list its values in place of its type.
    return not _ORANGE_NUMBERS.isdisjoint(types) and all(
        kind in _ORANGE_TYPES or not kind or " " in kind for kind in types
    )


def _orange(file: TextFile, header: Header, separator: str, request: Request) -> Source:
    types = header.sample[0]
    # The third header line, of flags, may be blank.
    passed = [record for record in header.sample[:2] if record.line <= types.line + 1]
    flags = [_ORANGE_FLAGS.intersection(cell.split()) for row in passed[1:] for cell in row.cells]
    flags = (flags + [set()] * len(header.names))[: len(header.names)]
    text_at = [
        at for at, kind in enumerate(types.cells) if flags[at] or kind not in {*_ORANGE_NUMBERS, ""}
    ]
    strings = [at for at in text_at if types.cells[at] in ("s", "string", "text")]
    classes = [header.names[at] for at in text_at if flags[at] & {"class", "c"}]
    header = _below(header, passed)
    missing = MISSING_WORDS | {"?", "~"}
    grid = Grid.of(header, request, separator, next(iter(strings), None), text_at, missing)
    table = TextTable(file, separator, header.first_line, grid)
    return table.source("Orange tab", next(iter(classes), None))


def read_gct(file: TextFile, request: Request) -> Source:
    """Open a GCT 1.2 or 1.3, holding it to the counts on its second line."""
    rows = records(file.lines(), "\t")
    top = list(islice(rows, 3))
    version = top[0].cells[0].strip()[1:]
    height, width, row_annotations, column_annotations = _gct_counts(top, version)
    names = [name.strip() for name in top[2].cells]
    first_value = 1 + row_annotations
    found = sum(map(bool, names[first_value:]))
    if found != width or len(names) < first_value:
        raise InputError(
            f"Line 2 declares {width:,} columns of values, but the header has {found:,}. Correct "
            "the count, or fetch the file again.",
            "wrong_count",
        )
    if names[0].casefold() not in _GCT_ID_NAMES and names[-1].casefold() in _GCT_ID_NAMES:
        raise InputError(
            f"A GCT holds its ids in the first column, and this one has {names[-1]!r} last. Move "
            "that column, and then the descriptions, to the front.",
            "bad_header",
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
    is_mark = not any(number < -100 and number != _GCT_MISSING for number in numbers)
    note = f"Values of {_GCT_MISSING}, GCT's mark for a missing value, were read as missing."

    def blocks() -> Iterator[Matrix]:
        for block in table.blocks():
            if is_mark and (marked := block.values == _GCT_MISSING).any():
                block.values[marked] = np.nan
                grid.notes.extend({note}.difference(grid.notes))
            about = {name: _unmarked(cells) for name, cells in block.rows.annotations.items()}
            yield replace(block, rows=Axis(block.rows.ids, about))

    return Source(f"GCT {version}", grid.columns, blocks, grid.notes)


def _unmarked(cells: list[str]) -> list[str]:
    return ["" if cell.removesuffix(".0") == str(_GCT_MISSING) else cell for cell in cells]


def _gct_counts(top: list[Record], version: str) -> tuple[int, int, int, int]:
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


def read_series_matrix(file: TextFile, request: Request) -> Source:
    """Open a GEO series matrix. Characteristics become annotations of the columns, key by key."""
    metadata, table = _split_geo(file, "series_matrix", request)
    samples = table.grid.roles.number_at
    annotations = table.grid.columns.annotations
    about_samples = dropwhile(lambda line: not line.text.startswith("!Sample_"), metadata)
    for _, (field, *cells) in records(about_samples, "\t"):
        if len(cells) < max(samples, default=0):
            continue
        cells = [cells[at - 1].strip() for at in samples]
        if field in _GEO_SAMPLE_FIELDS:
            annotations.setdefault(_GEO_SAMPLE_FIELDS[field], cells)
        elif field.startswith("!Sample_characteristics_ch"):
            # Both channels of a two-colour array use the same keys.
            suffix = "" if field.endswith("ch1") else f" ({field[-3:]})"
            for at, cell in enumerate(cells):
                key, colon, value = cell.partition(":")
                key, value = (key.strip(), value.strip()) if colon else ("characteristics", cell)
                if value:
                    column = annotations.setdefault(key + suffix, [""] * len(cells))
                    column[at] = f"{column[at]}; {value}" if column[at] else value
    return table.source("GEO series matrix")


def read_soft(file: TextFile, request: Request) -> Source:
    """Open a GEO DataSet. Each type of subset becomes an annotation of the columns."""
    metadata, table = _split_geo(file, "dataset", request)
    columns = table.grid.columns
    position = {sample: at for at, sample in enumerate(columns.ids)}
    subsets: list[dict[str, str]] = []
    for _, text in metadata:
        key, _, value = text.partition("=")
        if text.upper().startswith("^SUBSET"):
            subsets.append({})
        elif subsets and key.startswith("!subset_"):
            subsets[-1][key.strip().removeprefix("!subset_")] = value.strip()
    for subset in subsets:
        column = columns.annotations.setdefault(subset.get("type", "subset"), [""] * len(columns))
        for sample in subset.get("sample_id", "").split(","):
            if sample.strip() in position:
                column[position[sample.strip()]] = subset.get("description", "")
    return table.source("GEO DataSet SOFT")


def _split_geo(file: TextFile, kind: str, request: Request) -> tuple[list[Line], TextTable]:
    """The lines above the table, and the table."""
    begin, end = f"!{kind}_table_begin", f"!{kind}_table_end"
    lines = file.lines()
    metadata = _lines_before(lines, begin)
    head = sample_records(
        records(takewhile(lambda line: not line.text.startswith(end), lines), "\t")
    )
    if not head:
        raise InputError(f"No header follows {begin}. Fetch the file again.", "damaged_file")
    names = [name.strip() for name in head[0].cells]
    # A full SOFT file adds gene annotations after the samples, and some of them are numbers.
    samples = [at for at, name in enumerate(names) if name.startswith("GSM")]
    text_at = set(range(1, len(names))).difference(samples) if samples else set()
    header = Header(names, head[1:], head[0].line + 1, [])
    grid = Grid.of(header, request, "\t", id_at=0, text_at=text_at)
    return metadata, TextTable(file, "\t", header.first_line, grid, end.encode())


def _lines_before(lines: Iterator[Line], mark: str) -> list[Line]:
    passed: list[Line] = []
    for line in lines:
        if line.text.startswith(mark):
            return passed
        if len(passed) == _GEO_METADATA_LINES:
            break
        passed.append(line)
    raise InputError(
        f"This GEO file has no line {mark}, so it holds no matrix. Use the series matrix of a "
        "GSE or the SOFT file of a GDS; give a platform's (GPL) file with --id-map.",
        "no_matrix",
    )
