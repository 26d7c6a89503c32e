import time

from pincom.artifacts.store import new_id
from pincom.jobs import queue
from pincom.jobs.queue import Job
from pincom.worker.pool import sweep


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
