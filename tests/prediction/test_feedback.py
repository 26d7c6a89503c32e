import pytest

from pincom.prediction.feedback import delivered, foreign_labels
from pincom.registry.feedback import CheckedBatch


def batch(checked, correct, promised=0.9, version=1):
    return CheckedBatch("job", "cells", version, promised, checked, correct)


def test_batches_of_one_version_and_promise_are_pooled_with_a_wilson_interval():
    pooled, other = delivered([batch(60, 50), batch(40, 30), batch(10, 10, promised=0.95)])
    assert (pooled.batches, pooled.checked, pooled.delivered) == (2, 100, 0.8)
    # (0.8 + 1.96^2 / 200 -+ 1.96 * sqrt(0.16 / 100 + 1.96^2 / 40000)) / (1 + 1.96^2 / 100)
    assert pooled.interval == pytest.approx((0.7112, 0.8666), abs=1e-4)
    assert pooled.below_promise
    assert (other.promised, other.below_promise) == (0.95, False)


def test_a_shortfall_that_chance_explains_is_not_flagged():
    (few,) = delivered([batch(10, 8)])
    assert (few.delivered, few.below_promise) == (0.8, False)


def test_no_checked_call_gives_no_figure():
    (empty,) = delivered([batch(0, 0)])
    assert (empty.delivered, empty.interval, empty.below_promise) == (None, None, False)


def test_labels_that_are_no_class_of_the_model_are_named():
    assert foreign_labels({"a": "T"}, ["B", "T"]) == []
    assert "'t cell'" in foreign_labels({"a": "T", "b": "t cell"}, ["B", "T"])[0]
