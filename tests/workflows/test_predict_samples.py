import json
from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest
from pydantic_core import to_json

from pincom.datasets.samples import Samples
from pincom.schemas.options import PredictOptions
from pincom.schemas.predictions import Sample
from tests.datasets.inputs import GENES, cells, predictor, refused

QUERY = cells(6, seed=1)[0]
ROW = QUERY.iloc[0].to_dict()


def ask(*values, ids=None, **options):
    ids = ids or [None] * len(values)
    samples = [Sample(id=i, values=v) for i, v in zip(ids, values, strict=True)]
    return answered(predictor().of_samples(Samples.of(samples), PredictOptions(**options)))


def answered(prediction):
    [table] = prediction.tables()
    return SimpleNamespace(
        predictions=json.loads(to_json(table.asked_for().records(), inf_nan_mode="null")),
        summary=prediction.summary(),
        warnings=prediction.warnings(),
        reasons=Counter(prediction.totals.withheld()),
    )


def test_a_list_a_mapping_in_any_order_and_an_array_agree():
    shuffled = {"EXTRA": 1e6, **dict(reversed(ROW.items()))}
    answer = ask(list(ROW.values()), ROW, shuffled)
    alone = answered(predictor().of_array(QUERY.to_numpy()[:1], PredictOptions())).predictions[0]
    assert (alone["predicted_class"], alone["accepted"]) == ("B", True)
    for number, prediction in enumerate(answer.predictions, 1):
        assert prediction["id"] == str(number)
        assert prediction["confidence"] == pytest.approx(alone["confidence"], abs=1e-9)
    assert "'EXTRA'" in answer.warnings[0]


def test_an_absent_feature_is_a_null_one():
    absent = ask({name: value for name, value in ROW.items() if name != "CD3D"})
    null = ask(ROW | {"CD3D": None})
    assert (absent.predictions, absent.warnings) == (null.predictions, null.warnings)
    assert "'CD3D'" in absent.warnings[0]


def test_empty_and_constant_rows_get_no_call_and_change_no_other():
    answer = ask(ROW, {}, [None] * len(GENES), [0] * len(GENES), ids=["ok", "a", "b", "c"])
    assert [one["predicted_class"] for one in answer.predictions] == ["B", None, None, None]
    assert answer.predictions[0]["confidence"] == pytest.approx(
        ask(ROW).predictions[0]["confidence"]
    )
    assert any("'a', 'b', 'c'" in warning for warning in answer.warnings)
    assert answer.reasons.total() == 3
    assert [one["confidence"] for one in answer.predictions[1:]] == [None] * 3


def test_accepted_only_filters_the_rows_but_not_the_summary():
    answer = ask(ROW, [None] * len(GENES), accepted_only=True)
    assert (len(answer.predictions), answer.summary.rows) == (1, 2)


@pytest.mark.parametrize(
    ("values", "ids", "code", "word"),
    [
        ([[1.0, 2.0]], ["x"], "wrong_width", "16 features"),
        ([{"ENSG1": 1.0}], None, "unknown_features", "0 of 16"),
        ([{"CD3D": 5.0}], None, "missing_features", "1 of 16"),
        ([ROW | {"CD3D": np.inf}], ["x"], "infinite_value", "'CD3D'"),
        ([ROW, ROW], ["x", "x"], "duplicate_ids", "'x'"),
        ([{name: 2**value for name, value in ROW.items()}], None, "other_scale", "range"),
        ([ROW, [1.0, 2.0]], ["x", "y"], "wrong_width", "Sample 'y' has 2"),
    ],
)
def test_a_bad_request_names_its_cause(values, ids, code, word):
    with refused(code, word):
        ask(*values, ids=ids)


def test_another_scale_can_be_allowed_and_is_then_withheld_as_unlike_training():
    answer = ask({name: 2**value for name, value in ROW.items()}, allow_other_scale=True)
    assert answer.predictions[0]["reason"] == "unlike_training"
