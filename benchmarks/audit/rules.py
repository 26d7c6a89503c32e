"""Ways of accepting calls: pincom's, the paper's two, each single member's, and MAPIE's."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from mapie.risk_control import BinaryClassificationController
from numpy.typing import NDArray
from sklearn.ensemble import RandomForestClassifier, VotingClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.audit.sets import Split
from pincom import PINComClassifier
from pincom.arrays import Bools, Floats
from pincom.fit.learners.task import assign_folds
from pincom.library.validation import double_cross_validate
from pincom.model.missingness_calibration import LIKELY
from pincom.model.scores import Guard
from pincom.schemas.evaluation import OuterOptions

ASKED = (0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.95, 0.98, 0.99)
OTHER_MEMBERS = ("knn", "knn_cosine", "cb", "nb", "logistic")


@dataclass(frozen=True)
class Verdicts:
    """One rule on one test set."""

    predicted: NDArray[Any]
    ranking: Floats  # the score that the rule cuts
    accepted: Bools  # (asked, rows)
    far: Bools | None = None  # of the likely calls, those that the distance guard stopped


def _at_least(predicted: NDArray[Any], score: Floats, ranking: Floats) -> Verdicts:
    return Verdicts(predicted, ranking, score >= np.array(ASKED)[:, None])


def _members(model: PINComClassifier, values: Floats) -> dict[str, Verdicts]:
    """A member alone accepts by its PIN, which is the paper's rule for one classifier."""
    scores = model.predict_scores(values)
    max_p = model.scorer_.member_probabilities(values).max(axis=1)
    return {
        f"member {name}": _at_least(
            model.classes_[scores.member_classes[m]], scores.member_pins[m], max_p[m]
        )
        for m, name in enumerate(model.scorer_.member_names)
        if not np.isnan(scores.member_pins[m]).all()
    }


def by_default(split: Split) -> dict[str, Verdicts]:
    model = split.train.fit(random_state=split.seed)
    scores = model.predict_scores(split.test.values)
    predicted = model.classes_[scores.predicted]
    far = scores.guard[scores.confidence >= LIKELY] == Guard.UNLIKE_TRAINING
    return {
        "pincom": replace(_at_least(predicted, scores.levels[0], scores.confidence), far=far),
        "pincom per_class": _at_least(predicted, scores.levels[1], scores.confidence),
    } | _members(model, split.test.values)


def by_other_members(split: Split) -> dict[str, Verdicts]:
    model = split.train.labelled.fit(members=OTHER_MEMBERS, random_state=split.seed)
    return _members(model, split.test.values)


def by_the_paper(split: Split) -> dict[str, Verdicts]:
    """The paper's five members, with both rules read off double cross-validated predictions."""
    train = split.train.labelled
    rounds = {"preset": "paper", "folds": 5, "repeats": 1, "random_state": split.seed}
    model = train.fit(**rounds)
    nested = double_cross_validate(
        PINComClassifier(n_jobs=1, **rounds),
        train.values,
        train.labels,
        train.groups,
        outer=OuterOptions(outer_folds=5, outer_repeats=1),
    )
    scores = model.predict_scores(split.test.values)
    predicted, curve = model.classes_[scores.predicted], nested.curve()
    thresholds = np.array([curve.threshold_for_precision(asked) for asked in ASKED])
    by_class = np.array([one.precision_at(scores.max_pin) for one in nested.class_curves()])
    pic = by_class[scores.predicted, np.arange(len(predicted))]
    return {
        "paper threshold": Verdicts(
            predicted, scores.max_pin, scores.max_pin >= thresholds[:, None]
        ),
        "paper PIC": _at_least(predicted, pic, pic),
    } | _members(model, split.test.values)


def by_mapie(split: Split) -> dict[str, Verdicts]:
    """A forest and a logistic regression on two thirds, and precision control on the rest.

    MAPIE gets the promise's 80%, and a coarse grid, as it pays for every threshold it tries.
    """
    train = split.train.labelled
    groups = np.arange(len(train.ids)) if train.groups is None else train.groups
    codes = np.unique(train.labels, return_inverse=True)[1]
    held = assign_folds(codes, groups, 3, np.random.default_rng(split.seed)) == 0
    voters = [
        ("forest", RandomForestClassifier(200, random_state=split.seed)),
        ("logistic", LogisticRegression(alpha=10, max_iter=1000)),
    ]
    model = make_pipeline(
        SimpleImputer(), StandardScaler(), VotingClassifier(voters, voting="soft")
    )
    model.fit(train.values[~held], train.labels[~held])
    known, new = (
        model.predict_proba(x).max(axis=1) for x in (train.values[held], split.test.values)
    )
    right = model.predict(train.values[held]) == train.labels[held]
    accepted = np.zeros((len(ASKED), len(new)), dtype=bool)
    for place, asked in enumerate(ASKED):
        control = BinaryClassificationController(
            lambda top: np.column_stack((1 - top, top)),
            "precision",
            asked,
            confidence_level=0.8,
            list_predict_params=np.linspace(0, 0.9, 10),
        )
        with warnings.catch_warnings(action="ignore"):  # it warns when no threshold will do
            control.calibrate(known, right.astype(int))
        if control.best_predict_param is not None:
            accepted[place] = control.predict(new).astype(bool)
    return {"MAPIE": Verdicts(model.predict(split.test.values), new, accepted)}


RULES: dict[str, Callable[[Split], dict[str, Verdicts]]] = {
    "default": by_default,
    "members": by_other_members,
    "paper": by_the_paper,
    "mapie": by_mapie,
}
