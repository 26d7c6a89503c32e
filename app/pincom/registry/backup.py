"""The registry as one zip file: its rows as JSON beside its artifacts, fit for any database."""

import json
import re
import shutil
import zipfile
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy import Connection

from pincom.artifacts.artifact import Artifact
from pincom.database import SCHEMA_REVISION
from pincom.errors import ConflictError, InputError, UnavailableError
from pincom.registry import feedback, keys, versions
from pincom.registry.catalog import Registry, claim_reservation
from pincom.registry.versions import Version

_TABLES = (versions.models, versions.versions, versions.events, keys.keys, feedback.feedback)
_INDEX = "registry.json"
_PART = re.compile(r"\w+\.\w+")


def write_backup(registry: Registry, destination: Path) -> int:
    """Write the registry as it was at one moment of the call. Returns the number of versions."""
    rows, stored = _snapshot(registry)
    if not any(rows.values()):
        # Most likely this is the wrong folder, and the destination holds the right one's backup.
        raise InputError(
            "This registry is empty, so there is nothing to back up. Check PINCOM_HOME, and "
            "PINCOM_DATABASE_URL if you set it.",
            "registry_empty",
        )
    with zipfile.ZipFile(destination, "w") as archive:
        copied: set[str] = set()
        while version := next((one for one in stored if one.artifact_key not in copied), None):
            try:
                _pack(registry.artifact(version), archive)
            except UnavailableError:
                # If it was deleted meanwhile, go on from this later moment.
                rows, stored = _snapshot(registry)
                if any(one.artifact_key == version.artifact_key for one in stored):
                    raise
            copied.add(version.artifact_key)
        archive.writestr(_INDEX, json.dumps({"schema": SCHEMA_REVISION, "tables": rows}))
    return len(stored)


def _snapshot(registry: Registry) -> tuple[dict[str, Any], list[Version]]:
    with registry.database.snapshot() as connection:
        rows = {
            table.name: [row._asdict() for row in connection.execute(table.select())]
            for table in _TABLES
        }
        return rows, versions.all_versions(connection)


def _pack(artifact: Artifact, archive: zipfile.ZipFile) -> None:
    for name in artifact.files():
        with archive.open(f"{artifact.key}/{name}", "w", force_zip64=True) as packed:
            artifact.copy(name, packed)


def restore_backup(registry: Registry, source: Path) -> int:
    """Fill an empty registry. Nothing shows in it unless every artifact is sound."""
    with registry.database.reading() as connection:
        _check_empty(connection)
    # Discarding spares what a version has claimed, so it removes only a failure's files.
    with ExitStack() as afterwards:
        try:
            with zipfile.ZipFile(source) as archive:
                rows = _rows(archive)
                for row in rows["versions"]:
                    # A new key, so that no name in the archive decides where files go.
                    afterwards.callback(registry.discard, key := registry.reserve())
                    _unpack(registry, archive, row, key)
                    row["artifact_key"] = key
        except (zipfile.BadZipFile, KeyError, json.JSONDecodeError) as error:
            raise InputError(
                f"{source} is damaged, or no pincom backup ({error}). Give a file that "
                "`pincom backup` wrote.",
                "bad_backup",
            ) from error
        _insert(registry, rows)
    return len(rows["versions"])


def _insert(registry: Registry, rows: dict[str, Any]) -> None:
    with registry.database.writing() as connection:
        _check_empty(connection)
        for row in rows["versions"]:
            claim_reservation(connection, row["artifact_key"])
        for table in _TABLES:
            if rows[table.name]:
                connection.execute(table.insert(), rows[table.name])


def _rows(archive: zipfile.ZipFile) -> Any:
    index = json.loads(archive.read(_INDEX))
    if index["schema"] > SCHEMA_REVISION:
        raise UnavailableError("A newer pincom wrote this backup. Upgrade.", "newer_database")
    return index["tables"]


def _unpack(registry: Registry, archive: zipfile.ZipFile, row: dict[str, Any], key: str) -> None:
    with registry.store.publish(key) as folder:
        for member in archive.namelist():
            parent, _, name = member.rpartition("/")
            if parent == row["artifact_key"] and _PART.fullmatch(name):
                with archive.open(member) as packed, (folder / name).open("wb") as unpacked:
                    shutil.copyfileobj(packed, unpacked)
    Artifact(registry.store, key, row["checksum"], f"{row['name']}@{row['number']}").files()


def _check_empty(connection: Connection) -> None:
    for table in _TABLES:
        if connection.scalar(sa.select(sa.func.count()).select_from(table)):
            raise ConflictError(
                f"This registry already has {table.name}, and a restore overwrites nothing. Point "
                "PINCOM_HOME, and PINCOM_DATABASE_URL if you set it, at an empty one.",
                "registry_not_empty",
            )
