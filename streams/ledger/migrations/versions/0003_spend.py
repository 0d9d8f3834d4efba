"""Spend by tenant, provider and language, filled from the timelines and the hourly sums that the ledger has."""

import json
from collections import defaultdict
from typing import Any

from alembic import op
from sqlalchemy import BigInteger, Column, Connection, Double, Integer, Text, text

from streams import progress

revision = "0003"
down_revision = "0002"

_HOUR_MS = 3_600_000
_UNKNOWN = "(unknown)"
_PREFIXES = ("", "possibly_billed_")
_SUMS = [*(prefix + name for prefix in _PREFIXES for name in ("characters", "cost", "unpriced_characters"))]
_SUMS.append("reused_characters")
_TALLIES = {
    "characters": "characters",
    "cost": "cost",
    "unsure_characters": "possibly_billed_characters",
    "unsure_cost": "possibly_billed_cost",
    "reused": "reused_characters",
}

_Sums = defaultdict[tuple[Any, ...], dict[str, float]]  # by span, start, tenant, provider and language


def upgrade() -> None:
    op.add_column("ledger_pipeline", Column("account", Text, nullable=False, server_default=""))
    spend = op.create_table(
        "ledger_spend",
        Column("account", Text, primary_key=True),
        Column("span_ms", BigInteger, primary_key=True),
        Column("start_ms", BigInteger, primary_key=True),
        *(Column(name, Text, primary_key=True) for name in ("tenant", "provider", "language")),
        *(Column(name, Double if name.endswith("cost") else BigInteger, nullable=False) for name in _SUMS),
    )
    op.create_table(
        "ledger_spend_marks",
        Column("topic_id", Text, primary_key=True),
        Column("partition", Integer, primary_key=True),
        Column("account", Text, nullable=False),
        Column("next_offset", BigInteger, nullable=False),
        Column("counted_ms", BigInteger, nullable=False),
    )
    op.create_table(
        "ledger_spend_gaps",
        Column("account", Text, primary_key=True),
        Column("since_ms", BigInteger, primary_key=True),
        Column("until_ms", BigInteger, nullable=False),
    )
    sums = _of_timelines(op.get_bind())
    _add_the_rest(op.get_bind(), sums)
    keys = spend.primary_key.columns.keys()
    op.bulk_insert(spend, [dict(zip(keys, ("", *key), strict=True)) | amounts for key, amounts in sums.items()])


def _empty() -> _Sums:
    return defaultdict(lambda: dict.fromkeys(_SUMS, 0))


def _of_timelines(connection: Connection) -> _Sums:
    query = text("""
        SELECT e.at_ms, e.body, j.tenant, j.language_to FROM ledger_events e JOIN ledger_jobs j ON j.job_key = e.job_key
    """)
    sums = _empty()
    rows = connection.execute(query, execution_options={"yield_per": 5000})
    for at_ms, body, tenant, language in progress.track(rows, "Upgrading the ledger's spend", "events"):
        event = json.loads(body)
        characters = event.get("characters") if event["kind"] in ("attempt", "interrupted") else 0
        if not (characters or event.get("reused")):
            continue
        names = (tenant or "")[:512], event.get("provider", "")[:75], (language or _UNKNOWN)[:40]
        amounts, prefix = (
            sums[_HOUR_MS, at_ms - at_ms % _HOUR_MS, *names],
            _PREFIXES[bool(event.get("possibly_billed"))],
        )
        amounts["reused_characters"] += event.get("reused", 0)
        if characters:
            amounts[f"{prefix}characters"] += characters
            amounts[f"{prefix}cost"] += event.get("cost", 0)
            amounts[f"{prefix}unpriced_characters"] += characters * ("cost" not in event)
    return sums


def _add_the_rest(connection: Connection, sums: _Sums) -> None:
    """The tallies also have the calls of pruned jobs, but only by provider."""
    rest = _empty()
    query = text("SELECT span_ms, start_ms, key, metric, value FROM ledger_tallies WHERE span_ms IN (0, :hour)")
    for span_ms, start_ms, provider, metric, value in connection.execute(query, {"hour": _HOUR_MS}):
        if name := _TALLIES.get(metric):
            rest[span_ms, start_ms, provider[:75]][name] += value if name.endswith("cost") else round(value)
    totals = _empty()
    for (span_ms, start_ms, _, provider, _), amounts in sums.items():
        for name, amount in amounts.items():
            totals[0, 0, "", provider, ""][name] += amount
            for key in ((span_ms, start_ms, provider), (0, 0, provider)):
                rest[key][name] -= amount
    sums |= totals
    for (span_ms, start_ms, provider), amounts in rest.items():
        left = {name: max(0, amount) for name, amount in amounts.items()}
        for prefix in _PREFIXES:
            if not left[f"{prefix}characters"] or left[f"{prefix}cost"] < 1e-9:
                left[f"{prefix}cost"], left[f"{prefix}unpriced_characters"] = 0, left[f"{prefix}characters"]
        unknown = _UNKNOWN if span_ms else ""
        for name, amount in left.items():
            if amount:
                sums[span_ms, start_ms, unknown, provider, unknown][name] += amount
