"""The report's figures for a classifier that was fitted in Python."""

from collections.abc import Callable

from sklearn.utils.validation import check_is_fitted

from pincom.errors import InputError
from pincom.evaluation.predictions import Predictions, from_training
from pincom.evaluation.summary import summarise
from pincom.library.classifier import PINComClassifier
from pincom.report import figures
from pincom.report.chart import Chart
from pincom.schemas.evaluation import Evaluation

FIGURES: dict[str, Callable[[Evaluation], Chart]] = {
    "overall": figures.overall,
    "by_class": figures.by_class,
    "by_pic": figures.by_pic,
    "pin": figures.pin_against_max_p,
    "promise": figures.promise,
    "reachable": figures.reachable,
    "confusion": figures.confusion,
    "contributions": figures.contributions,
}


def plot_curves(
    classifier: PINComClassifier, kind: str = "overall", predictions: Predictions | None = None
) -> Chart:
    """One figure of a fitted classifier's held-out predictions, as a Matplotlib figure.

    Parameters
    ----------
    classifier : PINComClassifier
        Already fitted.
    kind : {"overall", "by_class", "by_pic", "pin", "promise", "reachable", "confusion", \
            "contributions"}, default="overall"
        The last needs two or more members.
    predictions : Predictions, optional
        Those of `double_cross_validate`, in place of training's own.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> model = PINComClassifier(members=["lda", "knn"]).fit(*load_iris(return_X_y=True))
    >>> len(plot_curves(model, "by_class").axes)
    3
    """
    check_is_fitted(classifier)
    if classifier.card_.pairs is not None:
        raise InputError(
            "These figures are of one class a row. Store this classifier with save_classifier, "
            "and run `pincom report`.",
            "many_classes_a_row",
        )
    scorer = classifier.scorer_
    kinds = [name for name in FIGURES if name != "contributions" or len(scorer.member_names) > 1]
    if kind not in kinds:
        raise InputError(f"There is no figure {kind!r}. Choose from {', '.join(kinds)}.")
    found = predictions or from_training(scorer, classifier.card_, classifier.held_out_)
    return FIGURES[kind](summarise(found, scorer))
