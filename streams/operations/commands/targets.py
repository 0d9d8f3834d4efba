"""The jobs that a plan is about."""

from collections.abc import Collection

from msgspec import Struct
from sqlalchemy import ColumnElement, func, select

from streams import progress
from streams.errors import ConfigError
from streams.ledger.database import Database
from streams.ledger.filters import JobFilter
from streams.ledger.tables import jobs
from streams.operations.scope import scope


class Target(Struct, frozen=True, gc=False):
    job_key: str
    id: str | None = None
    round: int | None = None  # the command is refused if the job has changed since
    provider: str | None = None
    characters: int = 0
    reason: str | None = None
    labels: tuple[str, ...] = ()
    tier: str | None = None  # with the time: where to find the record of a job that no worker has yet
    first_seen_ms: int | None = None
    tenant: str | None = None
    language_to: str | None = None


def find_targets(ledger: Database, wanted: list[ColumnElement[bool]], limit: int | None) -> list[Target]:
    if limit is not None and not 0 < limit < 2**31:
        raise ConfigError("The limit must be at least 1, and below two thousand million.")
    own = {"provider": func.coalesce(jobs.c.fallback_from, jobs.c.provider)}  # where its next call would go
    query = select(*(own.get(name, jobs.c[name]) for name in Target.__struct_fields__)).where(*wanted)
    with ledger.read() as connection, progress.task("Finding the jobs"):
        rows = connection.execute(query.order_by(jobs.c.changed_ms, jobs.c.job_key).limit(limit))
        return [Target(*row) for row in rows]


def scope_of(where: JobFilter | None, targets: Collection[Target]) -> str:
    return scope(where, (target.tenant for target in targets), (target.language_to for target in targets))
