"""From the members a user asked for, and the data's shape, to named recipes."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import clone

from pincom.arrays import Ints
from pincom.errors import InputError, LimitError
from pincom.fit.learners.catalogue import EMPHASIS, Recipe, recipe_for
from pincom.fit.learners.distance import fit_neighbours
from pincom.fit.learners.linear import fit_concept_vectors
from pincom.fit.learners.task import Task
from pincom.fit.learners.views import ViewPlan
from pincom.model.kernels import Kernel
from pincom.model.kernels.foreign import Foreign
from pincom.schemas.members import (
    BLOCK_MEMBERS,
    PRESETS,
    REDUCED_MEMBERS,
    check_listed_once,
    find_member,
    member_name,
    unknown_member,
)

_MOST_BLOCKS = 8
# Past these rows and features, data is reduced to components and a direction for each class. With
# fewer rows the components are too noisy, and calls are lost.
_REDUCED_ROWS, WIDE_FEATURES, COMPONENTS = 1500, 256, 32
_METHODS = ("predict_proba", "decision_function", "predict")


def find_blocks(features: Sequence[str]) -> dict[str, Ints]:
    """The columns of each source, when every feature is named `source:name`; else nothing.

    Examples
    --------
    >>> list(find_blocks(["mrna:A", "mrna:B", "protein:A", "protein:C"]))
    ['mrna', 'protein']
    >>> find_blocks(["chr1:100-200", "chr1:300-400", "chr2:100-200", "chr2:300-400"])
    {}
    """
    found: dict[str, list[int]] = {}
    for place, feature in enumerate(features):
        source, colon, _ = feature.partition(":")
        if not (source and colon) or re.fullmatch(r"chr\w{1,2}|\d+", source):
            return {}
        found.setdefault(source, []).append(place)
    if not 2 <= len(found) <= _MOST_BLOCKS:
        return {}
    return {source: np.array(places, dtype=np.int64) for source, places in found.items()}


def choose_members(
    asked: Sequence[Any] | None,
    preset: str,
    blocks: Mapping[str, Ints],
    shape: tuple[int, int],
    select_features: int | None,
) -> dict[str, Recipe]:
    """Each of `asked` is a built-in name, an estimator, or a pair of a name and an estimator.

    A name may end in `@block`, which binds the member to that block's columns.
    """
    reduced = shape[0] > _REDUCED_ROWS and shape[1] > WIDE_FEATURES
    if asked is None and preset == "default":
        bound = [f"{name}@{block}" for block in blocks for name in BLOCK_MEMBERS]
        asked = [*(REDUCED_MEMBERS if reduced else PRESETS[preset]), *bound]
    elif asked is None:
        asked = PRESETS[preset]
    named = [_resolve(item, blocks) for item in asked]
    check_listed_once([name for name, _ in named])
    recipes: dict[str, Recipe] = {}
    for name, recipe in named:
        view = replace(recipe.view, most_features=select_features or recipe.view.most_features)
        if view.scaling != "none" and reduced:
            # Weighting keeps the components on the features that matter.
            view = replace(view, components=COMPONENTS, emphasis=EMPHASIS)
        recipes[name] = replace(recipe, view=view)
    return recipes


def suit_to_classes(
    recipes: dict[str, Recipe], n_classes: int, by_default: bool
) -> tuple[dict[str, Recipe], list[str]]:
    """Drop the default members that cannot take this many classes, and name all that are out."""
    lacking = [name for name in PRESETS["default"] if by_default and name not in recipes]
    notes = [f"To keep training quick, {', '.join(lacking)} were left out."] if lacking else []
    unfit = [name for name, one in recipes.items() if n_classes > (one.most_classes or n_classes)]
    problem = f"{', '.join(unfit)} would need a model for each pair of the {n_classes} classes"
    if unfit and not by_default:
        raise LimitError(
            f"{problem}, and the limit is {recipes[unfit[0]].most_classes} classes. Choose other "
            "members, or merge classes.",
            "too_many_classes",
        )
    kept = {name: recipe for name, recipe in recipes.items() if name not in unfit}
    return kept, [*notes, f"{problem}, and was left out."] if unfit else notes


def _resolve(item: Any, blocks: Mapping[str, Ints]) -> tuple[str, Recipe]:
    if isinstance(item, str):
        name, estimator = item.strip(), None
    elif isinstance(item, tuple) and len(item) == 2:
        name, estimator = item
    else:
        name, estimator = type(item).__name__.lower(), item
    kind, at, block = name.partition("@")
    if at and block not in blocks:
        raise InputError(
            f"The member {name!r} is bound to a block that the table lacks. Its blocks are: "
            f"{', '.join(blocks) or 'none'}. Name every column like 'mrna:GENE' to make blocks.",
            "bad_members",
        )
    if hasattr(estimator, "fit"):
        recipe = Recipe(partial(fit_foreign, estimator=estimator), ViewPlan("none"))
    elif estimator is None and (found := find_member(kind)):
        name, recipe = member_name(name), recipe_for(found)
    else:
        raise unknown_member(item)
    return name, replace(recipe, view=replace(recipe.view, block=block or None))


def fit_foreign(task: Task, estimator: Any) -> Kernel:
    """Fit a clone. Unset seeds follow the ensemble's, and its own tuning keeps groups whole."""
    method = next(name for name in _METHODS if hasattr(estimator, name))
    if task.n_classes == 1:  # a fold of a tiny table, which most estimators refuse
        gives_scores = method == "decision_function"
        return fit_concept_vectors(task) if gives_scores else fit_neighbours(task, 1, False)
    model = clone(estimator)
    grouped = len(np.unique(task.groups)) < len(task.groups)
    for name, value in model.get_params().items():
        parameter = name.rpartition("__")[2]
        if parameter == "random_state" and value is None:
            model.set_params(**{name: int(task.rng.integers(2**31))})
        elif parameter == "cv" and grouped and (value is None or isinstance(value, int)):
            model.set_params(**{name: list(task.inner_folds(value or 5)) or value})
    return Foreign(method, task.n_classes, model.fit(task.x, task.y))
