import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import (
    confusion_matrix,
    multilabel_confusion_matrix,
    precision_score,
    recall_score,
)
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import normalize

from pincom.errors import InputError
from pincom.evaluation.cho import questions
from pincom.evaluation.cho.holdout import measure, split
from pincom.evaluation.method_study import CHO_MEMBERS, study_methods
from pincom.fit.training_set import prepare
from pincom.schemas.method_study import StudyOptions
from tests.blobs import blobs, quick

X, Y = blobs(150, separation=0.6)
GAPPED = np.where(np.random.default_rng(1).random(X.shape) < 0.1, np.nan, X + 0.5)


@pytest.fixture(scope="module")
def study():
    sets = {"01": range(90), "02": range(80, 150), "01.01": range(30), "01.02": range(30, 90)}
    return study_methods(GAPPED, Y, options=StudyOptions(runs=2), hierarchy=sets)


def splits(percent=80):
    plain = prepare(GAPPED, Y, None, None, quick().options())
    return [split(plain, run, percent) for run in range(2)]


def by_cosine(k):
    return KNeighborsClassifier(k, metric="cosine", weights=lambda far: np.maximum(1 - far, 0))


def test_the_measures_are_chos():
    truth, predicted = np.random.default_rng(0).integers(0, 4, (2, 50))
    predicted[predicted == 3] = 0
    against_the_rest = multilabel_confusion_matrix(truth, predicted).trace(axis1=1, axis2=2) / 50
    assert measure(confusion_matrix(truth, predicted)) == pytest.approx(
        [
            against_the_rest.mean(),
            precision_score(truth, predicted, average="macro", zero_division=0),
            recall_score(truth, predicted, average="macro"),
            (truth == predicted).mean(),
        ]
    )


def test_splits_are_stratified_differ_between_runs_and_keep_groups_whole():
    (fit, held), (other, _) = splits()
    assert (np.bincount(Y[fit]).tolist(), np.bincount(Y[held]).tolist()) == ([40] * 3, [10] * 3)
    assert set(fit) != set(other)
    assert set(splits(30)[0][0]) < set(fit)
    fit, held = split(prepare(X, Y, np.arange(150) // 5, None, quick().options()), 0, 80)
    assert not set(fit // 5) & set(held // 5)


def test_knn_and_concept_vectors_match_plain_ones_on_unit_rows_with_gaps_as_zero(study):
    x, results = normalize(np.nan_to_num(GAPPED)), {one.method: one for one in study.methods}
    assert tuple(results) == CHO_MEMBERS
    for k in (1, 10, 25):
        right = [by_cosine(k).fit(x[a], Y[a]).score(x[b], Y[b]) for a, b in splits()]
        assert results[f"knn_cosine_{k}"].share_right_by_run == pytest.approx(right)
    for (fit, held), right in zip(splits(), results["cb"].share_right_by_run, strict=True):
        concepts = normalize(np.eye(3)[Y[fit]].T @ x[fit])
        assert right == ((x[held] @ concepts.T).argmax(axis=1) == Y[held]).mean()


def test_a_training_row_is_not_its_own_neighbour(study):
    x, nearest = normalize(np.nan_to_num(GAPPED)), study.methods[0]
    right = [(by_cosine(1).fit(x[a], Y[a]).predict(None) == Y[a]).mean() for a, _ in splits()]
    assert nearest.training.share_right == pytest.approx(np.mean(right))
    both = 0.8 * nearest.training.share_right + 0.2 * nearest.test.share_right
    assert nearest.both.share_right == pytest.approx(both)


def test_learning_curves_run_from_10_to_90_percent(study):
    rows = [one.training_rows for one in study.learning_curves if one.method == "cb"]
    assert rows == list(range(15, 150, 15))


def test_each_question_is_run_and_answered(study):
    def settings_of(question, field):
        return [getattr(one, field) for one in study.experiments[question] if one.method == "cb"]

    assert len(study.experiments) == 6
    assert set(study.experiments) < set(study.answers)
    assert "PINCom" in study.answers[questions.COMBINING]
    assert settings_of(questions.CLASS_COUNT, "classes") == [2, 3]
    assert settings_of(questions.CLASS_SIZE, "training_rows") == [120, 30]
    # Rows 80 to 89 lie in both sets of the first level, and so in neither class.
    assert settings_of(questions.HIERARCHY, "training_rows") == [112, 72]
    alone, helped = settings_of(questions.UNLABELLED, "training_rows")[:2]
    assert alone == 15
    assert 65 <= helped <= 68


def test_selection_helps_where_most_features_are_noise_and_finds_nothing_in_noise():
    x, y = blobs(120, features=400, classes=2, separation=0)
    options = StudyOptions(members=["cb"], runs=3)
    found = study_methods(x, y, options=options).experiments[questions.SELECTION]
    assert max(one.test.share_right for one in found) < 0.65
    x[y == 0, :4] += 1.3
    whole, *_, fewest = study_methods(x, y, options=options).experiments[questions.SELECTION]
    assert fewest.setting == "4 features"
    assert fewest.test.share_right > whole.test.share_right + 0.05


def test_a_hierarchy_of_other_genes_is_refused():
    with pytest.raises(InputError, match="dotted codes"):
        study_methods(X, Y, hierarchy={"01": [], "02": []})


@settings(max_examples=6)
@given(st.lists(st.integers(0, 2), min_size=2, max_size=7).filter(lambda y: len(set(y)) > 1))
def test_a_tiny_table_gives_finite_figures(y):
    study = study_methods(X[: len(y)], y, options=StudyOptions(members="knn_3,nb", runs=2))
    assert "NaN" not in str(study.model_dump()).replace("nan", "NaN")
