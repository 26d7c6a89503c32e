"""`pincom predict`, and `pincom adapt`, which keeps a study's adaptation for later rows."""

from functools import partial
from pathlib import Path
from typing import cast, get_args

import click

from pincom import outputs
from pincom.cli.flags import flags_of, id_map_option, input_files, progress_bar, table_argument
from pincom.cli.output_checks import check_outputs
from pincom.cli.results import check_not_on_terminal, open_registry, output_option
from pincom.schemas.models import check_name
from pincom.schemas.options import AdaptOptions, BatchOptions, OutputFormat
from pincom.schemas.pairs import CandidateOptions
from pincom.schemas.predictions import BatchSummary


@click.command()
@click.argument("model", metavar="NAME[@VERSION]")
@table_argument
@output_option
@id_map_option
@flags_of(BatchOptions)
def predict(
    model: str, table: Path, output: Path, id_map: str | None, options: BatchOptions
) -> None:
    """Classify the rows of a matrix, accepting calls at the precision asked."""
    from pincom.cluster import connect
    from pincom.registry.catalog import Registry
    from pincom.settings import load_settings

    check_outputs([output], [table, id_map])
    asked = options.format if "format" in options.model_fields_set else None
    options.format = outputs.format_of(
        output, get_args(OutputFormat), asked, "Add .gz to compress."
    )
    check_not_on_terminal(output, options.format)
    settings = load_settings()
    with Registry.open(settings) as registry:
        version = registry.resolve(model)
        from pincom.workflows.predict import Predictor, predict_file

        predictor = Predictor.load(registry.artifact(version))
    files, options = input_files(table, options, id_map=id_map)
    with outputs.writing(output) as file, connect(settings) as on_dask, progress_bar() as progress:
        prediction = predict_file(predictor, files, options, file, progress, on_dask)
    done = prediction.study_notes() if prediction.adapted or not options.align_cohort else []
    for line in prediction.warnings():
        click.echo(line if line in done else f"Warning: {line}", err=True)
    click.echo(f"{version}: {_describe(prediction.summary(), options)}", err=True)


@click.command()
@click.argument("model", metavar="NAME[@VERSION]")
@table_argument
@click.option("--name", required=True, help="The model that gets the adapted version.")
@id_map_option
@flags_of(AdaptOptions)
def adapt(model: str, table: Path, name: str, id_map: str | None, options: AdaptOptions) -> None:
    """Adapt a model to a study, so that its later rows may come one at a time.

    TABLE is a cohort of 50 rows or more, and needs no labels.
    """
    from pincom.workflows.adapt import adapt_version
    from pincom.workflows.train import train

    check_name(name)
    files, options = input_files(table, options, id_map=id_map)
    with open_registry() as registry, progress_bar() as progress:
        artifact = registry.artifact(registry.resolve(model))
        work = partial(adapt_version, artifact, files, options, progress)
        version, content = train(registry, name, work, options.promote)
    state = "is active" if version.active else f"waits for `pincom models promote {version}`"
    click.echo("\n".join([*content.card.adaptation, f"{version} {state}."]), err=True)


@click.command()
@click.argument("model", metavar="NAME[@VERSION]")
@output_option
@flags_of(CandidateOptions)
def candidates(model: str, output: Path, options: CandidateOptions) -> None:
    """Rank the training genes that are not yet known members of a class.

    Each is scored by models that never saw its own classes.
    """
    from pincom.datasets.writers import write_table

    check_outputs([output], [])
    offered = [format for format in get_args(OutputFormat) if format != "h5ad"]
    format = outputs.format_of(output, offered, None, "Add .gz to compress.")
    with open_registry() as registry:
        version = registry.resolve(model)
        from pincom.workflows.candidates import find_candidates, pair_scorer_of
        from pincom.workflows.predict import Predictor

        scorer = pair_scorer_of(Predictor.load(registry.artifact(version)), str(version))
    found = find_candidates(scorer, options)
    with outputs.writing(output) as file:
        write_table([found.columns], file, cast(OutputFormat, format), "candidates")
    for line in found.warnings:
        click.echo(f"Warning: {line}", err=True)
    click.echo(f"{version}: {found.description}", err=True)


def _describe(summary: BatchSummary, options: BatchOptions) -> str:
    rule = "by the score cut-off" if options.uses_cutoff else f"at precision {options.precision:g}"
    unit = "pairs" if options.every_class else "rows"
    text = f"{summary.accepted:,} of {summary.rows:,} {unit} accepted {rule}."
    if summary.estimated_precision is None:
        return text
    right, share = summary.estimated_correct, summary.estimated_precision
    text += f" About {right:,.0f} should be right ({share:.1%})"
    if (bound := summary.precision_lower_bound) is not None:
        text += f" if the rows belong to trained classes, and at least {bound:.1%} otherwise"
    return f"{text}."
