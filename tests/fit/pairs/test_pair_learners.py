"""The shortcuts to held-out scores, against models that were really fitted without the rows."""

import numpy as np
import pytest
from sklearn.metrics import average_precision_score

from pincom.datasets.sources import network_of
from pincom.fit.pairs import learners
from pincom.fit.pairs.feature_weights import fit_feature_weights
from pincom.fit.pairs.learners import PairTask, fit_ridge, fit_trees
from pincom.fit.pairs.measures import average_precision, by_class_size_alone
from pincom.fit.pairs.sources import fit_normal_scores, network_similarity, table_similarity
from pincom.model.pairs.arithmetic import product
from pincom.model.pairs.data import Sparse
from pincom.model.pairs.sources import Located
from tests import genes


def task(y, x, groups):
    rows = Located(np.ones((1, len(x)), bool), (fit_normal_scores(x)(x),))
    return PairTask(rows, Sparse.of(y), groups, np.array([True]), np.random.default_rng(0))


def ridge(own):
    out, near = np.zeros(own.memberships.matrix.shape, np.float32), table_similarity(own.rows, 0)
    return fit_ridge([(1.0, near)], 1.5, own, out), out, near(own.rows)


@pytest.fixture
def table():
    return tuple(frame.to_numpy(float) for frame in genes.draw(90))


@pytest.mark.parametrize("size", [1, 4])
def test_held_out_ridge_scores_are_those_of_a_fit_without_the_group(table, size, monkeypatch):
    monkeypatch.setattr(PairTask, "recentre", lambda *_: None)
    (x, y), groups = table, np.arange(90) // size
    member, held_out, kernel = ridge(task(y, x, groups))
    for group in (0, 7):
        rest, own = groups != group, groups == group
        penalised = kernel[np.ix_(rest, rest)] + 1.5 * np.eye(rest.sum())
        weights = np.linalg.solve(penalised, y[rest] - member.bias)
        expected = kernel[np.ix_(own, rest)] @ weights + member.bias
        np.testing.assert_allclose(held_out[own], expected, atol=1e-4)


def test_a_kernel_solved_in_parts_ranks_nearly_as_well_and_hides_each_row_s_classes(monkeypatch):
    x, y = (frame.to_numpy(float) for frame in genes.draw(300))
    whole = ridge(task(y, x, np.arange(300)))[1]
    monkeypatch.setattr(learners, "MOST_KERNEL_ROWS", 100)
    parts = ridge(task(y, x, np.arange(300)))[1]
    assert not np.allclose(parts, whole, atol=0.01)
    assert average_precision(parts, y > 0) > average_precision(whole, y > 0) - 0.05
    y = np.where(np.arange(300)[:, None] == 5, 1 - y, y)
    np.testing.assert_allclose(ridge(task(y, x, np.arange(300)))[1][5], parts[5], atol=0.005)


@pytest.mark.parametrize("most_rows", [30, 90])
def test_held_out_scores_of_rows_that_are_all_alike_give_no_class_away(
    table, monkeypatch, most_rows
):
    monkeypatch.setattr(learners, "MOST_KERNEL_ROWS", most_rows)
    x, y = table
    held_out = ridge(task(y, x * 0, np.arange(90)))[1]
    gaps = [
        scores[own == 1].mean() - scores[own == 0].mean()
        for scores, own in zip(held_out.T, y.T, strict=True)
    ]
    assert np.abs(gaps).max() < 0.05 / 90


def test_features_that_tell_the_classes_get_the_weight():
    x, y = (frame.to_numpy(float) for frame in genes.draw(300))
    own = task(y, x, np.arange(300))
    weights = fit_feature_weights(own, np.arange(300), own.rows.positions[0], 1.5)
    assert weights[6:].max() < weights[:6].min() / 1.5


def test_held_out_tree_votes_know_nothing_of_a_group_s_classes():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(40, 5)), rng.random((40, 6)) < 0.3
    x, y, groups = np.repeat(x, 6, axis=0), np.repeat(y, 6, axis=0), np.arange(240) // 6
    own, out = task(y, x, groups), np.zeros(y.shape, np.float32)
    forest = fit_trees(own, out)
    assert average_precision(forest(own.rows), y) > 0.9
    assert average_precision(out, y) < y.mean() + 0.1


@pytest.mark.parametrize("steps", [1, 2])
def test_network_similarity_is_a_function_of_the_cosine_of_the_walks(steps):
    network = network_of(list("aabcde"), list("bccdef"), np.arange(1.0, 7), list("abcdef"))
    similarity = network_similarity(network, np.array([5, 0, 2]), 0, steps, 0.5, 1.0)
    walks = np.linalg.matrix_power(similarity.links.matrix.toarray(), steps)
    walks /= np.linalg.norm(walks, axis=1, keepdims=True)
    found = similarity(Located(np.ones((1, 6), bool), (np.arange(6),)))
    cosines = 1 + np.log(found) / similarity.sharpness
    np.testing.assert_allclose(cosines, walks @ walks[[5, 0, 2]].T, atol=1e-5)


@pytest.mark.parametrize("shape", [(1, 1, 1), (3, 7, 5), (9, 16, 1100)])
def test_a_product_is_numpy_s_and_the_same_for_a_row_or_a_column_alone(shape):
    rng = np.random.default_rng(0)
    left, right = rng.normal(size=shape[:2]), rng.normal(size=shape[1:])
    whole = product(left, right)
    np.testing.assert_allclose(whole, left @ right, atol=1e-4)
    assert np.array_equal(product(left[-1:], right), whole[-1:])
    assert np.array_equal(product(left, right[:, :1]), whole[:, :1])


@pytest.mark.parametrize("seed", range(5))
def test_average_precision_is_scikit_learn_s_with_ties(seed):
    rng = np.random.default_rng(seed)
    shares, truth = rng.integers(1, 5, 8) / 10, rng.random((30, 8)) < 0.3
    scores, by_size = (rng.random((30, 8)) + truth).round(1), np.tile(shares, 30)
    assert average_precision(scores, truth) == pytest.approx(
        average_precision_score(truth.ravel(), scores.ravel())
    )
    assert by_class_size_alone(shares, truth.sum(axis=0), 30) == pytest.approx(
        average_precision_score(truth.ravel(), by_size)
    )
