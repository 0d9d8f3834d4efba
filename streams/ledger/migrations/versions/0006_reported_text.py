"""A job's text as it was reported, where a redrive has corrected it. A rebuild fills it in for earlier corrections."""

from alembic import op
from sqlalchemy import Column, Text

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.add_column("ledger_jobs", Column("reported_text", Text))
