"""Tables with one header line, and their dialects: R, featureCounts, PCL, CDT and Orange."""

import re
from dataclasses import replace
from itertools import takewhile

from pincom.datasets.cells import MISSING_WORDS
from pincom.datasets.grid import Grid
from pincom.datasets.header import Header, find_header, find_separator, sample_records
from pincom.datasets.matrix import Source
from pincom.datasets.roles import Request
from pincom.datasets.text.lines import Record, TextFile, records
from pincom.datasets.text.table import TextTable

_FORMAT_NAMES = {"\t": "TSV", ",": "CSV", ";": "CSV with semicolons"}
_FEATURE_COUNTS = ["geneid", "chr", "start", "end", "strand", "length"]
_ALIGNMENT_FILE = re.compile(r"(.*[/\\])?(.*?)[._]?(Aligned\..*|sorted\.[bs]am|\.[bs]am)?")
_ORANGE_NUMBERS = {"c", "continuous"}
_ORANGE_TYPES = _ORANGE_NUMBERS | {"d", "discrete", "s", "string", "text", "t", "time"}
_ORANGE_FLAGS = {"class", "c", "meta", "m", "ignore", "i", "weight", "w"}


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
