"""What was last seen of the consumer groups and of the sinks, kept for every reader of the ledger."""

import msgspec
from sqlalchemy import Connection, select

from streams.kafka.groups import Groups
from streams.ledger.tables import pipeline
from streams.sink.watching import SinkState

_LASTS_MS = 30_000


def save(connection: Connection, groups: Groups) -> None:
    connection.execute(pipeline.update().values(groups=msgspec.json.encode(groups).decode()))


def latest(connection: Connection, now_ms: int) -> Groups | None:
    """None if it is too old to go by."""
    stored = connection.scalar(select(pipeline.c.groups))
    groups = msgspec.json.decode(stored, type=Groups) if stored else None
    return groups if groups and now_ms - groups.seen_ms <= _LASTS_MS else None


def save_sink(connection: Connection, sink: SinkState) -> None:
    others = [each for each in sinks(connection, sink.seen_ms) if each.name != sink.name]
    connection.execute(pipeline.update().values(sinks=msgspec.json.encode([*others, sink]).decode()))


def sinks(connection: Connection, now_ms: int) -> list[SinkState]:
    """Those that were seen lately. Processes that share the ledger may each have another."""
    stored = msgspec.json.decode(connection.scalar(select(pipeline.c.sinks)) or "[]", type=list[SinkState])
    return [each for each in stored if now_ms - each.seen_ms <= _LASTS_MS]
