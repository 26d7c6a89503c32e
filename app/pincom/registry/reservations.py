"""Folders under `versions/` that are being written or removed, and that no version points at.

What a killed process leaves is found here, and not by listing the store: a sweep that is pointed
at the wrong database must not take real models for leftovers.
"""

import sqlalchemy as sa
from sqlalchemy import Connection

from pincom.database import clock
from pincom.errors import ConflictError
from pincom.registry.tables import reservations


def add(connection: Connection, key: str) -> None:
    connection.execute(reservations.insert().values(artifact_key=key, since=clock(connection)))


def end(connection: Connection, key: str) -> bool:
    """False if the reservation had already ended."""
    ended = connection.execute(reservations.delete().where(reservations.c.artifact_key == key))
    return bool(ended.rowcount)


def claim(connection: Connection, key: str) -> None:
    """Call this in the transaction that makes a version point at `key`."""
    if not end(connection, key):
        raise ConflictError(
            "The new version's files waited so long that they were removed as leftovers. Try "
            "again.",
            "reservation_expired",
        )


def made_before(connection: Connection, moment: float) -> list[str]:
    query = sa.select(reservations.c.artifact_key).where(reservations.c.since < moment)
    return list(connection.scalars(query))
