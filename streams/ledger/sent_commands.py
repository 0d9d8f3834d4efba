"""The commands that were sent by a user of this ledger. No topic that it reads has one until a worker answers it.

Each is a row of the events about no job, so it is pruned like them, and a rebuild forgets it. It holds no user's text.
"""

from collections.abc import Collection

import msgspec
from more_itertools import partition
from msgspec import Struct
from sqlalchemy import ColumnElement, Connection, func, select

from streams.ledger.bulk import chunks, upsert
from streams.ledger.database import Database
from streams.ledger.tables import events, jobs
from streams.wording import counted

# In place of the command's id, which would make the row count as an answer.
_WAITING, _ANSWERED = "sent", "answered"
_IS_SENT = events.c.command_id.in_((_WAITING, _ANSWERED))
_MOST_WAITING = 1000
_VERBS = {"withdraw": "Roll back", "apply": "Apply a sheet to"}


class SentCommand(Struct, frozen=True, kw_only=True):
    plan_id: str  # the console's; else the command's id
    command_id: str
    action: str
    count: int  # of jobs; of partitions if it is about no job
    provider: str | None
    operator: str
    sent_ms: int
    language_to: str | None = None  # of a redrive that changes it
    forgets: tuple[str, ...] = ()  # the id of each `forget` that went ahead of a rollback, once for each partition

    @property
    def title(self) -> str:
        if self.action in ("pause", "resume"):
            return f"{self.action.capitalize()} {self.provider}"
        if self.action == "forget":
            return "Take answers out of the memory"
        changes = f" into {self.language_to}" * bool(self.language_to) + f" to {self.provider}" * bool(self.provider)
        return f"{_VERBS.get(self.action, self.action.capitalize())} {counted(self.count, 'job')}{changes}"


_decode = msgspec.json.Decoder(SentCommand).decode


def record(ledger: Database, command: SentCommand) -> None:
    with ledger.write() as connection:
        record_in(connection, command)


def record_in(connection: Connection, command: SentCommand) -> None:
    _store(connection, [command], _WAITING)


def find(ledger: Database, plan_id: str) -> SentCommand | None:
    return next(iter(_newest(ledger, 1, _is_of(plan_id), _IS_SENT)), None)


def was_answered(ledger: Database, plan_id: str) -> bool:
    """Whether `waiting` has found all its answers."""
    return bool(_newest(ledger, 1, _is_of(plan_id), events.c.command_id == _ANSWERED))


def newest(ledger: Database, limit: int) -> list[SentCommand]:
    return _newest(ledger, limit, _IS_SENT)


def waiting(ledger: Database) -> list[SentCommand]:
    """Those that a worker has yet to answer, newest first. Marks the others, whose answers may be pruned sooner."""
    unanswered, answered = unanswered_and_answered(ledger)
    if answered:
        with ledger.write() as connection:
            _store(connection, answered, _ANSWERED)
    return unanswered


def unanswered_and_answered(ledger: Database) -> tuple[list[SentCommand], list[SentCommand]]:
    """Of those that are not marked as answered, newest first. It only reads."""
    unsure, answers = _newest(ledger, _MOST_WAITING, events.c.command_id == _WAITING), dict[str, int]()
    query = select(events.c.command_id, func.count()).group_by(events.c.command_id)
    with ledger.read() as connection:
        for chunk in chunks(each.command_id for each in unsure):
            found = connection.execute(query.where(events.c.command_id.in_(chunk)))
            answers.update((command_id, count) for command_id, count in found)
    unanswered, answered = partition(lambda each: answers.get(each.command_id, 0) >= each.count, unsure)
    return list(unanswered), list(answered)


def statuses(ledger: Database, command_id: str) -> dict[str, str]:
    """By job key: where each job that a worker has answered for stands now."""
    query = select(jobs.c.job_key, jobs.c.status).join(events, events.c.job_key == jobs.c.job_key)
    with ledger.read() as connection:
        return {row.job_key: row.status for row in connection.execute(query.where(events.c.command_id == command_id))}


def _is_of(plan_id: str) -> ColumnElement[bool]:
    return (events.c.job_key == "") & (events.c.event_id == plan_id)


def _newest(ledger: Database, limit: int, *wanted: ColumnElement[bool]) -> list[SentCommand]:
    query = select(events.c.body).where(*wanted).order_by(events.c.at_ms.desc()).limit(limit)
    with ledger.read() as connection:
        return [_decode(body) for body in connection.scalars(query)]


def _store(connection: Connection, commands: Collection[SentCommand], state: str) -> None:
    alike = dict.fromkeys(events.c.keys()) | {"job_key": "", "command_id": state}
    rows = [
        alike | {"event_id": each.plan_id, "at_ms": each.sent_ms, "body": msgspec.json.encode(each).decode()}
        for each in commands
    ]
    upsert(connection, events, rows)
