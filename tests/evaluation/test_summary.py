from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import confusion_matrix, precision_score, recall_score

from pincom.evaluation.comparators import Ranked
from pincom.evaluation.measures import cross_fitted_pic, pic_of
from pincom.evaluation.model import find_drivers
from pincom.evaluation.predictions import from_test_rows, from_training
from pincom.evaluation.summary import cohorts, contributions, summarise
from pincom.evaluation.unlabelled import estimate_unlabelled
from tests.blobs import blobs, quick


@pytest.fixture(scope="module")
def model():
    return quick(["lda", "knn", "nb"], repeats=2).fit(*blobs(150, separation=0.8))


@pytest.fixture(scope="module")
def found(model):
    return from_training(model.scorer_, model.card_, model.held_out_)


def with_scores(found, **arrays):
    return replace(found, scores=replace(found.scores, **arrays))


def test_counts_are_of_rows_and_agree_with_scikit_learn(model, found):
    evaluation = summarise(found, model.scorer_, 0.7)
    pair = (found.truth, found.scores.predicted)
    assert evaluation.rows == 150
    assert evaluation.accuracy == model.card_.accuracy
    np.testing.assert_allclose(np.array(evaluation.confusion)[:3, :3], confusion_matrix(*pair) / 2)
    for field, score in (("precision", precision_score), ("recall", recall_score)):
        measured = [getattr(one, field) for one in evaluation.classes]
        np.testing.assert_allclose(measured, score(*pair, average=None))
    accepted = found.scores.levels[0] >= 0.7
    assert 0 < accepted.mean() < 1
    assert evaluation.accepted.precision == found.correct[accepted].mean()
    assert evaluation.accepted.recall == (accepted & found.correct).mean()
    assert sum(one.delivered.accepted for one in evaluation.classes) == accepted.sum() / 2


def test_the_estimator_selects_by_a_cutoff_and_says_that_it_is_no_promise(model):
    calls = model.predict_table(blobs(60, separation=0.8, seed=1)[0], min_pin=0.9, runners_up=1)
    assert 0 < calls.accepted.sum() < 60
    assert calls.max_pin[calls.accepted].min() >= 0.9
    assert (calls.runner_up_1 != calls.predicted_class).all()
    assert "promises no precision" in calls.attrs["warnings"][0]


def test_cohorts_share_out_the_rows(found):
    early, late = cohorts(found, ["early"] * 100 + ["late"] * 50, 0.8)
    assert (early.rows, late.rows) == (100, 50)
    assert late.accuracy == found.correct[found.rows >= 100].mean()


def test_a_member_contributes_the_rows_that_only_it_decides_rightly(found):
    truth, first = found.truth, np.arange(300) < 60
    wrong = (truth + 1) % 3
    classes = np.array([np.where(first, truth, wrong), np.where(first, wrong, truth), wrong])
    pins = np.array([np.where(first, 0.9, 0.2), np.full(300, 0.5), np.full(300, 0.1)])
    gains = contributions(with_scores(found, member_classes=classes, member_pins=pins))
    assert [one.accuracy for one in gains] == pytest.approx([0.2, 0.8, 0])


def test_pic_from_other_rows_does_not_reward_luck():
    rng = np.random.default_rng(0)
    truth, ranked = rng.integers(0, 40, 400), Ranked(rng.integers(0, 40, 400), rng.random(400))
    truth[::3] = ranked.predicted[::3]
    correct = truth == ranked.predicted
    assert correct[pic_of(ranked, ranked, truth, 40) == 1].all()
    assert correct[cross_fitted_pic(ranked, truth, np.arange(400) % 5, 40) == 1].mean() < 0.7


def test_a_label_the_model_lacks_and_an_empty_row_are_never_right(model):
    scorer, (x, y) = model.scorer_, blobs(30, separation=0.8, seed=1)
    x[0] = np.nan
    labels = [*map(str, y[:-2]), "new", "new"]
    probabilities = scorer.member_probabilities(x)
    tested = from_test_rows(scorer, model.held_out_, scorer.score(x), probabilities, labels)
    evaluation = summarise(tested, scorer)
    confusion = np.array(evaluation.confusion)
    assert (confusion[-1].sum(), confusion[:, -1].sum(), confusion.sum()) == (2, 1, 30)
    assert evaluation.accuracy == (model.predict(x[1:-2]) == y[1:-2]).sum() / 30


def test_unlabelled_estimates_follow_the_paper_on_a_case_worked_by_hand(model, found):
    # Class 0 is called twice, at 0.9, rightly; class 1 four times, at 0.5, once rightly.
    known = replace(
        found, truth=np.array([0, 0, 1, 2, 2, 2]), scores=found.scores.take(np.arange(6))
    )
    known = with_scores(
        known, predicted=np.array([0, 0, 1, 1, 1, 1]), max_pin=np.array([0.9, 0.9] + [0.5] * 4)
    )
    new = replace(
        found.scores.take(np.arange(4)),
        predicted=np.array([0, 0, 0, 1]),
        max_pin=np.array([0.9, 0.5, 0.5, 0.5]),
    )
    by_pin, by_pic = estimate_unlabelled(model.scorer_, known, "", new, rows=40).estimates[:2]

    def at(estimate, cutoff):
        place = estimate.thresholds.index(cutoff)
        return [getattr(estimate, n)[place] for n in ("calls", "correct", "precision", "recall")]

    assert at(by_pin, 0.5) == pytest.approx([40, 20, 0.5, 0.5])
    assert at(by_pin, 0.9) == pytest.approx([10, 10, 1, 0.25])
    assert at(by_pic, 0.2) == pytest.approx([40, 32.5, 0.8125, 0.8125])
    assert at(by_pic, 1.0) == pytest.approx([30, 30, 1, 0.75])


def test_the_planted_markers_drive_their_classes():
    x, y = blobs(150, features=40, separation=0)
    x[y == 0, 7] += 3
    x[y == 1, 30] -= 3
    scorer = quick(["lda", "kernel_ridge"]).fit(x, y).scorer_
    first = {one.class_name: one for one in find_drivers(scorer, x, np.arange(150), y)[::-1]}
    assert (first["0"].feature, first["1"].feature) == ("x7", "x30")
    assert first["0"].effect > 1 > -1 > first["1"].effect
