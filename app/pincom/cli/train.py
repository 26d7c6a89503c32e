"""`pincom train`."""

from pathlib import Path

import click

from pincom.cli.flags import (
    flags_of,
    id_map_option,
    input_files,
    labels_option,
    table_argument,
)
from pincom.cli.results import train_and_describe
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
    from pincom.workflows.train import fit_files

    check_name(name)
    files, options = input_files(table, options, labels, id_map)
    train_and_describe(
        name, lambda _, progress: fit_files(files, options, progress), options.promote
    )
