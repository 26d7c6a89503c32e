"""A pair model through HTTP and the client."""

import pandas as pd
import pytest

from pincom import Client, errors
from pincom.library.saving import save_classifier
from tests import genes

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(scope="module")
def client(site):
    x, y, _, _, links = genes.world()
    more = {"hierarchy": genes.LINKS, "network": links, "sources": {"v1.2": x[["e0", "e5"]]}}
    with Client(f"http://127.0.0.1:{site.server.port}", progress=False) as connected:
        connected.train("genes", genes.labelled(x, y), label_separator="|", **genes.QUICK, **more)
        yield connected
        connected.delete("genes")


def body(rows, **options):
    samples = [{"id": name, "values": row.to_dict()} for name, row in rows.iterrows()]
    return {"samples": samples, "precision": 0.7, **options}


def test_training_takes_every_kind_of_file(client):
    model = client.model("genes")
    assert (model.classes, model.format) == (genes.CLASSES, 2)
    assert [source.name for source in model.card.pairs.sources] == ["table", "v1.2", "network"]


def test_json_gives_the_pairs_of_a_batch(client, site):
    rows = genes.world()[2][15:40]
    batch = client.predict("genes", rows, 0.7, every_class=True)
    answer = site.api.post("/v1/models/genes/predict", json=body(rows, every_class=True)).json()
    pd.testing.assert_frame_equal(pd.DataFrame(answer["predictions"]), batch, check_dtype=False)
    assert answer["summary"]["accepted"] == batch.accepted.sum() > 0
    gene = batch.id[batch.accepted].iloc[-1]
    [one] = site.api.post("/v1/models/genes/predict", json=body(rows.loc[[gene]])).json()[
        "predictions"
    ]
    assert set(one["accepted_classes"]) == set(batch["class"][batch.accepted & (batch.id == gene)])


def test_v2_and_the_example_work_without_ids(client, site):
    tensor = {"name": "values", "shape": [2, 8], "datatype": "FP64", "data": [0.5] * 16}
    request = {"inputs": [tensor], "parameters": {"every_class": True}}
    outputs = site.api.post("/v2/models/genes/infer", json=request).json()["outputs"]
    assert outputs[0]["data"] == genes.CLASSES * 2
    example = site.api.get("/v1/models/genes/example").json()
    assert site.api.post("/v1/models/genes/predict", json=example).status_code == 200


def test_candidates_have_a_route(client, site):
    found = client.candidates("genes", "02", top=4)
    assert (found["rank"].tolist(), set(found["class"])) == ([1, 2, 3, 4], {"02"})
    assert not genes.world()[1].loc[found.id, "02"].any()
    assert list(client.candidates("genes", precision=1)) == list(found)
    with pytest.raises(errors.NotFoundError, match="no class 'nothing'"):
        client.candidates("genes", "nothing")
    assert site.api.get("/v1/models/cells/candidates").json()["code"] == "one_class_a_row"


def test_what_needs_one_class_a_row_is_refused(client):
    rows = genes.world()[2][:60]
    with pytest.raises(errors.PincomError, match="never adapted"):
        client.adapt("genes", rows, "adapted")
    with pytest.raises(errors.PincomError, match="evaluate --model"):
        client.check(client.predict("genes", rows), dict.fromkeys(rows.index, "02"))


def test_a_classifier_that_was_fitted_in_python_is_served(client, site):
    x, y, new_x, _, _ = genes.world()
    save_classifier(genes.fitted(), "fitted", x, y, settings=site.settings)
    served = client.predict("fitted", new_x[:30], every_class=True)
    client.delete("fitted")
    assert served.confidence.tolist() == genes.fitted().predict_proba(new_x[:30]).ravel().tolist()
