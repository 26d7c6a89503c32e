import pytest

from pincom.jobs import uploads
from tests.harness import tables
from tests.harness.deployment import Api, Deployment

BATCHES, TABLE = "/v1/models/cells/batches", tables.table(20)


def keep(api, content=TABLE):
    kept = api.upload("/v1/uploads", content)
    assert kept.status_code == 201
    return kept.json()["id"]


def use(api, upload, path=BATCHES):
    return api.post(path, data={"upload": upload})


def test_one_upload_serves_several_jobs_also_after_a_refusal(site):
    api = site.api
    expected, upload = api.result(api.submit(BATCHES, TABLE)), keep(api)
    refusal = use(api, upload, "/v1/models/unlabelled/trainings")
    assert (refusal.status_code, refusal.json()["detail"][:9]) == (422, "cells.csv")
    assert [api.result(use(api, upload).json()["id"]) for _ in range(2)] == [expected] * 2


def test_a_file_beside_an_upload_is_refused(site):
    assert site.api.upload(BATCHES, TABLE, upload=keep(site.api)).status_code == 422


def test_a_key_displaces_only_its_own_uploads_and_the_total_is_bounded(tmp_path):
    with Deployment(
        tmp_path, require_key=True, max_queued_jobs=2, max_kept_uploads=3
    ) as deployment:
        deployment.add_model()
        port = deployment.serve("--no-jobs").port
        ours, theirs = (
            deployment.enter_context(Api(port, deployment.add_key(name, "predict")))
            for name in ("ours", "theirs")
        )
        foreign = keep(theirs)
        *displaced, kept, _ = (keep(ours) for _ in range(5))
        refusal = theirs.upload("/v1/uploads", TABLE)
        assert (refusal.status_code, refusal.json()["code"]) == (429, "uploads_full")
        assert len(deployment.registry.store.names("uploads")) == 3
        for upload in (*displaced, foreign, f"../uploads/{kept}"):
            assert use(ours, upload).json()["code"] == "unknown_upload"
        assert use(ours, kept).status_code == use(theirs, foreign).status_code == 202


def test_an_upload_expires(sqlite_deployment, monkeypatch):
    store = sqlite_deployment.registry.store
    with (sqlite_deployment.folder / "empty").open("w+b") as stream:
        upload, _ = uploads.keep(store, uploads.SentFile("a.csv", stream), "local", 5, 5)
    monkeypatch.setattr(uploads, "KEPT_SECONDS", -1)
    with pytest.raises(LookupError, match="expire"):
        uploads.reopen(store, upload, "local")
    uploads.expire(store)
    assert store.names("uploads") == []
