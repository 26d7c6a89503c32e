"""Which accepted calls turned out right, kept after their batches have expired."""

from dataclasses import asdict, dataclass

import sqlalchemy as sa
from sqlalchemy import Connection

from pincom.database import metadata
from pincom.errors import NotFoundError
from pincom.registry import versions

feedback = sa.Table(
    "feedback",
    metadata,
    sa.Column("job_id", sa.Text, primary_key=True),
    sa.Column("name", sa.Text, sa.ForeignKey("models.name"), nullable=False),
    sa.Column("version", sa.Integer, nullable=False),
    sa.Column("promised", sa.Double),
    sa.Column("checked", sa.Integer, nullable=False),
    sa.Column("correct", sa.Integer, nullable=False),
    sa.Column("sent_at", sa.Double),
    sa.Column("sent_by", sa.Text),
    # Fingerprints in Base64. A record for each would hold the writer's lock for long.
    sa.Column("right_rows", sa.Text),
    sa.Column("wrong_rows", sa.Text),
)


@dataclass(frozen=True)
class CheckedBatch:
    """The last four are None where schema 0002 or older wrote the record."""

    job_id: str
    name: str
    version: int
    promised: float | None
    checked: int
    correct: int
    sent_at: float | None = None
    sent_by: str | None = None
    right_rows: str | None = None
    wrong_rows: str | None = None


def record(connection: Connection, batch: CheckedBatch) -> None:
    """A batch keeps the labels that were sent last, in whatever order their jobs end."""
    same = feedback.c.job_id == batch.job_id
    if not connection.scalar(
        sa.select(sa.exists().where(same, feedback.c.sent_at > batch.sent_at))
    ):
        connection.execute(feedback.delete().where(same))
        connection.execute(feedback.insert().values(asdict(batch)))


def remove(
    connection: Connection, job_id: str, sender: str | None = None, name: str | None = None
) -> None:
    """Labels of another sender or model, where one is given, look as if there were none."""
    query = feedback.delete().where(feedback.c.job_id == job_id)
    if sender is not None:
        query = query.where(feedback.c.sent_by == sender)
    if name is not None:
        query = query.where(feedback.c.name == name)
    if not (job_id.isalnum() and connection.execute(query).rowcount):
        raise NotFoundError(
            "No labels are recorded for this batch. Give the id of the batch itself, as "
            "`pincom models feedback NAME` lists it.",
            "unknown_labels",
        )


def remove_deleted(connection: Connection, name: str) -> None:
    gone = feedback.c.version <= versions.deleted_through(connection, name)
    connection.execute(feedback.delete().where(feedback.c.name == name, gone))


def batches_of(connection: Connection, reference: str) -> list[CheckedBatch]:
    """Of all the model's versions, by version and promise, and then oldest first."""
    name = versions.resolve(connection, reference).name
    query = feedback.select().where(
        feedback.c.name == name, feedback.c.version > versions.deleted_through(connection, name)
    )
    ordered = query.order_by(
        feedback.c.version,
        sa.nulls_last(feedback.c.promised),
        sa.nulls_first(feedback.c.sent_at),
        feedback.c.job_id,
    )
    return [CheckedBatch(**row._asdict()) for row in connection.execute(ordered)]
