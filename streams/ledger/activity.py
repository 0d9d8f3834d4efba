"""What Kafka last said of the classifier's and the workers' groups, kept for every reader of the ledger."""

import msgspec
from sqlalchemy import Connection, select

from streams.kafka.groups import Groups
from streams.ledger.tables import pipeline

_LASTS_MS = 30_000


def save(connection: Connection, groups: Groups) -> None:
    connection.execute(pipeline.update().values(groups=msgspec.json.encode(groups).decode()))


def latest(connection: Connection, now_ms: int) -> Groups | None:
    """None if it is too old to go by."""
    stored = connection.scalar(select(pipeline.c.groups))
    groups = msgspec.json.decode(stored, type=Groups) if stored else None
    return groups if groups and now_ms - groups.seen_ms <= _LASTS_MS else None
