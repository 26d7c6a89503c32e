import numpy as np
import pytest
from scipy.special import expit, log_softmax, softmax

from pincom.fit.calibration import upper_limit
from pincom.fit.regressions import Shrinkage, fit_class_logistic, fit_pool, fit_temperature


def scores_and_truth(rows=4000):
    rng = np.random.default_rng(0)
    scores = 2 * rng.normal(size=(4, rows))
    return scores, (scores + rng.gumbel(size=scores.shape)).argmax(axis=0)


def test_the_fit_undoes_a_wrong_temperature():
    scores, truth = scores_and_truth()
    assert fit_temperature(scores * 500, truth)[0] == pytest.approx(1 / 500, rel=0.06)


def test_scores_without_a_mistake_do_not_saturate():
    truth = np.arange(40) % 2
    scores = 1000.0 * np.eye(2)[truth].T
    top = softmax(scores * fit_temperature(scores, truth)[0], axis=0).max()
    assert 0.95 < top < 0.995


def test_the_pool_ignores_a_member_that_knows_nothing():
    scores, truth = scores_and_truth()
    noise = np.random.default_rng(1).normal(size=scores.shape) * 2
    weights, offsets = fit_pool(log_softmax([scores, noise], axis=1), truth, np.ones(len(truth)))
    assert weights == pytest.approx([1, 0], abs=0.06)
    assert np.abs(offsets).max() < 0.1


def test_class_logistic_recovers_each_class_s_own_line():
    rng = np.random.default_rng(0)
    inputs, classes = rng.normal(size=(1, 20_000)), np.arange(20_000) % 2
    lines = np.array([[1.0, 2.0], [-1.0, 0.5]])
    outcome = rng.random(20_000) < expit(lines[classes, 0] + lines[classes, 1] * inputs[0])
    found = fit_class_logistic(
        inputs, classes, 3, outcome, np.ones(20_000), Shrinkage(1, 1, 1, 1, 1)
    )
    assert found[:2] == pytest.approx(lines, abs=0.12)
    assert -1 < found[2, 0] < 1  # a class without rows takes the shared line


@pytest.mark.parametrize("rows", [15, 60, 500])
def test_new_values_pass_the_limit_about_as_rarely_as_asked(rows):
    rng = np.random.default_rng(rows)
    limits = [upper_limit(rng.exponential(size=rows), rows, 0.013) for _ in range(400)]
    assert 0.005 < np.exp(-np.array(limits)).mean() < 0.025
