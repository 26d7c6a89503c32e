import pytest

from pincom.artifacts.store import new_id
from pincom.errors import ConflictError
from pincom.jobs import queue
from pincom.jobs.queue import Job
from pincom.registry.catalog import StoredVersion
from pincom.schemas.jobs import JobOutcome
from pincom.workflows.jobs import Done, record
from tests.harness import tables


@pytest.fixture
def training(deployment):
    """A running training job, and what its task handed back."""
    registry = deployment.registry
    with registry.database.writing() as connection:
        job = Job(
            new_id(),
            "training",
            "key:lab",
            "r",
            "cells",
            None,
            {"options": {}, "deleted_through": 0},
        )
        queue.enqueue(connection, job, 10)
        job = queue.claim(connection, 600, 3)
    stored = StoredVersion.write(registry.store, registry.reserve(), tables.trained())
    return job, Done(JobOutcome(), counts={"rows": 5}, new_version=stored)


def test_recording_an_outcome_twice_has_the_effect_of_once(deployment, training):
    with deployment.registry.database.writing() as connection:
        assert record(connection, *training)
        assert record(connection, *training)
        assert queue.all_totals(connection) == [("cells", "rows", 5)]
    (version,) = deployment.registry.summary("cells").versions
    assert version.created_by == "key:lab"


def test_a_training_cancelled_at_the_last_moment_registers_nothing(deployment, training):
    with deployment.registry.database.writing() as connection:
        queue.cancel(connection, training[0].id, None)
        assert not record(connection, *training)
    assert deployment.registry.models() == []


def test_a_model_deleted_at_the_last_moment_stays_deleted(deployment, training):
    deployment.registry.delete(deployment.add_model().name)
    with pytest.raises(ConflictError), deployment.registry.database.writing() as connection:
        record(connection, *training)
    assert deployment.registry.models() == []
