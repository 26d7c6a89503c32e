"""`pincom train`."""

from pathlib import Path

import click

from pincom.cli.flags import (
    explaining_a_slow_start,
    flags_of,
    id_map_option,
    input_files,
    labels_option,
    progress_bar,
    table_argument,
)
from pincom.schemas.models import check_name
from pincom.schemas.options import TrainOptions


@click.command()
@table_argument
@click.option("--name", required=True, help="The model that gets the new version.")
@labels_option
@id_map_option
@flags_of(TrainOptions)
def train(
    table: Path, name: str, labels: Path | None, id_map: str | None, options: TrainOptions
) -> None:
    """Train a model on a labelled matrix, and register it.

    TABLE is CSV, TSV, xlsx, GCT, a GEO series matrix or SOFT file, PCL, CDT, featureCounts,
    Orange, h5ad, Parquet, or a 10x folder or .h5. Rows with an empty label are unlabelled.
    """
    from pincom.cluster import connect
    from pincom.datasets.labelled import read_labelled
    from pincom.registry.catalog import Registry
    from pincom.settings import load_settings

    check_name(name)
    settings = load_settings()
    with Registry.open(settings) as registry:
        at_start = registry.deleted_through(name)
    files, options = input_files(table, options, labels, id_map)
    dataset = read_labelled(files, options)
    # Imported after reading, so that a bad file is refused without waiting for scikit-learn.
    with explaining_a_slow_start():
        from pincom.training.run import fit_dataset
        from pincom.training.summary import describe_training

    with Registry.open(settings) as registry:
        with connect(settings), progress_bar() as progress:
            fitted = fit_dataset(dataset, options, progress)
        version = registry.register(name, fitted.content, options.promote, deleted_through=at_start)
    click.echo(describe_training(fitted, version), err=True)
