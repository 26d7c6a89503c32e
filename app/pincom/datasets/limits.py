"""The largest input that is read. All lie well above an experiment of 100,000 cells."""

from pincom.errors import LimitError

MAX_BYTES = 32 * 2**30
MAX_LINE_BYTES = 64 * 2**20
MAX_ROWS = 10_000_000
MAX_COLUMNS = 2_000_000
MAX_HELD_VALUES = 1_000_000_000
MAX_LABEL_BYTES = 256 * 2**20
MAX_WORKBOOK_BYTES = 2**30
MAX_EMPTY_CELLS = 20_000_000
MAX_SHEET_CELLS = 100_000_000
# A count table that is 99.9% zeros deflates about 400-fold; padding does 1,000-fold.
MAX_EXPANSION = 600
_EXPANSION_FREE_BYTES = 16 * 2**20


def check_limit(amount: int, limit: int, what: str) -> None:
    if amount > limit:
        raise LimitError(
            f"The file has more than the limit of {limit:,} {what}. Split it into smaller files."
        )


def check_shape(rows: int, columns: int) -> None:
    check_limit(rows, MAX_ROWS, "rows")
    check_limit(columns, MAX_COLUMNS, "columns")


def check_held(values: int) -> None:
    """Refuse a matrix that is too large to be read whole."""
    check_limit(values, MAX_HELD_VALUES, "values to hold at once")


def check_expansion(expanded: int, stored: int, limit: int) -> None:
    """Refuse `stored` bytes that decompress to too many."""
    check_limit(expanded, limit, "bytes after decompression")
    if expanded > max(stored * MAX_EXPANSION, _EXPANSION_FREE_BYTES):
        raise LimitError(
            f"The file expands more than the limit of {MAX_EXPANSION}-fold, as real measurements "
            "do not. If it is sound, decompress it first."
        )
