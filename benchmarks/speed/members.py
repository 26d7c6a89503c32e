"""Each member beside scikit-learn's, on the same scaled rows and one core."""

import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier, VotingClassifier
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import LogisticRegression, RidgeClassifierCV
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, NearestCentroid
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from benchmarks.audit.sets import HALVED, read
from benchmarks.speed.bench import Bench, Result
from benchmarks.speed.peers.timing import median_seconds
from pincom.arrays import Floats, Ints
from pincom.fit.learners import linear, svm
from pincom.fit.learners.task import Task, sample_rows
from pincom.fit.learners.views import ViewFitter
from pincom.model.arithmetic import turned
from pincom.model.fitted_members import BLOCK_ROWS
from pincom.model.kernels import Kernel
from pincom.model.rows import Rows
from pincom.schemas.members import MEMBERS

_SETS, _MOST_ROWS, _PREDICTED_ROWS = ("satellite", "nakayama"), 1500, 2048
_SECONDS = 0.3


def _peers(rows: int, width: int) -> dict[str, Any]:
    """Variants that differ only in their view or in oversampling are not repeated."""
    grid = [{"gamma": [gamma / width], "C": [cost]} for gamma, cost in svm.SETTINGS]
    nets = [
        (
            str(seed),
            MLPClassifier(
                32,
                alpha=2,
                max_iter=60,
                learning_rate_init=0.03,
                batch_size=min(rows, 512),
                random_state=seed,
            ),
        )
        for seed in range(8)
    ]
    return {
        "rf": RandomForestClassifier(500),
        "extra_trees": ExtraTreesClassifier(200),
        "svm": _TunedSvm(SVC(), grid, cv=3, refit=False),
        "nn_shape": VotingClassifier(nets, voting="soft"),
        "kernel_ridge": make_pipeline(
            Nystroem(n_components=rows), RidgeClassifierCV((0.02, 0.15, 0.6))
        ),
        "lda": LinearDiscriminantAnalysis("lsqr", shrinkage="auto"),
        "logistic": LogisticRegression(
            alpha=linear.LOGISTIC_PENALTY, tol=linear.LOGISTIC_TOLERANCE, max_iter=1000
        ),
        "knn": KNeighborsClassifier(6, algorithm="brute"),
        "knn_cosine": KNeighborsClassifier(10, algorithm="brute"),
        "nb": GaussianNB(var_smoothing=linear.BAYES_SMOOTHING),
        "cb": NearestCentroid(),
    }


class _TunedSvm(GridSearchCV):  # type: ignore[misc]
    """Tunes without probabilities, which are slow, and fits them once."""

    def fit(self, x: Floats, y: Ints) -> Any:
        return SVC(probability=True, **super().fit(x, y).best_params_).fit(x, y)


def _outputs(kernel: Kernel, x: Floats) -> Floats:
    blocks = (x[start : start + BLOCK_ROWS] for start in range(0, len(x), BLOCK_ROWS))
    return np.hstack([kernel(turned(block)) for block in blocks])


def one_by_one(bench: Bench) -> Iterator[Result]:
    for name in _SETS:
        table = read(bench.data / HALVED[name]).labelled
        y, rng = np.unique(table.labels, return_inverse=True)[1], np.random.default_rng(0)
        fit = sample_rows(y, min(_MOST_ROWS, len(y) * 2 // 3), rng)
        held = np.resize(np.setdiff1d(np.arange(len(y)), fit), _PREDICTED_ROWS)
        rows = Rows.of(np.arcsinh(table.values))
        fitter, columns = ViewFitter(rows[fit], y[fit]), np.arange(rows.width)
        for member in _peers(1, 1):
            view = fitter.fit(MEMBERS[member].view, columns)
            task = Task(view(rows[fit]), y[fit], y.max() + 1, np.arange(len(fit)), rng)
            with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
                results = _compare(member, task, view(rows[held]), y[held])
            yield from results


def _compare(member: str, task: Task, new: Floats, truth: Ints) -> list[Result]:
    fits = (
        partial(_peers(*task.x.shape)[member].fit, task.x, task.y),
        partial(MEMBERS[member].learn, task),
    )
    fitting = [median_seconds(fit, _SECONDS) for fit in fits]
    plain, kernel = (fit() for fit in fits)
    predicts = (
        partial(getattr(plain, "predict_proba", plain.predict), new),
        partial(_outputs, kernel, new),
    )
    predicting = [median_seconds(predict, _SECONDS) for predict in predicts]
    right = np.mean(plain.predict(new) == truth), np.mean(predicts[1]().argmax(axis=0) == truth)
    peer = f"scikit-learn (accuracy {right[0]:.2f}; ours {right[1]:.2f})"
    shape = "{:,} x {:,}".format(*task.x.shape)
    return [
        Result(f"`{member}`, fit on {shape}", peer, *fitting, target=2),
        Result(f"`{member}`, predict {len(new):,} rows", "scikit-learn", *predicting, target=2),
    ]
