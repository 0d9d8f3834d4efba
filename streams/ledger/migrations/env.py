"""Run by Alembic, inside the caller's transaction."""

from alembic import context

from streams.ledger.tables import VERSION_TABLE

context.configure(connection=context.config.attributes["connection"], version_table=VERSION_TABLE)
context.run_migrations()
