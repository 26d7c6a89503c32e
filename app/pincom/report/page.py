"""The report: its sections in order, with their words, as HTML with no script or outside link."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from importlib import resources
from pathlib import Path
from urllib.parse import quote

from jinja2 import Environment, StrictUndefined

from pincom.outputs import write_together
from pincom.report import figures, pair_figures, pair_tables, tables
from pincom.report.chart import Chart
from pincom.report.figures import MOST_CLASSES, MOST_PANELS
from pincom.report.table import Table, percent
from pincom.report.text import headline
from pincom.schemas.enrichment import Enrichment
from pincom.schemas.evaluation import Evaluation, Unlabelled
from pincom.schemas.method_study import MethodStudy
from pincom.schemas.pairs import PairEvaluation

_MOST_SHOWN_ROWS = 100
_SHOWN_FDR = 0.25
_TRAINING_CURVES = "the model's own cross-validation, in training"


@dataclass(frozen=True)
class Figure:
    """A chart with its words. `basis` is the data that it rests on, and `data` its numbers."""

    name: str
    title: str
    chart: Chart
    basis: str
    caption: str
    data: Table | None = None

    @cached_property
    def svg(self) -> str:
        return self.chart.svg()


Parts = list[Figure | Table]


@dataclass(frozen=True)
class Section:
    title: str
    basis: str  # of its tables
    parts: Parts
    paragraphs: list[str] = field(default_factory=list)


def render_report(
    title: str,
    evaluation: Evaluation | PairEvaluation | None = None,
    study: MethodStudy | None = None,
    enrichment: Enrichment | None = None,
    export: Path | None = None,
) -> str:
    """The page for whichever results are given. `export` is a folder for its SVG and CSV files."""
    report = Report(title, evaluation, study, enrichment)
    if export is not None:
        write_together(report.files(export))
    return report.html()


class Report:
    """Results drawn once, for the page and for its figures and tables as files."""

    def __init__(
        self,
        title: str,
        evaluation: Evaluation | PairEvaluation | None = None,
        study: MethodStudy | None = None,
        enrichment: Enrichment | None = None,
    ) -> None:
        self._title, self._evaluation = title, evaluation
        self._sections = _evaluation_sections(evaluation) if evaluation else []
        self._sections += _study_sections(study) if study else []
        self._sections += [_enrichment_section(enrichment)] if enrichment else []

    def html(self) -> str:
        environment = Environment(
            autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
        )
        environment.filters["data_url"] = _data_url
        environment.tests["figure"] = lambda part: isinstance(part, Figure)
        template = (resources.files(__package__) / "page.html").read_text(encoding="utf-8")
        return environment.from_string(template).render(
            title=self._title,
            headline=headline(self._evaluation) if self._evaluation else "",
            evaluation=self._evaluation,
            of_pairs=isinstance(self._evaluation, PairEvaluation),
            sections=self._sections,
            most_rows=_MOST_SHOWN_ROWS,
        )

    def files(self, folder: Path) -> dict[Path, str]:
        """Each figure as SVG and each table as CSV, by the path that it would have in `folder`."""
        texts = {}
        for part in (part for section in self._sections for part in section.parts):
            if isinstance(part, Figure):
                texts[folder / f"{part.name}.svg"] = part.svg
            if table := part.data if isinstance(part, Figure) else part:
                texts[folder / f"{table.name}.csv"] = table.csv()
        return texts


def _data_url(text: str, media_type: str) -> str:
    if media_type != "text/csv":
        text = re.sub(r"\s*\n\s*", " ", text)
    return f"data:{media_type};charset=utf-8,{quote(text, safe=' =:/,;()')}"


def _pair_sections(evaluation: PairEvaluation) -> list[Section]:
    basis = evaluation.basis
    promise = Figure(
        "asked_and_delivered",
        "Precision asked against precision delivered, and against recall",
        pair_figures.promise(evaluation),
        basis,
        "On the left, a point on or above the diagonal kept the promise, and there is none where "
        "no pair was accepted. On the right, all pairs are taken from the surest down.",
    )
    by_size = Figure(
        "class_sizes",
        "How well each class is ranked",
        pair_figures.classes(evaluation),
        basis,
        "One dot is a class, and the dotted line is chance. A small class's dot is mostly luck.",
    )
    sections = [
        Section("The promise", basis, [promise, pair_tables.promise(evaluation)]),
        Section("Class size and depth", basis, [*pair_tables.strata(evaluation), by_size]),
    ]
    if evaluation.sources:
        sections.append(Section("Sources", _TRAINING_CURVES, [pair_tables.sources(evaluation)]))
    if evaluation.members:
        sections.append(Section("Members", _TRAINING_CURVES, [pair_tables.members(evaluation)]))
    return [*sections, Section("Classes", basis, [pair_tables.classes(evaluation)])]


def _evaluation_sections(evaluation: Evaluation | PairEvaluation) -> list[Section]:
    if isinstance(evaluation, PairEvaluation):
        return _pair_sections(evaluation)
    sections = [
        _promise(evaluation),
        _curves(evaluation),
        _classes(evaluation),
        _members(evaluation),
    ]
    if evaluation.drivers:
        sections.append(_features(evaluation))
    if evaluation.unlabelled is not None:
        sections.append(_unlabelled(evaluation.unlabelled))
    return sections


def _largest(evaluation: Evaluation, most: int) -> str:
    return f" The {most} largest classes are shown." if len(evaluation.classes) > most else ""


def _promise(evaluation: Evaluation) -> Section:
    figure = Figure(
        "asked_and_delivered",
        "Precision asked against precision delivered",
        figures.promise(evaluation),
        evaluation.basis,
        "A point on or above the diagonal kept the promise. There is no point where no call was "
        "accepted. The right panel shows what each request costs in recall.",
    )
    groups = [tables.cohorts(evaluation)] if evaluation.cohorts else []
    return Section("The promise", evaluation.basis, [figure, tables.promise(evaluation), *groups])


def _curves(evaluation: Evaluation) -> Section:
    overall = Figure(
        "recall_precision",
        "Recall against precision",
        figures.overall(evaluation),
        evaluation.basis,
        "Each curve starts at a dot, which is all calls, and keeps ever surer calls to the right. "
        "Higher is better. Vote takes the commonest class, Stack 1 is a linear regression and "
        "Stack 2 a forest on the members' output, and Mean averages their probabilities.",
        tables.curves(evaluation),
    )
    by_pic = Figure(
        "recall_precision_by_pic",
        "Recall against precision, ranking calls by PIC",
        figures.by_pic(evaluation),
        evaluation.basis,
        "PIC is the precision within the predicted class. The left panel is drawn as Ko and Windle "
        "do, and is optimistic: a class's top few calls can all be right by luck. The right panel "
        "is what to expect of new rows.",
    )
    parts: Parts = [overall, tables.recalls(evaluation), by_pic, tables.recalls_by_pic(evaluation)]
    return Section("Recall and precision", evaluation.basis, parts)


def _classes(evaluation: Evaluation) -> Section:
    by_class = Figure(
        "recall_precision_by_class",
        "Recall against precision within each class",
        figures.by_class(evaluation),
        evaluation.basis,
        "Each title gives the rows of the class. A dot at the origin is a class that was never "
        f"called rightly.{_largest(evaluation, MOST_PANELS)}",
    )
    reachable = Figure(
        "reachable_precision",
        "Reachable precision",
        figures.reachable(evaluation),
        _TRAINING_CURVES,
        "Asking per class for more than a class's bar gives no calls of that class. In brackets "
        f"are its rows, and the dotted line is {percent(evaluation.precision)}."
        + _largest(evaluation, MOST_CLASSES),
    )
    confusion = Figure(
        "confusion",
        "Confusion matrix",
        figures.confusion(evaluation),
        evaluation.basis,
        "All of PINCom's calls, accepted or not. Numbers are rows, averaged over rounds."
        + _largest(evaluation, MOST_CLASSES),
        tables.confusion(evaluation),
    )
    parts: Parts = [by_class, reachable, confusion, tables.classes(evaluation)]
    return Section("Classes", evaluation.basis, parts)


def _members(evaluation: Evaluation) -> Section:
    pins = Figure(
        "pin_against_max_p",
        "PIN against MaxP",
        figures.pin_against_max_p(evaluation),
        _TRAINING_CURVES,
        "One top probability means different things in different members. PIN, the precision of "
        "a member's calls at or above that probability, puts them on one scale.",
    )
    if not evaluation.contributions:
        return Section("Members", evaluation.basis, [pins])
    contributions = Figure(
        "contributions",
        "What each member contributes",
        figures.contributions(evaluation),
        evaluation.basis,
        "PINCom with all members, less PINCom without this one. A negative figure means that it "
        "did better without; at high precision a few calls can swing it.",
        tables.contributions(evaluation),
    )
    return Section("Members", evaluation.basis, [pins, contributions])


def _features(evaluation: Evaluation) -> Section:
    basis = "the training rows, with nothing held out: it describes the model, and tests nothing"
    figure = Figure(
        "features",
        "The features that drive each class",
        figures.drivers(evaluation),
        basis,
        "Of the 20 features on which a class stands out most, those that the model leans on most. "
        "A number is the log odds that the class gains when the feature moves from the other "
        "classes' mean to its own. "
        "Features that back each other up share the credit, and each class has its own scale."
        f"{_largest(evaluation, MOST_PANELS)}",
        tables.drivers(evaluation),
    )
    return Section("Features", basis, [figure])


def _unlabelled(unlabelled: Unlabelled) -> Section:
    basis = f"{unlabelled.rows:,} unlabelled rows, with the precisions of {unlabelled.basis}"
    figure = Figure(
        "unlabelled",
        "Estimated recall against precision on unlabelled rows",
        figures.estimates(unlabelled),
        basis,
        "The calls above each cut-off are given the precision that it had on labelled rows. These "
        "are upper estimates: a row of no trained class, as most unlabelled genes are, is never "
        "called rightly.",
        tables.estimates(unlabelled),
    )
    return Section("Unlabelled rows", basis, [figure, tables.estimates(unlabelled, brief=True)])


def _study_sections(study: MethodStudy) -> list[Section]:
    figure = Figure(
        "learning_curves",
        "Learning curves",
        figures.learning_curves(study),
        f"{study.basis}, each repeated at every share",
        "Only the middle column is held out. A test curve that still rises at 90% means that more "
        "labelled rows would help.",
        tables.learning_curves(study),
    )
    parts: Parts = [
        tables.methods(study),
        tables.times(study),
        figure,
        tables.class_measures(study),
    ]
    best = next(iter(study.answers.values()))
    sections = [Section("Single methods", study.basis, parts, [best, *study.notes])]
    if study.experiments:
        sections.append(Section("Open questions", study.basis, [*tables.experiments(study)]))
    return sections


def _enrichment_section(enrichment: Enrichment) -> Section:
    basis = (
        f"{enrichment.background:,} scored genes, after leaving out "
        f"{enrichment.training_genes_left_out:,} training genes"
    )
    if not enrichment.overlaps:
        return Section("Enrichment", basis, [], ["No gene set was found.", *enrichment.notes])
    # The best of a class's sets can be chance, at a fold enrichment that looks striking.
    likely = [one for one in enrichment.overlaps if one.fdr <= _SHOWN_FDR]
    shown = enrichment.model_copy(update={"overlaps": likely or enrichment.overlaps})
    chosen = (
        f"Each class's best sets are shown, up to an FDR of {_SHOWN_FDR}; the figure's CSV has all."
        if likely
        else f"No set reaches an FDR of {_SHOWN_FDR}, so those shown may well be chance."
    )
    figure = Figure(
        "enrichment",
        "Gene sets among each class's accepted genes",
        figures.overlaps(shown),
        basis,
        f"Hypergeometric tests of {enrichment.sets_tested:,} sets, corrected within each class by "
        "the method of Benjamini and Hochberg. The dotted line is an FDR of 0.05.",
        tables.overlaps(enrichment),
    )
    parts: Parts = [figure, tables.overlaps(shown, most=3)]
    return Section("Enrichment", basis, parts, [chosen, *enrichment.notes])
