"""What commands share in giving results: their flags, the registry, and tables of records."""

import sys
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

import click

from pincom import outputs
from pincom.cli.flags import progress_bar
from pincom.errors import InputError
from pincom.progress import Progress

if TYPE_CHECKING:
    from pincom.artifacts.content import VersionContent
    from pincom.registry.catalog import Registry

json_option = click.option("--json", "as_json", is_flag=True, help="Write everything, as JSON.")
output_option = click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path, dir_okay=False, readable=False, allow_dash=True),
    default="-",
    help="Write here, in the format that the ending names.  [default: standard output]",
)


def check_not_on_terminal(output: Path, format: str) -> None:
    unreadable = format in ("xlsx", "parquet", "h5ad", "zip", "html")
    if unreadable and output == outputs.STANDARD_OUTPUT and sys.stdout.isatty():
        raise InputError(f"A terminal cannot show {format}. Name a file, such as out.{format}.")


def open_registry() -> Registry:
    from pincom.registry.catalog import Registry
    from pincom.settings import load_settings

    return Registry.open(load_settings())


def columns(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    from pincom.report.table import aligned

    return "\n".join(aligned([list(map(str, row)) for row in (header, *rows)]))


def minute(moment: datetime | None) -> str:
    return moment.strftime("%Y-%m-%d %H:%M UTC") if moment else ""


def train_and_describe(
    name: str, fit: Callable[[Registry, Progress], VersionContent], promote: bool
) -> None:
    """Register what `fit` makes as the next version of `name`, and say how good it is."""
    from pincom.cluster import connect
    from pincom.report.text import describe_training
    from pincom.settings import load_settings
    from pincom.workflows.train import train

    with open_registry() as registry, connect(load_settings()), progress_bar() as progress:
        version, content = train(registry, name, lambda: fit(registry, progress), promote)
    click.echo(describe_training(content, str(version), version.active), err=True)
