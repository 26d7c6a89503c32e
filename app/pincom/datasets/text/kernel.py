"""The compiled parser of ordinary lines. It declines whatever is not plain, and then the `csv`
module reads those lines and words the complaint.
"""

from typing import Annotated

import numpy as np
from numba import types
from numpy.typing import NDArray

from pincom.arrays import Bools, Floats
from pincom.datasets.text.lines import count_lines
from pincom.model.jit import Flags, WritableMatrix, kernel, step

_Bytes = Annotated[NDArray[np.uint8], types.Array(types.uint8, 1, "C", readonly=True)]
_WritableBytes = Annotated[NDArray[np.uint8], types.Array(types.uint8, 1, "C")]
_NEWLINE, _SPACE, _QUOTE, _PLUS, _MINUS, _ZERO, _NINE, _LOWER_E = b'\n "+-09e'
_LOWER_N, _LOWER_A, _LOWER_U, _LOWER_L = b"naul"
_LOWER_CASE_BIT = 32
_DECLINED = -1
# Exact in double precision, so a number of up to 15 digits is rounded as `float` rounds it.
_POWERS_OF_TEN = np.array([float(10**power) for power in range(23)])
_FULL_MANTISSA = 10**17


def parse_lines(
    data: bytes, separator: str, decimal: str, is_text: Bools, largest: float
) -> tuple[Floats, list[str]] | None:
    """The numbers of some whole lines, and their text fields row by row; None if declined."""
    width, texts = len(is_text), int(is_text.sum())
    # Every field takes at least one byte, so blank lines cannot ask for a huge array.
    height = min(count_lines(data), len(data) // width)
    values = np.empty((height, width - texts))
    text = np.empty(len(data), dtype=np.uint8)
    rows, text_size = _parse(
        np.frombuffer(data, dtype=np.uint8),
        ord(separator),
        ord(decimal),
        is_text,
        largest,
        values,
        text,
    )
    if rows == _DECLINED:
        return None
    return values[:rows], text[:text_size].tobytes().decode().split("\n")[:-1]


@step
def _byte(data: _Bytes, at: int) -> int:
    # An unsigned index spares the test for a negative one.
    return np.int64(data[np.uint64(at)])  # type: ignore[return-value]


@step
def _missing_word(data: _Bytes, at: int) -> int:
    """Where `NA`, `NaN` or `null` ends, if one starts here, else `at`."""
    if _byte(data, at) | _LOWER_CASE_BIT != _LOWER_N:
        return at
    second = _byte(data, at + 1) | _LOWER_CASE_BIT
    if second == _LOWER_A:
        return at + 3 if _byte(data, at + 2) | _LOWER_CASE_BIT == _LOWER_N else at + 2
    if (
        second == _LOWER_U
        and _byte(data, at + 2) | _LOWER_CASE_BIT == _LOWER_L
        and _byte(data, at + 3) | _LOWER_CASE_BIT == _LOWER_L
    ):
        return at + 4
    return at


@step
def _exponent(data: _Bytes, at: int) -> tuple[int, int]:
    """The signed whole number that starts here, and where it ends."""
    sign = -1 if _byte(data, at) == _MINUS else 1
    if sign < 0 or _byte(data, at) == _PLUS:
        at += 1
    start, power = at, 0
    while _ZERO <= _byte(data, at) <= _NINE and at < start + 3:
        power = power * 10 + _byte(data, at) - _ZERO
        at += 1
    return sign * power, at if at > start and power < 250 else _DECLINED


@step
def _number(data: _Bytes, at: int, decimal: int) -> tuple[float, int]:
    """The number that starts here and where it ends; NaN for an empty or a missing one."""
    start = at
    negative = _byte(data, at) == _MINUS
    at += negative
    first, mantissa, power = at, 0, 0
    while _ZERO <= _byte(data, at) <= _NINE:
        mantissa = mantissa * 10 + _byte(data, at) - _ZERO
        at += 1
    digits = at - first
    if digits > 17:
        return np.nan, _DECLINED
    if _byte(data, at) == decimal:
        at += 1
        while _ZERO <= _byte(data, at) <= _NINE:
            if mantissa < _FULL_MANTISSA:
                mantissa = mantissa * 10 + _byte(data, at) - _ZERO
                power -= 1
            digits += 1
            at += 1
    if digits == 0:
        return np.nan, _missing_word(data, start)
    if _byte(data, at) | _LOWER_CASE_BIT == _LOWER_E:
        written, at = _exponent(data, at + 1)
        power += written
    if -len(_POWERS_OF_TEN) < power <= 0:
        value = mantissa / _POWERS_OF_TEN[-power]
    elif 0 < power < len(_POWERS_OF_TEN):
        value = mantissa * _POWERS_OF_TEN[power]
    else:
        value = mantissa * 10.0 ** float(power)
    return -value if negative else value, at


@kernel
def _parse(
    data: _Bytes,
    separator: int,
    decimal: int,
    is_text: Flags,
    largest: float,
    values: WritableMatrix,
    text: _WritableBytes,
) -> tuple[int, int]:
    # `data` ends in a line feed and no scan passes one, which keeps every index in bounds.
    width = len(is_text)
    point = _DECLINED if decimal == separator else decimal
    at = row = written = 0
    while at < len(data):
        if _byte(data, at) == _NEWLINE:
            at += 1
            continue
        if row == len(values):
            return _DECLINED, 0
        column = content = 0
        for field in range(width):
            ending = separator if field < width - 1 else _NEWLINE
            # Most fields are a bare number, and a path of their own saves a quarter of the time.
            if not is_text[np.uint64(field)] and _QUOTE < _byte(data, at) != separator:
                value, at = _number(data, at, point)
                if at == _DECLINED or abs(value) > largest or _byte(data, at) != ending:
                    return _DECLINED, 0
                values[np.uint64(row), np.uint64(column)] = value
                column, content, at = column + 1, 1, at + 1
                continue
            while _byte(data, at) == _SPACE and separator != _SPACE:
                at += 1
            quoted = _byte(data, at) == _QUOTE
            at += quoted
            start = at
            if is_text[field]:
                stop = _QUOTE if quoted else separator
                while _byte(data, at) != stop and _byte(data, at) != _NEWLINE:
                    text[written] = data[at]
                    written += 1
                    at += 1
                text[written] = _NEWLINE
                written += 1
            else:
                value, at = _number(data, at, decimal if quoted else point)
                if at == _DECLINED or abs(value) > largest:
                    return _DECLINED, 0
                values[row, column] = value
                column += 1
            content += at - start
            if quoted:
                if _byte(data, at) != _QUOTE:
                    return _DECLINED, 0
                at += 1
            elif at == start and separator == _SPACE:
                return _DECLINED, 0
            if _byte(data, at) != ending:
                return _DECLINED, 0
            at += 1
        if not content:
            return _DECLINED, 0
        row += 1
    return row, written
