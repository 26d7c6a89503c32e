"""Workers and servers that die, hang or are told to stop."""

import signal

from tests.harness import tables
from tests.harness.processes import wait_for
from tests.soak.kills import kill_at_random


def test_jobs_finish_exactly_once_through_kills_at_random_moments(deployment):
    counts = kill_at_random(deployment, kills=3, seed=0)
    assert counts["batches"] > 0
    assert counts["trainings"] > 0


def test_a_job_that_keeps_killing_its_process_fails_and_the_worker_goes_on(deployment):
    deployment.add_model()
    server = deployment.serve(job_attempts=2)
    deadly = server.api.train("endless", tables.ENDLESS, rows=600)
    for attempt in (1, 2):
        server.api.wait(deadly, until=lambda job, n=attempt: job["attempts"] == n)
        for process in wait_for(server.spawned):
            process.kill()
    job = server.api.wait(deadly)
    assert (job["status"], job["code"], job["attempts"]) == ("failed", "worker_died", 2)
    assert server.api.result(server.api.batch())


def test_a_frozen_worker_that_wakes_cannot_finish_the_job_a_second_time(sqlite_deployment):
    deployment = sqlite_deployment
    api = deployment.serve("--no-jobs").api
    frozen = deployment.work(job_lease_seconds=1)
    job = api.train("cells")
    api.wait(job, until=lambda job: job["status"] == "running")
    # Frozen between its transactions: inside one, it would hold SQLite's lock.
    with deployment.registry.database.writing():
        frozen.process.send_signal(signal.SIGSTOP)
    deployment.work()
    assert api.done(job)["attempts"] == 2

    frozen.process.send_signal(signal.SIGCONT)
    assert frozen.stop() == 0
    assert [version.number for version in deployment.registry.versions()] == [1]


def test_a_job_past_its_time_limit_fails(sqlite_deployment):
    api = sqlite_deployment.serve(job_timeout_hours=0.0003).api
    assert api.wait(api.train("endless", tables.ENDLESS, rows=600))["code"] == "job_timeout"


def test_on_sigterm_an_open_request_is_answered_and_a_long_job_goes_back(deployment):
    deployment.add_model()
    server = deployment.serve("--no-jobs")
    worker = deployment.work(shutdown_seconds=0)
    job = server.api.train("endless", tables.ENDLESS, rows=600)
    server.api.wait(job, until=lambda job: job["status"] == "running")
    assert worker.stop() == 0
    returned = server.api.job(job)
    assert (returned["status"], returned["attempts"]) == ("queued", 0)

    body = server.api.build_request("POST", "/", json=tables.request_body()).read()

    def body_sent_across_the_signal():
        yield body[:10]
        server.api.get("/healthz")
        server.process.terminate()
        wait_for(lambda: "Shutting down" in server.log.read_text())
        yield body[10:]

    answer = server.api.post("/v1/models/cells/predict", content=body_sent_across_the_signal())
    assert answer.status_code == 200
    assert server.process.wait() == 0
    assert wait_for(lambda: not worker.group() and not server.group())


def test_on_sigterm_a_server_lets_its_running_job_finish(sqlite_deployment):
    server = sqlite_deployment.serve(shutdown_seconds=170)
    server.api.wait(server.api.train("cells"), until=lambda job: job["status"] == "running")
    assert server.stop() == 0
    assert sqlite_deployment.registry.resolve("cells").number == 1
