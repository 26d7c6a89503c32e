"""`pincom predict`."""

import shutil
import sys
from pathlib import Path
from typing import Any, get_args

import click

from pincom.cli.flags import (
    flags_of,
    id_map_option,
    input_files,
    progress_bar,
    scratch_folder,
    table_argument,
)
from pincom.cli.results import check_outputs
from pincom.errors import InputError
from pincom.schemas.options import BatchOptions, OutputFormat
from pincom.schemas.summary import BatchSummary

_ENDINGS = {name: name for name in get_args(OutputFormat)} | {"ndjson": "jsonl", "tab": "tsv"}


@click.command()
@click.argument("model", metavar="NAME[@VERSION]")
@table_argument
@click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path, dir_okay=False, allow_dash=True),
    default="-",
    help="Write here, in the format that the ending names.  [default: standard output]",
)
@id_map_option
@flags_of(BatchOptions)
def predict(
    model: str, table: Path, output: Path, id_map: str | None, options: BatchOptions
) -> None:
    """Classify the rows of a matrix, accepting calls at the precision asked."""
    from pincom.cluster import connect
    from pincom.registry.catalog import Registry
    from pincom.settings import load_settings

    settings = load_settings()
    with Registry.open(settings) as registry:
        version = registry.resolve(model)
        from pincom.prediction.batch import predict_file
        from pincom.prediction.cache import load_predictor

        predictor = load_predictor(registry.artifact(version))
    check_outputs([output], [table, id_map])
    files, options = input_files(table, _with_format(options, output), id_map=id_map)
    # Results are held back until the last row has passed, so a refusal leaves none behind.
    in_place = (
        output != Path("-")
        and output.suffix != ".gz"
        and (output.is_file() or not output.exists())
        and not output.is_symlink()
    )
    result = output if in_place else scratch_folder() / "result"
    with connect(settings) as cluster, progress_bar() as progress:
        outcome = predict_file(predictor, files, options, result, progress, cluster.score_blocks)
    if not in_place:
        _deliver(result, output)
    for warning in outcome.warnings:
        click.echo(f"Warning: {warning}", err=True)
    click.echo(f"{version}: {_describe(outcome.summary, options)}", err=True)


def _deliver(result: Path, output: Path) -> None:
    from isal import igzip

    opener: Any = igzip.open if output.suffix == ".gz" else click.open_file
    with result.open("rb") as stream, opener(output, "wb") as destination:
        shutil.copyfileobj(stream, destination)
        destination.flush()


def _with_format(options: BatchOptions, output: Path) -> BatchOptions:
    ending = Path(output.name.removesuffix(".gz")).suffix[1:].lower()
    if "format" not in options.model_fields_set and ending in _ENDINGS:
        return options.model_copy(update={"format": _ENDINGS[ending]})
    if (
        options.format not in ("csv", "tsv", "jsonl")
        and output == Path("-")
        and sys.stdout.isatty()
    ):
        raise InputError(f"A result in {options.format} is not text. Name a file with -o.")
    return options


def _describe(summary: BatchSummary, options: BatchOptions) -> str:
    rule = "by the score cut-off" if options.uses_cutoff else f"at precision {options.precision:g}"
    text = f"{summary.accepted:,} of {summary.rows:,} rows accepted {rule}."
    if summary.estimated_precision is None:
        return text
    right, share = summary.estimated_correct, summary.estimated_precision
    text += f" About {right:,.0f} should be right ({share:.1%})"
    if (bound := summary.precision_lower_bound) is not None:
        text += f" if the rows belong to trained classes, and at least {bound:.1%} otherwise"
    return f"{text}."
