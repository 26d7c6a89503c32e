"""The Gene Expression Omnibus: series matrices and DataSets in SOFT."""

from collections.abc import Iterator
from itertools import takewhile

from pincom.datasets.grid import Grid
from pincom.datasets.header import Header, sample_records
from pincom.datasets.matrix import Source
from pincom.datasets.roles import Request
from pincom.datasets.text.lines import Line, TextFile, records
from pincom.datasets.text.table import TextTable
from pincom.errors import InputError

_SAMPLE_FIELDS = {
    "!Sample_title": "title",
    "!Sample_source_name_ch1": "source name",
    "!Sample_description": "description",
}
_MAX_METADATA_LINES = 200_000


def read_series_matrix(file: TextFile, request: Request) -> Source:
    """Open a series matrix. Characteristics become annotations of the columns, key by key."""
    metadata, table = _split(file, "series_matrix", request)
    samples = table.grid.roles.number_at
    annotations = table.grid.columns.annotations
    about_samples = _from_first(metadata, "!Sample_")
    for _, (field, *cells) in records(about_samples, "\t"):
        if len(cells) < max(samples, default=0):
            continue
        cells = [cells[at - 1].strip() for at in samples]
        if field in _SAMPLE_FIELDS:
            annotations.setdefault(_SAMPLE_FIELDS[field], cells)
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
    """Open a DataSet. Each type of subset becomes an annotation of the columns."""
    metadata, table = _split(file, "dataset", request)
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


def _from_first(lines: list[Line], prefix: str) -> list[Line]:
    start = next((at for at, line in enumerate(lines) if line.text.startswith(prefix)), len(lines))
    return lines[start:]


def _split(file: TextFile, kind: str, request: Request) -> tuple[list[Line], TextTable]:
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
        if len(passed) == _MAX_METADATA_LINES:
            break
        passed.append(line)
    raise InputError(
        f"This GEO file has no line {mark}, so it holds no matrix. Use the series matrix of a "
        "GSE or the SOFT file of a GDS; give a platform's (GPL) file with --id-map.",
        "no_matrix",
    )
