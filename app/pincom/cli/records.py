"""What the registry's commands share: opening it, and printing its records."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import TYPE_CHECKING

from pincom.report.columns import aligned

if TYPE_CHECKING:
    from pincom.registry.catalog import Registry


def open_registry() -> Registry:
    from pincom.registry.catalog import Registry
    from pincom.settings import load_settings

    return Registry.open(load_settings())


def columns(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    return "\n".join(aligned([list(map(str, row)) for row in (header, *rows)]))


def minute(moment: datetime | None) -> str:
    return moment.strftime("%Y-%m-%d %H:%M UTC") if moment else ""
