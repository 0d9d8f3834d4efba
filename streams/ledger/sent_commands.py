"""The commands that a console has sent. No topic that the ledger reads has one until a worker answers it.

Each is a row of the events about no job, so it is pruned like them, and a rebuild forgets it. It holds no user's text.
"""

import msgspec
from msgspec import Struct
from sqlalchemy import func, select

from streams.ledger.bulk import chunks, upsert
from streams.ledger.database import Database
from streams.ledger.entries import entry_of
from streams.ledger.jobs import previews
from streams.ledger.records import Entry
from streams.ledger.tables import events, jobs

_SENT = "sent"  # in place of the command's id, which would make the row count as an answer
_IS_SENT = events.c.command_id == _SENT


class SentCommand(Struct, frozen=True, kw_only=True):
    plan_id: str
    command_id: str
    action: str
    count: int  # of jobs; of partitions for a pause or a resume
    provider: str | None
    operator: str
    sent_ms: int


_decode = msgspec.json.Decoder(SentCommand).decode


def record(ledger: Database, command: SentCommand) -> None:
    row = {"job_key": "", "event_id": command.plan_id, "at_ms": command.sent_ms, "command_id": _SENT}
    with ledger.write() as connection:
        body = msgspec.json.encode(command).decode()
        upsert(connection, events, [dict.fromkeys(events.c.keys()) | row | {"body": body}])


def find(ledger: Database, plan_id: str) -> SentCommand | None:
    query = select(events.c.body).where(events.c.job_key == "", events.c.event_id == plan_id, _IS_SENT)
    with ledger.read() as connection:
        body = connection.scalar(query)
    return _decode(body) if body else None


def newest(ledger: Database, limit: int) -> list[SentCommand]:
    query = select(events.c.body).where(_IS_SENT).order_by(events.c.at_ms.desc()).limit(limit)
    with ledger.read() as connection:
        return [_decode(body) for body in connection.scalars(query)]


def answer_counts(ledger: Database, command_ids: list[str]) -> dict[str, int]:
    query, found = select(events.c.command_id, func.count()).group_by(events.c.command_id), dict[str, int]()
    with ledger.read() as connection:
        for chunk in chunks(command_ids):
            found.update((id_, count) for id_, count in connection.execute(query.where(events.c.command_id.in_(chunk))))
    return found


def statuses(ledger: Database, command_id: str) -> dict[str, str]:
    """By job key: where each job that a worker has answered for stands now."""
    query = select(jobs.c.job_key, jobs.c.status).join(events, events.c.job_key == jobs.c.job_key)
    with ledger.read() as connection:
        return {row.job_key: row.status for row in connection.execute(query.where(events.c.command_id == command_id))}


def entries(ledger: Database, job_keys: list[str]) -> list[Entry]:
    with ledger.read() as connection:
        return [entry_of(row) for row in connection.execute(previews().where(jobs.c.job_key.in_(job_keys)))]
