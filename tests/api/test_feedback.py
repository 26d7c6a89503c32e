"""The record of delivered precision, as batches and labels come and go."""

import io
import json

import pandas as pd
import pytest

from pincom import Client
from pincom.errors import NotFoundError
from pincom.jobs import queue
from tests.harness import tables
from tests.harness.deployment import Api, Deployment
from tests.harness.fixtures import DATABASES, new_database_url


@pytest.fixture(scope="module", params=DATABASES)
def lab(tmp_path_factory, request):
    settings = {"require_key": True, "database_url": new_database_url(request)}
    with Deployment(tmp_path_factory.mktemp("lab"), **settings) as deployment:
        deployment.port = deployment.serve().port
        deployment.key = deployment.add_key("admin", "admin")
        deployment.api = Api(deployment.port, deployment.key)
        yield deployment


def cells(rows=120, seed=1):
    return pd.read_csv(io.BytesIO(tables.table(rows, seed, labelled=True)))


def send(api, model, frame, parquet=False):
    """Classify the rows, send their labels back, and return the batch's id and that job."""
    text = frame.to_csv(index=False).encode()
    content = frame.to_parquet(index=False) if parquet else text
    batch = api.done(api.submit(f"/v1/models/{model}/batches", content))["id"]
    return batch, api.done(api.submit(f"/v1/jobs/{batch}/labels", text))


def counts(figures):
    return figures["checked"], figures["correct"]


def record(lab, model):
    return [counts(one) for one in lab.api.get(f"/v1/models/{model}/feedback").json()["delivered"]]


def test_a_row_counts_once_however_it_is_sent_again(lab):
    lab.add_model("again")
    rows = cells()
    send(lab.api, "again", rows[:80])
    send(lab.api, "again", rows[40:])
    overlapping = record(lab, "again")
    once = counts(send(lab.api, "again", rows)[1]["feedback"])
    assert overlapping == [once]
    disguised = rows.assign(id=rows.id + "x").iloc[::-1, ::-1]
    send(lab.api, "again", disguised.astype(dict.fromkeys(tables.FEATURES, "f4")), parquet=True)
    assert record(lab, "again") == [once]

    same_ids = counts(send(lab.api, "again", cells(seed=2))[1]["feedback"])
    assert record(lab, "again") == [(once[0] + same_ids[0], once[1] + same_ids[1])]


def test_training_rows_are_left_out_and_a_predict_key_cannot_tell_which(lab):
    lab.add_model("seen")
    trained = cells(60, seed=0)
    accepted = lab.api.predict("seen", 60, seed=0).json()["summary"]["accepted"]
    _, told = send(lab.api, "seen", trained)
    assert told["feedback"]["checked"] == 0
    assert "trained on" in told["warnings"][0]

    outsider = Api(lab.port, lab.add_key("outsider", "predict"))
    batch, untold = send(outsider, "seen", trained)
    assert (untold["feedback"]["checked"], untold["warnings"]) == (accepted, [])
    assert record(lab, "seen") == [(0, 0)]
    assert outsider.delete(f"/v1/jobs/{batch}/labels").status_code == 204


def test_another_spelling_of_a_class_is_that_class(lab):
    lab.add_model("spelt")
    rows = cells()
    respelt = rows.assign(label=rows.label.map({"B": "b ", "NK": "N K", "T": "t"}))
    exact, other = (send(lab.api, "spelt", frame)[1] for frame in (rows, respelt))
    assert (other["feedback"], other["warnings"]) == (exact["feedback"], [])


def test_a_mistake_is_listed_and_removed_after_its_job_expired(lab):
    lab.add_model("slip")
    send(lab.api, "slip", cells())
    right = record(lab, "slip")
    mistakes = [send(lab.api, "slip", cells().assign(label=label))[0] for label in ("B", "X")]
    assert record(lab, "slip") == [(right[0][0], 0)]
    with lab.registry.database.writing() as connection:
        assert queue.expire(connection, 1e12) == set()

    stranger = Api(lab.port, lab.add_key("stranger", "train"))
    assert stranger.delete(f"/v1/jobs/{mistakes[0]}/labels").status_code == 404
    listed = json.loads(lab.run("models", "feedback", "slip", "--json"))["batches"]
    assert [one["batch"] for one in listed[1:]] == mistakes
    lab.run("models", "feedback", "slip", "--remove", mistakes[0])
    with Client(f"http://127.0.0.1:{lab.port}", lab.key) as client:
        assert client.checks("slip").batch.iloc[-1] == mistakes[1]
        client.remove_check(mistakes[1])
        with pytest.raises(NotFoundError, match="No labels"):
            client.remove_check(mistakes[1])
    assert record(lab, "slip") == right


def test_a_new_model_does_not_inherit_the_record_of_a_deleted_one(lab):
    lab.add_model("reborn")
    send(lab.api, "reborn", cells())
    lab.registry.promote(str(lab.add_model("reborn")))
    lab.registry.delete("reborn@1")
    assert len(record(lab, "reborn")) == 1
    lab.registry.delete("reborn")
    lab.add_model("reborn")
    assert record(lab, "reborn") == []
