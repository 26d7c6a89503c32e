"""The built-in members, as plain data: a server lists and checks them without loading a learner."""

import re
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

from pincom.errors import InputError

# `fit.learners.catalogue` says what these stand for.
type Learner = Literal[
    "forest", "svm", "nets", "neighbours", "mars", "concept vectors", "naive Bayes", "logistic",
    "discriminant", "kernel ridge",
]  # fmt: skip
type ViewName = Literal[
    "standard", "common scale", "unit rows", "tree values", "best for MARS", "shape",
    "weighted values", "weighted shape",
]  # fmt: skip


class BuiltIn(NamedTuple):
    title: str
    learner: Learner
    view: ViewName
    settings: Mapping[str, Any] = {}


MEMBERS = {
    "rf": BuiltIn("Random forest", "forest", "tree values", {"trees": 500}),
    "rfo": BuiltIn(
        "Random forest, oversampled", "forest", "tree values", {"trees": 500, "oversample": True}
    ),
    "svm": BuiltIn("SVM", "svm", "standard", {"oversample": False}),
    "svmo": BuiltIn("SVM, oversampled", "svm", "standard", {"oversample": True}),
    "nn": BuiltIn("Neural nets", "nets", "standard", {"count": 10, "penalties": (3.0, 0.5, 15.0)}),
    "knn": BuiltIn(
        "Nearest neighbours", "neighbours", "common scale", {"count": 6, "by_cosine": False}
    ),
    "knn_cosine": BuiltIn(
        "Neighbours by cosine", "neighbours", "unit rows", {"count": 10, "by_cosine": True}
    ),
    "mars": BuiltIn("Regression splines", "mars", "best for MARS"),
    "cb": BuiltIn("Concept vectors", "concept vectors", "unit rows"),
    "nb": BuiltIn("Naive Bayes", "naive Bayes", "standard"),
    "logistic": BuiltIn("Logistic regression", "logistic", "weighted shape"),
    "lda": BuiltIn("Linear discriminant", "discriminant", "weighted shape"),
    "kernel_ridge": BuiltIn("Kernel ridge", "kernel ridge", "weighted values"),
    "kernel_ridge_shape": BuiltIn("Kernel ridge on z-scores", "kernel ridge", "weighted shape"),
    "nn_shape": BuiltIn(
        "Neural nets on z-scores", "nets", "shape", {"count": 8, "penalties": (2.0,)}
    ),
    "svm_shape": BuiltIn(
        "SVM on z-scores", "svm", "weighted shape", {"oversample": False, "settings": ((0.5, 4.0),)}
    ),
    "extra_trees": BuiltIn(
        "Extra trees", "forest", "weighted values", {"trees": 200, "extra": True}
    ),
}
PRESETS = {
    "default": (
        "kernel_ridge",
        "kernel_ridge_shape",
        "lda",
        "nn_shape",
        "svm_shape",
        "extra_trees",
    ),
    "paper": ("rf", "rfo", "svm", "svmo", "nn"),
}
# What a model of (row, class) pairs fits on each table.
PAIR_MEMBERS = ("kernel_ridge_weighted", "extra_trees", "kernel_ridge", "kernel_ridge_shape")
# The default for data that is reduced to components, where the others add time and no precision.
REDUCED_MEMBERS = ("kernel_ridge", "lda", "nn_shape")
# What the default adds for each block of columns, to decide rows that lack the other blocks.
BLOCK_MEMBERS = ("kernel_ridge", "lda")

_WITH_COUNT = re.compile(r"(knn|knn_cosine)_([1-9][0-9]{0,2})")


def find_member(name: str) -> BuiltIn | None:
    """The member that a name such as `rf`, `knn_3` or `lda@mrna` stands for, if it is built in."""
    kind = member_name(name).partition("@")[0]
    if counted := _WITH_COUNT.fullmatch(kind):
        member = MEMBERS[counted[1]]
        return member._replace(settings={**member.settings, "count": int(counted[2])})
    return MEMBERS.get(kind)


def check_members(members: list[str]) -> None:
    """Refuse an unknown or repeated name. Whether a block exists depends on the table."""
    for member in members:
        if find_member(member) is None and member_name(member) not in PAIR_MEMBERS:
            raise unknown_member(member[:80])
    check_listed_once(list(map(member_name, members)))


def member_name(written: str) -> str:
    """A built-in member's name as results show it."""
    kind, at, block = written.strip().partition("@")
    return kind.lower() + at + block


def check_listed_once(names: list[str]) -> None:
    for place, name in enumerate(names):
        if name in names[:place]:
            raise InputError(
                f"The member {name[:80]!r} is listed twice. List it once or, in Python, give each "
                "estimator a name of its own, as in ('name', estimator).",
                "bad_members",
            )


def unknown_member(member: object) -> InputError:
    return InputError(
        f"There is no member {member!r}. Choose from {', '.join(MEMBERS)}, or name a k as in "
        "knn_cosine_5; in Python, a scikit-learn classifier will do too.",
        "bad_members",
    )
