"""Dask, with a real scheduler and real worker processes on loopback."""

import sys
import threading
from contextlib import ExitStack

import numpy as np
import pytest
from distributed import Client

from pincom.cluster import connect
from pincom.datasets.files import InputFiles
from pincom.errors import UnavailableError
from pincom.schemas.options import BatchOptions, TrainOptions
from pincom.settings import Settings
from pincom.workflows.predict import Predictor, predict_file
from pincom.workflows.train import fit_files
from tests.harness import tables
from tests.harness.processes import Program, clean_environment, free_port


class Dask(ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.folder, port = folder, free_port()
        self.address = f"tcp://127.0.0.1:{port}"
        self.settings = Settings(home=folder, dask_address=self.address)
        self._start("scheduler", "--port", str(port)).wait_for_port(port)
        self.client = self.enter_context(Client(self.address, set_as_default=False))
        self.workers = []

    def scale_to(self, count):
        while len(self.workers) < count:
            self.workers.append(
                self._start("worker", self.address, "--no-nanny", "--nthreads", "1")
            )
        self.client.wait_for_workers(count, timeout=120)

    def kill_one(self):
        self.workers.pop(0).kill()

    def tasks_run(self):
        return sum(self.client.run(lambda dask_worker: dask_worker.state.executed_count).values())

    def _start(self, role, *arguments):
        loopback = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        command = [sys.executable, "-m", "dask", role, *arguments, *loopback]
        return self.enter_context(Program(command, clean_environment(), self.folder / "dask.log"))


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with Dask(tmp_path_factory.mktemp("dask")) as running:
        yield running


@pytest.fixture
def dask(cluster):
    cluster.scale_to(2)
    return cluster


def calls(scorer, scores):
    return tables.records(scorer, scores)


def test_training_with_a_worker_killed_midway_gives_the_local_model(dask, tmp_path):
    file = tmp_path / "cells.csv"
    file.write_bytes(tables.table(150, labelled=True))
    options = TrainOptions(members=["rf", "svm", "knn", "nb"], folds=5, repeats=3)
    once = threading.Lock()

    def kill_midway(stage, done, total):
        if 1 < done < total / 2 and once.acquire(blocking=False):
            dask.kill_one()

    with connect(dask.settings):
        remote = fit_files(InputFiles(file), options, kill_midway)
    assert len(dask.workers) == 1
    assert dask.tasks_run() > 0
    local = fit_files(InputFiles(file), options)
    assert remote.card == local.card
    rows = tables.draw(50, seed=2)[2]
    assert calls(remote.scorer, remote.scorer.score(rows)) == calls(
        local.scorer, local.scorer.score(rows)
    )


def test_blocks_scored_with_a_worker_killed_midway_give_the_local_calls(dask):
    scorer = tables.trained().scorer
    blocks = np.split(tables.draw(600, seed=2)[2], 30)

    def blocks_with_a_kill():
        yield from blocks[:10]
        dask.kill_one()
        yield from blocks[10:]

    with connect(dask.settings) as score_blocks:
        scored = list(score_blocks(scorer, blocks_with_a_kill()))
    assert [calls(scorer, scores) for scores in scored] == [
        calls(scorer, scorer.score(block)) for block in blocks
    ]


def test_a_batch_job_runs_on_the_cluster_and_writes_the_local_file(dask, sqlite_deployment):
    sqlite_deployment.add_model()
    file, local = (sqlite_deployment.folder / name for name in ("cells.csv", "calls.csv"))
    file.write_bytes(tables.table(3000, seed=1))
    predict_file(Predictor(tables.trained().scorer), InputFiles(file), BatchOptions(), local)
    before = dask.tasks_run()
    api = sqlite_deployment.serve(dask_address=dask.address).api
    assert api.result(api.batch(3000)) == local.read_bytes()
    assert dask.tasks_run() > before


def test_an_address_that_cannot_be_a_scheduler_gets_a_message(tmp_path):
    settings = Settings(home=tmp_path, dask_address="tcp://127.0.0.1:port")
    with pytest.raises(UnavailableError, match="PINCOM_DASK_ADDRESS"), connect(settings):
        pytest.fail("it connected")
