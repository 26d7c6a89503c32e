"""Double cross-validation of a classifier."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pincom.errors import InputError
from pincom.evaluation.double import predict_outer_folds
from pincom.evaluation.predictions import Predictions
from pincom.fit.training_set import prepare
from pincom.library.classifier import PINComClassifier
from pincom.library.pairs import is_indicator
from pincom.parallel import fitting_conditions
from pincom.progress import Progress, silent
from pincom.schemas.evaluation import OuterOptions


def double_cross_validate(
    classifier: PINComClassifier,
    X: Any,
    y: Any,
    groups: Any = None,
    outer: OuterOptions | None = None,
    *,
    feature_names: Sequence[str] | None = None,
    progress: Progress | None = None,
    checkpoints: Path | None = None,
) -> Predictions:
    """Predict every labelled row by a whole training that never saw it or its relatives.

    Parameters
    ----------
    classifier : PINComClassifier
        Need not be fitted. Its `folds` and `repeats` are those of the inner loop.
    X, y, groups, feature_names, progress
        As for `PINComClassifier.fit`.
    outer : OuterOptions, optional
        The outer loop; by default one round of up to 10 folds.
    checkpoints : Path, optional
        A folder for finished outer folds. The same call resumes from them, and removes them
        when it ends.

    Returns
    -------
    Predictions
        One entry for each labelled row in each round, in `rows`, `truth` and `scores`.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> model = PINComClassifier(members=["lda", "knn"], folds=3, repeats=1)
    >>> found = double_cross_validate(model, *load_iris(return_X_y=True))
    >>> len(found.truth), bool(found.correct.mean() > 0.9)
    (150, True)
    """
    if is_indicator(y):
        raise InputError(
            "This takes one class a row. For many, run `pincom evaluate` with --label-separator, "
            "or scikit-learn's cross_val_predict.",
            "many_classes_a_row",
        )
    options = classifier.method_options()
    with fitting_conditions():
        data = prepare(X, y, groups, feature_names, options, classifier.members)
    outer, n_jobs = outer or OuterOptions(), classifier.n_jobs
    return predict_outer_folds(
        data, groups, options, outer, n_jobs, progress or silent, checkpoints
    )
