import numpy as np
import pytest

from pincom.errors import InputError
from pincom.fit.learners.catalogue import recipe_for
from pincom.fit.learners.mars import _pair_gains, fit_mars
from pincom.schemas.members import find_member
from tests.blobs import blobs, by_feature, quick, task


def hinges_of(kernel, x):
    return np.maximum(kernel.signs * (x[:, kernel.features] - kernel.knots), 0)


def squared_error(terms, targets):
    design = np.column_stack((np.ones(len(targets)), terms))
    return ((targets - design @ np.linalg.lstsq(design, targets)[0]) ** 2).sum()


def test_scores_are_the_least_squares_fit_on_at_most_fifteen_terms():
    x, y = blobs(300, classes=5)
    kernel = fit_mars(task(x, y))
    design = np.column_stack((np.ones(len(x)), hinges_of(kernel, x)))
    assert 3 < design.shape[1] <= 15
    fitted = design @ np.linalg.lstsq(design, np.eye(5)[y])[0]
    np.testing.assert_allclose(kernel(by_feature(x)).T, fitted, atol=1e-9)


def test_the_gain_of_a_pair_is_what_refitting_with_both_its_hinges_gives():
    x, y = blobs(60, features=3)
    targets, grid = np.eye(3)[y], np.quantile(x, [0, 0.3, 0.7], axis=0).T
    hinges = np.maximum(x.T[:, None] - grid[:, :, None], 0)
    gains = _pair_gains(hinges - hinges.mean(axis=2, keepdims=True), targets, np.full((3, 3), 1e-9))
    for (feature, knot), gain in np.ndenumerate(gains):
        pair = np.maximum(np.outer(x[:, feature] - grid[feature, knot], (1, -1)), 0)
        assert gain == pytest.approx(
            squared_error(x[:, :0], targets) - squared_error(pair, targets)
        )


def test_it_finds_a_class_in_the_middle_of_one_feature_and_prunes_noise():
    x, new = np.random.default_rng(0).normal(size=(2, 500, 6))
    kernel = fit_mars(task(x, (np.abs(x[:, 2]) < 0.7).astype(int)))
    assert (kernel(by_feature(new)).argmax(axis=0) == (np.abs(new[:, 2]) < 0.7)).mean() > 0.93
    assert len(fit_mars(task(x, np.arange(500) % 2)).features) < 8


def test_constant_features_leave_the_class_shares():
    kernel = fit_mars(task(np.ones((8, 3)), np.array([0, 0, 0, 0, 0, 0, 1, 1])))
    np.testing.assert_allclose(kernel(np.zeros((3, 1)))[:, 0], (0.75, 0.25))


def test_a_name_can_give_the_number_of_neighbours():
    kernel = recipe_for(find_member("knn_cosine_25")).learn(task(*blobs()))
    assert (kernel.count, kernel.by_cosine) == (25, True)
    with pytest.raises(InputError, match="knn_cosine_5"):
        quick(["knn_0"]).fit(*blobs())
