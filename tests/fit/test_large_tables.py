"""Tall, wide and sparse tables: the shortcuts are named, and change no row's answer."""

import numpy as np
import pytest
from scipy import sparse

from pincom import parallel
from pincom.fit import cross_validation, training_rows
from pincom.fit.learners.task import TALL_ROWS
from tests.blobs import blobs, quick


def counts(cells, seed=0):
    logs, y = blobs(cells, 300, separation=0.5, seed=seed)
    rates = np.exp(logs + np.linspace(-5, 1, 300))
    return sparse.csr_matrix(np.random.default_rng(seed).poisson(rates), dtype=np.float32), y


def assert_same(one, other):
    for name, array in vars(one).items():
        np.testing.assert_array_equal(array, getattr(other, name), err_msg=name)


@pytest.fixture(scope="module")
def reduced():
    return quick(None, folds=2).fit(*counts(TALL_ROWS + 30))


def test_tall_and_wide_data_is_reduced_and_says_so(reduced):
    notes = " ".join(reduced.card_.notes)
    assert "kernel_ridge_shape, svm_shape, extra_trees were left out" in notes
    assert "kernel_ridge, lda, nn_shape see 32 principal components" in notes
    assert "kernel_ridge is fitted on 1,000 landmarks" in notes
    assert reduced.score(*counts(300, seed=1)) > 0.95


def test_sparse_rows_score_to_the_bit_as_dense_ones(reduced):
    table = counts(300, seed=1)[0].toarray()
    table[0], table[1, :200], table[2, ::7], table[3] = 0, np.nan, np.nan, 4
    every_zero_stored = sparse.csr_matrix(np.ones_like(table))
    every_zero_stored.data[:] = table.ravel()
    expected = reduced.scorer_.score(table)
    assert expected.guard[:4].astype(bool).tolist() == [True, True, False, True]
    for form in (sparse.csr_matrix(table), sparse.csc_array(table), every_zero_stored):
        assert_same(reduced.scorer_.score(form), expected)


def test_a_cell_of_an_unknown_type_is_withheld(reduced):
    strangers = counts(100, seed=1)[0][:, ::-1]
    alone = reduced.predict_table(strangers, 0.9, rows_alone=True)
    assert (alone.reason == "unlike_training").all()
    assert not reduced.predict_table(strangers, 0.9).accepted.any()


def test_many_cores_and_rows_too_many_to_keep_give_the_same_model(reduced, monkeypatch):
    monkeypatch.setattr(parallel, "cpu_count", lambda: 8)
    monkeypatch.setattr(training_rows, "_KEPT_VALUES", 0)
    again = quick(None, folds=2, n_jobs=8).fit(*counts(TALL_ROWS + 30))
    new = counts(50, seed=1)[0]
    assert_same(again.predict_scores(new), reduced.predict_scores(new))


def test_folds_take_the_shortcuts_that_the_final_fit_takes(monkeypatch):
    fit_members, fits = cross_validation.fit_members, []

    def recording(*arguments):
        fits.append(fit_members(*arguments))
        return fits[-1]

    monkeypatch.setattr(cross_validation, "fit_members", recording)
    quick(["extra_trees"], folds=2).fit(*blobs(TALL_ROWS + 1, 2, separation=5))
    assert [len(fit.members[0].kernel.tree_starts) - 1 for fit in fits] == [66] * 3
