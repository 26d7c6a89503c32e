"""Record the artifacts that no version points at, so that leftovers can be removed."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "reservations",
        sa.Column("artifact_key", sa.Text, primary_key=True),
        sa.Column("since", sa.Double, nullable=False),
    )
