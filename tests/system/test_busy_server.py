"""A server whose models are deleted or damaged, or whose queue is full, while it works."""

import psutil
import pytest

from pincom.worker.process import _NICENESS
from tests.harness import tables
from tests.harness.deployment import Api
from tests.harness.processes import wait_for


def running(job):
    return job["status"] == "running"


def suspend_long_slots(program, count):
    """A job in one of them then runs for ever, and takes no processor from the test."""
    niceness = min(psutil.Process().nice() + _NICENESS, 19)

    def started():
        found = [process for process in program.group() if process.nice() == niceness]
        return len(found) == count and found

    for process in wait_for(started, f"{count} slots for long jobs"):
        process.suspend()


def test_a_training_or_refit_does_not_bring_back_a_model_deleted_meanwhile(deployment):
    deployment.add_model()
    api = deployment.serve("--no-jobs").api
    begun = [api.train("cells"), api.post("/v1/models/cells/refits").json()["id"]]
    api.delete("/v1/models/cells").raise_for_status()
    deployment.work()
    for job in map(api.wait, begun):
        assert (job["status"], job["code"]) == ("failed", "model_deleted")
    assert deployment.registry.models() == []

    assert api.done(api.train("cells"))["active"]
    endless = api.train("cells", tables.ENDLESS, rows=600)
    api.wait(endless, until=lambda job: job["stage"])
    api.delete("/v1/models/cells").raise_for_status()
    assert api.wait(endless)["code"] == "model_deleted"
    assert deployment.registry.store.names("versions") == []


def test_overwriting_a_loaded_scorer_changes_no_answer(sqlite_deployment):
    version = sqlite_deployment.add_model()
    api = sqlite_deployment.serve().api
    answer, calls = api.predict(rows=30).json(), api.result(api.batch())
    file = sqlite_deployment.registry.store.fetch(f"{version.artifact_key}/scorer.joblib")
    for content in (bytes(file.stat().st_size), b""):
        file.write_bytes(content)
        assert api.predict(rows=30).json() == answer
        assert api.result(api.batch()) == calls


@pytest.mark.parametrize(
    ("database_url", "apart"),
    [("sqlite", False), ("postgresql", True)],
    ids=["in the server", "in a worker"],
    indirect=["database_url"],
)
def test_short_jobs_pass_the_trainings_that_fill_the_slots_and_the_queue(deployment, apart):
    deployment.add_model()
    limits = {"job_slots": None, "max_queued_jobs": 2, "require_key": True}
    server = deployment.serve(*["--no-jobs"] * apart, **limits)
    suspend_long_slots(deployment.work(**limits) if apart else server, 2)
    api, other = (Api(server.port, deployment.add_key(name, "train")) for name in "ab")
    trainings = [api.train("endless", tables.ENDLESS, rows=600) for _ in range(2)]
    wait_for(lambda: all(running(api.job(job)) for job in trainings))
    waiting = [api.train("endless", tables.ENDLESS, rows=600) for _ in range(2)]
    assert api.upload("/v1/models/x/trainings", tables.table(9, labelled=True)).status_code == 429

    batch, labelled = api.done(api.batch())["id"], tables.table(30, labelled=True)
    for path in (f"/v1/jobs/{batch}/labels", "/v1/inspections", "/v1/models/cells/sweeps"):
        api.done(api.submit(path, labelled))
    statuses = [api.job(job)["status"] for job in trainings + waiting]
    assert statuses == ["running", "running", "queued", "queued"]

    theirs = other.train("theirs")
    api.post(f"/v1/jobs/{trainings[0]}/cancel")
    other.done(theirs)


def test_a_short_job_that_runs_long_gives_way_and_keeps_its_attempts(sqlite_deployment):
    sqlite_deployment.add_model()
    server = sqlite_deployment.serve()
    suspend_long_slots(server, 1)
    api = server.api
    api.wait(api.train("endless", tables.ENDLESS, rows=600), until=running)
    slow = api.submit("/v1/models/cells/batches", tables.large_table(), format="xlsx")
    api.wait(slow, until=running)
    api.done(api.batch())
    assert api.wait(slow, until=running)["attempts"] == 1
