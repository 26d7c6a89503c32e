"""Counts of accepted calls that turned out right, kept after their batches have expired."""

from dataclasses import asdict, dataclass

import sqlalchemy as sa
from sqlalchemy import Connection

from pincom.registry.tables import feedback


@dataclass(frozen=True)
class CheckedBatch:
    job_id: str
    name: str
    version: int
    promised: float | None
    checked: int
    correct: int


def record(connection: Connection, batch: CheckedBatch) -> None:
    """Labels sent again for a batch replace the earlier ones."""
    connection.execute(feedback.delete().where(feedback.c.job_id == batch.job_id))
    connection.execute(feedback.insert().values(asdict(batch)))


def batches_of(connection: Connection, name: str) -> list[CheckedBatch]:
    query = feedback.select().where(feedback.c.name == name)
    ordered = query.order_by(feedback.c.version, sa.nulls_last(feedback.c.promised))
    return [CheckedBatch(**row._asdict()) for row in connection.execute(ordered)]
