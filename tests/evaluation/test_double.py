import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin

from pincom.artifacts.state import from_state, to_state
from pincom.cluster import connect
from pincom.errors import InputError
from pincom.evaluation import double
from pincom.evaluation.comparators import COMPARATORS
from pincom.evaluation.curves import store_curves
from pincom.evaluation.predictions import NO_CLASS, Predictions
from pincom.fit.held_out import HeldOut
from pincom.fit.pin import precision_index
from pincom.fit.training_set import prepare
from pincom.library.validation import double_cross_validate
from pincom.model.scores import Guard
from pincom.schemas.evaluation import OuterOptions
from pincom.settings import Settings
from tests.blobs import blobs, quick

X, Y = blobs(60, separation=0.6)
THREE = OuterOptions(outer_folds=3)


def run(x=X, y=Y, groups=None, outer=THREE, members=("lda", "knn"), n_jobs=1, **keywords):
    model = quick(members, folds=3, n_jobs=n_jobs)
    return double_cross_validate(model, x, y, groups, outer, **keywords)


def assert_same(one, other):
    np.testing.assert_equal(to_state(one), to_state(other))


class Memoriser(ClassifierMixin, BaseEstimator):
    """Names class 1 for a row whose first feature it was fitted on, and else class 0."""

    def fit(self, x, y):
        self.seen_, self.classes_ = set(x[:, 0]), np.unique(y)
        return self

    def predict(self, x):
        return np.array([int(value in self.seen_) for value in x[:, 0]])


def test_every_labelled_row_is_predicted_once_a_round_and_no_other():
    labels = [None if row < 6 else f"c{k}" for row, k in enumerate(Y)]
    found = run(y=labels, outer=OuterOptions(outer_folds=3, outer_repeats=2))
    for round_ in (0, 1):
        assert sorted(found.rows[found.rounds == round_]) == list(range(6, 60))
    assert [found.classes[k] for k in found.truth] == [labels[row] for row in found.rows]
    assert "outer 3 folds x 2, inner 3 folds x 1" in found.basis
    assert (found.scores.predicted == found.truth).mean() > 0.5


def test_no_member_sees_the_group_of_a_row_that_it_predicts():
    groups = np.arange(60) // 6
    x = np.column_stack((groups, X))
    assert not run(x, Y, groups, members=[Memoriser()]).scores.predicted.any()
    assert run(x, Y, np.arange(60), members=[Memoriser()]).scores.predicted.any()


def test_the_labels_of_a_cohort_do_not_reach_its_own_predictions():
    groups, outer = np.arange(60) // 20, OuterOptions(leave_cohort_out=True)
    changed = np.where(groups == 0, (Y + 1) % 3, Y)
    before, after = (run(y=y, groups=groups, outer=outer) for y in (Y, changed))
    own, then = (np.flatnonzero(found.rows < 20) for found in (before, after))
    assert "each of 3 cohorts left out" in before.basis
    np.testing.assert_equal(to_state(before.scores.take(own)), to_state(after.scores.take(then)))
    stack_1 = COMPARATORS.index("Stack 1")
    scores = before.comparator_scores[stack_1, own], after.comparator_scores[stack_1, then]
    np.testing.assert_equal(*scores)


def test_shuffled_labels_give_chance_for_every_method_and_no_calls():
    x, y = blobs(200, features=30, classes=2, separation=0)
    found = run(x, y, members=["lda", "knn_1"])
    everyone = (found.scores.predicted, found.scores.member_classes, found.comparator_classes)
    assert (np.vstack(everyone) == found.truth).mean(axis=1).max() < 0.6
    assert (found.scores.levels[0] >= 0.8).sum() < 5


def test_the_result_depends_on_neither_threads_nor_sparsity():
    assert_same(run(), run(n_jobs=2))
    assert_same(run(), run(sparse.csr_matrix(X)))


def test_a_run_on_dask_gives_the_same_result():
    distributed = pytest.importorskip("distributed")
    local = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(n_workers=1, processes=False, **local) as cluster,
        connect(Settings(dask_address=cluster.scheduler_address)),
    ):
        found = run(n_jobs=2)
    assert_same(found, run())


def interrupt(folder, **keywords):
    def progress(stage, done, total):
        if done == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run(checkpoints=folder, progress=progress, **keywords)


def test_an_interrupted_run_resumes_and_gives_the_same_result(tmp_path, monkeypatch):
    whole, fitted, predict_split = run(), [], double.predict_split
    interrupt(tmp_path)
    monkeypatch.setattr(
        double, "predict_split", lambda *a: fitted.append(a[-1]) or predict_split(*a)
    )
    assert_same(run(checkpoints=tmp_path), whole)
    assert fitted == ["0.2"]
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("change", [{"x": X + 1e-3}, {"y": Y[::-1]}, {"members": ["lda", "nb"]}])
def test_the_checkpoints_of_another_run_are_not_used(tmp_path, change):
    interrupt(tmp_path, **change)
    assert_same(run(checkpoints=tmp_path), run())


def test_a_damaged_checkpoint_is_computed_again(tmp_path):
    interrupt(tmp_path)
    file = next(tmp_path.glob("*/0.0.npz"))
    file.write_bytes(file.read_bytes()[:200])
    assert_same(run(checkpoints=tmp_path), run())


def test_one_flag_gives_the_rounds_of_the_paper():
    options = quick(folds=None, repeats=None).options()
    rounds = double._choose_rounds(
        prepare(X, Y, None, None, options), options, OuterOptions(paper_repeats=True)
    )
    assert rounds == (double.Rounds(10, 10), double.Rounds(10, 20))


def test_two_cohorts_are_enough_and_one_is_refused():
    outer = OuterOptions(leave_cohort_out=True)
    assert run(groups=np.arange(60) // 30, outer=outer).correct.mean() > 0.5
    labels = [*map(str, Y[:50]), *[None] * 10]
    for groups in (None, [""] * 60, ["labelled"] * 50 + ["unlabelled"] * 10):
        with pytest.raises(InputError, match="two or more groups"):
            run(y=labels, groups=groups, outer=outer)


@settings(max_examples=15)
@given(
    st.lists(st.tuples(st.integers(0, 3), st.integers(0, 4)), min_size=2, max_size=9), st.booleans()
)
def test_a_tiny_table_is_evaluated_or_refused_with_a_reason(rows, grouped):
    y, groups = map(np.array, zip(*rows, strict=True))
    try:
        found = run(X[: len(y)], y, groups if grouped else None, members=["lda", "mars"])
    except InputError as error:
        refusal = error.code
    else:
        refusal = None
        assert sorted(found.rows) == list(range(len(y)))
        assert np.isfinite(found.scores.levels).all()
    assert refusal in (None, "too_few_rows", "too_few_classes")


def test_stored_curves_change_pic_and_nothing_else():
    model, found = quick(folds=3).fit(X, Y), run()
    before = model.predict_scores(X)
    store_curves(model, found)
    after, own = model.predict_scores(X), found.scores.predicted == 1
    curve = precision_index(found.scores.max_pin[own], found.correct[own])
    called = after.predicted == 1
    np.testing.assert_allclose(after.pic[called], curve(after.max_pin[called]))
    assert (after.pic != before.pic).any()
    np.testing.assert_equal(to_state(after) | {"pic": 0}, to_state(before) | {"pic": 0})
    assert_same(from_state(HeldOut | Predictions, to_state(model.held_out_)), found)
    with pytest.raises(InputError, match="other rows"):
        store_curves(quick().fit(X[:50], Y[:50]), found)


def test_an_outer_fold_is_scored_as_a_shipped_model_scores_rows_with_gaps():
    x = X.copy()
    x[0, :2], x[1, 1:], x[2] = np.nan, np.nan, 3.0
    found = run(x)
    guards = dict(zip(found.rows, found.scores.guard, strict=True))
    assert (guards[1], guards[2]) == (Guard.TOO_MANY_MISSING, Guard.NO_VALUES)
    assert found.scores.predicted[np.isin(found.rows, (1, 2))].tolist() == [NO_CLASS] * 2
    assert found.scores.predicted[found.rows == 0] != NO_CLASS
