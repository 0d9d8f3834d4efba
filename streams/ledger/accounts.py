"""Whose spend the ledger shows, which records that spend has counted, and which it has missed.

An account is the spend of one pipeline. A ledger that is used for another keeps the old account, apart from the new.
"""

import uuid
from collections.abc import Mapping
from typing import NamedTuple

from sqlalchemy import Connection, func, select

from streams.kafka.reading import Place
from streams.ledger import packed_events
from streams.ledger.bulk import upsert
from streams.ledger.tables import events, jobs, pipeline, positions, spend_gaps, spend_marks

UNKNOWN = "(unknown)"  # in place of a tenant or a language

_FIRST = ""


class Mark(NamedTuple):
    """How far a partition had been counted when the ledger was last emptied."""

    next_offset: int = 0
    counted_ms: int = 0  # of a topic that has replaced another, and may begin with copies of its records

    def covers(self, offset: int, at_ms: int) -> bool:
        return offset < self.next_offset or at_ms <= self.counted_ms


class Gap(NamedTuple):
    since_ms: int  # 0 if it is not known
    until_ms: int


def current(connection: Connection) -> str:
    return connection.scalar(select(pipeline.c.account)) or _FIRST


def marks(connection: Connection, topic_ids: Mapping[Place, str]) -> dict[Place, Mark]:
    """A partition has none until the ledger has been rebuilt, or has had a gap."""
    stored = _marks_by_id(connection)
    return {place: stored[key] for place, topic_id in topic_ids.items() if (key := (topic_id, place[1])) in stored}


def carry_over(connection: Connection, topic_ids: Mapping[Place, str], *, has_moved: bool, now_ms: int) -> str:
    """For before the ledger is emptied. Returns the account of these topics.

    `has_moved` says that they are the same pipeline's even if the ledger knows none of them.
    """
    old = connection.execute(pipeline.select()).first()
    if old is None:
        return _FIRST
    stored = _marks_by_id(connection)
    for row in connection.execute(positions.select()).all():
        mark = stored.get((row.topic_id, row.partition), Mark())
        stored[row.topic_id, row.partition] = mark = mark._replace(next_offset=max(mark.next_offset, row.next_offset))
        _save(connection, old.account, row.topic_id, row.partition, mark)
    known = connection.scalar(select(spend_marks.c.account).where(spend_marks.c.topic_id.in_(topic_ids.values())))
    account: str = known if known is not None else old.account if has_moved else uuid.uuid4().hex
    read_before = {topic_id for topic_id, _ in stored}  # a partition that is added to one of these has no copies
    if account == old.account and not read_before.issuperset(topic_ids.values()):
        counted_ms = min(now_ms, _latest_event_ms(connection) or old.current_ms or 0)
        for (_, partition), topic_id in topic_ids.items():
            if topic_id not in read_before:
                _save(connection, account, topic_id, partition, Mark(0, counted_ms))
    return account


def note_gap(connection: Connection, account: str, gap: Gap) -> None:
    upsert(connection, spend_gaps, [{"account": account, **gap._asdict()}])


def gaps(connection: Connection, account: str, since_ms: int | None, until_ms: int | None) -> list[Gap]:
    """Those that reach into the period."""
    query = select(spend_gaps.c.since_ms, spend_gaps.c.until_ms).where(spend_gaps.c.account == account)
    found = sorted(Gap(*row) for row in connection.execute(query))
    return [gap for gap in found if gap.until_ms > (since_ms or 0) and (until_ms is None or gap.since_ms < until_ms)]


def _latest_event_ms(connection: Connection) -> int:
    timelines = connection.scalars(select(jobs.c.timeline), execution_options={"yield_per": 5000})
    packed = max(map(packed_events.latest_ms, timelines), default=0)
    return max(packed, connection.scalar(select(func.max(events.c.at_ms))) or 0)


def _marks_by_id(connection: Connection) -> dict[tuple[str, int], Mark]:
    rows = connection.execute(spend_marks.select())
    return {(row.topic_id, row.partition): Mark(row.next_offset, row.counted_ms) for row in rows}


def _save(connection: Connection, account: str, topic_id: str, partition: int, mark: Mark) -> None:
    upsert(
        connection, spend_marks, [{"topic_id": topic_id, "partition": partition, "account": account, **mark._asdict()}]
    )
