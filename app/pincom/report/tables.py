"""The tables of an evaluation, of an enrichment, and of a study of single methods."""

from collections.abc import Sequence
from itertools import groupby, islice
from typing import Any

from pincom.report.table import COUNT, NUMBER, PERCENT, POINTS, SIGNED, SMALL, TEXT, Table, percent
from pincom.schemas.card import rounded_down
from pincom.schemas.enrichment import Enrichment, Overlap
from pincom.schemas.evaluation import Delivered, Evaluation, Unlabelled
from pincom.schemas.method_study import Measures, MethodStudy, Result

OTHER_LABEL, NO_CALL = "(not in the model)", "(no class)"
_CALLS = {"accepted": COUNT, "delivered": PERCENT, "recall": PERCENT}
_PER_CLASS_CALLS = {f"{name}, per class": format_ for name, format_ in _CALLS.items()}
_MEASURES = ("accuracy", "precision", "recall")


def _calls(one: Delivered) -> tuple[float, float | None, float]:
    return one.accepted, one.precision, one.recall


def _at_precisions(evaluation: Evaluation, format_: str) -> dict[str, str]:
    return {f"at {percent(precision)}": format_ for precision in evaluation.precisions}


def promise(evaluation: Evaluation) -> Table:
    pairs = zip(evaluation.delivered, evaluation.delivered_per_class, strict=True)
    return Table(
        "asked_and_delivered",
        "Precision asked and delivered",
        {"asked": ".0%"} | _CALLS | _PER_CLASS_CALLS,
        [(overall.asked, *_calls(overall), *_calls(within)) for overall, within in pairs],
        "Delivered is the share of the accepted calls that were right, and is uncertain where they "
        "are few. A cross-validation averages its rounds, and has less evidence than the model "
        "itself, so its calls can end a little below the model's highest precision.",
    )


def recalls(evaluation: Evaluation) -> Table:
    return Table(
        "recall_at_precision",
        "Share right, and recall at fixed precisions",
        {"method": TEXT, "right": PERCENT, "SD": PERCENT} | _at_precisions(evaluation, PERCENT),
        [(one.name, one.accuracy, one.accuracy_sd, *one.recalls) for one in evaluation.methods],
        "Each threshold is the best in hindsight, so this compares rankings and promises nothing. "
        "SD is between rounds of cross-validation.",
    )


def recalls_by_pic(evaluation: Evaluation) -> Table:
    pincom = evaluation.methods[0]
    return Table(
        "recall_by_pic",
        "PINCom's recall at fixed precisions, by MaxPIN and by PIC",
        {"ranked by": TEXT} | _at_precisions(evaluation, PERCENT),
        [
            ("MaxPIN", *pincom.recalls),
            ("PIC fitted on these predictions", *pincom.recalls_by_pic),
            ("PIC fitted on other rows", *pincom.recalls_by_held_out_pic),
        ],
    )


def curves(evaluation: Evaluation) -> Table:
    names = [one.name for one in evaluation.classes]
    rows = [
        (method.name, score, name, *point)
        for method in evaluation.methods
        for score, name, curve in (
            ("score", "", method.curve),
            ("pic", "", method.curve_by_pic),
            ("held_out_pic", "", method.curve_by_held_out_pic),
            *(("score", *pair) for pair in zip(names, method.class_curves, strict=False)),
        )
        for point in zip(curve.thresholds, curve.precision, curve.recall, strict=True)
    ]
    columns = dict.fromkeys(("method", "ranked by", "class"), TEXT)
    columns |= dict.fromkeys(("threshold", "precision", "recall"), NUMBER)
    return Table("curves", "The points of every recall-precision curve", columns, rows)


def contributions(evaluation: Evaluation) -> Table:
    return Table(
        "contributions",
        "What each member adds to PINCom's share right, and to its recall",
        {"member": TEXT, "right": POINTS} | _at_precisions(evaluation, POINTS),
        [(one.member, one.accuracy, *one.recalls) for one in evaluation.contributions],
    )


def classes(evaluation: Evaluation) -> Table:
    return Table(
        "classes",
        f"Classes, asking for a precision of {percent(evaluation.precision)}",
        {"class": TEXT, "rows": COUNT, "precision of all calls": PERCENT}
        | {"recall of all calls": PERCENT, "reachable": PERCENT}
        | _CALLS
        | _PER_CLASS_CALLS,
        [
            (
                *(one.name, one.rows, one.precision, one.recall),
                rounded_down(one.reachable_precision),
                *_calls(one.delivered),
                *_calls(one.delivered_per_class),
            )
            for one in evaluation.classes
        ],
        "The promise holds inside each class only when it is asked for per class.",
    )


def cohorts(evaluation: Evaluation) -> Table:
    return Table(
        "cohorts",
        f"Groups, asking for a precision of {percent(evaluation.precision)}",
        {"group": TEXT, "rows": COUNT, "right": PERCENT} | _CALLS,
        [(one.name, one.rows, one.accuracy, *_calls(one.delivered)) for one in evaluation.cohorts],
    )


def confusion(evaluation: Evaluation) -> Table:
    """The last row and column are there only when something is in them."""
    names, counts = [one.name for one in evaluation.classes], evaluation.confusion
    called = [*names, NO_CALL] if any(row[-1] for row in counts) else names
    true = [*names, OTHER_LABEL] if any(counts[-1]) else names
    return Table(
        "confusion",
        "True class by predicted class",
        {"true class": TEXT} | {f"called {name}": NUMBER for name in called},
        [(name, *row[: len(called)]) for name, row in zip(true, counts, strict=False)],
    )


def drivers(evaluation: Evaluation) -> Table:
    return Table(
        "features",
        "The features that drive each class",
        {"class": TEXT, "feature": TEXT, "log odds gained": NUMBER, "difference in SD": SIGNED},
        [(one.class_name, one.feature, one.reliance, one.effect) for one in evaluation.drivers],
    )


def estimates(unlabelled: Unlabelled, brief: bool = False) -> Table:
    """`brief` keeps PINCom's, at round cut-offs."""
    rows = [
        (one.method, "MaxPIN" if one is unlabelled.estimates[0] else one.score.upper(), *point)
        for one in unlabelled.estimates[: 2 if brief else None]
        for point in zip(
            one.thresholds, one.calls, one.correct, one.precision, one.recall, strict=True
        )
        if not brief or round(100 * point[0]) in (0, 50, 60, 70, 80, 90, 100)
    ]
    return Table(
        "unlabelled_pincom" if brief else "unlabelled",
        f"Estimates for {unlabelled.rows:,} unlabelled rows, if they are like the labelled ones",
        {"method": TEXT, "score": TEXT, "cut-off": ".2f", "calls": COUNT, "correct": COUNT}
        | {"precision": PERCENT, "recall": PERCENT},
        rows,
    )


def best_overlaps(enrichment: Enrichment, most: int | None) -> list[Overlap]:
    by_class = groupby(enrichment.overlaps, key=lambda one: one.predicted_class)
    return [one for _, own in by_class for one in islice(own, most)]


def overlaps(enrichment: Enrichment, most: int | None = None) -> Table:
    """Every result with its genes; or, for reading, the best `most` of each class."""
    columns = {"predicted_class": TEXT, "gene_set": TEXT, "description": TEXT}
    columns |= dict.fromkeys(("overlap", "class_size", "set_size", "background"), COUNT)
    columns |= {"fold_enrichment": ".1f", "p_value": SMALL, "fdr": SMALL, "genes": TEXT}
    if most is not None:
        del columns["description"], columns["background"], columns["genes"]

    def cell(overlap: Overlap, name: str) -> Any:
        return " ".join(overlap.genes) if name == "genes" else getattr(overlap, name)

    return Table(
        "enrichment" if most is None else "enrichment_best",
        "Gene sets among each class's accepted genes",
        columns if most is None else {n.replace("_", " "): kind for n, kind in columns.items()},
        [[cell(one, name) for name in columns] for one in best_overlaps(enrichment, most)],
    )


def _three(measures: Measures | None) -> list[float | None]:
    return [getattr(measures, name, None) for name in _MEASURES]


def _on_all_parts(name: str, title: str, results: Sequence[Result]) -> Table:
    parts = ("test", "training", "both")
    return Table(
        name,
        title,
        {"method": TEXT, "trained on, %": COUNT}
        | {f"{part} {measure}": PERCENT for part in parts for measure in _MEASURES},
        [
            (
                *(one.method, int(one.setting)),
                *_three(one.test),
                *_three(one.training),
                *_three(one.both),
            )
            for one in results
        ],
        "Accuracy is Cho's: each class against the rest, averaged. It rises with the number of "
        "classes, even by chance. A training row is never its own neighbour.",
    )


def methods(study: MethodStudy) -> Table:
    return _on_all_parts("methods", "Accuracy, macro precision and macro recall", study.methods)


def learning_curves(study: MethodStudy) -> Table:
    return _on_all_parts("learning_curves", "Learning curves", study.learning_curves)


def times(study: MethodStudy) -> Table:
    return Table(
        "times",
        "Share of test rows right, and processor time",
        {"method": TEXT, "right": PERCENT, "SD": PERCENT, "fit, ms": ",.1f", "predict, ms": ",.1f"},
        [
            (
                *(one.method, one.test.share_right, one.test_sd.share_right),
                *(1000 * (seconds or 0) for seconds in (one.fit_seconds, one.predict_seconds)),
            )
            for one in study.methods
        ],
    )


def class_measures(study: MethodStudy) -> Table:
    return Table(
        "class_sizes",
        "Each class's size, and its precision and recall on test rows",
        {"method": TEXT, "class": TEXT, "rows": COUNT, "precision": PERCENT, "recall": PERCENT},
        [(one.method, one.name, one.rows, one.precision, one.recall) for one in study.by_class],
    )


def experiments(study: MethodStudy) -> list[Table]:
    columns = {"setting": TEXT, "method": TEXT, "classes": COUNT, "training rows": COUNT}
    columns |= dict.fromkeys(("right", "SD", *_MEASURES), PERCENT)
    return [
        Table(
            f"question_{number}",
            question,
            columns,
            [
                (
                    *(one.setting, one.method, one.classes, one.training_rows),
                    *(one.test.share_right, one.test_sd.share_right, *_three(one.test)),
                )
                for one in results
            ],
            study.answers[question],
        )
        for number, (question, results) in enumerate(study.experiments.items(), 1)
    ]
