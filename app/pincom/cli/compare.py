"""`pincom compare`."""

from pathlib import Path

import click

from pincom.cli import results
from pincom.cli.flags import (
    flags_of,
    id_map_option,
    input_files,
    labels_option,
    progress_bar,
    rereadable,
    table_argument,
)
from pincom.cli.output_checks import check_outputs
from pincom.schemas.method_study import CompareOptions


@click.command()
@table_argument
@click.option(
    "--hierarchy",
    type=click.Path(path_type=Path),
    help="A GMT whose sets have dotted names such as 01.03, as FunCat's do: compare its levels.",
)
@results.json_option
@results.output_option
@results.report_option
@results.export_option
@labels_option
@id_map_option
@flags_of(CompareOptions)
def compare(
    table: Path,
    hierarchy: Path | None,
    as_json: bool,
    output: Path,
    report: Path | None,
    export: Path | None,
    labels: Path | None,
    id_map: str | None,
    options: CompareOptions,
) -> None:
    """Compare single methods, with learning curves and times.

    This is Cho's study of cosine KNN, concept vectors and naive Bayes, with his open questions.
    """
    from pincom.cluster import connect
    from pincom.report.text import describe_study
    from pincom.settings import load_settings
    from pincom.training.evaluating import compare_files

    exported = results.exported(export, "study")
    check_outputs([output, report], [table, labels, id_map, hierarchy], exported)
    format = results.result_format(output, as_json, report)
    files, options = input_files(table, options, labels, id_map)
    with connect(load_settings()), progress_bar() as progress:
        study = compare_files(files, options, hierarchy and rereadable(hierarchy, {}), progress)
    results.show_notes(study.notes)
    results.write_result(study, lambda: describe_study(study), format, output)
    results.write_report(files.name_of(files.table), report, export, study=study)
