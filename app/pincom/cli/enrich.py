"""`pincom enrich`."""

from contextlib import ExitStack
from pathlib import Path

import click

from pincom.cli import results
from pincom.cli.flags import flags_of, id_map_option, input_files
from pincom.schemas.enrichment import EnrichOptions
from pincom.schemas.options import ReadOptions


@click.command()
@click.argument("predictions", type=click.Path(path_type=Path, allow_dash=True))
@click.option("--gene-sets", required=True, type=click.Path(path_type=Path), help="A GMT or GAF.")
@click.option(
    "--model",
    metavar="NAME[@VERSION]",
    help="Leave out this model's training genes.  [default: the model that made the predictions]",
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
    as_json: bool,
    output: Path,
    report: Path | None,
    export: Path | None,
    id_map: str | None,
    options: EnrichOptions,
) -> None:
    """Test each class's accepted genes against gene sets.

    PREDICTIONS is a result of `pincom predict`. Its scored genes are the background, less those
    that had a label in training. The result is CSV.
    """
    from pincom.prediction.enriching import enrich_file
    from pincom.registry.catalog import Registry
    from pincom.report.tables import overlaps
    from pincom.settings import load_settings

    results.check_outputs([output, report], [predictions, gene_sets, id_map])
    settings = load_settings()
    reading = ReadOptions(id_map_column=options.id_map_column)
    files, reading = input_files(predictions, reading, id_map=id_map)
    options.id_map_column = reading.id_map_column
    with ExitStack() as stack:
        exists = model or settings.database_url or settings.home.is_dir()
        registry = stack.enter_context(Registry.open(settings)) if exists else None
        found = enrich_file(files, gene_sets, options, registry, model)
    results.write_result(found, lambda: overlaps(found).csv(), as_json, output)
    results.show_notes(found.notes)
    click.echo(
        f"{found.sets_tested:,} sets were tested against {found.background:,} genes, after leaving "
        f"out {found.training_genes_left_out:,} training genes. "
        f"{sum(one.fdr <= 0.05 for one in found.overlaps):,} result(s) reach an FDR of 0.05.",
        err=True,
    )
    results.write_report(files.name_of(files.table), report, export, enrichment=found)
