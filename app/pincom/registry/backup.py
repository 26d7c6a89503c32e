"""The registry as one zip file: its rows as JSON beside its artifacts, fit for any database."""

import json
import re
import shutil
import zipfile
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy import Connection

from pincom.artifacts.artifact import Artifact
from pincom.artifacts.store import flush_to_disk, new_id
from pincom.database import SCHEMA_REVISION
from pincom.errors import ConflictError, InputError, UnavailableError
from pincom.registry import reservations, tables, versions
from pincom.registry.catalog import Registry

_INDEX = "registry.json"
_PART = re.compile(r"\w+\.\w+")


def write_backup(registry: Registry, destination: Path) -> int:
    """Safe while servers run, as artifacts never change. Returns the number of versions."""
    # As the only writer, this sees all tables at one moment.
    with registry.database.writing() as connection:
        rows = {
            table.name: [row._asdict() for row in connection.execute(table.select())]
            for table in tables.BACKED_UP
        }
        stored = versions.all_versions(connection)
    partial = destination.with_name(f".{destination.name}.{new_id()}")
    try:
        # It holds training data, so only its owner may read it.
        partial.touch(mode=0o600)
        with zipfile.ZipFile(partial, "w", strict_timestamps=False) as archive:
            archive.writestr(_INDEX, json.dumps({"schema": SCHEMA_REVISION, "tables": rows}))
            for version in stored:
                for file in registry.artifact(version).files():
                    archive.write(file, f"{version.artifact_key}/{file.name}")
        flush_to_disk(partial)
        partial.replace(destination)
    finally:
        partial.unlink(missing_ok=True)
    return len(stored)


def restore_backup(registry: Registry, source: Path) -> int:
    """Fill an empty registry. Nothing shows in it unless every artifact is sound."""
    with registry.database.reading() as connection:
        _check_empty(connection)
    try:
        with zipfile.ZipFile(source) as archive:
            rows = _rows(archive)
            for row in rows["versions"]:
                row["artifact_key"] = _restore_artifact(registry, archive, row)
    except (zipfile.BadZipFile, KeyError, json.JSONDecodeError) as error:
        raise InputError(
            f"{source} is damaged, or no pincom backup ({error}). Give a file that "
            "`pincom backup` wrote.",
            "bad_backup",
        ) from error
    with registry.database.writing() as connection:
        _check_empty(connection)
        for row in rows["versions"]:
            reservations.claim(connection, row["artifact_key"])
        for table in tables.BACKED_UP:
            if rows[table.name]:
                connection.execute(table.insert(), rows[table.name])
    return len(rows["versions"])


def _rows(archive: zipfile.ZipFile) -> Any:
    index = json.loads(archive.read(_INDEX))
    if index["schema"] > SCHEMA_REVISION:
        raise UnavailableError("A newer pincom wrote this backup. Upgrade.", "newer_database")
    return index["tables"]


def _restore_artifact(registry: Registry, archive: zipfile.ZipFile, row: dict[str, Any]) -> str:
    # Under a new key, so that no name in the archive decides where files go.
    key = registry.reserve()
    with registry.store.publish(key) as folder:
        for member in archive.namelist():
            parent, _, name = member.rpartition("/")
            if parent == row["artifact_key"] and _PART.fullmatch(name):
                with archive.open(member) as packed, (folder / name).open("wb") as unpacked:
                    shutil.copyfileobj(packed, unpacked)
    Artifact(registry.store, key, row["checksum"], f"{row['name']}@{row['number']}").files()
    return key


def _check_empty(connection: Connection) -> None:
    for table in tables.BACKED_UP:
        if connection.scalar(sa.select(sa.func.count()).select_from(table)):
            raise ConflictError(
                f"This registry already has {table.name}, and a restore overwrites nothing. Point "
                "PINCOM_HOME, and PINCOM_DATABASE_URL if you set it, at an empty one.",
                "registry_not_empty",
            )
