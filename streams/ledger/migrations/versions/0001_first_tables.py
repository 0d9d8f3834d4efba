"""The first tables, and the analysts' view."""

from alembic import op
from sqlalchemy import BigInteger, Boolean, Column, Double, Integer, PrimaryKeyConstraint, Text, text

revision = "0001"
down_revision = None


def upgrade() -> None:
    _jobs()
    _others()
    op.create_index("ledger_jobs_by_status", "ledger_jobs", ["status", "changed_ms", "job_key"])
    op.create_index("ledger_jobs_by_id", "ledger_jobs", ["id"])
    for name, table, columns in [
        ("ledger_jobs_by_due_time", "ledger_jobs", ["due_ms", "tier"]),
        ("ledger_events_by_command", "ledger_events", ["command_id"]),
        ("ledger_events_unsent", "ledger_events", ["unsent_ms"]),
        ("ledger_events_timeouts", "ledger_events", ["urgency", "at_ms", "stage"]),
    ]:
        is_set = text(f"{columns[0]} IS NOT NULL")
        op.create_index(name, table, columns, sqlite_where=is_set, postgresql_where=is_set)
    _view()


def _view() -> None:
    is_sqlite = op.get_bind().dialect.name == "sqlite"
    time = "datetime({} / 1000, 'unixepoch')" if is_sqlite else "to_timestamp({} / 1000.0)"
    op.execute(f"""
        CREATE VIEW failed_translations AS SELECT
            id, tenant, source_text, language_from, language_to, error_code, error_message,
            producer_retries + calls AS retry_count,
            {time.format("last_call_ms")} AS last_retry_at,
            status,
            CASE WHEN status IN ('dlq', 'discarded') THEN reason END AS reason,
            job_key, priority, metadata, provider, translated_text,
            {time.format("first_success_ms")} AS first_success_at,
            coalesce(calls_cost, success_cost) AS cost
        FROM ledger_jobs
    """)


def _jobs() -> None:
    op.create_table(
        "ledger_jobs",
        Column("job_key", Text, nullable=False),
        Column("status", Text, nullable=False),
        Column("round", BigInteger, nullable=False),
        Column("changed_ms", BigInteger, nullable=False),
        Column("first_seen_ms", BigInteger),
        Column("id", Text),
        Column("tenant", Text),
        Column("version", Text),
        Column("provider", Text),
        Column("language_from", Text),
        Column("language_to", Text),
        Column("format", Text),
        Column("priority", BigInteger, nullable=False),
        Column("import_id", Text),
        Column("characters", BigInteger, nullable=False),
        Column("tier", Text),
        Column("due_ms", BigInteger),
        Column("reason", Text),
        Column("failure_class", Text),
        Column("error_code", Text),
        Column("reported_code", Text),
        Column("producer_retries", BigInteger, nullable=False),
        Column("attempts", BigInteger, nullable=False),
        Column("calls", BigInteger, nullable=False),
        Column("last_call_ms", BigInteger),
        Column("first_success_ms", BigInteger),
        Column("calls_cost", Double),
        Column("success_cost", Double),
        Column("resolved_by", Text),
        Column("labels", Text, nullable=False),
        Column("note", Text),
        Column("purged", Boolean, nullable=False),
        Column("state_mark", BigInteger, nullable=False),
        Column("outcome_mark", BigInteger, nullable=False),
        Column("error_mark", BigInteger, nullable=False),
        Column("heard_ms", BigInteger, nullable=False),
        Column("error_message", Text),
        Column("document_uri", Text),
        Column("artifact_uri", Text),
        Column("source_text", Text),
        Column("translated_text", Text),
        Column("metadata", Text),
        Column("letter", Text),
        PrimaryKeyConstraint("job_key"),
    )


def _others() -> None:
    op.create_table(
        "ledger_pipeline",
        Column("generation", Text, nullable=False),
        Column("prefix", Text, nullable=False),
        Column("current_ms", BigInteger),
        PrimaryKeyConstraint("generation"),
    )
    op.create_table(
        "ledger_positions",
        Column("topic", Text, nullable=False),
        Column("partition", Integer, nullable=False),
        Column("topic_id", Text, nullable=False),
        Column("next_offset", BigInteger, nullable=False),
        Column("seeded_offset", BigInteger, nullable=False),
        PrimaryKeyConstraint("topic", "partition"),
    )
    op.create_table(
        "ledger_events",
        Column("job_key", Text, nullable=False),
        Column("event_id", Text, nullable=False),
        Column("at_ms", BigInteger, nullable=False),
        Column("command_id", Text),
        Column("unsent_ms", BigInteger),
        Column("urgency", Integer),
        Column("stage", Text),
        Column("body", Text, nullable=False),
        PrimaryKeyConstraint("job_key", "event_id"),
    )
    op.create_table(
        "ledger_providers",
        Column("provider", Text, nullable=False),
        Column("partition", BigInteger, nullable=False),
        Column("active", Boolean, nullable=False),
        Column("since_ms", BigInteger, nullable=False),
        Column("heard_ms", BigInteger, nullable=False),
        Column("operator", Text),
        Column("failure_class", Text),
        Column("error_code", Text),
        Column("detail", Text),
        PrimaryKeyConstraint("provider", "partition"),
    )
    op.create_table(
        "ledger_tallies",
        Column("span_ms", BigInteger, nullable=False),
        Column("metric", Text, nullable=False),
        Column("start_ms", BigInteger, nullable=False),
        Column("key", Text, nullable=False),
        Column("value", Double, nullable=False),
        PrimaryKeyConstraint("span_ms", "metric", "start_ms", "key"),
    )
