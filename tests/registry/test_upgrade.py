"""What schema 0002 wrote opens and restores with its counts."""

import json
import zipfile

import sqlalchemy as sa
from alembic import command

from pincom.database import Database, _create_engine, alembic_config
from pincom.jobs import queue
from pincom.registry import feedback
from pincom.registry.backup import restore_backup, write_backup
from pincom.registry.catalog import Registry
from pincom.settings import Settings
from pincom.workflows.check import delivered
from tests.harness.deployment import Deployment

COUNTS = {"name": "cells", "promised": 0.9, "checked": 50, "correct": 45}
# Version 1 is of a model that was deleted before version 2 was trained.
FEEDBACK = [{"job_id": job, "version": n, **COUNTS} for job, n in [("a", 1), ("b", 2), ("c", 2)]]
JOB = {"kind": "batch", "owner": "key:lab", "request_id": "r", "parameters": {}, "status": "queued"}


def old_backup(folder):
    with Deployment(folder / "source") as source:
        source.registry.delete(str(source.add_model()))
        source.add_model()
        write_backup(source.registry, folder / "new.zip")
    with (
        zipfile.ZipFile(folder / "new.zip") as new,
        zipfile.ZipFile(folder / "old.zip", "w") as old,
    ):
        rows = json.loads(new.read("registry.json"))["tables"] | {"feedback": FEEDBACK}
        old.writestr("registry.json", json.dumps({"schema": "0002", "tables": rows}))
        for name in set(new.namelist()) - {"registry.json"}:
            old.writestr(name, new.read(name))
    return rows


def record(registry):
    with registry.database.reading() as connection:
        pooled = delivered(feedback.batches_of(connection, "cells"))
    return [(one.version, one.batches, one.checked, one.correct) for one in pooled]


def test_an_old_backup_restores_with_its_counts(tmp_path, deployment):
    old_backup(tmp_path)
    restore_backup(deployment.registry, tmp_path / "old.zip")
    assert record(deployment.registry) == [(2, 2, 100, 90)]


def test_an_old_registry_opens_with_its_counts_jobs_and_reservations(tmp_path, database_url):
    settings = Settings(home=tmp_path / "home", database_url=database_url)
    rows = old_backup(tmp_path) | {
        "jobs": [{"id": "b", "attempts": 0, "progress": 0, "created_at": 1, **JOB}],
        "reservations": [{"artifact_key": "versions/left", "since": 1}],
    }
    old = Database(_create_engine(settings))
    with old.writing() as connection:
        command.upgrade(alembic_config(connection), "0002")
        for name in filter(rows.get, rows):
            table = sa.Table(name, sa.MetaData(), autoload_with=connection)
            connection.execute(table.insert(), rows[name])
    old.close()

    with Registry.open(settings) as registry:
        assert record(registry) == [(2, 2, 100, 90)]
        with registry.database.writing() as connection:
            assert queue.claim(connection, 600, 3).id == "b"
            feedback.remove(connection, "b", "key:lab")
        assert record(registry) == [(2, 1, 50, 45)]
