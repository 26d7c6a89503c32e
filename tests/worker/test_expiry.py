import time

import pytest

from pincom.artifacts.store import new_id
from pincom.errors import ConflictError
from pincom.jobs import queue
from pincom.jobs.queue import Job
from pincom.registry.catalog import StoredVersion
from pincom.worker.pool import sweep
from tests.harness import tables


def test_a_sweep_removes_expired_jobs_and_stray_uploads_and_nothing_else(deployment):
    registry, version = deployment.registry, deployment.add_model()
    ended, waiting, stray = (Job(new_id(), "batch", "local", "r", "cells", 1, {}) for _ in range(3))
    for key in (ended.input_folder, waiting.input_folder, stray.input_folder, "jobs/notes"):
        with registry.store.publish(key) as folder:
            (folder / "file").touch()
    with registry.database.writing() as connection:
        queue.enqueue(connection, ended, 10)
        queue.enqueue(connection, waiting, 10)
        queue.cancel(connection, ended.id, None)

    sweep(deployment.settings, registry)
    assert len(registry.store.names("jobs")) == 4

    time.sleep(0.01)
    sweep(deployment.settings.model_copy(update={"job_retention_days": 1e-12}), registry)
    assert set(registry.store.names("jobs")) == {waiting.id, "notes"}
    with registry.database.reading() as connection:
        assert [job.id for job in queue.newest(connection, None, 10)] == [waiting.id]
    assert registry.artifact(version).files()


def test_a_sweep_removes_the_artifacts_that_killed_processes_left_and_no_others(deployment):
    registry, version = deployment.registry, deployment.add_model()
    uncommitted = StoredVersion.write(registry.store, registry.reserve(), tables.trained())
    foreign = StoredVersion.write(registry.store, f"versions/{new_id()}", tables.trained())
    sweep(deployment.settings, registry)
    assert len(registry.store.names("versions")) == 3

    time.sleep(0.01)
    sweep(deployment.settings.model_copy(update={"job_timeout_hours": 1e-12}), registry)
    left = {f"versions/{name}" for name in registry.store.names("versions")}
    assert left == {version.artifact_key, foreign.artifact_key}
    with pytest.raises(ConflictError), registry.database.writing() as connection:
        uncommitted.register(connection, "cells", "local", promote=False)
