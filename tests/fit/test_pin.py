import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.isotonic import IsotonicRegression

from pincom.fit.pin import (
    class_precision_indices,
    class_recall_precision,
    precision_index,
    recall_precision,
)

predictions = st.lists(st.tuples(st.integers(0, 12), st.booleans()), min_size=1, max_size=60)


def unpack(rows):
    scores, correct = map(np.array, zip(*rows, strict=True))
    return scores / 12, correct


def test_pin_of_a_case_worked_by_hand():
    # Tail precisions are 3/5, 3/4, 2/3, 1/2 and 1; the middle three are pooled.
    pin = precision_index(np.array([0.2, 0.4, 0.6, 0.8, 0.9]), np.array([0, 1, 1, 0, 1], bool))
    pooled = (3 / 4 + 2 / 3 + 1 / 2) / 3
    expected = [0.6, 0.6, pooled, pooled, (pooled + 1) / 2, 1]
    assert pin(np.array([0.0, 0.2, 0.4, 0.8, 0.85, 1.0])) == pytest.approx(expected)


@given(predictions)
def test_pin_is_isotonic_regression_with_one_point_a_prediction(rows):
    scores, correct = unpack(rows)
    tails = [correct[scores >= score].mean() for score in scores]
    plain = IsotonicRegression(out_of_bounds="clip").fit(scores, tails)
    anywhere = np.linspace(-0.1, 1.1, 41)
    assert precision_index(scores, correct)(anywhere) == pytest.approx(plain.predict(anywhere))


@given(predictions, st.floats(0.01, 1))
def test_thresholds_invert_the_curves(rows, level):
    curve = recall_precision(*unpack(rows))
    for_precision = curve.threshold_for_precision(level)
    if level > curve.precision.max():
        assert for_precision == np.inf
    else:
        assert curve.precision_at(for_precision) >= level - 1e-9
        assert for_precision == 0 or curve.precision_at(for_precision - 1e-4) < level
    if level <= curve.recall.max():
        for_recall = curve.threshold_for_recall(level)
        assert curve.recall_at(for_recall) >= level - 1e-9
        assert curve.recall_at(for_recall + 1e-4) < level


def test_class_curves_count_precision_by_prediction_and_recall_by_truth():
    scores = np.array([0.9, 0.8, 0.7, 0.6])
    predicted, truth = np.array([0, 0, 1, 0]), np.array([0, 0, 0, 1])
    first, second, never = class_recall_precision(scores, predicted, truth, 3)
    assert first.recall_at(0.6) == pytest.approx(2 / 3)
    assert first.precision_at(0.8) == 1
    assert second.precision.max() == never.precision.max() == 0
    assert class_precision_indices(scores, predicted, truth, 3)[0](0.6) == pytest.approx(2 / 3)
