"""`pincom train`, and `pincom inspect`, which shows what it would read."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import click

from pincom.cli.flags import (
    MoreFiles,
    flags_of,
    gene_options,
    id_map_option,
    input_files,
    labels_option,
    table_argument,
)
from pincom.cli.results import json_option, train_and_describe
from pincom.schemas.inspection import Inspection
from pincom.schemas.models import check_name
from pincom.schemas.options import LabelOptions, TrainOptions


@click.command()
@table_argument
@click.option("--name", required=True, help="The model that gets the new version.")
@labels_option
@id_map_option
@gene_options
@flags_of(TrainOptions)
def train(
    table: Path,
    name: str,
    labels: Path | None,
    id_map: str | None,
    more: MoreFiles,
    options: TrainOptions,
) -> None:
    """Train a model on a labelled matrix, and register it.

    TABLE is CSV, TSV, xlsx, GCT, a GEO series matrix or SOFT file, PCL, CDT, featureCounts,
    Orange, h5ad, Parquet, or a 10x folder or .h5. Rows with an empty label are unlabelled.

    With gene sets or --label-separator a row has any number of classes, and may have none.
    """
    from pincom.workflows.train import fit_files

    check_name(name)
    files, options = input_files(table, options, labels, id_map)
    files = more.beside(files)
    train_and_describe(
        name, lambda _, progress: fit_files(files, options, progress), options.promote
    )


@click.command()
@table_argument
@json_option
@labels_option
@id_map_option
@gene_options
@flags_of(LabelOptions)
def inspect(
    table: Path,
    as_json: bool,
    labels: Path | None,
    id_map: str | None,
    more: MoreFiles,
    options: LabelOptions,
) -> None:
    """Show what is understood of a matrix and its labels, without training."""
    from pincom.datasets.inspection import inspect_files

    files, options = input_files(table, options, labels, id_map)
    inspection = inspect_files(more.beside(files), options)
    text = inspection.model_dump_json() if as_json else "\n".join(_lines(inspection))
    click.echo(text.encode())


def _lines(found: Inspection) -> Iterator[str]:
    from pincom.model.align import list_some

    yield f"Format:    {found.format}" + (f", values of {found.layer}" if found.layer else "")
    if found.columns or found.rows:
        yield f"Rows:      {found.rows:,}  {list_some(found.row_ids, 3)}"
        yield f"Columns:   {found.columns:,}  {list_some(found.column_ids, 3)}"
    if found.minimum is not None and found.maximum is not None:
        whole = ", all whole numbers" if found.whole_numbers else ""
        ends = " to ".join(_number(end) for end in (found.minimum, found.maximum))
        yield f"Values:    {ends}{whole}; {found.missing:,} missing"
    if twice := found.duplicate_row_ids + found.duplicate_column_ids:
        yield f"Repeated:  {list_some(twice)}"
    if found.gene_sets is not None:
        sets = found.gene_sets
        yield f"Gene sets: {len(sets.sizes):,} with {sets.genes:,} genes: {_sizes(sets.sizes)}"
    if (labelling := found.labelling) is not None:
        without = "in no class" if labelling.many_classes else "unlabelled"
        side = "columns" if labelling.transposed else "rows"
        yield (
            f"Training:  {labelling.rows:,} {side} to classify ({labelling.unlabelled:,} "
            f"{without}), by {labelling.features:,} features"
        )
        yield f"Classes:   {len(labelling.classes):,}: {_sizes(labelling.classes)}"
    else:
        for one in found.label_candidates:
            yield f"Labels?    {one.name!r} of the {one.side}: {_sizes(one.classes)}"
    if found.label_problem is not None:
        yield f"To train:  {found.label_problem}"
    yield from (f"Note:      {note}" for note in found.notes)


def _number(value: float) -> str:
    return f"{value:,.0f}" if 1e4 <= abs(value) < 1e15 else f"{value:g}"


def _sizes(sizes: Mapping[str, int], most: int = 5) -> str:
    shown = [f"{name!r} {size:,}" for name, size in list(sizes.items())[:most]]
    return ", ".join(shown + ["..."] * (len(sizes) > most))
