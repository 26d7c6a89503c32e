"""What the commands that write results share: their flags, and checks before a long run."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import click
from pydantic import BaseModel

from pincom.errors import InputError

json_option = click.option("--json", "as_json", is_flag=True, help="Write everything, as JSON.")
output_option = click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path, dir_okay=False, allow_dash=True),
    default="-",
    help="Write the result here.  [default: standard output]",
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


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path | str | None]) -> None:
    """Refuse now what would lose an input, or lose the result after the work is done."""
    taken = {_identity(Path(path)) for path in inputs if path}
    for output in outputs:
        if output is None or output == Path("-"):
            continue
        if _identity(output) in taken:
            raise InputError(
                f"{output} is named twice, so the result would overwrite it. Name another file."
            )
        if not output.parent.is_dir():
            raise InputError(
                f"There is no folder {output.parent}. Create it, or name another file."
            )
        taken.add(_identity(output))


def _identity(path: Path) -> object:
    """The same for every name of one file: a link, or another letter case on a Mac."""
    return (path.stat().st_dev, path.stat().st_ino) if path.is_file() else path.resolve()


def write_result(
    result: BaseModel, as_text: Callable[[], str], as_json: bool, output: Path
) -> None:
    """As JSON if that was asked for, by the flag or by the file's ending."""
    as_json = as_json or output.suffix.lower() == ".json"
    write(result.model_dump_json() if as_json else as_text(), output)


def write_report(title: str, report: Path | None, export: Path | None, **parts: Any) -> None:
    """Draw the page only if it, or its figures and tables, were asked for."""
    if report or export:
        from pincom.report.page import render_report

        write(render_report(title, export=export, **parts), report)


def write(text: str, output: Path | None) -> None:
    if output is not None:
        with click.open_file(output, "wb") as file:
            file.write(text.removesuffix("\n").encode() + b"\n")
            file.flush()


def show_notes(notes: Iterable[str]) -> None:
    for note in notes:
        click.echo(f"Note: {note}", err=True)
