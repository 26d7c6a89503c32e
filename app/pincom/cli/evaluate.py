"""The commands that can draw a report: `pincom evaluate`, `compare`, `enrich` and `report`."""

import functools
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import click
from pydantic import BaseModel, ValidationError

from pincom import outputs
from pincom.cli.flags import (
    Command,
    MoreFiles,
    flags_of,
    gene_options,
    id_map_option,
    input_files,
    labels_option,
    progress_bar,
    rereadable,
    table_argument,
)
from pincom.cli.output_checks import check_outputs
from pincom.cli.results import check_not_on_terminal, json_option, open_registry, output_option
from pincom.errors import InputError
from pincom.schemas.enrichment import Enrichment, EnrichOptions
from pincom.schemas.evaluation import EvaluateOptions, Evaluation
from pincom.schemas.method_study import CompareOptions, MethodStudy
from pincom.schemas.models import check_name
from pincom.schemas.options import BatchOptions, OutputFormat, ReadOptions
from pincom.schemas.pairs import PairEvaluation

if TYPE_CHECKING:
    from pincom.datasets.files import InputFiles
    from pincom.report.page import Report

_FILE = click.Path(path_type=Path)
_report_option = click.option(
    "--report",
    type=click.Path(path_type=Path, dir_okay=False),
    help="Also write the figures and tables to this HTML file.",
)
_export_option = click.option(
    "--export",
    type=click.Path(path_type=Path, file_okay=False),
    help="Also write each figure as SVG and each table as CSV into this folder.",
)


@dataclass
class _Outputs:
    """Where -o, --export and --report send a result, and the inputs that they must spare."""

    output: Path
    export: Path | None
    report: Path | None = None
    as_json: bool = False
    inputs: Sequence[Path | str | None] = ()

    def check(self, *inputs: Path | str | None) -> None:
        """Before the work. The exported names depend on the result, so one stands for them all."""
        self.inputs = inputs
        exported = [self.export / "FIGURE.svg"] if self.export else []
        check_outputs([self.output, self.report], inputs, exported)
        if self.report:
            _check_page(self.report)

    def format(self, offered: Sequence[str] = ("txt", "json")) -> str:
        asked = "json" if self.as_json else None
        # .txt promises no format, so it may hold JSON.
        if self.output.name.lower().removesuffix(".gz").endswith(".txt"):
            return asked or offered[0]
        hint = "--report FILE writes HTML, and --export FOLDER each table as CSV."
        return outputs.format_of(self.output, offered, asked, hint)

    def draw(self, title: str, **results: Any) -> Report | None:
        """Only if the page, or its figures and tables, were asked for."""
        if not (self.report or self.export):
            return None
        from pincom.report.page import Report

        return Report(title, **results)

    @contextmanager
    def writing(self, drawn: Report | None) -> Iterator[Path]:
        """The file of -o, to fill. The exported files are checked first, and written after it."""
        exported = drawn.files(self.export) if drawn and self.export else {}
        # The exported enrichment.csv is the very table that -o writes.
        others = [path for path in exported if (path, path.stem) != (self.output, "enrichment")]
        if others:
            check_outputs([self.output, self.report], self.inputs, others)
        with outputs.writing(self.output) as file:
            yield file
        outputs.write_together(exported)
        if drawn and self.report:
            outputs.write(self.report, _encoded(drawn.html()))

    def write(self, text: str, drawn: Report | None) -> None:
        with self.writing(drawn) as file:
            file.write_bytes(_encoded(text))


def _result_options(command: Command) -> Command:
    """Give a command --json, -o, --report and --export, and pass them to it as `out`."""

    @functools.wraps(command)
    def with_outputs(**given: Any) -> Any:
        out = _Outputs(*map(given.pop, ("output", "export", "report", "as_json")))
        return command(out=out, **given)

    return json_option(output_option(_report_option(_export_option(with_outputs))))


def _check_page(path: Path) -> None:
    hint = "A browser prints it as PDF, and --export FOLDER writes SVG and CSV."
    outputs.format_of(path, ["html"], hint=hint)


def _encoded(text: str) -> bytes:
    return text.removesuffix("\n").encode() + b"\n"


def _show_notes(notes: list[str]) -> None:
    for note in notes:
        click.echo(f"Note: {note}", err=True)


@click.command()
@table_argument
@click.option("--model", metavar="NAME[@VERSION]", help="Judge this model on the table.")
@click.option(
    "--save-as",
    metavar="NAME",
    help="Register the model fitted on all rows, with the double cross-validation's PIC curves.",
)
@_result_options
@labels_option
@id_map_option
@gene_options
@flags_of(EvaluateOptions)
def evaluate(
    table: Path,
    model: str | None,
    save_as: str | None,
    out: _Outputs,
    labels: Path | None,
    id_map: str | None,
    more: MoreFiles,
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
    if (options.allow_other_scale or options.rows_alone) and not model:
        flag = "--rows-alone" if options.rows_alone else "--allow-other-scale"
        raise click.UsageError(f"{flag} applies to a trained model: add --model.")
    out.check(table, labels, id_map, *more.paths())
    format = out.format()
    files, options = input_files(table, options, labels, id_map)
    files = more.beside(files)
    if model:
        title, evaluation = _assess(model, files, options)
    else:
        title, evaluation = files.name_of(files.table), _cross_validate(files, options, save_as)
    from pincom.report.text import describe_evaluation

    _show_notes(evaluation.notes)
    text = evaluation.model_dump_json() if format == "json" else describe_evaluation(evaluation)
    out.write(text, out.draw(title, evaluation=evaluation))


def _assess(
    model: str, files: InputFiles, options: EvaluateOptions
) -> tuple[str, Evaluation | PairEvaluation]:
    with open_registry() as registry, progress_bar() as progress:
        version = registry.resolve(model)
        from pincom.prediction.assessing import assess_model

        evaluation = assess_model(registry.artifact(version), files, options, progress)
    return f"{version} on {files.name_of(files.table)}", evaluation


def _cross_validate(
    files: InputFiles, options: EvaluateOptions, name: str | None
) -> Evaluation | PairEvaluation:
    from pincom.cluster import connect
    from pincom.settings import load_settings
    from pincom.training.evaluating import evaluate_and_register, evaluate_files

    settings = load_settings()
    checkpoints = settings.home / "evaluations"
    with connect(settings), progress_bar() as progress:
        if not name:
            return evaluate_files(files, options, progress, checkpoints)
        with open_registry() as registry:
            evaluation, version = evaluate_and_register(
                registry, name, files, options, progress, checkpoints
            )
    waits = f"It waits for `pincom models promote {version}`."
    click.echo(f"Saved {version}. {'It is active.' if version.active else waits}", err=True)
    return evaluation


@click.command()
@table_argument
@click.option(
    "--hierarchy",
    type=_FILE,
    help="A GMT whose sets have dotted names such as 01.03, as FunCat's do: compare its levels.",
)
@_result_options
@labels_option
@id_map_option
@flags_of(CompareOptions)
def compare(
    table: Path,
    hierarchy: Path | None,
    out: _Outputs,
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

    out.check(table, labels, id_map, hierarchy)
    format = out.format()
    files, options = input_files(table, options, labels, id_map)
    with connect(load_settings()), progress_bar() as progress:
        study = compare_files(files, options, hierarchy and rereadable(hierarchy, {}), progress)
    _show_notes(study.notes)
    text = study.model_dump_json() if format == "json" else describe_study(study)
    out.write(text, out.draw(files.name_of(files.table), study=study))


@click.command()
@click.argument("predictions", type=click.Path(path_type=Path, allow_dash=True))
@click.option("--gene-sets", required=True, type=_FILE, help="A GMT or GAF.")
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
@_result_options
@id_map_option
@flags_of(EnrichOptions)
def enrich(
    predictions: Path,
    gene_sets: Path,
    model: str | None,
    no_model: bool,
    out: _Outputs,
    id_map: str | None,
    options: EnrichOptions,
) -> None:
    """Test each class's accepted genes against gene sets.

    PREDICTIONS is a result of `pincom predict` or `candidates`. Its scored genes are the
    background, less those that had a label in training. The result is CSV, or what the ending of
    -o names.
    """
    from pincom.settings import load_settings
    from pincom.workflows.enrich import enrich_file

    if model and no_model:
        raise click.UsageError("--model and --no-model contradict each other. Give one.")
    out.check(predictions, gene_sets, id_map)
    format = out.format(("csv", "tsv", "json", "jsonl", "xlsx", "parquet"))
    settings = load_settings()
    reading = ReadOptions(id_map_column=options.id_map_column)
    files, reading = input_files(predictions, reading, id_map=id_map)
    options.id_map_column = reading.id_map_column
    exists = model or settings.database_url or settings.home.is_dir()
    with open_registry() if exists else nullcontext() as registry:
        found = enrich_file(files, rereadable(gene_sets, {}), options, registry, model, no_model)
    with out.writing(out.draw(files.name_of(files.table), enrichment=found)) as file:
        _write_enrichment(found, format, file)
    _show_notes(found.notes)
    click.echo(
        f"{found.sets_tested:,} sets were tested against {found.background:,} genes, after leaving "
        f"out {found.training_genes_left_out:,} training genes. "
        f"{sum(one.fdr <= 0.05 for one in found.overlaps):,} result(s) reach an FDR of 0.05.",
        err=True,
    )


def _write_enrichment(found: Enrichment, format: str, file: Path) -> None:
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
        write_table([columns], file, cast(OutputFormat, format), table.name)
    elif format == "jsonl":
        file.write_bytes(b"".join(_encoded(one.model_dump_json()) for one in found.overlaps))
    elif format == "json":
        file.write_bytes(_encoded(found.model_dump_json()))
    else:
        file.write_bytes(_encoded(table.csv("\t" if format == "tsv" else ",")))


@click.command()
@click.argument("model", metavar="NAME[@VERSION]")
@output_option
@_export_option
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
    out = _Outputs(output, export)
    out.check(comparison, enrichment, unlabelled)
    _check_page(output)
    check_not_on_terminal(output, "html")
    study = _read(comparison, MethodStudy, "compare")
    overlaps = _read(enrichment, Enrichment, "enrich")
    with open_registry() as registry:
        version = registry.resolve(model)
        from pincom.report.page import Report
        from pincom.workflows.report import stored_evaluation

        files = input_files(unlabelled, BatchOptions())[0] if unlabelled else None
        evaluation = stored_evaluation(registry.artifact(version), precision, files)
    drawn = Report(str(version), evaluation, study, overlaps)
    out.write(drawn.html(), drawn)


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
