"""The built-in members, by name."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from pincom.learners.distance import (
    LANDMARKS,
    MOST_LANDMARK_ROWS,
    MOST_NEIGHBOUR_ROWS,
    fit_kernel_ridge,
    fit_neighbours,
)
from pincom.learners.forest import MOST_TREE_FEATURES, MOST_TREE_ROWS, fit_forest
from pincom.learners.linear import fit_concept_vectors, fit_lda, fit_logistic, fit_naive_bayes
from pincom.learners.mars import MOST_MARS_FEATURES, MOST_MARS_ROWS, fit_mars
from pincom.learners.nets import fit_nets
from pincom.learners.recipe import Recipe
from pincom.learners.svm import MOST_SVM_ROWS, fit_svm
from pincom.learners.task import TALL_ROWS, Task
from pincom.learners.views import ViewPlan
from pincom.schemas.members import WITH_COUNT
from pincom.scoring.kernels import Kernel
from pincom.scoring.view import SHAPE, UNIT_LENGTH

# Arrays are mostly genes that say nothing of the classes, and these would drown the rest.
_INFORMATIVE_FEATURES = 2000
EMPHASIS = 0.25

_STANDARD = ViewPlan()
_UNIT_ROWS = ViewPlan("none", UNIT_LENGTH)
_TREE_VALUES = ViewPlan(most_features=MOST_TREE_FEATURES)
_WEIGHTED_VALUES = ViewPlan("common", emphasis=EMPHASIS, most_features=_INFORMATIVE_FEATURES)
_SHAPE = ViewPlan("standard", SHAPE, most_features=_INFORMATIVE_FEATURES)
_WEIGHTED_SHAPE = ViewPlan("standard", SHAPE, EMPHASIS, most_features=_INFORMATIVE_FEATURES)

_ON_LANDMARKS = f"is fitted on {LANDMARKS:,} landmarks and at most {MOST_LANDMARK_ROWS:,} rows"


def _pairwise(learn: Callable[[Task], Kernel], view: ViewPlan) -> Recipe:
    """A member with a model for each pair of classes, so its cost grows with their square."""
    return Recipe(learn, view, MOST_SVM_ROWS, most_classes=80)


MEMBERS = {
    "rf": Recipe(partial(fit_forest, trees=500), _TREE_VALUES, MOST_TREE_ROWS),
    "rfo": Recipe(partial(fit_forest, trees=500, oversample=True), _TREE_VALUES, MOST_TREE_ROWS),
    "svm": _pairwise(partial(fit_svm, oversample=False), _STANDARD),
    "svmo": _pairwise(partial(fit_svm, oversample=True), _STANDARD),
    "nn": Recipe(partial(fit_nets, count=10, penalties=(3.0, 0.5, 15.0)), _STANDARD),
    "knn": Recipe(
        partial(fit_neighbours, count=6, by_cosine=False), ViewPlan("common"), MOST_NEIGHBOUR_ROWS
    ),
    "knn_cosine": Recipe(
        partial(fit_neighbours, count=10, by_cosine=True), _UNIT_ROWS, MOST_NEIGHBOUR_ROWS
    ),
    "mars": Recipe(fit_mars, ViewPlan(most_features=MOST_MARS_FEATURES), MOST_MARS_ROWS),
    "cb": Recipe(fit_concept_vectors, _UNIT_ROWS),
    "nb": Recipe(fit_naive_bayes, _STANDARD),
    "logistic": Recipe(fit_logistic, _WEIGHTED_SHAPE),
    "lda": Recipe(fit_lda, _WEIGHTED_SHAPE),
    "kernel_ridge": Recipe(fit_kernel_ridge, _WEIGHTED_VALUES, TALL_ROWS, _ON_LANDMARKS),
    "kernel_ridge_shape": Recipe(fit_kernel_ridge, _WEIGHTED_SHAPE, TALL_ROWS, _ON_LANDMARKS),
    "nn_shape": Recipe(partial(fit_nets, count=8, penalties=(2.0,)), _SHAPE),
    "svm_shape": _pairwise(
        partial(fit_svm, oversample=False, settings=((0.5, 4.0),)), _WEIGHTED_SHAPE
    ),
    "extra_trees": Recipe(
        partial(fit_forest, trees=200, extra=True), _WEIGHTED_VALUES, MOST_TREE_ROWS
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
# The default for data that is reduced to components, where the others add time and no precision.
REDUCED_MEMBERS = ("kernel_ridge", "lda", "nn_shape")
# What the default adds for each block of columns, to decide rows that lack the other blocks.
BLOCK_MEMBERS = ("kernel_ridge", "lda")
GUARD_VIEW = _SHAPE
# Learns the unlabelled rows as one more class, beside the members.
BACKGROUND = Recipe(partial(fit_kernel_ridge, penalties=(0.4,)), _WEIGHTED_SHAPE)


def find_recipe(name: str) -> Recipe | None:
    """A member of `MEMBERS`, or one such as `knn_3` or `knn_cosine_25` that names its k."""
    if counted := WITH_COUNT.fullmatch(name):
        recipe = MEMBERS[counted[1]]
        return replace(recipe, learn=partial(recipe.learn, count=int(counted[2])))  # type: ignore[call-arg]
    return MEMBERS.get(name)
