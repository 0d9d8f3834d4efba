"""The tables. A change here needs a migration in migrations/versions, and REVISION set to its name."""

from collections.abc import Sequence
from typing import Any

import msgspec
from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Dialect,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    PrimaryKeyConstraint,
    Table,
    Text,
    TypeDecorator,
)

from streams.core.events import printable
from streams.ledger.records import Entry, ProviderFlag

REVISION = "0007"
VERSION_TABLE = "ledger_version"

_MAX_INDEXED_CHARS = 600  # PostgreSQL refuses an index entry of more than about 2,700 bytes


class Stored(TypeDecorator[Any]):
    """Any text. PostgreSQL refuses NUL and SQLite's functions stop at it, so it is kept as its symbol."""

    impl, cache_ok = Text, True

    def stored(self, value: Any) -> str:
        return printable(value).replace("\0", "␀")

    def changes_none_of(self, values: Sequence[Any]) -> bool:
        """Whether all are stored as they are, which is far quicker to see for many at once."""
        text = "".join(filter(None, values))
        return "\0" not in text and printable(text) == text

    def process_bind_param(self, value: Any, dialect: Dialect) -> str | None:
        return None if value is None else self.stored(value)


class _Indexed(Stored):
    cache_ok = True

    def stored(self, value: str) -> str:
        text = super().stored(value)
        return text[: 4 * _MAX_INDEXED_CHARS if text.isascii() else _MAX_INDEXED_CHARS]

    def changes_none_of(self, values: Sequence[Any]) -> bool:
        return max(map(len, filter(None, values)), default=0) <= _MAX_INDEXED_CHARS and super().changes_none_of(values)


class _Short(Stored):
    """One of several texts that share an index entry."""

    cache_ok = True

    def __init__(self, most_bytes: int) -> None:
        super().__init__()
        self.most_bytes = most_bytes

    def stored(self, value: str) -> str:
        return super().stored(value).encode()[: self.most_bytes].decode(errors="ignore")

    def changes_none_of(self, values: Sequence[Any]) -> bool:
        return False


class _Lines(Stored):
    """Each item between two line ends, so that one can be looked for as a substring."""

    cache_ok = True

    def stored(self, value: tuple[str, ...]) -> str:
        return super().stored("\n".join(["", *(item.replace("\n", " ") for item in value), ""])) if value else ""

    def changes_none_of(self, values: Sequence[Any]) -> bool:
        return False

    def process_result_value(self, value: str | None, dialect: Dialect) -> tuple[str, ...]:
        return lines_of(value)


def lines_of(stored: str | None) -> tuple[str, ...]:
    return tuple(stored.split("\n")[1:-1]) if stored else ()


def _columns(record: type[msgspec.Struct], *indexed: str) -> list[Column[Any]]:
    """A column for each field of the record, in its order."""
    kinds: dict[object, Any] = {bytes | None: LargeBinary, tuple[str, ...]: _Lines}
    kinds |= {int: BigInteger, int | None: BigInteger, float | None: Double, bool: Boolean}
    return [
        Column(
            field.name,
            _Indexed if field.name in indexed else kinds.get(field.type, Stored),
            nullable=field.default is None,
        )
        for field in msgspec.structs.fields(record)
    ]


def _only_with(name: str, *columns: Column[Any]) -> Index:
    """An index of the few rows where its first column is set."""
    return Index(name, *columns, sqlite_where=columns[0].is_not(None), postgresql_where=columns[0].is_not(None))


metadata = MetaData()

# At most one row. `generation` changes with each rebuild, which tells other projectors to start again.
pipeline = Table(
    "ledger_pipeline",
    metadata,
    Column("generation", Text, primary_key=True),
    Column("prefix", Text, nullable=False),
    Column("current_ms", BigInteger),
    Column("account", Text, nullable=False, server_default=""),
    Column("groups", Text),  # JSON
    Column("sinks", Text),  # JSON
)

positions = Table(
    "ledger_positions",
    metadata,
    Column("topic", Text, primary_key=True),
    Column("partition", Integer, primary_key=True),
    Column("topic_id", Text, nullable=False),
    Column("next_offset", BigInteger, nullable=False),
    Column("seeded_offset", BigInteger, nullable=False),  # what is before it was written before the table was read
)

jobs = Table("ledger_jobs", metadata, *_columns(Entry, "id", "tier"), PrimaryKeyConstraint("job_key"))
# Without the job key, which would triple its size: lists sort the jobs of one millisecond as they read them.
Index("ledger_jobs_by_status", jobs.c.status, jobs.c.changed_ms)
Index("ledger_jobs_by_id", jobs.c.id)
_only_with("ledger_jobs_by_due_time", jobs.c.due_ms, jobs.c.tier)

# The events that are not packed into their job's row.
events = Table(
    "ledger_events",
    metadata,
    Column("job_key", Stored, primary_key=True),  # empty if the event is about no known job
    Column("event_id", Stored, primary_key=True),
    Column("at_ms", BigInteger, nullable=False),
    Column("command_id", _Indexed),
    Column("unsent_ms", BigInteger),  # set until the webhook has taken it
    Column("urgency", Integer),  # with the stage: of a timeout
    Column("stage", Stored),
    Column("body", Text, nullable=False),
)
_only_with("ledger_events_by_command", events.c.command_id)
_only_with("ledger_events_unsent", events.c.unsent_ms)
_only_with("ledger_events_timeouts", events.c.urgency, events.c.at_ms, events.c.stage)

providers = Table(
    "ledger_flags", metadata, *_columns(ProviderFlag, "provider"), PrimaryKeyConstraint("provider", "kind", "partition")
)

# Sums that are kept as events arrive, so that no overview has to count rows.
tallies = Table(
    "ledger_tallies",
    metadata,
    Column("span_ms", BigInteger, primary_key=True),  # a minute, an hour, or 0 for no bound in time
    Column("metric", Text, primary_key=True),
    Column("start_ms", BigInteger, primary_key=True),
    Column("key", _Indexed, primary_key=True),
    Column("value", Double, nullable=False),
)

# One row for each tenant, id and language that has had a success.
current = Table(
    "ledger_current",
    metadata,
    Column("id", _Indexed, primary_key=True),  # first, so that ids which come in order are written to few pages
    Column("thing", BigInteger, primary_key=True),  # a hash of the three
    Column("language_to", Stored, nullable=False),
    Column("job_key", Text),  # of the newest; none if that is withdrawn
    Column("changed_ms", BigInteger, nullable=False),
    Column("stamps", LargeBinary, nullable=False),  # see current.py
    sqlite_with_rowid=False,
)
Index("ledger_current_by_time", current.c.changed_ms)

spend = Table(
    "ledger_spend",
    metadata,
    Column("account", Text, primary_key=True),
    Column("span_ms", BigInteger, primary_key=True),  # a minute, an hour, or 0 for a provider's total
    Column("start_ms", BigInteger, primary_key=True),
    Column("tenant", _Short(2048), primary_key=True),  # empty for none
    Column("provider", _Short(300), primary_key=True),
    Column("language", _Short(160), primary_key=True),
    *(
        Column(prefix + name, Double if name == "cost" else BigInteger, nullable=False)
        for prefix in ("", "possibly_billed_")
        for name in ("characters", "cost", "unpriced_characters")
    ),
    Column("reused_characters", BigInteger, nullable=False),
)

spend_marks = Table(
    "ledger_spend_marks",
    metadata,
    Column("topic_id", Text, primary_key=True),
    Column("partition", Integer, primary_key=True),
    Column("account", Text, nullable=False),
    Column("next_offset", BigInteger, nullable=False),
    Column("counted_ms", BigInteger, nullable=False),
)

spend_gaps = Table(
    "ledger_spend_gaps",
    metadata,
    Column("account", Text, primary_key=True),
    Column("since_ms", BigInteger, primary_key=True),
    Column("until_ms", BigInteger, nullable=False),
)

KEPT_BY_A_REBUILD = (spend, spend_marks, spend_gaps)
