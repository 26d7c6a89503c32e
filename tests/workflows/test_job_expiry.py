import time

import pytest

from pincom.artifacts.store import new_id
from pincom.errors import ConflictError
from pincom.jobs import queue
from pincom.jobs.queue import Job
from pincom.registry.catalog import StoredVersion
from pincom.workflows.jobs import remove_expired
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

    remove_expired(deployment.settings, registry)
    assert len(registry.store.names("jobs")) == 4

    time.sleep(0.01)
    remove_expired(deployment.settings.model_copy(update={"job_retention_days": 1e-12}), registry)
    assert set(registry.store.names("jobs")) == {waiting.id, "notes"}
    with registry.database.reading() as connection:
        assert [job.id for job in queue.newest(connection, None, 10)] == [waiting.id]
    assert registry.artifact(version).files()


def test_a_sweep_removes_the_artifacts_that_killed_processes_left_and_no_others(deployment):
    registry, version = deployment.registry, deployment.add_model()
    uncommitted = StoredVersion.write(registry.store, registry.reserve(), tables.trained())
    foreign = StoredVersion.write(registry.store, f"versions/{new_id()}", tables.trained())
    remove_expired(deployment.settings, registry)
    assert len(registry.store.names("versions")) == 3

    time.sleep(0.01)
    remove_expired(deployment.settings.model_copy(update={"job_timeout_hours": 1e-12}), registry)
    left = {f"versions/{name}" for name in registry.store.names("versions")}
    assert left == {version.artifact_key, foreign.artifact_key}
    with pytest.raises(ConflictError), registry.database.writing() as connection:
        uncommitted.register(connection, "cells", "local", promote=False)


def test_files_go_outside_the_writers_lock_and_a_sweep_ends_what_a_kill_left(
    deployment, monkeypatch
):
    registry, version = deployment.registry, deployment.add_model()
    late = StoredVersion.write(registry.store, registry.reserve(), tables.trained())

    def killed_while_removing(_):
        with pytest.raises(ConflictError), registry.database.writing() as connection:
            late.register(connection, "cells", "local", promote=False)
        raise SystemExit

    registry.discard(version.artifact_key)
    with monkeypatch.context() as patch:
        patch.setattr(registry.store, "remove", killed_while_removing)
        with pytest.raises(SystemExit):
            registry.discard(late.artifact_key)
    remove_expired(deployment.settings, registry)
    assert [f"versions/{name}" for name in registry.store.names("versions")] == [
        version.artifact_key
    ]


def test_files_that_could_not_be_removed_are_not_forgotten(deployment, monkeypatch):
    registry = deployment.registry
    deployment.add_model()
    with monkeypatch.context() as patch:
        patch.setattr(registry.store, "remove", lambda _: None)
        registry.delete("cells")
    remove_expired(deployment.settings, registry)
    assert registry.store.names("versions") == []


def test_a_sweep_spares_the_files_of_a_job_that_waited_long(sqlite_deployment):
    registry, job = sqlite_deployment.registry, Job(new_id(), "batch", "local", "r", "cells", 1, {})
    with registry.database.writing() as connection:
        queue.enqueue(connection, job, 10)
    with registry.store.working_for(job.id).scratch() as folder:
        time.sleep(0.01)
        remove_expired(
            sqlite_deployment.settings.model_copy(update={"job_timeout_hours": 1e-12}), registry
        )
        assert folder.exists()
