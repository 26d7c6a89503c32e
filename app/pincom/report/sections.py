"""What a report holds, in order, with the words that go with each figure."""

from dataclasses import dataclass, field

from pincom.report import class_figures, curve_figures, study_tables, tables
from pincom.report.canvas import Chart
from pincom.report.class_figures import MOST_CLASSES
from pincom.report.curve_figures import MOST_PANELS
from pincom.report.table import Table, percent
from pincom.schemas.enrichment import Enrichment
from pincom.schemas.evaluation import Evaluation, Unlabelled
from pincom.schemas.method_study import MethodStudy

_SHOWN_FDR = 0.25
_TRAINING_CURVES = "the model's own cross-validation, in training"


@dataclass(frozen=True)
class Plate:
    """A figure. `basis` is the data that it rests on, and `data` its numbers."""

    name: str
    title: str
    caption: str
    basis: str
    svg: str
    data: Table | None = None


Parts = list[Plate | Table]


@dataclass(frozen=True)
class Section:
    title: str
    basis: str  # of its tables
    parts: Parts
    paragraphs: list[str] = field(default_factory=list)


def _plate(
    name: str, title: str, chart: Chart, basis: str, caption: str, data: Table | None = None
) -> Plate:
    return Plate(name, title, caption, basis, chart.svg(), data)


def evaluation_sections(evaluation: Evaluation) -> list[Section]:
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
    plate = _plate(
        "asked_and_delivered",
        "Precision asked against precision delivered",
        curve_figures.promise(evaluation),
        evaluation.basis,
        "A point on or above the diagonal kept the promise. There is no point where no call was "
        "accepted. The right panel shows what each request costs in recall.",
    )
    groups = [tables.cohorts(evaluation)] if evaluation.cohorts else []
    return Section("The promise", evaluation.basis, [plate, tables.promise(evaluation), *groups])


def _curves(evaluation: Evaluation) -> Section:
    overall = _plate(
        "recall_precision",
        "Recall against precision",
        curve_figures.overall(evaluation),
        evaluation.basis,
        "Each curve starts at a dot, which is all calls, and keeps ever surer calls to the right. "
        "Higher is better. Vote takes the commonest class, Stack 1 is a linear regression and "
        "Stack 2 a forest on the members' output, and Mean averages their probabilities.",
        tables.curves(evaluation),
    )
    by_pic = _plate(
        "recall_precision_by_pic",
        "Recall against precision, ranking calls by PIC",
        curve_figures.by_pic(evaluation),
        evaluation.basis,
        "PIC is the precision within the predicted class. The left panel is drawn as Ko and Windle "
        "do, and is optimistic: a class's top few calls can all be right by luck. The right panel "
        "is what to expect of new rows.",
    )
    parts: Parts = [overall, tables.recalls(evaluation), by_pic, tables.recalls_by_pic(evaluation)]
    return Section("Recall and precision", evaluation.basis, parts)


def _classes(evaluation: Evaluation) -> Section:
    by_class = _plate(
        "recall_precision_by_class",
        "Recall against precision within each class",
        curve_figures.by_class(evaluation),
        evaluation.basis,
        "Each title gives the rows of the class. A dot at the origin is a class that was never "
        f"called rightly.{_largest(evaluation, MOST_PANELS)}",
    )
    reachable = _plate(
        "reachable_precision",
        "Reachable precision",
        class_figures.reachable(evaluation),
        _TRAINING_CURVES,
        "Asking per class for more than a class's bar gives no calls of that class. In brackets "
        f"are its rows, and the dotted line is {percent(evaluation.precision)}."
        + _largest(evaluation, MOST_CLASSES),
    )
    confusion = _plate(
        "confusion",
        "Confusion matrix",
        class_figures.confusion(evaluation),
        evaluation.basis,
        "All of PINCom's calls, accepted or not. Numbers are rows, averaged over rounds."
        + _largest(evaluation, MOST_CLASSES),
        tables.confusion(evaluation),
    )
    parts: Parts = [by_class, reachable, confusion, tables.classes(evaluation)]
    return Section("Classes", evaluation.basis, parts)


def _members(evaluation: Evaluation) -> Section:
    pins = _plate(
        "pin_against_max_p",
        "PIN against MaxP",
        curve_figures.pin_against_max_p(evaluation),
        _TRAINING_CURVES,
        "One top probability means different things in different members. PIN, the precision of "
        "a member's calls at or above that probability, puts them on one scale.",
    )
    if not evaluation.contributions:
        return Section("Members", evaluation.basis, [pins])
    contributions = _plate(
        "contributions",
        "What each member contributes",
        class_figures.contributions(evaluation),
        evaluation.basis,
        "PINCom with all members, less PINCom without this one. A negative figure means that it "
        "did better without; at high precision a few calls can swing it.",
        tables.contributions(evaluation),
    )
    return Section("Members", evaluation.basis, [pins, contributions])


def _features(evaluation: Evaluation) -> Section:
    basis = "the training rows, with nothing held out: it describes the model, and tests nothing"
    plate = _plate(
        "features",
        "The features that drive each class",
        class_figures.drivers(evaluation),
        basis,
        "Of the 20 features on which a class stands out most, those that the model leans on most. "
        "A number is the log odds that the class gains when the feature moves from the other "
        "classes' mean to its own. "
        "Features that back each other up share the credit, and each class has its own scale."
        f"{_largest(evaluation, MOST_PANELS)}",
        tables.drivers(evaluation),
    )
    return Section("Features", basis, [plate])


def _unlabelled(unlabelled: Unlabelled) -> Section:
    basis = f"{unlabelled.rows:,} unlabelled rows, with the precisions of {unlabelled.basis}"
    plate = _plate(
        "unlabelled",
        "Estimated recall against precision on unlabelled rows",
        curve_figures.estimates(unlabelled),
        basis,
        "The calls above each cut-off are given the precision that it had on labelled rows. These "
        "are upper estimates: a row of no trained class, as most unlabelled genes are, is never "
        "called rightly.",
        tables.estimates(unlabelled),
    )
    return Section("Unlabelled rows", basis, [plate, tables.estimates(unlabelled, brief=True)])


def study_sections(study: MethodStudy) -> list[Section]:
    plate = _plate(
        "learning_curves",
        "Learning curves",
        curve_figures.learning_curves(study),
        f"{study.basis}, each repeated at every share",
        "Only the middle column is held out. A test curve that still rises at 90% means that more "
        "labelled rows would help.",
        study_tables.learning_curves(study),
    )
    parts: Parts = [
        study_tables.methods(study),
        study_tables.times(study),
        plate,
        study_tables.class_measures(study),
    ]
    best = next(iter(study.answers.values()))
    sections = [Section("Single methods", study.basis, parts, [best, *study.notes])]
    if study.experiments:
        sections.append(
            Section("Open questions", study.basis, list(study_tables.experiments(study)))
        )
    return sections


def enrichment_section(enrichment: Enrichment) -> Section:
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
    plate = _plate(
        "enrichment",
        "Gene sets among each class's accepted genes",
        class_figures.overlaps(shown),
        basis,
        f"Hypergeometric tests of {enrichment.sets_tested:,} sets, corrected within each class by "
        "the method of Benjamini and Hochberg. The dotted line is an FDR of 0.05.",
        tables.overlaps(enrichment),
    )
    parts: Parts = [plate, tables.overlaps(shown, most=3)]
    return Section("Enrichment", basis, parts, [chosen, *enrichment.notes])
