"""Record which rows feedback counts, which jobs are short, and which artifacts are discarded."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("feedback", sa.Column("sent_at", sa.Double))
    for name in ("sent_by", "right_rows", "wrong_rows"):
        op.add_column("feedback", sa.Column(name, sa.Text))
    op.execute("UPDATE feedback SET sent_by = (SELECT owner FROM jobs WHERE jobs.id = job_id)")
    op.add_column("jobs", sa.Column("size", sa.BigInteger))
    op.create_index("ix_jobs_owner_started_at", "jobs", ["owner", "started_at"])
    op.add_column(
        "reservations",
        sa.Column("discarded", sa.Boolean, nullable=False, server_default=sa.false()),
    )
