"""Single cells: which are numbers, which are missing, and how a typed one is written."""

import datetime
import math
import re
from collections.abc import Collection, Iterable, Sequence

from pincom.arrays import LARGEST_VALUE
from pincom.errors import InputError
from pincom.model.align import list_some

MISSING_WORDS = frozenset({"", "na", "n/a", "n.a.", "<na>", "nan", "null"})

_NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d+)?")
_NEARLY_A_NUMBER = re.compile(
    r"[+-]?inf(inity)?|[<>\N{MINUS SIGN}] ?\d+([.,]\d+)?|-?\d{1,3}(,\d{3})+(\.\d+)?"
    r"|#[A-Z/0]{3,6}[!?]",
    re.IGNORECASE,
)
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}(,\d{3})+")


def is_number(cell: str) -> bool:
    """Whether a cell is a finite number, with either decimal mark."""
    return _NUMBER.fullmatch(cell.strip()) is not None


def is_measurement(cell: str) -> bool:
    """Whether a cell is meant as a number, even if it cannot be read as one."""
    return is_number(cell) or _NEARLY_A_NUMBER.fullmatch(cell.strip()) is not None


def is_text(cell: str, missing: Collection[str] = MISSING_WORDS) -> bool:
    """Whether a cell is neither a measurement nor missing."""
    return not is_measurement(cell) and cell.strip().lower() not in missing


def cell_text(value: object) -> str:
    """A typed cell as its owner sees it.

    >>> [cell_text(value) for value in (1.0, 1.5, None, datetime.date(2024, 9, 2))]
    ['1', '1.5', '', '2024-09-02']
    """
    if isinstance(value, str):
        return value
    if isinstance(value, float):
        return "" if math.isnan(value) else str(value).removesuffix(".0")
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    if isinstance(value, bytes):
        return value.decode()
    return "" if value is None else str(value)


def decimal_mark(rows: Iterable[tuple[int, Sequence[str]]], separator: str) -> str:
    """The decimal mark of some numbered rows of numbers. Refuses commas that may group digits."""
    with_comma: list[tuple[int, str]] = []
    for line, cells in rows:
        joined = "".join(cells)
        if "." in joined:
            return "."
        if "," in joined:
            with_comma += [(line, cell.strip()) for cell in cells if "," in cell]
    if separator == ";":
        return ","
    if with_comma and all(_GROUPED.fullmatch(cell) for _, cell in with_comma):
        line, cell = with_comma[0]
        raise InputError(
            f"Line {line}: the comma in {cell!r} may be a decimal comma or may separate "
            "thousands. Pass --decimal-comma if it is the first, or save the numbers without "
            "thousands separators.",
            "ambiguous_number",
        )
    return "," if with_comma else "."


def parse_numbers(
    cells: Sequence[str],
    decimal: str = ".",
    missing: Collection[str] = MISSING_WORDS,
) -> list[float] | int:
    """The numbers in some cells, with NaN for missing ones, or the position of a bad cell."""
    joined = "".join(cells)
    # `float` would also take underscores and infinity.
    if decimal == "." and "_" not in joined:
        try:
            numbers = list(map(float, cells))
        except ValueError:
            pass
        else:
            if sum(map(abs, numbers)) <= LARGEST_VALUE:
                return numbers
    other_mark = "," if decimal == "." else "."
    numbers = []
    for position, cell in enumerate(cells):
        if is_number(cell) and other_mark not in cell:
            numbers.append(float(cell.strip().replace(",", ".")))
            if abs(numbers[-1]) > LARGEST_VALUE:
                return position
        elif cell.strip().lower() in missing:
            numbers.append(math.nan)
        else:
            return position
    return numbers


def bad_number(place: str, column: str, cell: str) -> InputError:
    """The refusal of a cell that should be a number."""
    start = f"{place}, column {list_some([column])}: {list_some([cell])}"
    plain = cell.strip().replace(",", ".")
    if plain.lstrip("+-").lower() in ("inf", "infinity") or (
        is_number(plain) and abs(float(plain)) > LARGEST_VALUE
    ):
        return InputError(
            f"{start} is infinite or too large. Correct it (the log of 0 is a common cause), or "
            "leave it empty.",
            "infinite_value",
        )
    if is_number(cell):
        return InputError(
            f"{start} has another decimal mark than the numbers before it. Use a decimal point "
            "throughout, and no thousands separator.",
            "ambiguous_number",
        )
    return InputError(
        f"{start} is not a number. Correct it, or leave it empty or write NA if it is missing. "
        "Keep one header line only; if the column holds no measurements, name it in "
        "--ignore-columns.",
        "not_a_number",
    )
