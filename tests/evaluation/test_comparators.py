import numpy as np
from sklearn.linear_model import LinearRegression

from pincom.evaluation.comparators import COMPARATORS, run_comparators, stack_by_regression, vote

RNG = np.random.default_rng(0)


def naming(*classes):
    """Members that are sure of these classes, of three."""
    return np.eye(3)[np.array(classes)].transpose(0, 2, 1)


def test_vote_takes_the_commonest_class_and_draws_lots_among_the_tied():
    predicted, share = vote(naming([0, 2], [0, 2], [1, 2]), RNG)
    assert (predicted.tolist(), share.tolist()) == ([0, 2], [2 / 3, 1])
    tied = vote(naming([0] * 400, [2] * 400), RNG).predicted
    assert set(tied) == {0, 2}
    assert 150 < (tied == 0).sum() < 250


def test_stack_1_is_multi_response_linear_regression():
    known, new = RNG.dirichlet(np.ones(3), (2, 2, 80)).transpose(0, 1, 3, 2)
    truth = RNG.integers(0, 3, 80)
    plain = LinearRegression().fit(known[:, :2].reshape(4, -1).T, np.eye(3)[truth])
    expected = plain.predict(new[:, :2].reshape(4, -1).T)
    predicted, scores = stack_by_regression(known, truth, new)
    np.testing.assert_array_equal(predicted, expected.argmax(axis=1))
    np.testing.assert_allclose(scores, expected.max(axis=1))


def test_only_the_stacks_learn_that_every_member_names_the_next_class():
    truth = np.arange(300) % 3
    wrong = naming((truth + 1) % 3, (truth + 1) % 3)
    classes = run_comparators(wrong, truth, np.arange(300), wrong, RNG).predicted
    right = dict(zip(COMPARATORS, (classes == truth).mean(axis=1), strict=True))
    assert right == {"Vote": 0, "Stack 1": 1, "Stack 2": 1, "Mean": 0}
