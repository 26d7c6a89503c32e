"""`pincom evaluate`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from pincom.cli import results
from pincom.cli.flags import (
    flags_of,
    id_map_option,
    input_files,
    labels_option,
    progress_bar,
    table_argument,
)
from pincom.cli.output_checks import check_outputs
from pincom.cli.results import open_registry
from pincom.schemas.evaluation import EvaluateOptions, Evaluation
from pincom.schemas.models import check_name

if TYPE_CHECKING:
    from pincom.datasets.files import InputFiles


@click.command()
@table_argument
@click.option("--model", metavar="NAME[@VERSION]", help="Judge this model on the table.")
@click.option(
    "--save-as",
    metavar="NAME",
    help="Register the model fitted on all rows, with the double cross-validation's PIC curves.",
)
@results.json_option
@results.output_option
@results.report_option
@results.export_option
@labels_option
@id_map_option
@flags_of(EvaluateOptions)
def evaluate(
    table: Path,
    model: str | None,
    save_as: str | None,
    as_json: bool,
    output: Path,
    report: Path | None,
    export: Path | None,
    labels: Path | None,
    id_map: str | None,
    options: EvaluateOptions,
) -> None:
    """Measure precision and recall on held-out rows.

    With --model, that model predicts the labelled TABLE. Without, the whole of training is judged
    by double cross-validation; after an interruption, the same command resumes.
    """
    if model and save_as:
        raise click.UsageError("--save-as stores a double cross-validation: leave out --model.")
    if save_as:
        check_name(save_as)
    if options.allow_other_scale and not model:
        raise click.UsageError("--allow-other-scale applies to a trained model: add --model.")
    check_outputs([output, report], [table, labels, id_map], results.exported(export, "evaluation"))
    format = results.result_format(output, as_json, report)
    files, options = input_files(table, options, labels, id_map)
    if model:
        title, evaluation = _assess(model, files, options)
    else:
        title, evaluation = files.name_of(files.table), _cross_validate(files, options, save_as)
    from pincom.report.text import describe_evaluation

    results.show_notes(evaluation.notes)
    results.write_result(evaluation, lambda: describe_evaluation(evaluation), format, output)
    results.write_report(title, report, export, evaluation=evaluation)


def _assess(model: str, files: InputFiles, options: EvaluateOptions) -> tuple[str, Evaluation]:
    with open_registry() as registry, progress_bar() as progress:
        version = registry.resolve(model)
        from pincom.prediction.assessing import assess_model

        evaluation = assess_model(registry.artifact(version), files, options, progress)
    return f"{version} on {files.name_of(files.table)}", evaluation


def _cross_validate(files: InputFiles, options: EvaluateOptions, name: str | None) -> Evaluation:
    from pincom.cluster import connect
    from pincom.settings import load_settings
    from pincom.training.evaluating import evaluate_with_model

    settings = load_settings()
    if name:
        with open_registry() as registry:
            at_start = registry.deleted_through(name)
    with connect(settings), progress_bar() as progress:
        checkpoints = settings.home / "evaluations"
        evaluation, content = evaluate_with_model(files, options, progress, checkpoints)
    if name:
        with open_registry() as registry:
            version = registry.register(name, content, deleted_through=at_start)
        waits = f"It waits for `pincom models promote {version}`."
        click.echo(f"Saved {version}. {'It is active.' if version.active else waits}", err=True)
    return evaluation
