"""The state of groups and sinks, a kind for each provider's flag, and the producers' error codes apart from ours."""

import json
from collections import Counter

from alembic import op
from sqlalchemy import BigInteger, Boolean, Column, Connection, Text, column, table, text

from streams.core.events import safe_code

revision = "0005"
down_revision = "0004"

_FLAG_COLUMNS = 'provider, "partition", active, since_ms, heard_ms, operator, failure_class, error_code, detail'
_METRICS = {"scheduled": "reported_errors", "verdict": "reported_errors", "attempt": "call_errors"}


def upgrade() -> None:
    op.add_column("ledger_pipeline", Column("groups", Text))
    op.add_column("ledger_pipeline", Column("sinks", Text))
    op.create_table(
        "ledger_flags",
        Column("provider", Text, primary_key=True),
        Column("kind", Text, primary_key=True),
        Column("partition", BigInteger, primary_key=True),
        Column("active", Boolean, nullable=False),
        *(Column(name, BigInteger, nullable=False) for name in ("since_ms", "heard_ms")),
        *(Column(name, Text) for name in ("operator", "failure_class", "error_code", "detail")),
    )
    op.execute(f"""
        INSERT INTO ledger_flags (kind, {_FLAG_COLUMNS})
        SELECT CASE WHEN "partition" < 0 THEN 'hold' ELSE 'pause' END, {_FLAG_COLUMNS} FROM ledger_providers
    """)
    op.drop_table("ledger_providers")
    _count_errors(op.get_bind())


def _count_errors(connection: Connection) -> None:
    """Of the jobs that are not pruned."""
    query = text("SELECT at_ms, body FROM ledger_events WHERE body LIKE '%\"failure_class\"%'")
    sums: Counter[tuple[int, str, int, str]] = Counter()
    for at_ms, body in connection.execute(query, execution_options={"yield_per": 5000}):
        event = json.loads(body)
        if event.get("failure_class") and (metric := _METRICS.get(event["kind"])):
            for span_ms in (60_000, 3_600_000, 0):
                start_ms = span_ms and at_ms - at_ms % span_ms
                sums[span_ms, metric, start_ms, safe_code(event.get("error_code")) or "none"] += 1
    names = "span_ms", "metric", "start_ms", "key", "value"
    rows = [dict(zip(names, (*key, count), strict=True)) for key, count in sums.items()]
    op.bulk_insert(table("ledger_tallies", *map(column, names)), rows)
