"""Less room and time for each job: its events in its own row, a shorter index, and packed stamps.

The events that are stored already stay in their rows, which are still read, until their jobs are pruned.
"""

import json
from typing import Any

import msgspec
from alembic import op
from sqlalchemy import BigInteger, Column, LargeBinary, Text, text

from streams import progress
from streams.ledger.packed_events import short_id

revision = "0007"
down_revision = "0006"

_REST = "version", "failed_ms", "reported_ms", "partition", "offset", "round", "occurred_ms", "withdrawn"


def upgrade() -> None:
    connection = op.get_bind()
    is_sqlite = connection.dialect.name == "sqlite"
    op.add_column("ledger_jobs", Column("timeline", LargeBinary))
    op.drop_index("ledger_jobs_by_status")
    op.create_index("ledger_jobs_by_status", "ledger_jobs", ["status", "changed_ms"])

    # The view must end up on the new table, and is not dropped, since grants and analysts' own views depend on it.
    if is_sqlite:
        op.execute("PRAGMA legacy_alter_table = ON")  # views do not follow a table that is renamed
        finish = "PRAGMA legacy_alter_table = OFF"
    else:
        query = connection.scalar(text("SELECT pg_get_viewdef('current_translations')"))
        finish = f"CREATE OR REPLACE VIEW current_translations AS {query}"
    op.drop_index("ledger_current_by_time")
    op.rename_table("ledger_current", "ledger_current_before")
    current = op.create_table(
        "ledger_current",
        Column("id", Text, primary_key=True),
        Column("thing", BigInteger, primary_key=True),
        Column("language_to", Text, nullable=False),
        Column("job_key", Text),
        Column("changed_ms", BigInteger, nullable=False),
        Column("stamps", LargeBinary, nullable=False),
        sqlite_with_rowid=False,
    )
    total = connection.scalar(text("SELECT count(*) FROM ledger_current_before"))
    with progress.task("Upgrading the ledger", total, "translations") as task:
        old = connection.execute(text("SELECT * FROM ledger_current_before"), execution_options={"yield_per": 5000})
        for rows in old.mappings().partitions(5000):
            connection.execute(current.insert(), [_packed(dict(row)) for row in rows])
            task.done += len(rows)
    op.create_index("ledger_current_by_time", "ledger_current", ["changed_ms"])
    connection.exec_driver_sql(finish)
    op.drop_table("ledger_current_before")


def _packed(row: dict[str, Any]) -> dict[str, Any]:
    stamps = [
        (
            short_id(stamp["event_id"]),
            None if stamp["job_key"] == row["job_key"] else stamp["job_key"],
            *(stamp[name] for name in _REST),
        )
        for stamp in json.loads(row["stamps"])
    ]
    return row | {"thing": int(row["thing"][:15], 16), "stamps": msgspec.msgpack.encode(stamps)}
