"""What commands share in giving results: their flags, their formats, and tables of records."""

import sys
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from pydantic import BaseModel

from pincom import outputs
from pincom.cli.flags import progress_bar
from pincom.errors import InputError
from pincom.progress import Progress

json_option = click.option("--json", "as_json", is_flag=True, help="Write everything, as JSON.")
output_option = click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path, dir_okay=False, readable=False, allow_dash=True),
    default="-",
    help="Write here, in the format that the ending names.  [default: standard output]",
)
report_option = click.option(
    "--report",
    type=click.Path(path_type=Path, dir_okay=False),
    help="Also write the figures and tables to this HTML file.",
)
export_option = click.option(
    "--export",
    type=click.Path(path_type=Path, file_okay=False),
    help="Also write each figure as SVG and each table as CSV into this folder.",
)

# What --export may write for each kind of result, known here so that it is checked before the work.
_EXPORTED = {
    "evaluation": "asked_and_delivered.svg asked_and_delivered.csv recall_precision.svg "
    "recall_precision_by_pic.svg recall_precision_by_class.svg reachable_precision.svg "
    "confusion.svg confusion.csv pin_against_max_p.svg contributions.svg contributions.csv "
    "features.svg features.csv unlabelled.svg unlabelled.csv unlabelled_pincom.csv "
    "recall_at_precision.csv recall_by_pic.csv curves.csv classes.csv cohorts.csv",
    "study": "learning_curves.svg learning_curves.csv methods.csv times.csv class_sizes.csv "
    + " ".join(f"question_{number}.csv" for number in range(1, 7)),
    "enrichment": "enrichment.svg enrichment.csv enrichment_best.csv",
}
if TYPE_CHECKING:
    from pincom.artifacts.content import VersionContent
    from pincom.registry.catalog import Registry


def exported(folder: Path | None, *kinds: str) -> list[Path]:
    """The files that --export may write for these kinds of result."""
    return [folder / name for kind in kinds for name in _EXPORTED[kind].split()] if folder else []


def result_format(
    output: Path, as_json: bool, report: Path | None, offered: Sequence[str] = ("txt", "json")
) -> str:
    """The format of `output`. The ending of `report` is checked too."""
    if report is not None:
        check_page(report)
    hint = "--report FILE writes HTML, and --export FOLDER each table as CSV."
    # .txt promises no format, so it may hold JSON.
    if output.name.lower().removesuffix(".gz").endswith(".txt"):
        return "json" if as_json else offered[0]
    return outputs.format_of(output, offered, "json" if as_json else None, hint)


def check_page(path: Path) -> None:
    hint = "A browser prints it as PDF, and --export FOLDER writes SVG and CSV."
    outputs.format_of(path, ["html"], hint=hint)


def check_not_on_terminal(output: Path, format: str) -> None:
    unreadable = format in ("xlsx", "parquet", "h5ad", "zip", "html")
    if unreadable and output == outputs.STANDARD_OUTPUT and sys.stdout.isatty():
        raise InputError(f"A terminal cannot show {format}. Name a file, such as out.{format}.")


def write_result(result: BaseModel, as_text: Callable[[], str], format: str, output: Path) -> None:
    write(result.model_dump_json() if format == "json" else as_text(), output)


def write_report(title: str, report: Path | None, export: Path | None, **parts: Any) -> None:
    """Draw the page only if it, or its figures and tables, were asked for."""
    if report or export:
        from pincom.report.page import render_report

        page = render_report(title, export=export, **parts)
        if report:
            write(page, report)


def write(text: str, output: Path) -> None:
    outputs.write(output, text.removesuffix("\n") + "\n")


def show_notes(notes: Iterable[str]) -> None:
    for note in notes:
        click.echo(f"Note: {note}", err=True)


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
