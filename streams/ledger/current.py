"""Which job has the current translation of each tenant's id in each language, for the view `current_translations`.

The order is the sink's. It is kept apart from the jobs, so that pruning the newest brings back no older version.
"""

from collections import defaultdict
from hashlib import sha256
from json.encoder import encode_basestring_ascii as _quoted
from operator import attrgetter
from typing import cast

from msgspec import msgpack
from sqlalchemy import Connection, exists

from streams.core import ordering
from streams.core.events import printable
from streams.core.job import Job
from streams.core.ordering import Stamp
from streams.core.row import Row
from streams.ledger.bulk import find, insert, update
from streams.ledger.packed_events import full_id, short_id
from streams.ledger.projecting.arrivals import Arrival
from streams.ledger.tables import Stored, current, jobs

_ID = cast("Stored", current.c.id.type)
_REST = "version", "failed_ms", "reported_ms", "partition", "offset", "round", "occurred_ms", "withdrawn"
_rest = attrgetter(*_REST)


class CurrentChanges:
    """Successes and withdrawals, in any order and any number of times."""

    def __init__(self) -> None:
        self._stamps: defaultdict[tuple[str, str, str], list[Stamp]] = defaultdict(list)

    def add(self, tenant: str | None, id: str | None, language: str | None, stamp: Stamp) -> None:
        if id and language:
            self._stamps[tenant or "", id, language].append(stamp)

    def add_outcome(self, event: Arrival) -> None:
        """A success, or the dead letter that withdraws one."""
        if event.job_key and event.origin:
            stamp = Stamp(
                event_id=event.event_id,
                job_key=event.job_key,
                version=event.version and printable(event.version),
                failed_ms=event.failed_ms,
                reported_ms=event.reported_ms,
                partition=event.origin["partition"],
                offset=event.origin["offset"],
                round=event.round or 0,
                occurred_ms=event.at_ms,
                withdrawn=event.kind != "success",
            )
            self.add(event.tenant, event.id, event.language_to, stamp)

    def add_row(self, row: Row, job: Job) -> None:
        """From the dedupe table, for an outcome that retention may have deleted."""
        if row.state == "succeeded" or row.reason == "withdrawn":
            stamp = Stamp(
                event_id="",
                job_key=job.key,
                version=job.version,
                failed_ms=job.failed_ms,
                reported_ms=job.reported_ms,
                partition=job.origin["partition"],
                offset=job.origin["offset"],
                round=row.round,
                occurred_ms=row.ended_ms,
                withdrawn=row.state != "succeeded",
            )
            self.add(job.tenant, job.id, job.language_to, stamp)

    def save(self, connection: Connection) -> None:
        ids = [id_ for _, id_, _ in self._stamps]
        if not _ID.changes_none_of(ids):
            ids = list(map(_ID.stored, ids))
        things = dict(zip(zip(ids, map(_thing, self._stamps), strict=True), self._stamps, strict=True))
        stored = {(row[0], row[1]): tuple(row) for row in find(connection, current, things)}
        new, changed = [], []
        for key, names in things.items():
            stamps, before = self._stamps[names], stored.get(key)
            if before:
                stamps = [*_unpacked(before[5], before[3]), *stamps]
            newest, changed_ms = stamps[0], stamps[0].occurred_ms
            if len(stamps) > 1:
                changed_ms, stamps = max(stamp.occurred_ms for stamp in stamps), ordering.worth_keeping(stamps)
                newest = ordering.newest(stamps) if len(stamps) > 1 else stamps[0]
            job_key = None if newest.withdrawn else newest.job_key
            row = *key, names[2], job_key, changed_ms, _packed(stamps, job_key)
            if before is None:
                new.append(row)
            elif row != before:
                changed.append((before, row))
        update(connection, current, changed)
        insert(connection, current, new)


def _thing(names: tuple[str, str, str]) -> int:
    """Sixty bits of a hash of `json.dumps(names)`. They need only tell apart the things that have one id."""
    tenant, id_, language = names
    return int(sha256(f"[{_quoted(tenant)}, {_quoted(id_)}, {_quoted(language)}]".encode()).hexdigest()[:15], 16)


def _packed(stamps: list[Stamp], job_key: str | None) -> bytes:
    """A MessagePack list of each stamp's values, without the job key that the row has."""
    return msgpack.encode(
        [(short_id(each.event_id), None if each.job_key == job_key else each.job_key, *_rest(each)) for each in stamps]
    )


def _unpacked(packed: bytes, job_key: str) -> list[Stamp]:
    return [
        Stamp(event_id=full_id(event_id), job_key=key or job_key, **dict(zip(_REST, rest, strict=True)))
        for event_id, key, *rest in msgpack.decode(packed)
    ]


def forget_unused(connection: Connection, before_ms: int) -> None:
    """While any job has the id, it may yet succeed, and must then be compared with those that have gone."""
    has_job = exists().where(jobs.c.id == current.c.id)
    connection.execute(current.delete().where(current.c.changed_ms < before_ms, ~has_job))
