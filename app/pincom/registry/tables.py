"""The registry's tables. Times are seconds since 1970, from `database.clock`."""

import sqlalchemy as sa

from pincom.database import metadata

# A row outlives its versions, so that `name@3` can never come to mean another model.
models = sa.Table(
    "models",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("last_number", sa.Integer, nullable=False),
)

versions = sa.Table(
    "versions",
    metadata,
    sa.Column("name", sa.Text, sa.ForeignKey("models.name"), primary_key=True),
    sa.Column("number", sa.Integer, primary_key=True),
    # Promotions form a stack: the version with the highest rank is active, and a rollback pops it.
    sa.Column("promotion_rank", sa.Integer),
    sa.Column("artifact_key", sa.Text, nullable=False),
    sa.Column("checksum", sa.Text, nullable=False),
    sa.Column("created_at", sa.Double, nullable=False),
    sa.Column("created_by", sa.Text, nullable=False),
    sa.Column("labelled_rows", sa.Integer, nullable=False),
    sa.Column("feature_count", sa.Integer, nullable=False),
    sa.Column("class_count", sa.Integer, nullable=False),
    sa.Column("accuracy", sa.Double, nullable=False),
    sa.Column("reachable_precision", sa.Double, nullable=False),
)

events = sa.Table(
    "events",
    metadata,
    sa.Column("name", sa.Text, sa.ForeignKey("models.name"), primary_key=True),
    sa.Column("position", sa.Integer, primary_key=True),
    sa.Column("action", sa.Text, nullable=False),
    sa.Column("version", sa.Integer, nullable=False),
    sa.Column("actor", sa.Text, nullable=False),
    sa.Column("at", sa.Double, nullable=False),
)

keys = sa.Table(
    "keys",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("digest", sa.Text, nullable=False, unique=True),
    sa.Column("scope", sa.Text, nullable=False),
    sa.Column("created_at", sa.Double, nullable=False),
    sa.Column("revoked_at", sa.Double),
)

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

reservations = sa.Table(
    "reservations",
    metadata,
    sa.Column("artifact_key", sa.Text, primary_key=True),
    sa.Column("since", sa.Double, nullable=False),
    sa.Column("discarded", sa.Boolean, nullable=False, server_default=sa.false()),
)

BACKED_UP = (models, versions, events, keys, feedback)
