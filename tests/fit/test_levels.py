import numpy as np
import pytest

from benchmarks.audit import drawn
from pincom.fit.levels import OVERALL_RISK, Trials, error_correlation, measure_tails


def trials(confidence, correct, weights=1.0, groups=None):
    count = len(confidence)
    groups = np.arange(count) if groups is None else groups
    return Trials(confidence, correct, np.full(count, weights), groups)


def top_level(found, correlation=0.0):
    return measure_tails(found, correlation).levels(OVERALL_RISK).y[-1]


def test_a_few_lucky_calls_promise_less_than_many():
    few, many = (trials(np.full(n, 0.9999), np.ones(n, bool)) for n in (5, 200))
    assert top_level(few) < 0.8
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


@pytest.mark.parametrize(
    ("scores", "rows", "asked"), [("easy", 30, 0.9), ("hard", 300, 0.8), ("easy", 300, 0.95)]
)
def test_the_promise_holds_among_the_trainings_that_make_calls(scores, rows, asked):
    place = drawn.ASKED.index(asked)
    found = np.array([drawn.true_precisions(scores, rows, seed)[place] for seed in range(400)])
    calling = found[~np.isnan(found)]
    assert len(calling) > 200
    assert np.mean(calling >= asked) >= 0.8
    assert calling.mean() >= asked


def test_a_precision_beyond_the_data_is_seldom_promised():
    place, scores = drawn.ASKED.index(0.9), "12% wrong however sure"
    found = [drawn.true_precisions(scores, 300, seed)[place] for seed in range(400)]
    assert np.isnan(found).mean() >= 0.8


def test_confidence_makes_up_for_a_short_count_but_not_for_a_long_one():
    def gain(calls):
        correct = np.arange(calls) % 5 > 0
        sure, honest = (top_level(trials(np.full(calls, c), correct)) for c in (0.95, 0.8))
        return sure - honest

    assert 0.05 < gain(25) < 0.1
    assert gain(2000) < 0.003


def test_rows_needed_grow_with_the_precision_and_end_where_errors_do():
    flawless = measure_tails(trials(np.full(10, 0.9999), np.ones(10, bool)), 0.0)
    growth = flawless.growth_needed(np.array([0.9, 0.99]))
    assert 1 < growth[0] < 4 < growth[1] < 40
    flawed = measure_tails(trials(np.full(10, 0.8), np.arange(10) < 8), 0.0)
    assert flawed.growth_needed(np.array([0.9]))[0] == np.inf
