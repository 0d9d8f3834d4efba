"""Which job has the current translation of each tenant's id in each language, for the view `current_translations`.

The order is the sink's. It is kept apart from the jobs, so that pruning the newest brings back no older version.
"""

import json
from collections import defaultdict
from hashlib import sha256

import msgspec
from sqlalchemy import Connection, exists, select

from streams.core import ordering
from streams.core.events import printable
from streams.core.job import Job
from streams.core.ordering import Stamp
from streams.core.row import Row
from streams.ledger.bulk import chunks, upsert
from streams.ledger.records import Arrival, ms_of
from streams.ledger.tables import current, jobs

_stamps_of = msgspec.json.Decoder(list[Stamp]).decode


class CurrentChanges:
    """Successes and withdrawals, in any order and any number of times."""

    def __init__(self) -> None:
        self._stamps: defaultdict[tuple[str, str, str], list[Stamp]] = defaultdict(list)

    def add(self, tenant: str | None, id: str | None, language: str | None, stamp: Stamp) -> None:
        if id and language:
            self._stamps[tenant or "", id, language].append(stamp)

    def add_outcome(self, arrival: Arrival) -> None:
        event, content = arrival.event, arrival.content
        if (event.kind == "success" or event.withdrawn_event_id) and event.job_key and event.origin:
            stamp = Stamp(
                event_id=event.event_id,
                job_key=event.job_key,
                version=content.version and printable(content.version),
                failed_ms=ms_of(content.failed_at) if content.failed_at else None,
                reported_ms=ms_of(content.reported_at) if content.reported_at else None,
                partition=event.origin["partition"],
                offset=event.origin["offset"],
                round=event.round or 0,
                occurred_ms=arrival.at_ms,
                withdrawn=event.kind != "success",
            )
            self.add(content.tenant, content.id, content.language_to, stamp)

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
        for chunk in chunks(self._stamps):
            things = {sha256(json.dumps(names).encode()).hexdigest()[:32]: names for names in chunk}
            query = select(current.c.thing, current.c.stamps).where(current.c.thing.in_(things))
            before = {thing: _stamps_of(stamps) for thing, stamps in connection.execute(query)}
            rows = []
            for thing, names in things.items():
                stamps = [*before.get(thing, ()), *self._stamps[names]]
                kept = ordering.worth_keeping(stamps) if len(stamps) > 1 else stamps
                newest = ordering.newest(kept) if len(kept) > 1 else kept[0]
                rows.append(
                    {
                        "thing": thing,
                        "id": names[1],
                        "language_to": names[2],
                        "job_key": None if newest.withdrawn else newest.job_key,
                        "changed_ms": max(stamp.occurred_ms for stamp in stamps),
                        "stamps": msgspec.json.encode(kept).decode(),
                    }
                )
            upsert(connection, current, rows)


def forget_unused(connection: Connection, before_ms: int) -> None:
    """While any job has the id, it may yet succeed, and must then be compared with those that have gone."""
    has_job = exists().where(jobs.c.id == current.c.id)
    connection.execute(current.delete().where(current.c.changed_ms < before_ms, ~has_job))
