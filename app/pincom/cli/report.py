"""`pincom report`."""

from pathlib import Path

import click
from pydantic import BaseModel, ValidationError

from pincom.cli import results
from pincom.cli.flags import input_files, rereadable
from pincom.cli.output_checks import check_outputs
from pincom.cli.results import open_registry
from pincom.errors import InputError
from pincom.schemas.enrichment import Enrichment
from pincom.schemas.method_study import MethodStudy
from pincom.schemas.options import BatchOptions

_FILE = click.Path(path_type=Path)


@click.command()
@click.argument("model", metavar="NAME[@VERSION]")
@results.output_option
@results.export_option
@click.option(
    "--precision",
    type=click.FloatRange(0, 1, min_open=True),
    help="The precision at which the classes are tabulated.  [default: 0.9, or a lower one that "
    "the model reaches]",
)
@click.option("--comparison", type=_FILE, help="Add the result of `pincom compare --json`.")
@click.option("--enrichment", type=_FILE, help="Add the result of `pincom enrich --json`.")
@click.option(
    "--unlabelled",
    type=_FILE,
    help="Estimate for this table's rows, in place of the unlabelled rows of training.",
)
def report(
    model: str,
    output: Path,
    export: Path | None,
    precision: float | None,
    comparison: Path | None,
    enrichment: Path | None,
    unlabelled: Path | None,
) -> None:
    """Write a model's figures and tables as one HTML file that opens offline."""
    if precision is not None and not precision > 0:  # NaN passes click's range
        raise click.UsageError("--precision must be above 0 and at most 1.")
    kinds = ["evaluation"] + ["study"] * bool(comparison) + ["enrichment"] * bool(enrichment)
    check_outputs([output], [comparison, enrichment, unlabelled], results.exported(export, *kinds))
    results.check_page(output)
    results.check_not_on_terminal(output, "html")
    study = _read(comparison, MethodStudy, "compare")
    overlaps = _read(enrichment, Enrichment, "enrich")
    with open_registry() as registry:
        version = registry.resolve(model)
        from pincom.report.page import render_report
        from pincom.workflows.report import stored_evaluation

        artifact = registry.artifact(version)
        evaluation = stored_evaluation(artifact, precision)
        if unlabelled is not None:
            from pincom.workflows.report import estimate_table

            evaluation.unlabelled = estimate_table(
                artifact, *input_files(unlabelled, BatchOptions())
            )
    results.write(render_report(str(version), evaluation, study, overlaps, export), output)


def _read[Result: BaseModel](path: Path | None, kind: type[Result], command: str) -> Result | None:
    if path is None:
        return None
    from pincom.datasets.files import InputFiles, open_bytes

    names: dict[Path, str] = {}
    file = rereadable(path, names)
    with InputFiles(file, names=names).reading(file), open_bytes(file) as stream:
        content = b"".join(iter(lambda: stream.read(2**20), b""))
    try:
        return kind.model_validate_json(content)
    except ValidationError as error:
        raise InputError(
            f"{path} is not a result of `pincom {command} --json`. Give the file that it writes.",
            "not_a_result",
        ) from error
