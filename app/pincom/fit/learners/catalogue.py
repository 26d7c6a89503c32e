"""How each built-in member of `schemas.members` is fitted: its learner, its view and its limits."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from pincom.fit.learners.distance import (
    LANDMARKS,
    MOST_LANDMARK_ROWS,
    MOST_NEIGHBOUR_ROWS,
    fit_kernel_ridge,
    fit_neighbours,
)
from pincom.fit.learners.forest import MOST_TREE_FEATURES, MOST_TREE_ROWS, fit_forest
from pincom.fit.learners.linear import fit_concept_vectors, fit_lda, fit_logistic, fit_naive_bayes
from pincom.fit.learners.mars import MOST_MARS_FEATURES, MOST_MARS_ROWS, fit_mars
from pincom.fit.learners.nets import fit_nets
from pincom.fit.learners.svm import MOST_SVM_ROWS, fit_svm
from pincom.fit.learners.task import TALL_ROWS
from pincom.fit.learners.views import ViewPlan
from pincom.model.kernels import Kernel
from pincom.model.view import SHAPE, UNIT_LENGTH
from pincom.schemas.members import BuiltIn, Learner, ViewName

# Arrays are mostly genes that say nothing of the classes, and these would drown the rest.
_INFORMATIVE_FEATURES = 2000
EMPHASIS = 0.25


_VIEWS: dict[ViewName, ViewPlan] = {
    "standard": ViewPlan(),
    "common scale": ViewPlan("common"),
    "unit rows": ViewPlan("none", UNIT_LENGTH),
    "tree values": ViewPlan(most_features=MOST_TREE_FEATURES),
    "best for MARS": ViewPlan(most_features=MOST_MARS_FEATURES),
    "shape": ViewPlan("standard", SHAPE, most_features=_INFORMATIVE_FEATURES),
    "weighted values": ViewPlan("common", emphasis=EMPHASIS, most_features=_INFORMATIVE_FEATURES),
    "weighted shape": ViewPlan("standard", SHAPE, EMPHASIS, most_features=_INFORMATIVE_FEATURES),
}


@dataclass(frozen=True)
class Recipe:
    """How to fit one member. Past `exact_rows` rows it is approximated as `shortcut` says."""

    learn: Callable[..., Kernel]
    view: ViewPlan = _VIEWS["standard"]
    exact_rows: int | None = None
    shortcut: str = "is fitted on a sample of about {:,} rows"
    most_classes: int | None = None


_LEARNERS: dict[Learner, Recipe] = {
    "forest": Recipe(fit_forest, exact_rows=MOST_TREE_ROWS),
    # It has a model for each pair of classes, so its cost grows with their square.
    "svm": Recipe(fit_svm, exact_rows=MOST_SVM_ROWS, most_classes=80),
    "nets": Recipe(fit_nets),
    "neighbours": Recipe(fit_neighbours, exact_rows=MOST_NEIGHBOUR_ROWS),
    "mars": Recipe(fit_mars, exact_rows=MOST_MARS_ROWS),
    "concept vectors": Recipe(fit_concept_vectors),
    "naive Bayes": Recipe(fit_naive_bayes),
    "logistic": Recipe(fit_logistic),
    "discriminant": Recipe(fit_lda),
    "kernel ridge": Recipe(
        fit_kernel_ridge,
        exact_rows=TALL_ROWS,
        shortcut=f"is fitted on {LANDMARKS:,} landmarks and at most {MOST_LANDMARK_ROWS:,} rows",
    ),
}

GUARD_VIEW = _VIEWS["shape"]
# Learns the unlabelled rows as one more class, beside the members.
BACKGROUND = Recipe(partial(fit_kernel_ridge, penalties=(0.4,)), _VIEWS["weighted shape"])


def recipe_for(member: BuiltIn) -> Recipe:
    recipe = _LEARNERS[member.learner]
    return replace(recipe, learn=partial(recipe.learn, **member.settings), view=_VIEWS[member.view])
