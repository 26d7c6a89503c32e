import csv
import gzip
import io
import json

import pytest

from pincom.schemas.predictions import PredictResponse
from tests.harness import tables

PATH = "/v1/models/cells/predict"
ROW = [5.0] * len(tables.FEATURES)
NAMED = dict(zip(tables.FEATURES, ROW, strict=True))


def one(values, **options):
    return json.dumps({"samples": [{"id": "a", "values": values}], **options})


def test_the_answer_has_the_published_shape_and_mostly_the_true_classes(site):
    answer = site.api.predict(rows=60, precision=0.8, runners_up=1).raise_for_status().json()
    assert PredictResponse.model_validate(answer).model_dump() == answer
    assert (answer["model"], answer["version"], answer["precision"]) == ("cells", 1, 0.8)
    ids, truth, _ = tables.draw(60, seed=1)
    assert [call["id"] for call in answer["predictions"]] == ids
    called = [call["predicted_class"] for call in answer["predictions"]]
    assert sum(map(str.__eq__, called, truth, strict=True)) > 45


def test_json_a_batch_and_the_command_line_make_the_same_calls(site, tmp_path):
    # Enough rows to be parsed and scored off the event loop, which the single row is not.
    rows, file = 2000, tmp_path / "cells.csv"
    file.write_bytes(tables.table(rows, seed=1))
    downloaded = site.api.result(site.api.batch(rows, precision=0.95))
    assert downloaded == site.run("predict", "cells", file, "--precision", 0.95)

    calls = site.api.predict(rows=rows, precision=0.95).json()["predictions"]
    assert {call["accepted"] for call in calls} == {True, False}
    assert site.api.predict(rows=1, precision=0.95).json()["predictions"] == calls[:1]
    for call, line in zip(calls, csv.DictReader(io.StringIO(downloaded.decode())), strict=True):
        assert (call["id"], call["predicted_class"]) == (line["id"], line["predicted_class"])
        assert json.dumps(call["accepted"]) == line["accepted"]
        for score in ("precision_level", "confidence", "max_pin", "pic"):
            assert call[score] == pytest.approx(float(line[score]), abs=1e-6)


def test_a_body_large_enough_for_another_process_gets_the_same_answers_and_refusals(site):
    padding = " " * 16 * 2**20
    tensor = {"name": "x", "shape": [1, len(ROW)], "datatype": "FP64", "data": ROW}
    for path, body, status in (
        (PATH, one(NAMED | {"GENE0": 7.0}, runners_up=1), 200),
        (PATH, one(NAMED | {"GENE3": "high"}), 422),
        ("/v2/models/cells/infer", json.dumps({"id": "a", "inputs": [tensor]}), 200),
    ):
        small, large = (site.api.post(path, content=body + tail) for tail in ("", padding))
        assert (large.status_code, large.json()) == (status, small.json())
    assert any("anyio.to_process" in process.cmdline() for process in site.server.group())


def test_a_list_names_in_any_order_and_a_compressed_body_agree(site):
    values = tables.draw(1)[2][0].tolist()
    backwards = dict(reversed(list(zip(tables.FEATURES, values, strict=True))))
    listed = site.api.post(PATH, content=one(values)).raise_for_status().json()
    assert site.api.post(PATH, content=one(backwards)).json() == listed
    packed = gzip.compress(one(values).encode())
    assert (
        site.api.post(PATH, content=packed, headers={"Content-Encoding": "gzip"}).json() == listed
    )


def test_null_and_pythons_nan_are_missing_and_answers_hold_no_nan(site):
    answers = [site.api.post(PATH, content=one([gap, *ROW[1:]])) for gap in (None, float("nan"))]
    assert answers[0].raise_for_status().text == answers[1].text
    samples = [{"id": 7, "values": [None] * len(ROW)}, {"values": tables.draw(1)[2][0].tolist()}]
    empty = site.api.post(PATH, json={"samples": samples})
    assert "NaN" not in empty.text
    call = empty.json()["predictions"][0]
    assert (call["id"], call["predicted_class"], call["reason"]) == ("7", None, "no_values")


def test_the_example_is_a_body_that_predict_takes(site):
    example = site.api.get("/v1/models/cells/example").json()
    assert site.api.post(PATH, json=example).json()["predictions"][0]["predicted_class"]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("", "empty"),
        ("{", "JSON"),
        ("[]", "The body"),
        ("{}", "samples"),
        ('{"samples": []}', "at least 1"),
        ("[" * 100_000, "recursion limit"),
        (b"\xff\xfe{}", "JSON"),
        ('{"samples": [{"id": "\\ud800", "values": []}]}', "JSON"),
        ('{"samples": [{"values": {"GENE0": 1, "GENE0": 2}}]}', "GENE0"),
        (one(ROW[:-1]), "8"),
        (one({"ENSG01": 1.0, "ENSG02": 2.0}), "ENSG01"),
        (one({**NAMED, "GENE3": "high"}), "GENE3: Input should be a valid number, not 'high'"),
        (one([True, *ROW[1:]]), "values.0"),
        (one([float("inf"), *ROW[1:]]), "nfinit"),
        (one(ROW).replace("5.0", "1e999", 1), "nfinit"),
        (one(ROW, precision=90), "precision"),
        (one(ROW, precision=float("nan")), "precision"),
        (one(ROW, precison=0.5), "precison is not a known field"),
    ],
    ids=lambda value: repr(value)[:40],
)
def test_bad_input_is_refused_with_its_cause(site, body, cause):
    refusal = site.api.post(PATH, content=body)
    assert refusal.status_code == 422
    assert refusal.json().keys() == {"detail", "code"}
    assert cause in refusal.json()["detail"]


@pytest.mark.parametrize(
    ("model", "status", "code"),
    [
        ("tumours", 404, "unknown_model"),
        ("cells@9", 404, "unknown_version"),
        ("cells@latest", 422, "bad_version"),
        ("%00", 422, "bad_name"),
        ("a/b", 404, "unknown_route"),
    ],
)
def test_a_model_that_is_not_there_is_named_as_the_cause(site, model, status, code):
    refusal = site.api.predict(model)
    assert (refusal.status_code, refusal.json()["code"]) == (status, code)


def test_another_method_is_refused_in_the_same_error_shape(site):
    refusal = site.api.get(PATH)
    assert (refusal.json()["code"], refusal.headers["allow"]) == ("method_not_allowed", "POST")
