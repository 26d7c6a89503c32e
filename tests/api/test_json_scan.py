import json
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pincom.api import json_scan
from pincom.api.parsing import SAMPLES_PATH, Capacity, parse_samples
from pincom.api.tensors import DATA_PATH, parse_inference
from pincom.errors import InputError
from tests.harness import tables

CAPACITY = Capacity("cells", width=2, rows=20_000, names=20_000)
MANY = 200_000
KEYS = ",".join(f'"key{number}":1' for number in range(MANY))
ROW, TENSOR = '{"values":[1,2]}', '"name":"x","shape":[1,2],"datatype":"FP64"'


def native(text):
    return parse_samples(
        text, CAPACITY, json_scan.find_long_list(text, len(text), SAMPLES_PATH, CAPACITY)
    )


def v2(text):
    long_list = json_scan.find_long_list(text, len(text), DATA_PATH, CAPACITY)
    return parse_inference(text, len(text), CAPACITY, long_list)


def plain(samples):
    return samples.ids, [(one.layout, one.rows, one.values.tobytes()) for one in samples.groups]


AWKWARD = st.text('"\\,[]{}: é', max_size=4)
NUMBER = st.none() | st.integers(0, 9)
SAMPLE = st.fixed_dictionaries(
    {"values": st.dictionaries(AWKWARD, NUMBER, max_size=3) | st.tuples(NUMBER, NUMBER)},
    optional={"id": AWKWARD},
)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(SAMPLE, min_size=1, max_size=4), st.integers(1, 2000), st.sampled_from([None, 1]))
def test_a_body_read_in_pieces_equals_the_body_read_whole(samples, piece_bytes, indent):
    body = {"per_class": True, "samples": samples * 300, "precision": 0.5}
    text = json.dumps(body, indent=indent).encode()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(json_scan, "PIECE_BYTES", piece_bytes)
        assert len(json_scan.find_long_list(text, len(text), SAMPLES_PATH, CAPACITY).cuts) > 2
        pieces, options = native(text)
    whole, expected = parse_samples(text, CAPACITY, None)
    assert (plain(pieces), options) == (plain(whole), expected)


@pytest.mark.parametrize("nested", [False, True])
def test_a_tensor_read_in_pieces_keeps_its_values(nested):
    values = np.random.default_rng(0).normal(size=(15_000, 2))
    data = (values if nested else values.ravel()).tolist()
    tensor = {"name": "x", "data": data, "shape": values.shape, "datatype": "FP64"}
    assert np.array_equal(v2(json.dumps({"inputs": [tensor]}).encode()).values, values)


@pytest.mark.parametrize(
    ("end", "cause"),
    [
        ('{"values":[1,"x"]}]}', "samples.15000.values.1"),
        ('{"values":{"a":1,"a":2}}]}', "uplicate key"),
        (ROW + " " * 2**17 + ", ]}", "a value is missing"),
        (ROW + "}}", "JSON"),
        (ROW, "JSON"),
        (ROW + '],"samples":[]}', "uplicate key"),
        (ROW + '],"precison":1}', "precison"),
        ((ROW + ",") * 5000 + ROW + "]}", "20,001 rows"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_fault_after_the_first_piece_is_found(end, cause):
    with pytest.raises(InputError, match=cause):
        native(('{"samples":[' + (ROW + ",") * 15_000 + end).encode())


def test_a_long_list_elsewhere_is_not_taken_for_the_data():
    tensor = {"name": "x", "shape": [500, 2], "datatype": "FP64", "data": [], "more": [1] * 1000}
    with pytest.raises(InputError, match=r"outside `inputs\.0\.data`"):
        v2(json.dumps({"inputs": [tensor]}).encode())


def spread(sample):
    keys = KEYS.split(",")
    return ",".join(sample % ",".join(keys[at : at + 50]) for at in range(0, MANY, 50))


BLOATED = {
    "top level": (native, '{"samples":[' + ROW + "]," + KEYS + "}"),
    "sample": (native, '{"samples":[{' + KEYS + "}]}"),
    "every sample": (native, '{"samples":[' + spread("{%s}") + "]}"),
    "values": (native, '{"samples":[{"values":{' + KEYS + "}}]}"),
    "all values": (native, '{"samples":[' + spread('{"values":{%s}}') + "]}"),
    "tiny samples": (native, '{"samples":[' + "{}," * 5 * MANY + "{}]}"),
    "tiny lists": (native, '{"samples":[{"values":[' + "[]," * 5 * MANY + "1]}]}"),
    "a list as body": (native, "[" + "[]," * 5 * MANY + "1]"),
    "parameters": (v2, '{"inputs":[{' + TENSOR + '}],"parameters":{' + KEYS + "}}"),
    "inputs": (v2, '{"inputs":[' + "{}," * 5 * MANY + "{}]}"),
    "outputs": (v2, '{"outputs":[' + "{}," * 5 * MANY + "{}]}"),
    "shape": (v2, '{"inputs":[{"shape":[' + "0," * 5 * MANY + "0]}]}"),
    "data": (v2, '{"inputs":[{' + TENSOR + ',"data":[' + "0.5," * 5 * MANY + "0]}]}"),
}


@pytest.mark.parametrize("place", BLOATED)
def test_a_bloated_body_is_refused_at_a_small_multiple_of_its_size(place):
    parse, body = BLOATED[place]
    text = body.encode()
    tracemalloc.start()
    try:
        with pytest.raises(InputError):
            parse(text)
        assert tracemalloc.get_traced_memory()[1] < 3 * len(text)
    finally:
        tracemalloc.stop()


def test_a_server_ignores_a_genome_of_unused_features_and_refuses_far_more(site):
    def post(unused):
        body = tables.request_body(rows=3)
        for sample in body["samples"]:
            sample["values"] |= {f"OTHER{number}": 1 for number in range(unused)}
        return site.api.post("/v1/models/cells/predict", json=body)

    assert post(60_000).json()["predictions"] == post(0).json()["predictions"]
    refusal = post(110_000)
    assert (refusal.status_code, refusal.json()["code"]) == (413, "too_many_features")
