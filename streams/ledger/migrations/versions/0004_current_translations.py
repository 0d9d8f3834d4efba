"""The view of current translations, filled from the timelines; and `version` and `locale` in the analysts' view."""

import json
from collections import defaultdict
from hashlib import sha256
from itertools import groupby

import msgspec
from alembic import op
from sqlalchemy import BigInteger, Column, Connection, Text, column, table, text

from streams import progress
from streams.core import ordering
from streams.core.ordering import Stamp
from streams.ledger.records import event_of, ms_of

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("ledger_jobs", Column("locale", Text))
    op.create_table(
        "ledger_current",
        Column("thing", Text, primary_key=True),
        Column("id", Text, nullable=False),
        Column("language_to", Text, nullable=False),
        Column("job_key", Text),
        Column("changed_ms", BigInteger, nullable=False),
        Column("stamps", Text, nullable=False),
    )
    op.create_index("ledger_current_by_time", "ledger_current", ["changed_ms"])
    _fill(op.get_bind())
    _views()


def _views() -> None:
    is_sqlite = op.get_bind().dialect.name == "sqlite"
    time = "datetime({} / 1000, 'unixepoch')" if is_sqlite else "to_timestamp({} / 1000.0)"
    # The topics are read in any order, and may have gaps, so the text may be of an earlier round that was withdrawn.
    text_stands = "outcome_mark = state_mark"
    if is_sqlite:  # on PostgreSQL this would drop its grants
        op.execute("DROP VIEW failed_translations")
    op.execute(f"""
        CREATE {"" if is_sqlite else "OR REPLACE"} VIEW failed_translations AS SELECT
            id, tenant, source_text, language_from, language_to, error_code, error_message,
            producer_retries + calls AS retry_count,
            {time.format("last_call_ms")} AS last_retry_at,
            status,
            CASE WHEN status IN ('dlq', 'discarded') THEN reason END AS reason,
            job_key, priority, metadata, provider,
            CASE WHEN {text_stands} THEN translated_text END AS translated_text,
            {time.format("first_success_ms")} AS first_success_at,
            coalesce(calls_cost, success_cost) AS cost,
            version,
            coalesce(locale, language_to) AS locale
        FROM ledger_jobs
    """)
    op.execute(f"""
        CREATE VIEW current_translations AS SELECT
            j.tenant, j.id, j.language_to, coalesce(j.locale, j.language_to) AS locale, j.version,
            j.translated_text, j.artifact_uri, j.source_text, j.language_from, j.format, j.provider, j.metadata,
            {time.format("j.changed_ms")} AS translated_at,
            j.job_key
        FROM ledger_current c JOIN ledger_jobs j ON j.job_key = c.job_key AND j.language_to = c.language_to
        WHERE j.status = 'success' AND {text_stands} AND (j.translated_text IS NOT NULL OR j.artifact_uri IS NOT NULL)
    """)


def _fill(connection: Connection) -> None:
    query = text("""
        SELECT j.job_key, j.tenant, j.id, j.language_to, j.version, e.at_ms, e.body
        FROM ledger_jobs j JOIN ledger_events e ON e.job_key = j.job_key
        WHERE j.first_success_ms IS NOT NULL OR j.reason = 'withdrawn' ORDER BY j.id, j.job_key, e.at_ms
    """)
    rows = connection.execute(query, execution_options={"yield_per": 5000})
    things: defaultdict[tuple[str, str, str], list[Stamp]] = defaultdict(list)
    timelines = progress.track(groupby(rows, lambda row: row[:5]), "Upgrading the ledger's translations", "jobs")
    for (key, tenant, id_, language, version), timeline in timelines:
        if len(things) >= 10_000 and next(reversed(things))[1] != id_:  # the jobs of one id are saved together
            _save(connection, things)
        reports = {}  # by origin: when the producer's call failed, which only the classifier's event has
        for *_, at_ms, body in timeline:
            if not (event := event_of(body)).origin:
                continue
            origin = event.origin["partition"], event.origin["offset"]
            if event.job and event.job.failed_at:
                reports[origin] = ms_of(event.job.failed_at)
            if (event.kind == "success" or event.withdrawn_event_id) and id_ and language:
                stamp = Stamp(
                    event_id=event.event_id,
                    job_key=key,
                    version=version,
                    failed_ms=reports.get(origin),
                    reported_ms=None,
                    partition=origin[0],
                    offset=origin[1],
                    round=event.round or 0,
                    occurred_ms=at_ms,
                    withdrawn=event.kind != "success",
                )
                things[tenant or "", id_, language].append(stamp)
    _save(connection, things)


def _save(connection: Connection, things: dict[tuple[str, str, str], list[Stamp]]) -> None:
    rows = []
    for names, stamps in things.items():
        newest = ordering.newest(kept := ordering.worth_keeping(stamps))
        rows.append(
            {
                "thing": sha256(json.dumps(names).encode()).hexdigest()[:32],
                "id": names[1],
                "language_to": names[2],
                "job_key": None if newest.withdrawn else newest.job_key,
                "changed_ms": max(stamp.occurred_ms for stamp in stamps),
                "stamps": msgspec.json.encode(kept).decode(),
            }
        )
    if rows:
        connection.execute(table("ledger_current", *map(column, rows[0])).insert(), rows)
    things.clear()
