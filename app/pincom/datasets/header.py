"""Find the separator and the header of a table that was saved by a person or a spreadsheet.

A reader calls `find_separator`, splits the first lines with it (`sample_records`), and hands those
to `find_header`. That chooses the header's line, and then fits its names to the rows below it.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice

from pincom.datasets import limits
from pincom.datasets.cells import is_measurement, is_number
from pincom.datasets.roles import names_ids
from pincom.datasets.text.lines import Line, Record, records
from pincom.errors import InputError, LimitError
from pincom.model.align import list_some

SAMPLE_ROWS = 200
_SAMPLE_CHARACTERS = 2**17
_SAMPLE_CELLS = 2**14
_LEAST_SAMPLE_ROWS = 4
_PROBED_CELLS = 1_000
_UNIT = re.compile(
    r"[(\[].*[)\]]|units?|%|(?!n/a)\S{1,6}/\S{1,6}|a\.?u\.?|years?|months?|days?|[kmn\u00b5]?g|[cm]m"
    r"|(.*[\W_])?(log(2|10)?|bp|counts?|reads|umis?|[ct]pm|[fr]pkm|intensity|signal|ratio|rfu|ct)\)?",
    re.IGNORECASE,
)

type _Rows = Sequence[Sequence[str]]


@dataclass(frozen=True)
class Header:
    """A table's column names, padded to the width of its rows, and its first rows."""

    names: list[str]
    sample: list[Record]
    first_line: int
    notes: list[str]


def sample_records(every: Iterable[Record]) -> list[Record]:
    """The first records: up to 200, and fewer where they are wide."""
    sample: list[Record] = []
    cells = 0
    for record in islice(every, SAMPLE_ROWS):
        limits.check_shape(0, len(record.cells))
        sample.append(record)
        cells += len(record.cells)
        if cells > _SAMPLE_CELLS:
            # Titles and comments are narrow, and do not count as rows of the table.
            rows = sum(2 * len(one.cells) > len(record.cells) for one in sample)
            if rows >= _LEAST_SAMPLE_ROWS:
                break
    return sample


def find_separator(lines: Iterable[Line]) -> str:
    """The separator that over a third of the first lines hold, or else a space.

    >>> find_separator([Line(1, "id;TP53;MYC"), Line(2, "s1;1,5;2,5")])
    ';'
    """
    head: list[Line] = []
    size = 0
    for line in lines:
        if line.text.strip() and not line.text.startswith("#"):
            head.append(line)
            size += len(line.text)
        if len(head) == SAMPLE_ROWS or (size > _SAMPLE_CHARACTERS and len(head) > 2):
            break
    present = [mark for mark in "\t,;|" if 3 * sum(mark in line.text for line in head) > len(head)]
    if len(present) > 1:
        return max(present, key=lambda mark: _separator_score(head, mark))
    return present[0] if present else " "


def _separator_score(head: Sequence[Line], separator: str) -> tuple[int, int]:
    """The right separator gives the most rows of one width, and among equals the most numbers."""
    try:
        rows = [record.cells for record in records(head, separator)]
    except LimitError:
        raise
    except InputError:
        return 0, 0
    if not rows:
        return 0, 0
    width, same_width = Counter(map(len, rows)).most_common(1)[0]
    if width > 2 and len(rows[0]) == width - 1:  # R's header, which is one name short
        same_width += 1
    numbers = sum(map(is_number, rows[-1][:_PROBED_CELLS]))
    return same_width if width > 1 else 0, numbers


def find_header(head: Sequence[Record]) -> Header:
    """Skip titles and comments, and give the header as many names as its rows have fields."""
    if not head:
        raise InputError("The file is empty. Export it again.", "empty_file")
    at = _header_position([record.cells for record in head])
    names = [name.strip() for name in head[at].cells]
    names[0] = names[0].lstrip("# ")
    sample = [record for record in head[at + 1 :] if not is_comment(record, len(names))]
    if sample:
        names = _fit_to_rows(names, [record.cells for record in sample])
    titles = [record.cells[0] for record in head[:at] if not record.cells[0].startswith("#")]
    notes = [f"Lines above the header were skipped: {list_some(titles, 3)}."] if titles else []
    last = head[at]
    if len(sample) > 1 and _holds_units(sample[0].cells, sample[1].cells):
        last = sample.pop(0)
        notes.append(f"Line {last.line} holds units, and was skipped.")
    last_line = last.line + sum(cell.count("\n") for cell in last.cells)
    return Header(names, sample, last_line + 1, notes)


def _holds_units(row: Sequence[str], below: Sequence[str]) -> bool:
    """Whether a row has no number, and mostly units over the numbers of the next.

    >>> _holds_units(["", "TPM", "(mg/l)"], ["s1", "1", "2"]), _holds_units(["", "B"], ["s1", "1"])
    (True, False)
    """
    cells = zip(row[1:_PROBED_CELLS], below[1:], strict=False)
    over = [cell.strip() for cell, number in cells if is_number(number) and cell.strip(" -")]
    units = sum(len(cell) < 40 and _UNIT.fullmatch(cell) is not None for cell in over)
    named = row[0].strip().casefold() in ("unit", "units")
    return (named or 2 * units > len(over)) and not any(map(is_measurement, row))


def is_comment(record: Record, width: int) -> bool:
    """A row whose id starts with `#` is data if it is as wide as the table."""
    return record.cells[0].startswith("#") and len(record.cells) < width


def _header_position(rows: _Rows) -> int:
    """The first row that is no comment and is too full to be a title.

    >>> _header_position([["Study 7", "", ""], ["id", "TP53", "MYC"], ["s1", "1", "2"]])
    1
    """
    filled = {at: sum(map(bool, row)) for at, row in enumerate(rows) if not row[0].startswith("#")}
    if not filled:
        return len(rows) - 1
    usual = sorted(filled.values())[len(filled) * 3 // 4]
    at = next(
        at
        for at, count in filled.items()
        if count >= _least_names(usual) or (usual == 2 and _heads_one_column(*rows[at : at + 2]))
    )
    return at - 1 if at > 0 and _is_commented_header(rows[at - 1], rows[at]) else at


def _least_names(usual: int) -> int:
    """A title fills a cell or two. A header fills most of what rows do, but maybe not the first.

    >>> [_least_names(usual) for usual in (1, 2, 3, 4, 7, 100)]
    [1, 2, 2, 3, 3, 50]
    """
    return min(usual, 2) if usual <= 3 else max(3, usual // 2)


def _heads_one_column(row: Sequence[str], below: Sequence[str] = ()) -> bool:
    """R and pandas write a lone name over rows of an id and a value, and that is no title.

    >>> _heads_one_column(["", "label"]), _heads_one_column(["TP53"], ["s1", "0.5"])
    (True, True)
    """
    return (len(row) == 2 and not row[0]) or (len(below) == 2 and is_number(below[1]))


def _is_commented_header(row: Sequence[str], below: Sequence[str]) -> bool:
    """Some programs put `#` before the header, which then stands right above a row of data.

    >>> _is_commented_header(["#OTU ID", "s1"], ["otu1", "12"])
    True
    """
    is_data = is_number(below[-1]) and not names_ids(below[0])
    return row[0].startswith("#") and len(row) == len(below) and is_data


def _fit_to_rows(names: list[str], rows: _Rows) -> list[str]:
    """Add or drop empty names where that explains the rows' width; `check_width` refuses the rest.

    >>> _fit_to_rows(["id", "TP53", ""], [["s1", "1"]])  # the header ends in a separator
    ['id', 'TP53']
    >>> _fit_to_rows(["id", "TP53"], [["s1", "1", ""]])  # every row does
    ['id', 'TP53', '']
    """
    widths = Counter(map(len, rows))
    width = max(widths, key=lambda width: (widths[width], width == len(names)))
    if width < len(names) and not any(names[width:]):
        return names[:width]
    if width != len(names) + 1:
        return names
    if not any(row[-1].strip() for row in rows):
        return [*names, ""] if names_ids(names[0]) else names
    return ["", *names] if _has_row_names(names[0], rows) else names


def _has_row_names(first_name: str, rows: _Rows) -> bool:
    """R writes row names without a name above them; before a column of ids they are row numbers.

    >>> _has_row_names("TP53", [["s1", "0.5"]]), _has_row_names("id", [["1", "s1", "0.5"]])
    (True, True)
    >>> _has_row_names("id", [["s1", "0.5", "0.7"]])  # a field too many
    False
    """
    if not first_name:
        return False
    numbered = all(row[0].isdecimal() for row in rows)
    measured = any(is_number(row[1]) and not row[1].isdecimal() for row in rows if len(row) > 1)
    return not names_ids(first_name) or (numbered and not measured)


def check_width(record: Record, width: int) -> None:
    """Refuse a row with more or fewer fields than its header."""
    if len(record.cells) != width:
        amount = "many" if len(record.cells) > width else "few"
        raise InputError(
            f"Line {record.line}, which starts with {list_some(record.cells[:1])}, has too "
            f"{amount} fields: {len(record.cells):,}, where the header has {width:,}. Correct or "
            "remove the line, and put quotes around any field that holds the separator.",
            "wrong_width",
        )
