import io
import json
import pickle
import pickletools

import joblib
import numpy as np
import pytest
from pydantic_core import to_json
from sklearn.naive_bayes import GaussianNB

from pincom.acceptance.calls import accept
from pincom.artifacts.state import from_state, to_state
from pincom.datasets.layout import CallTable
from pincom.datasets.query import QueryBlock
from pincom.errors import InputError, UnavailableError
from pincom.model.scorer import Scorer
from pincom.model.scores import Scores
from pincom.schemas.members import MEMBERS
from pincom.schemas.method import CallOptions
from pincom.schemas.predictions import Prediction
from tests.blobs import blobs, quick


@pytest.fixture(scope="module")
def scorer():
    return quick(list(MEMBERS), folds=3).fit(*blobs(90, 12, separation=0.6)).scorer_


@pytest.fixture(scope="module")
def rows():
    values = blobs(300, 12, separation=0.6, seed=1)[0]
    values[:60][np.random.default_rng(0).random((60, 12)) < 0.2] = np.nan
    values[1], values[2], values[3, :9], values[4] = np.nan, 3.0, np.nan, values[200] * 1e300
    return values


def table(scorer, rows, **options):
    asked, block = CallOptions(**options), QueryBlock(list(map(str, range(len(rows)))), rows)
    return CallTable(scorer, block, accept(scorer.score(rows), asked), asked)


def assert_same(one, other, tolerance=0.0):
    for name, array in vars(one).items():
        np.testing.assert_allclose(array, getattr(other, name), 0, tolerance, err_msg=name)


def test_a_row_scores_alone_as_in_any_batch_on_any_threads(scorer, rows):
    together = scorer.score(rows, threads=1)
    assert_same(Scores.join([scorer.score(row[None]) for row in rows]), together, 1e-12)
    order = np.random.default_rng(0).permutation(np.tile(np.arange(len(rows)), 2))
    assert_same(scorer.score(rows[order], threads=2), together.take(order), 1e-12)


def test_stored_state_names_no_class_and_scores_alike_when_mapped(scorer, rows, tmp_path):
    texts = {
        arg
        for _, arg, _ in pickletools.genops(io.BytesIO(pickle.dumps(to_state(scorer))))
        if isinstance(arg, str)
    }
    assert not [text for text in texts if text.startswith(("pincom", "sklearn"))]
    joblib.dump(to_state(scorer), tmp_path / "scorer")
    loaded = from_state(Scorer, joblib.load(tmp_path / "scorer", mmap_mode="r"))
    assert_same(loaded.score(rows), scorer.score(rows))


def test_a_foreign_member_is_stored_apart_and_attached_again(rows):
    model = quick(["lda", GaussianNB()]).fit(*blobs(60, 12))
    loaded = from_state(Scorer, to_state(model.scorer_))
    assert loaded.estimators == {"gaussiannb": None}
    with pytest.raises(UnavailableError, match="with_estimators"):
        loaded.score(rows)
    assert_same(loaded.with_estimators(model.estimators_).score(rows), model.scorer_.score(rows))


def test_rows_without_enough_values_get_a_reason_and_no_class(scorer, rows):
    columns = table(scorer, rows, precision=0.01).columns()
    assert columns["reason"][1:5].tolist() == [
        "no_values",
        "no_values",
        "too_many_missing",
        "unlike_training",
    ]
    assert columns["predicted_class"][1:4].tolist() == [None] * 3
    assert not columns["precision_level"][1:5].any()
    assert np.isfinite(columns["confidence"][4])


def test_infinity_and_a_wrong_width_are_refused(scorer):
    with pytest.raises(InputError, match="infinity"):
        scorer.score(np.full((1, 12), -np.inf))
    with pytest.raises(InputError, match="rows of 12 values"):
        scorer.score(np.zeros((1, 11)))


def test_no_rows_give_no_calls(scorer):
    assert table(scorer, np.zeros((0, 12))).records() == []


def test_a_doubtful_call_has_no_level_above_its_confidence(scorer, rows):
    scores = scorer.score(rows)
    doubtful = scores.confidence < 0.5
    assert doubtful.any()
    assert (scores.levels[:, doubtful] <= scores.confidence[doubtful]).all()
    assert scores.probabilities.sum(axis=0) == pytest.approx(1)


def test_records_and_columns_agree(scorer, rows):
    calls = table(scorer, rows, precision=0.8, runners_up=5)
    columns = calls.columns()
    for row, record in enumerate(json.loads(to_json(calls.records(), inf_nan_mode="null"))):
        assert Prediction.model_validate(record).model_dump() == record
        flat = dict.fromkeys(columns) | record
        for name, member in record["members"].items():
            flat |= {f"pin_{name}": member["pin"], f"class_{name}": member["predicted_class"]}
        for rank, other in enumerate(record["runners_up"], 1):
            assert other["predicted_class"] != record["predicted_class"]
            flat[f"runner_up_{rank}"] = other["predicted_class"]
            flat[f"runner_up_{rank}_probability"] = other["probability"]
        for name, column in columns.items():
            assert flat[name] == (None if column[row] != column[row] else column[row])
        assert record["accepted"] == (record["precision_level"] >= 0.8) == (not record["reason"])


def test_cutoffs_select_by_the_raw_scores_and_guards_still_hold(scorer, rows):
    scores = scorer.score(rows)
    accepted = accept(scores, CallOptions(min_pin=0.9, min_pic=0.85)).accepted
    passes = (scores.max_pin >= 0.9) & (scores.pic >= 0.85)
    assert 0 < accepted.sum() < passes.sum()
    assert (accepted == (passes & (scores.guard == 0))).all()
    for_recall = accept(scores, CallOptions(recall=0.4), scorer.expectations.by_max_pin).accepted
    assert np.mean(for_recall & (scores.predicted == np.arange(300) % 3)) == pytest.approx(
        0.4, abs=0.15
    )
