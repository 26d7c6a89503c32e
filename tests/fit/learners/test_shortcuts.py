"""What stands in for explicit folds or for all rows must give what they would."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pincom.fit.learners import distance
from pincom.fit.learners.reduction import RowSpan
from pincom.fit.learners.task import TALL_ROWS, assign_folds, sample_rows
from tests.blobs import blobs, by_feature, task


def test_leaving_groups_out_in_closed_form_equals_refitting():
    x, y = blobs(130)
    groups, targets = np.append(np.arange(120) // 4, np.arange(30, 40)), np.eye(3)[y]
    similarity = np.exp(-distance.pairwise_squared(x, x) / 8)
    found = distance.left_out_fits(similarity, 0.2, targets, groups)
    for out in groups == np.unique(groups)[:, None]:
        system = similarity[~out][:, ~out] + 0.2 * np.eye((~out).sum())
        assert found[out] == pytest.approx(
            similarity[out][:, ~out] @ np.linalg.solve(system, targets[~out])
        )


def test_landmarks_predict_nearly_as_all_rows_do(monkeypatch):
    (x, y), (new, _) = blobs(600), blobs(300, seed=1)
    exact = distance.fit_kernel_ridge(task(x, y))
    monkeypatch.setattr(distance, "LANDMARKS", 200)
    approximate = distance.fit_kernel_ridge(replace(task(x, y), held_out=TALL_ROWS))
    assert len(approximate.weights) <= 200
    assert (
        np.mean(exact(by_feature(new)).argmax(0) == approximate(by_feature(new)).argmax(0)) > 0.95
    )


def test_the_row_span_scores_as_the_features_do():
    x = blobs(10, 200)[0]
    span, weights = RowSpan(x), np.random.default_rng(0).normal(size=(10, 3))
    assert span.coordinates @ span.coordinates.T == pytest.approx(x @ x.T)
    assert x @ span.on_features(weights) == pytest.approx(span.coordinates @ weights)


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 9)), min_size=1), st.integers(2, 12))
def test_folds_keep_groups_whole_and_none_is_empty(rows, count):
    y, groups = map(np.array, zip(*rows, strict=True))
    folds = assign_folds(y, groups, count, np.random.default_rng(0))
    assert all(len(set(folds[groups == group])) == 1 for group in groups)
    assert set(folds) == set(range(min(count, len(set(groups)))))


@given(st.lists(st.integers(0, 4), min_size=10), st.integers(2, 10))
def test_folds_spread_every_class_evenly(labels, count):
    y = np.array(labels)
    folds = assign_folds(y, np.arange(len(y)), count, np.random.default_rng(0))
    assert all(np.ptp(np.bincount(folds[y == k], minlength=count)) <= 1 for k in labels)


def test_oversampling_copies_every_class_up_to_the_largest():
    y = np.repeat([0, 1, 2], [10, 3, 1])
    copies = task(np.zeros((14, 1)), y).oversampled()
    assert np.bincount(y, copies).tolist() == [10, 10, 10]
    assert sorted(copies[y == 1]) == [3, 3, 4]


def test_a_sample_spares_rare_classes():
    y = np.repeat([0, 1], [10_000, 4])
    assert np.bincount(y[sample_rows(y, 100, np.random.default_rng(0))]).tolist() == [99, 4]
