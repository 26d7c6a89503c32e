"""Runs on the connection, and inside the transaction, that `pincom.database` hands over."""

from alembic import context

from pincom.database import metadata

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=metadata,
    transactional_ddl=True,
    render_as_batch=True,
)
context.run_migrations()
