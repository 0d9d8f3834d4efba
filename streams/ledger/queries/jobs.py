"""Finding jobs: by key, by id, or by a filter."""

import re
from collections.abc import Iterable
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict
from sqlalchemy import (
    ColumnElement,
    LargeBinary,
    Select,
    and_,
    case,
    cast,
    exists,
    false,
    func,
    literal,
    null,
    or_,
    select,
)

from streams.core.events import printable
from streams.core.keys import language
from streams.errors import ConfigError
from streams.ledger.bulk import chunks
from streams.ledger.database import Database
from streams.ledger.entries import entry_of
from streams.ledger.filters import JobFilter, Status
from streams.ledger.records import Entry
from streams.ledger.tables import events, jobs

_START_OF_A_KEY = re.compile(r"[0-9a-f]{12,64}")  # a job with no id is shown by the first 12
MAX_FILTER_VALUES, MAX_SEARCH_CHARS = 10_000, 1000
PREVIEW_CHARS = 200
_NOT_IN_A_PREVIEW = "translated_text", "metadata", "letter", "reported_text", "timeline"


class Known(Struct, frozen=True, gc=False):
    status: Status
    reason: str | None  # while it is dead
    round: int


def known(ledger: Database, keys: Iterable[str]) -> dict[str, Known]:
    """Those of the keys that the ledger has. The dedupe table may remember a finished job that it has pruned."""
    query = select(jobs.c.job_key, jobs.c.status, jobs.c.reason, jobs.c.round)
    with ledger.read() as connection:
        return {
            key: Known(status, reason if status == "dlq" else None, round_)
            for chunk in chunks(keys)
            for key, status, reason, round_ in connection.execute(query.where(jobs.c.job_key.in_(chunk)))
        }


def find(ledger: Database, id_or_key: str, tenant: str | None = None, limit: int = 100) -> list[Entry]:
    """One id names several jobs where it went to several languages, or its text was changed. Newest first."""
    query = jobs.select().where(*conditions(ledger, JobFilter(ids=(id_or_key,), tenant=tenant)))
    with ledger.read() as connection:
        rows = connection.execute(query.order_by(jobs.c.changed_ms.desc(), jobs.c.job_key).limit(limit))
        return [entry_of(row) for row in rows]


def find_in_any_case(ledger: Database, id_or_key: str, limit: int = 100) -> list[Entry]:
    """Reads every id, so it is for when `find` has found nothing. The start of a key will do too."""
    text = printable(id_or_key)
    if not ledger.is_sqlite:
        same = func.lower(jobs.c.id) == func.lower(literal(text, jobs.c.id.type))
    elif text.isascii():
        same = jobs.c.id.collate("NOCASE") == text
    else:
        same = func.lower(_casefolded(jobs.c.id)) == text.casefold()
    with ledger.read() as connection:
        ids = connection.scalars(select(jobs.c.id).where(same).distinct().limit(limit)).all()
        keys = connection.scalars(select(jobs.c.job_key).where(_key_starts_with(text)).limit(limit)).all()
    return [entry for name in dict.fromkeys([*ids, *keys]) for entry in find(ledger, name)][:limit]


def by_keys(ledger: Database, keys: Iterable[str]) -> dict[str, Entry]:
    with ledger.read() as connection:
        queries = (jobs.select().where(jobs.c.job_key.in_(chunk)) for chunk in chunks(set(map(printable, keys))))
        return {row.job_key: entry_of(row) for query in queries for row in connection.execute(query)}


def previews() -> Select[Any]:
    """Entries for a list: the start of each source text, and no translation, metadata, letter or timeline."""
    short: dict[str, Any] = dict.fromkeys(_NOT_IN_A_PREVIEW, null())
    short["source_text"] = func.substr(jobs.c.source_text, 1, PREVIEW_CHARS)
    return select(*(short.get(column.name, column).label(column.name) for column in jobs.c))


def previews_of(ledger: Database, keys: list[str]) -> list[Entry]:
    """Of a few jobs."""
    with ledger.read() as connection:
        return [entry_of(row) for row in connection.execute(previews().where(jobs.c.job_key.in_(keys)))]


def conditions(ledger: Database, where: JobFilter, *statuses: Status) -> list[ColumnElement[bool]]:
    if max(len(where.ids), len(where.except_keys), len(where.reasons), len(where.error_codes)) > MAX_FILTER_VALUES:
        raise ConfigError(f"A filter can name at most {MAX_FILTER_VALUES:,} values.")
    where = JobFilter(**{name: _as_stored(value) for name, value in asdict(where).items()})
    found: list[ColumnElement[bool]] = []
    if where.ids:
        found.append(or_(jobs.c.job_key.in_(where.ids), jobs.c.id.in_(where.ids)))
    if where.except_keys:
        found.append(jobs.c.job_key.not_in(where.except_keys))
    if statuses:
        # With ids, the status is hidden from the planner: SQLite would walk its index to save a sort.
        found.append((jobs.c.status + "" if where.ids else jobs.c.status).in_(statuses))
    for column, values in ((jobs.c.reason, where.reasons), (jobs.c.error_code, where.error_codes)):
        if values:
            found.append(func.coalesce(column, "").in_(values))
    equal = {name: getattr(where, name) for name in ("tenant", "provider", "import_id")}
    equal["language_to"] = where.language_to and language(where.language_to)
    found += [func.coalesce(jobs.c[name], "") == value for name, value in equal.items() if value is not None]
    if where.label is not None:  # LIKE would ignore the letter case on one database and not on the other
        found.append(func.replace(jobs.c.labels, literal((where.label,), jobs.c.labels.type), "") != jobs.c.labels)
    if where.since_ms is not None:
        found.append(jobs.c.changed_ms >= where.since_ms)
    if where.until_ms is not None:
        found.append(jobs.c.changed_ms < where.until_ms)
    if where.listed_ms is not None:
        found.append(_listed_before(where.listed_ms))
    if where.search:
        found.append(or_(_contains(ledger, where.search), _key_starts_with(where.search)))
    return found


def _listed_before(time_ms: int) -> ColumnElement[bool]:
    """A job's first failed call changes its status, and so its time, but it stays among the unfinished."""
    is_command_since = events.c.job_key == jobs.c.job_key, events.c.command_id.is_not(None), events.c.at_ms >= time_ms
    was_only_tried = and_(
        jobs.c.status == "retrying", jobs.c.first_seen_ms < time_ms, ~exists().where(*is_command_since)
    )
    return or_(jobs.c.changed_ms < time_ms, was_only_tried)


def _as_stored(value: Any) -> Any:
    """An argument that is not UTF-8 has lone surrogates, which no database takes."""
    if isinstance(value, tuple):
        return tuple(map(printable, value))
    return printable(value) if isinstance(value, str) else value


def _key_starts_with(text: str) -> ColumnElement[bool]:
    """As a range, which the index can answer."""
    start = text.lower()
    return jobs.c.job_key.between(start, start.ljust(64, "f")) if _START_OF_A_KEY.fullmatch(start) else false()


def _contains(ledger: Database, text: str) -> ColumnElement[bool]:
    if len(text) > MAX_SEARCH_CHARS:
        raise ConfigError(f"A search can have at most {MAX_SEARCH_CHARS:,} characters.")
    columns = jobs.c.id, jobs.c.source_text, jobs.c.document_uri, jobs.c.error_message, jobs.c.error_code, jobs.c.note
    if not ledger.is_sqlite:
        return or_(*(column.icontains(text, autoescape=True) for column in columns))
    if text.upper() != text.lower() and not text.isascii():  # SQLite's LIKE knows the cases of ASCII alone
        return or_(*(_casefolded(column).contains(text.casefold(), autoescape=True) for column in columns))
    return or_(*(column.contains(text, autoescape=True) for column in columns))


def _casefolded(column: ColumnElement[str]) -> ColumnElement[str]:
    """On SQLite. Calling Python is slow, so a value in ASCII, as ids and messages are, is left as it is."""
    is_ascii = func.length(column) == func.length(cast(column, LargeBinary))
    return case((is_ascii, column), else_=func.casefold(column))
