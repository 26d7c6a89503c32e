"""A database that restarts, and a disk that fills."""

import shutil
from pathlib import Path

import pytest

from tests.harness import tables
from tests.harness.deployment import Api, Deployment
from tests.harness.processes import wait_for, with_mount


def test_through_a_database_restart_models_answer_and_a_running_job_finishes(tmp_path, postgres):
    with Deployment(tmp_path, database_url=postgres.new_database(), require_key=True) as deployment:
        deployment.add_model()
        key = deployment.add_key("lab", "train")
        server = deployment.serve()
        api = Api(server.port, key)
        job = api.train("trained")
        api.wait(job, until=lambda job: job["status"] == "running")
        postgres.crash()
        try:
            assert api.predict().status_code == api.get("/healthz").status_code == 200
            refusals = [api.get("/readyz"), api.upload("/v1/models/cells/batches", tables.table(3))]
            assert {(refusal.status_code, refusal.json()["code"]) for refusal in refusals} == {
                (503, "database_unavailable")
            }
            assert "pincom_database_up 0.0" in api.get("/metrics").text
        finally:
            postgres.start()
        assert api.done(job)["version"] == 1
        assert api.get("/readyz").status_code == 200


def test_a_full_disk_gives_clear_failures_and_work_resumes_with_space(tmp_path, database_url):
    disk = tmp_path / "disk"
    disk.mkdir()
    launcher = with_mount("-t tmpfs -o size=8m tmpfs", disk)
    with Deployment(tmp_path) as deployment:
        server = deployment.serve(launcher=launcher, home=disk, database_url=database_url)
        api, ballast = server.api, Path(f"/proc/{server.process.pid}/root{disk}/ballast")
        api.done(api.train("cells"))
        assert api.predict().status_code == 200

        # Room for the upload, and not for its result, which is twice as large.
        upload = tables.table(20_000)
        ballast.write_bytes(bytes(shutil.disk_usage(ballast.parent).free - len(upload) - 200_000))
        failed = api.wait(api.submit("/v1/models/cells/batches", upload))
        assert (failed["status"], failed["code"]) == ("failed", "storage_unavailable")
        assert "No space left" in failed["error"]

        # The failed job's upload is removed a moment later, and would make room again.
        wait_for(lambda: shutil.disk_usage(ballast.parent).free > len(upload))
        with pytest.raises(OSError, match="No space left"):
            ballast.write_bytes(bytes(9 * 2**20))
        refusal = api.upload("/v1/models/cells/batches", upload)
        assert (refusal.status_code, "space" in refusal.json()["detail"]) == (503, True)
        assert api.predict().status_code == 200

        ballast.unlink()
        assert api.result(api.submit("/v1/models/cells/batches", upload)).count(b"\n") == 20_001
