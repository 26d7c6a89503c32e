"""A model whose arrays disagree is refused before a kernel can read past one of them."""

import copy

import numpy as np
import pytest

from pincom.artifacts.consistency import check_scorer
from pincom.artifacts.state import from_state, to_state
from pincom.model.scorer import Scorer
from pincom.schemas.members import MEMBERS
from tests.blobs import blobs, quick

# Only NumPy reads these, and it checks its own bounds.
NOT_FOR_KERNELS = {"quantiles", "precisions", "growth", "by_max_pin", "blocks"}


@pytest.fixture(scope="module")
def state():
    x, y = blobs(120, 12)
    names = [f"{block}:{gene}" for block in "ab" for gene in range(6)]
    labels = [str(k) if row < 70 else None for row, k in enumerate(y)]
    model = quick([*MEMBERS, "lda@a"], folds=2, normalise="cpm")
    return to_state(model.fit(np.exp(x), labels, feature_names=names).scorer_)


def arrays(node, path=()):
    """The holder, key and path of every array."""
    for key, item in node.items() if isinstance(node, dict) else enumerate(node):
        if key in NOT_FOR_KERNELS:
            continue
        if isinstance(item, np.ndarray):
            yield node, key, (*path, key)
        elif isinstance(item, dict | list):
            yield from arrays(item, (*path, key))


def passes(state):
    try:
        check_scorer(from_state(Scorer, state))
    except ValueError:
        return False
    return True


def unnoticed(state, damages):
    state, missed, tried = copy.deepcopy(state), [], 0
    for holder, key, path in arrays(state):
        sound = holder[key]
        for holder[key] in damages(sound):
            missed += [path] * passes(state)
            tried += 1
        holder[key] = sound
    assert passes(state)
    assert tried > 100
    return missed


def test_any_array_that_is_cut_short_is_noticed(state):
    def shortened(array):
        return [np.delete(array, -1, axis) for axis in range(array.ndim) if array.shape[axis]]

    assert unnoticed(state, shortened) == []


def test_any_index_that_points_outside_is_noticed(state):
    def misdirected(array):
        for value in (-1, 60_000) if array.dtype == np.int64 and len(array) else ():
            yield np.append(array[:-1], value)

    assert unnoticed(state, misdirected) == []


@pytest.mark.parametrize(("column", "value"), [(0, 60_000), (2, 60_000), (3, 3)])
def test_a_split_on_no_feature_or_one_that_leads_out_or_back_is_noticed(state, column, value):
    damaged = copy.deepcopy(state)
    damaged["panel"]["members"][0]["kernel"]["splits"][0, column] = value
    assert not passes(damaged)
