"""`kill -9` servers, workers and task processes at random moments, and check every job.

python -m tests.soak.kills --kills 50 --database postgresql
"""

import itertools
import random
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import click
import httpx
import psutil

from pincom.jobs import queue
from tests.harness import tables
from tests.harness.deployment import Api, Deployment
from tests.harness.fixtures import DATABASES
from tests.harness.postgres import Postgres
from tests.harness.processes import wait_for

BATCH_ROWS = 20_000
OPEN_JOBS = 4
# So many attempts that no job may fail: each must end as done.
SETTINGS = {"job_lease_seconds": 2, "job_attempts": 100}

database_option = click.option("--database", type=click.Choice(DATABASES), default="sqlite")


@contextmanager
def scratch_deployment(database):
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        url = stack.enter_context(Postgres()).new_database() if database == "postgresql" else None
        yield stack.enter_context(Deployment(folder, database_url=url))


class User:
    """Keeps the queue busy, and checks whatever becomes visible as soon as it does."""

    def __init__(self, deployment, port):
        self.registry = deployment.registry
        self.api = Api(port)
        self.table = tables.table(BATCH_ROWS, seed=1)
        file = deployment.folder / "batch.csv"
        file.write_bytes(self.table)
        self.expected = deployment.run("predict", "cells", file)
        self.acknowledged, self.open, self.sound_versions = [], set(), set()
        self.leaving = threading.Event()

    def run(self):
        while self.open or not self.leaving.is_set():
            with suppress(httpx.TransportError):
                self.check()
                if len(self.open) < OPEN_JOBS and not self.leaving.is_set():
                    self.submit()
            time.sleep(0.1)

    def submit(self):
        if len(self.acknowledged) % 2:
            job = self.api.train("trained", {**tables.QUICK, "repeats": 10}, rows=600)
        else:
            job = self.api.submit("/v1/models/cells/batches", self.table)
        self.acknowledged.append(job)
        self.open.add(job)

    def check(self):
        for version in self.registry.versions():
            if version.artifact_key not in self.sound_versions:
                self.registry.artifact(version).files()
                self.sound_versions.add(version.artifact_key)
        for job_id in list(self.open):
            result = self.api.get(f"/v1/jobs/{job_id}/result")
            if result.is_success:
                assert result.content == self.expected, f"job {job_id} showed a wrong result"
            job = self.api.job(job_id)
            assert job["status"] in ("queued", "running", "done"), job
            if job["status"] == "done" and (result.is_success or job["kind"] == "training"):
                self.open.remove(job_id)


class Processes:
    def __init__(self, deployment):
        self.deployment = deployment
        self.server = deployment.serve(**SETTINGS)
        self.worker = deployment.work(**SETTINGS)

    def kill_server(self):
        self._kill(self.server)
        self.server = self.deployment.serve(port=self.server.port, **SETTINGS)

    def kill_worker(self):
        self._kill(self.worker)
        self.worker = self.deployment.work(**SETTINGS)

    def kill_task_process(self):
        victims = wait_for(lambda: self.worker.spawned() + self.server.spawned(), "a task process")
        with suppress(psutil.NoSuchProcess):
            victims[0].kill()

    def _kill(self, program):
        program.kill()
        wait_for(lambda: not program.group(), "the killed process's children to end")


def all_jobs(deployment):
    with deployment.registry.database.reading() as connection:
        return queue.newest(connection, None, 10**6)


def count(deployment, status):
    return sum(job.status == status for job in all_jobs(deployment))


def kill_at_random(deployment, kills, seed):
    """Raises AssertionError if a job is lost, doubled or left running; else returns counts."""
    chance = random.Random(seed)
    deployment.add_model()
    processes = Processes(deployment)
    user = User(deployment, processes.server.port)
    victims = [processes.kill_worker, processes.kill_server, processes.kill_task_process]
    with ThreadPoolExecutor(1) as threads:
        using = threads.submit(user.run)
        try:
            for kill in itertools.islice(itertools.cycle(victims), kills):
                # Jobs must flow again first, or the kills would only ever hit start-ups.
                done = count(deployment, "done")
                wait_for(lambda n=done: using.done() or count(deployment, "done") > n, "a job")
                time.sleep(chance.uniform(0, 1.5))
                kill()
            user.leaving.set()
            wait_for(using.done, "the acknowledged jobs to end")
        finally:
            user.leaving.set()
            user.open = set()
        using.result()
    return audit(deployment, user) | {"kills": kills}


def audit(deployment, user):
    # A job whose 202 was cut off by a kill runs too, though nobody waits for it.
    wait_for(lambda: all(job.status == "done" for job in all_jobs(deployment)), "all jobs to end")
    jobs = all_jobs(deployment)
    assert set(user.acknowledged) <= {job.id for job in jobs}
    kinds = Counter(job.kind for job in jobs)
    assert user.api.metric("pincom_batch_rows_total") == kinds["batch"] * BATCH_ROWS
    registered = [version.version for version in deployment.registry.summary("trained").versions]
    assert sorted(job.version for job in jobs if job.kind == "training") == registered
    return {
        "acknowledged": len(user.acknowledged),
        "batches": kinds["batch"],
        "trainings": kinds["training"],
        "interrupted attempts": sum(job.attempts - 1 for job in jobs),
    }


@click.command(help=__doc__)
@click.option("--kills", type=click.IntRange(1, 1000), default=50)
@click.option("--seed", default=0)
@database_option
def main(kills, seed, database):
    with scratch_deployment(database) as deployment:
        counts = kill_at_random(deployment, kills, seed)
    click.echo(f"{database}: every job finished exactly once. {counts}")


if __name__ == "__main__":
    main()
