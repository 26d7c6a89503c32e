import json

import numpy as np
import pytest

from tests.harness import tables

PATH = "/v2/models/cells/infer"
VALUES = tables.draw(4, seed=1)[2]


def message(**changes):
    tensor = {"name": "x", "shape": [4, 8], "datatype": "FP64", "data": VALUES.ravel().tolist()}
    return {"inputs": [tensor | changes]}


def outputs(response):
    return {
        tensor["name"]: tensor["data"] for tensor in response.raise_for_status().json()["outputs"]
    }


def binary(api, tensor, payload):
    head = json.dumps(message(data=None, **tensor)).encode()
    headers = {"Inference-Header-Content-Length": str(len(head))}
    return api.post(PATH, content=head + payload, headers=headers)


def test_flat_nested_and_binary_tensors_give_the_native_routes_calls(site):
    native = site.api.predict(rows=4).json()["predictions"]
    flat = outputs(site.api.post(PATH, json=message()))
    for name in ("predicted_class", "accepted", "precision_level", "confidence"):
        assert flat[name] == [call[name] for call in native]
    assert outputs(site.api.post(PATH, json=message(data=VALUES.tolist()))) == flat
    size = {"parameters": {"binary_data_size": VALUES.nbytes}}
    assert outputs(binary(site.api, size, VALUES.astype("<f8").tobytes())) == flat


def test_the_metadata_gives_the_feature_order_and_the_outputs_that_come_back(site):
    metadata = site.api.get("/v2/models/cells/versions/1").json()
    assert (metadata["features"], metadata["inputs"][0]["shape"]) == ([*tables.FEATURES], [-1, 8])
    answered = site.api.post(PATH, json=message()).json()["outputs"]
    assert [tensor | {"shape": [4]} for tensor in metadata["outputs"]] == [
        {key: tensor[key] for key in ("name", "datatype", "shape")} for tensor in answered
    ]


def test_parameters_set_the_precision_and_outputs_can_be_chosen(site):
    asked = {"id": "7", "parameters": {"precision": 1}, "outputs": [{"name": "accepted"}]}
    response = site.api.post(PATH, json=message() | asked)
    assert outputs(response) == {"accepted": [False] * 4}
    answer = response.json()
    assert (answer["id"], answer["model_version"], answer["parameters"]["rows"]) == ("7", "1", 4)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (message(shape=[8, 4]), "[rows, 8]"),
        (message(shape=[3, 8]), "holds 32 values"),
        (message(data=[[1.0] * 7, [1.0] * 9] * 2), "must hold 8"),
        (message(data=["high"] * 32), "high"),
        (message(data=[np.inf] * 32), "nfinit"),
        (message(datatype="BYTES"), "datatype"),
        (message(data=None), "no `data`"),
        (message() | {"parameters": {"precison": 0.5}}, "precison"),
        (message() | {"parameters": {"accepted_only": True}}, "accepted_only"),
        (message() | {"outputs": [{"name": "label"}]}, "predicted_class"),
        (message() | {"precision": 0.99}, "precision is an option"),
        (message(parameters={"precision": 0.99}), "precision is an option"),
        ({"inputs": []}, "inputs"),
    ],
)
def test_errors_take_the_protocols_shape_and_name_the_cause(site, body, cause):
    refusal = site.api.post(PATH, content=json.dumps(body))
    assert (refusal.status_code, refusal.headers["content-type"]) == (422, "application/json")
    assert refusal.json().keys() == {"error"}
    assert cause in refusal.json()["error"]


def test_binary_data_beside_json_data_is_refused(site):
    head = json.dumps(message()).encode()
    headers = {"Inference-Header-Content-Length": str(len(head))}
    refusal = site.api.post(PATH, content=head + VALUES.tobytes(), headers=headers)
    assert "one or the other" in refusal.json()["error"]


def test_binary_data_of_another_length_than_announced_is_refused(site):
    refusal = binary(site.api, {"parameters": {"binary_data_size": 256}}, bytes(255))
    assert "255 bytes" in refusal.json()["error"]
    wrong = site.api.post(PATH, json=message(), headers={"Inference-Header-Content-Length": "-1"})
    assert "Inference-Header-Content-Length" in wrong.json()["error"]
