"""What the commands that write results share: their flags, and checks before a long run."""

from collections.abc import Iterable
from pathlib import Path

import click

from pincom.errors import InputError

json_option = click.option("--json", "as_json", is_flag=True, help="Write the result as JSON.")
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
    taken = {Path(path).resolve() for path in inputs if path}
    for output in outputs:
        if output is None or output == Path("-"):
            continue
        if output.resolve() in taken:
            raise InputError(
                f"{output} is named twice, and would be overwritten. Name another file."
            )
        if not output.parent.is_dir():
            raise InputError(
                f"There is no folder {output.parent}. Create it, or name another file."
            )
        taken.add(output.resolve())


def wants_json(as_json: bool, output: Path) -> bool:
    return as_json or output.suffix.lower() == ".json"


def write(text: str, output: Path | None) -> None:
    if output is not None:
        with click.open_file(output, "wb") as file:
            file.write(text.removesuffix("\n").encode() + b"\n")
            file.flush()


def show_notes(notes: Iterable[str]) -> None:
    for note in notes:
        click.echo(f"Note: {note}", err=True)
