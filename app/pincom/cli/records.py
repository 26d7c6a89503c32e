"""What the registry's commands share: opening it, and printing its records."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pincom.registry.catalog import Registry


def open_registry() -> "Registry":
    from pincom.registry.catalog import Registry
    from pincom.settings import load_settings

    return Registry.open(load_settings())


def columns(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """A plain table, aligned with spaces.

    >>> print(columns(["name", "rows"], [["pbmc68k", 700]]))
    name     rows
    pbmc68k  700
    """
    lines = [[str(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)


def minute(moment: datetime | None) -> str:
    return moment.strftime("%Y-%m-%d %H:%M UTC") if moment else ""
