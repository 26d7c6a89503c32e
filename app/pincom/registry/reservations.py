"""Folders under `versions/` that are being written or removed, and that no version points at.

What a killed process leaves is found here, and not by listing the store: a sweep that is pointed
at the wrong database must not take real models for leftovers.
"""

import sqlalchemy as sa
from sqlalchemy import Connection

from pincom.database import clock
from pincom.errors import ConflictError
from pincom.registry.tables import reservations, versions


def add(connection: Connection, key: str, discarded: bool = False) -> None:
    row = {"artifact_key": key, "since": clock(connection), "discarded": discarded}
    connection.execute(reservations.insert().values(row))


def end(connection: Connection, key: str) -> None:
    connection.execute(reservations.delete().where(reservations.c.artifact_key == key))


def claim(connection: Connection, key: str) -> None:
    """Call this in the transaction that makes a version point at `key`."""
    open_to_claim = (reservations.c.artifact_key == key) & ~reservations.c.discarded
    if not connection.execute(reservations.delete().where(open_to_claim)).rowcount:
        raise ConflictError(
            "The new version's files waited so long that they were removed as leftovers. Try "
            "again.",
            "reservation_expired",
        )


def discard(connection: Connection, key: str) -> None:
    """Unless a version points at `key`, none ever can, so its files may go without a lock."""
    if not connection.scalar(sa.select(sa.exists().where(versions.c.artifact_key == key))):
        end(connection, key)
        add(connection, key, discarded=True)


def discard_older(connection: Connection, moment: float) -> None:
    older = reservations.update().where(reservations.c.since < moment)
    connection.execute(older.values(discarded=True))


def discarded(connection: Connection) -> list[str]:
    query = sa.select(reservations.c.artifact_key).where(reservations.c.discarded)
    return list(connection.scalars(query))
