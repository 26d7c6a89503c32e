"""Find the separator and the header of a table that was saved by a person or a spreadsheet."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice

from pincom.datasets import limits
from pincom.datasets.cells import is_number
from pincom.datasets.roles import names_ids
from pincom.datasets.text.lines import Line, Record, records
from pincom.errors import InputError, LimitError
from pincom.model.align import list_some

SAMPLE_ROWS = 200
_SAMPLE_CHARACTERS = 2**17
_LEAST_SAMPLE_ROWS = 4
_PROBED_CELLS = 1_000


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
    size = 0
    for record in islice(every, SAMPLE_ROWS):
        limits.check_shape(0, len(record.cells))
        sample.append(record)
        size += len(record.cells)
        if (
            8 * size > _SAMPLE_CHARACTERS
            and sum(2 * len(r.cells) > len(record.cells) for r in sample) >= _LEAST_SAMPLE_ROWS
        ):
            break
    return sample


def find_separator(lines: Iterable[Line]) -> str:
    """The separator that splits the first lines most evenly, and into the most numbers."""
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
        return max(present, key=lambda mark: _evenness(head, mark))
    return present[0] if present else " "


def _evenness(head: Sequence[Line], separator: str) -> tuple[int, int]:
    try:
        rows = [record.cells for record in records(head, separator)]
    except LimitError:
        raise
    except InputError:
        return 0, 0
    if not rows:
        return 0, 0
    width, even = Counter(map(len, rows)).most_common(1)[0]
    even += width > 2 and len(rows[0]) == width - 1
    return even if width > 1 else 0, sum(map(is_number, rows[-1][:_PROBED_CELLS]))


def find_header(head: Sequence[Record]) -> Header:
    """Skip titles and comments, and square the header with the rows below it."""
    if not head:
        raise InputError("The file is empty. Export it again.", "empty_file")
    at = _header_position(head)
    names = [name.strip() for name in head[at].cells]
    if names[0].startswith("#"):
        names[0] = names[0].lstrip("# ")
    sample = [record for record in head[at + 1 :] if not is_comment(record, len(names))]
    if sample:
        names = _fit_to_rows(names, sample)
    titles = [record.cells[0] for record in head[:at] if not record.cells[0].startswith("#")]
    notes = [f"Lines above the header were skipped: {list_some(titles, 3)}."] if titles else []
    last_line = head[at].line + sum(cell.count("\n") for cell in head[at].cells)
    return Header(names, sample, last_line + 1, notes)


def is_comment(record: Record, width: int) -> bool:
    """A row whose id starts with `#` is data if it is as wide as the table."""
    return record.cells[0].startswith("#") and len(record.cells) < width


def _filled(record: Record) -> int:
    return len(record.cells) - record.cells.count("")


def _header_position(head: Sequence[Record]) -> int:
    plain = [at for at, record in enumerate(head) if not record.cells[0].startswith("#")]
    if not plain:
        return len(head) - 1
    fills = sorted(_filled(head[at]) for at in plain)
    typical = fills[len(fills) * 3 // 4]
    # A title fills a cell or two; a header fills most, though its first may be empty.
    needed = min(typical, max(2, min(typical - 1, max(3, typical // 2))))
    at = next(
        at
        for at in plain
        if _filled(head[at]) >= needed or (typical == 2 and _heads_one_column(head, at))
    )
    commented = at > 0 and at - 1 not in plain and len(head[at - 1].cells) == len(head[at].cells)
    cells = head[at].cells
    return at - 1 if commented and is_number(cells[-1]) and not names_ids(cells[0]) else at


def _heads_one_column(head: Sequence[Record], at: int) -> bool:
    """Whether a lone name stands over rows of an id and a value, as R and pandas write them."""
    cells = head[at].cells
    below = head[at + 1].cells if at + 1 < len(head) else []
    return (len(cells) == 2 and not cells[0]) or (len(below) == 2 and is_number(below[1]))


def _fit_to_rows(names: list[str], sample: Sequence[Record]) -> list[str]:
    widths = Counter(len(record.cells) for record in sample)
    width = max(widths, key=lambda width: (widths[width], width == len(names)))
    if width < len(names) and not any(names[width:]):
        return names[:width]
    if width != len(names) + 1 or not names[0]:
        return [*names, ""] if width == len(names) + 1 and _end_empty(sample) else names
    if _end_empty(sample):
        return [*names, ""] if names_ids(names[0]) else names
    # R leaves out the name of the row names. Under a name such as `id` it writes row numbers,
    # so anything else there is a row with one field too many.
    numbered = all(record.cells[0].isdecimal() for record in sample)
    measured = any(
        is_number(record.cells[1]) and not record.cells[1].isdecimal()
        for record in sample
        if len(record.cells) > 1
    )
    return ["", *names] if not names_ids(names[0]) or (numbered and not measured) else names


def _end_empty(sample: Sequence[Record]) -> bool:
    return not any(record.cells[-1].strip() for record in sample)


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
