"""The tables of a study of single methods."""

from collections.abc import Sequence

from pincom.report.table import COUNT, PERCENT, TEXT, Table
from pincom.schemas.method_study import Measures, MethodStudy, Result

_MEASURES = ("accuracy", "precision", "recall")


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
