"""The queue's tables. Times are seconds since 1970, from `database.clock`."""

import sqlalchemy as sa

from pincom.database import metadata

jobs = sa.Table(
    "jobs",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("owner", sa.Text, nullable=False),
    sa.Column("request_id", sa.Text, nullable=False),
    sa.Column("model", sa.Text),
    sa.Column("version", sa.Integer),
    sa.Column("parameters", sa.JSON, nullable=False),
    sa.Column("status", sa.Text, nullable=False, index=True),
    sa.Column("attempts", sa.Integer, nullable=False),
    # New for each attempt. It names the attempt's files, and only its holder may finish the job.
    sa.Column("lease", sa.Text),
    sa.Column("lease_ends_at", sa.Double),
    sa.Column("stage", sa.Text),
    sa.Column("progress", sa.Double, nullable=False),
    sa.Column("outcome", sa.JSON),
    sa.Column("created_at", sa.Double, nullable=False),
    sa.Column("started_at", sa.Double),
    sa.Column("finished_at", sa.Double),
    # The input's bytes, if the job should be short.
    sa.Column("size", sa.BigInteger),
    sa.Index("ix_jobs_owner_started_at", "owner", "started_at"),
)

# Counts that outlive the jobs that added to them, for metrics that are right on every replica.
totals = sa.Table(
    "job_totals",
    metadata,
    sa.Column("model", sa.Text, primary_key=True),
    sa.Column("counter", sa.Text, primary_key=True),
    sa.Column("total", sa.BigInteger, nullable=False),
)
