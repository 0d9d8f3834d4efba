"""Whether a success came from a fallback, or was copied with no call. No earlier success was either."""

from alembic import op
from sqlalchemy import Column, Text

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("ledger_jobs", Column("fallback_from", Text))
    op.add_column("ledger_jobs", Column("copied", Text))
