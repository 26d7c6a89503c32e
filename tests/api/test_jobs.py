import csv
import gzip
import io
import pickle
from datetime import datetime, timedelta

import pytest

from tests.harness import tables
from tests.harness.processes import wait_for


def sheet(ids, labels):
    return "".join(
        f"{a},{b}\n" for a, b in [("id", "label"), *zip(ids, labels, strict=True)]
    ).encode()


def test_a_batch_ends_with_a_summary_a_file_and_a_date_of_expiry(site):
    submitted = site.api.upload("/v1/models/cells/batches", gzip.compress(tables.table(30)))
    assert (submitted.status_code, submitted.json()["status"]) == (202, "queued")
    job = site.api.done(submitted.json()["id"])
    assert (job["version"], job["progress"], job["summary"]["rows"]) == (1, 1, 30)
    kept = datetime.fromisoformat(job["expires_at"]) - datetime.fromisoformat(job["finished_at"])
    assert kept == timedelta(days=30)
    download = site.api.get(f"/v1/jobs/{job['id']}/result")
    assert download.headers["content-type"].startswith("text/csv")
    assert len(download.text.splitlines()) == 31
    assert job["id"] in [listed["id"] for listed in site.api.get("/v1/jobs").json()["jobs"]]


def test_form_fields_are_the_options_of_the_command_line(site):
    job = site.api.batch(60, precision=0.97, accepted_only="true", format="tsv", sheet="")
    lines = list(csv.DictReader(io.StringIO(site.api.result(job).decode()), delimiter="\t"))
    assert 0 < len(lines) < 60
    assert min(float(line["precision_level"]) for line in lines) >= 0.97


def test_a_batch_can_be_one_json_array(site):
    job = site.api.batch(5, format="json")
    site.api.done(job)
    download = site.api.get(f"/v1/jobs/{job}/result")
    assert download.headers["content-type"] == "application/json"
    assert [row["id"] for row in download.json()] == [f"cell{at}" for at in range(5)]


def test_a_sweep_is_a_job_whose_result_is_json(site):
    job = site.api.submit("/v1/models/cells/sweeps", tables.table(5))
    assert b'"cell4"' in site.api.result(job)
    assert site.api.job(job)["result"]["media_type"] == "application/json"


def test_a_fault_late_in_a_large_file_fails_the_job_by_the_name_that_its_owner_gave_it(site):
    files = {"file": ("../../run 7.csv", tables.large_table() + b"last,high" + b",5" * 7)}
    job = site.api.wait(site.api.post("/v1/models/cells/batches", files=files).json()["id"])
    assert (job["status"], job["attempts"]) == ("failed", 1)
    assert "run 7.csv" in job["error"]
    assert "high" in job["error"]
    refusal = site.api.get(f"/v1/jobs/{job['id']}/result")
    assert (refusal.status_code, refusal.json()["code"]) == (409, "job_not_done")
    assert list(site.folder.parent.rglob("run 7.csv")) == []


def test_training_takes_a_separate_label_file_and_a_refit_repeats_it(site):
    ids, labels, _ = tables.draw(90)
    files = {"file": ("x.csv", tables.table(90)), "labels": ("y.csv", sheet(ids, labels))}
    submitted = site.api.post("/v1/models/two-files/trainings", files=files, data=tables.QUICK)
    first = site.api.done(submitted.json()["id"])
    assert (first["version"], first["active"]) == (1, True)
    assert site.api.get("/v1/models/two-files").json()["members"] == ["cb", "nb"]

    second = site.api.done(site.api.post("/v1/models/two-files/refits").json()["id"])
    assert (second["version"], second["active"]) == (2, False)
    calls = [
        site.api.predict(name, 20).json()["predictions"] for name in ("two-files", "two-files@2")
    ]
    assert calls[0] == calls[1]


def test_an_inspection_says_what_was_understood_and_trains_nothing(site):
    before = site.api.get("/v1/models").json()
    job = site.api.done(site.api.submit("/v1/inspections", tables.table(12, labelled=True)))
    assert (job["inspection"]["rows"], job["inspection"]["columns"]) == (12, len(tables.FEATURES))
    assert site.api.get("/v1/models").json() == before
    assert site.api.get(f"/v1/jobs/{job['id']}/result").json()["code"] == "no_result"


def test_a_running_training_shows_progress_and_can_be_cancelled(site):
    running = site.api.train("endless", tables.ENDLESS, rows=600)
    waiting = site.api.train("patient")
    site.api.wait(running, until=lambda job: job["stage"])
    assert site.api.predict().status_code == 200
    assert [site.api.metric("pincom_jobs", status=s) for s in ("queued", "running")] == [1, 1]
    assert site.api.post(f"/v1/jobs/{running}/cancel").json()["status"] == "cancelled"
    # The only slot for trainings is free again, so the training has really stopped.
    site.api.done(waiting)
    assert site.api.job(running)["status"] == "cancelled"
    assert site.api.get("/v1/models/endless").status_code == 404
    assert running not in site.registry.store.names("jobs")


def test_a_batch_cancelled_while_it_writes_leaves_no_file(site):
    scratch = site.registry.store.scratch_root
    job = site.api.submit("/v1/models/cells/batches", tables.large_table(), format="xlsx")
    wait_for((scratch / job).exists)
    site.api.post(f"/v1/jobs/{job}/cancel").raise_for_status()
    wait_for(lambda: not (scratch / job).exists())
    assert job not in site.registry.store.names("jobs")


def test_true_labels_sent_back_show_the_precision_that_was_delivered(site):
    site.add_model("checked")
    ids, truth, _ = tables.draw(200, seed=1)
    calls = site.api.predict("checked", 200, precision=0.92).json()["predictions"][:150]
    right = [c["predicted_class"] == t for c, t in zip(calls, truth, strict=False) if c["accepted"]]
    batch = site.api.batch(200, "checked", precision=0.92, format="xlsx")
    site.api.done(batch)

    mistaken = site.api.done(site.api.submit(f"/v1/jobs/{batch}/labels", sheet(ids, ["x"] * 200)))
    assert (mistaken["feedback"]["correct"], mistaken["feedback"]["below_promise"]) == (0, True)
    assert "'x'" in mistaken["warnings"][0]

    labels = sheet(ids[:150], truth[:150])
    feedback = site.api.done(site.api.submit(f"/v1/jobs/{batch}/labels", labels))["feedback"]
    assert (feedback["checked"], feedback["correct"]) == (len(right), sum(right))
    assert (feedback["promised"], feedback["below_promise"]) == (0.92, False)
    assert site.api.get("/v1/models/checked/feedback").json() == {"delivered": [feedback]}


@pytest.mark.parametrize(
    ("path", "options", "status", "cause"),
    [
        ("/v1/models/tumours/batches", {}, 404, "no model named 'tumours'"),
        ("/v1/models/cells/batches", {"precision": "high"}, 422, "precision"),
        ("/v1/models/cells/batches", {"precison": "0.5"}, 422, "precison"),
        ("/v1/models/cells@1/trainings", {}, 422, "cannot be a name"),
        ("/v1/models/big/trainings", {"repeats": "10000"}, 422, "less than or equal to 50"),
        ("/v1/models/big/trainings", {"labels": "/etc/hostname"}, 422, "labels"),
        ("/v1/jobs/0123/labels", {}, 404, "no such job"),
    ],
)
def test_a_bad_submission_is_refused_at_once(site, path, options, status, cause):
    refusal = site.api.upload(path, tables.table(5), **options)
    assert refusal.status_code == status
    assert cause in refusal.json()["detail"]


def test_a_submission_without_a_file_names_the_field(site):
    refusal = site.api.post("/v1/models/cells/batches", json={"samples": []})
    assert refusal.status_code == 422
    assert "file" in refusal.json()["detail"]


def test_neither_an_import_path_nor_a_pickle_is_taken_for_a_model(site):
    labelled, path = tables.table(90, labelled=True), "/v1/models/own/trainings"
    imported = site.api.upload(path, labelled, members="sklearn.dummy.DummyClassifier")
    assert (imported.status_code, imported.json()["code"]) == (422, "bad_members")
    pickled = site.api.upload(path, pickle.dumps(tables.trained().card))
    assert pickled.status_code == 422


def test_the_demos_held_out_cells_can_be_downloaded(site):
    lines = site.api.get("/v1/demo/cells").raise_for_status().text.splitlines()
    assert lines[0].startswith("id,")
    assert len(lines) > 10
