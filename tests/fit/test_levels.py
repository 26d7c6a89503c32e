import numpy as np
import pytest

from pincom.fit.levels import OVERALL_RISK, Trials, error_correlation, measure_tails


def trials(confidence, correct, weights=1.0, groups=None):
    count = len(confidence)
    groups = np.arange(count) if groups is None else groups
    return Trials(confidence, correct, np.full(count, weights), groups)


def top_level(found, correlation=0.0):
    return measure_tails(found, correlation).levels(OVERALL_RISK).y[-1]


def test_a_few_lucky_calls_promise_less_than_many():
    few, many = (trials(np.full(n, 0.9999), np.ones(n, bool)) for n in (5, 200))
    assert top_level(few) < 0.7
    assert top_level(many) > 0.99


def test_repeats_of_a_row_count_once():
    rng = np.random.default_rng(0)
    confidence = rng.uniform(0.5, 1, 60)
    correct = rng.random(60) < confidence
    repeated = trials(
        np.tile(confidence, 10), np.tile(correct, 10), 0.1, np.tile(np.arange(60), 10)
    )
    assert top_level(repeated) == pytest.approx(top_level(trials(confidence, correct)))


def test_fully_correlated_groups_count_as_one_call_each():
    grouped = trials(np.full(60, 0.99), np.ones(60, bool), groups=np.arange(60) // 6)
    assert measure_tails(grouped, 1.0).calls == pytest.approx([10])
    assert measure_tails(grouped, 0.0).calls == pytest.approx([60])


def test_error_correlation_tells_shared_errors_from_independent_ones():
    rng, groups, rows = np.random.default_rng(0), np.arange(2000) // 5, np.arange(2000)
    confidence = np.full(2000, 0.7)
    shared = trials(confidence, (rng.random(400) < 0.7)[groups], groups=groups)
    independent = trials(confidence, rng.random(2000) < 0.7, groups=groups)
    assert error_correlation(shared, rows) > 0.95
    assert error_correlation(independent, rows) < 0.05


@pytest.mark.parametrize(("rows", "asked"), [(60, 0.8), (300, 0.9), (2000, 0.95)])
def test_true_precision_meets_the_request_in_four_trainings_of_five(rows, asked):
    rng, truths = np.random.default_rng(rows), []
    for _ in range(300):
        confidence = rng.uniform(0.5, 1, rows)
        found = trials(confidence, rng.random(rows) < confidence)
        curve = measure_tails(found, 0.0).levels(OVERALL_RISK)
        if curve.y[-1] >= asked:
            threshold = max(curve.x[np.searchsorted(curve.y, asked)], 0.5)
            truths.append((threshold + 1) / 2)
    assert len(truths) > 100
    assert np.mean(np.array(truths) >= asked) >= 0.8
    assert np.mean(truths) >= asked


def test_rows_needed_grow_with_the_precision_and_end_where_errors_do():
    flawless = measure_tails(trials(np.full(10, 0.9999), np.ones(10, bool)), 0.0)
    growth = flawless.growth_needed(np.array([0.9, 0.99]))
    assert 1 < growth[0] < 4 < growth[1] < 40
    flawed = measure_tails(trials(np.full(10, 0.8), np.arange(10) < 8), 0.0)
    assert flawed.growth_needed(np.array([0.9]))[0] == np.inf
