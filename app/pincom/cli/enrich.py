"""`pincom enrich`."""

from contextlib import ExitStack
from pathlib import Path
from typing import cast

import click

from pincom import outputs
from pincom.cli import results
from pincom.cli.flags import flags_of, id_map_option, input_files, rereadable
from pincom.cli.output_checks import check_outputs
from pincom.schemas.enrichment import Enrichment, EnrichOptions
from pincom.schemas.options import OutputFormat, ReadOptions

_FORMATS = ("csv", "tsv", "json", "jsonl", "xlsx", "parquet")


@click.command()
@click.argument("predictions", type=click.Path(path_type=Path, allow_dash=True))
@click.option("--gene-sets", required=True, type=click.Path(path_type=Path), help="A GMT or GAF.")
@click.option(
    "--model",
    metavar="NAME[@VERSION]",
    help="Leave out this model's training genes.  [default: the model that made the predictions]",
)
@click.option(
    "--no-model",
    is_flag=True,
    help="Leave out no genes: the model is elsewhere, and the predictions hold none of its "
    "training genes.",
)
@results.json_option
@results.output_option
@results.report_option
@results.export_option
@id_map_option
@flags_of(EnrichOptions)
def enrich(
    predictions: Path,
    gene_sets: Path,
    model: str | None,
    no_model: bool,
    as_json: bool,
    output: Path,
    report: Path | None,
    export: Path | None,
    id_map: str | None,
    options: EnrichOptions,
) -> None:
    """Test each class's accepted genes against gene sets.

    PREDICTIONS is a result of `pincom predict`. Its scored genes are the background, less those
    that had a label in training. The result is CSV, or what the ending of -o names.
    """
    from pincom.registry.catalog import Registry
    from pincom.settings import load_settings
    from pincom.workflows.enrich import enrich_file

    if model and no_model:
        raise click.UsageError("--model and --no-model contradict each other. Give one.")
    # The exported enrichment.csv is the very table that -o writes.
    exported = results.exported(export, "enrichment")
    exported = [path for path in exported if (path, path.stem) != (output, "enrichment")]
    check_outputs([output, report], [predictions, gene_sets, id_map], exported)
    format = results.result_format(output, as_json, report, _FORMATS)
    settings = load_settings()
    reading = ReadOptions(id_map_column=options.id_map_column)
    files, reading = input_files(predictions, reading, id_map=id_map)
    options.id_map_column = reading.id_map_column
    with ExitStack() as stack:
        exists = model or settings.database_url or settings.home.is_dir()
        registry = stack.enter_context(Registry.open(settings)) if exists else None
        found = enrich_file(files, rereadable(gene_sets, {}), options, registry, model, no_model)
    _write(found, format, output)
    results.show_notes(found.notes)
    click.echo(
        f"{found.sets_tested:,} sets were tested against {found.background:,} genes, after leaving "
        f"out {found.training_genes_left_out:,} training genes. "
        f"{sum(one.fdr <= 0.05 for one in found.overlaps):,} result(s) reach an FDR of 0.05.",
        err=True,
    )
    results.write_report(files.name_of(files.table), report, export, enrichment=found)


def _write(found: Enrichment, format: str, output: Path) -> None:
    """The text formats of predictions have eight decimals, which would make a small p-value 0."""
    import numpy as np

    from pincom.datasets.writers import write_table
    from pincom.report.tables import overlaps

    table = overlaps(found)
    if format in ("xlsx", "parquet"):
        columns = {
            name: np.array([row[at] for row in table.rows], None if table.numeric[at] else object)
            for at, name in enumerate(table.columns)
        }
        with outputs.writing(output) as file:
            write_table([columns], file, cast(OutputFormat, format), table.name)
    elif format == "jsonl":
        outputs.write(output, "".join(f"{one.model_dump_json()}\n" for one in found.overlaps))
    else:
        separator = "\t" if format == "tsv" else ","
        results.write_result(found, lambda: table.csv(separator), format, output)
