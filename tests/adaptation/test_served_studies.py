import io

import numpy as np
import pandas as pd
import pytest

from pincom import Client, save_classifier
from tests.adaptation.cells import GENES, model, study


@pytest.fixture(scope="module")
def api(site):
    save_classifier(model(), "lab_one", *study((80, 80, 80), 1), settings=site.settings)
    yield site.api
    for name in ("lab_one", "clinic"):
        site.api.delete(f"/v1/models/{name}")


def ask(api, name, cells, groups=None, **options):
    samples = [{"id": row, "values": values.to_dict()} for row, values in cells.iterrows()]
    for sample, group in zip(samples, groups or (), strict=False):
        sample["group"] = group
    answer = api.post(f"/v1/models/{name}/predict", json={"samples": samples, **options})
    return answer.json()


def confidences(answer):
    return [call["confidence"] for call in answer["predictions"]]


def test_json_a_job_and_v2_adapt_as_the_library_does(api):
    cells = np.log1p(study((60, 30, 20, 30), 2, bias=0.6)[0])
    expected = model().predict_table(cells)
    answer = ask(api, "lab_one", cells)
    np.testing.assert_allclose(confidences(answer), expected.confidence, atol=1e-6)
    assert answer["summary"]["studies"] == expected.attrs["summary"]["studies"] != []

    job = api.submit("/v1/models/lab_one/batches", cells.to_csv().encode())
    calls = pd.read_csv(io.BytesIO(api.result(job)))
    np.testing.assert_allclose(calls.confidence, expected.confidence, atol=1e-5)

    tensor = {"name": "x", "datatype": "FP64", "shape": cells.shape}
    body = {"inputs": [tensor | {"data": cells.to_numpy().ravel().tolist()}]}
    outputs = api.post("/v2/models/lab_one/infer", json=body).json()["outputs"]
    [served] = [one["data"] for one in outputs if one["name"] == "confidence"]
    np.testing.assert_allclose(served, expected.confidence, atol=1e-6)

    assert ask(api, "lab_one", cells, rows_alone=True)["code"] == "other_scale"
    alone = api.post("/v2/models/lab_one/infer", json=body | {"parameters": {"rows_alone": True}})
    assert "another scale" in alone.json()["error"]
    few = api.upload("/v1/models/lab_one/batches", cells.head(20).to_csv().encode())
    assert few.json()["code"] == "other_scale"


def test_samples_may_name_their_studies(api):
    both = pd.concat([study((30, 20, 20), seed, bias=1.0)[0] for seed in (9, 10)])
    answer = ask(api, "lab_one", both, ["north"] * 70 + ["south"] * 70)
    assert [one["groups"] for one in answer["summary"]["studies"]] == [["north"], ["south"]]


def test_an_adaptation_is_stored_by_a_job(api):
    cells, truth = study((60, 60, 60), 12, bias=0.8)
    logs = np.log1p(cells[GENES[::3]])
    with Client(str(api.base_url), progress=False) as client:
        job = client.adapt("lab_one", logs.iloc[::2], "clinic")
    assert (job.model, job.version, job.active) == ("clinic", 1, True)
    assert "Adapted to a cohort of 90 rows" in job.warnings[0]
    rows = range(1, len(logs), 12)
    calls = [ask(api, "clinic", logs.iloc[[row]])["predictions"][0] for row in rows]
    assert [call["predicted_class"] for call in calls] == list(truth[rows])
    assert np.mean([call["accepted"] for call in calls]) > 0.8
    assert "Too little overlap" in ask(api, "lab_one", logs.head(1))["detail"]
