"""What was billed, possibly billed and reused, by time, tenant, provider and language. It is never deleted.

Kafka cannot give it back once `audit` has expired. So a rebuild keeps it, and `accounts` says what it has counted.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypeAlias, get_args

from msgspec import Struct
from sqlalchemy import ColumnElement, Connection, func, select

from streams.core.policy import ProviderFacts
from streams.errors import ConfigError
from streams.ledger import accounts
from streams.ledger.bulk import upsert
from streams.ledger.database import Database
from streams.ledger.projecting.arrivals import Arrival
from streams.ledger.projecting.fold import CALLS
from streams.ledger.records import Entry, time_of
from streams.ledger.tables import spend
from streams.ledger.tallies import HOUR_MS, MINUTE_MS, MINUTES_KEPT_MS
from streams.wording import counted, when

Dimension: TypeAlias = Literal["tenant", "provider", "language", "day"]
DIMENSIONS: tuple[Dimension, ...] = get_args(Dimension)

_DAY_MS = 24 * HOUR_MS
_EVER = 0  # the span of a provider's total, which spares the overview a sum over all time
_KEYS = spend.primary_key.columns.keys()
_SUMS = [column.name for column in spend.c if not column.primary_key]


class Amounts(Struct, frozen=True):
    characters: int
    cost: float | None  # of those that had a price when they were billed; none if none had
    possibly_billed_characters: int  # in calls whose answer was lost; not part of the above
    possibly_billed_cost: float | None
    reused_characters: int  # that came from the memory, and were not billed
    saved_cost: float | None  # what they would cost at today's prices
    unpriced_characters: int  # of `characters`, those that `cost` leaves out

    def pairs(self) -> list[tuple[int, float | None]]:
        """Billed, possibly billed and reused: the characters of each, and their price."""
        unsure = self.possibly_billed_characters, self.possibly_billed_cost
        return [(self.characters, self.cost), unsure, (self.reused_characters, self.saved_cost)]


class Line(Struct, frozen=True):
    names: tuple[str | None, ...]  # one for each dimension
    amounts: Amounts


class Report(Struct, frozen=True):
    by: tuple[Dimension, ...]
    lines: list[Line]  # in the order of their names
    total: Amounts
    notes: list[str]  # in which ways the figures are not all that was asked for

    @property
    def columns(self) -> list[str]:
        return [*self.by, *Amounts.__struct_fields__]

    def rows(self) -> list[list[Any]]:
        fields = Amounts.__struct_fields__
        return [[*line.names, *(getattr(line.amounts, name) for name in fields)] for line in self.lines]

    def documents(self) -> list[dict[str, Any]]:
        return [dict(zip(self.columns, row, strict=True)) for row in self.rows()]


class SpendChanges:
    """Additions, to be saved in the transaction that stores their events."""

    def __init__(self) -> None:
        # By minute, tenant, provider, language and whether it is only possibly billed: characters, cost and unpriced.
        self._calls: defaultdict[tuple[int, str, str, str, bool], list[float]] = defaultdict(lambda: [0, 0, 0])
        self._reused = Counter[tuple[int, str, str, str]]()

    def count(self, event: Arrival, entry: Entry | None) -> None:
        """Version 1 of `audit` names no language, so its calls count under the one that `entry` has."""
        is_call = event.kind in CALLS
        if not (characters := event.characters if is_call else event.kind == "success" and event.reused):
            return
        language = event.language_to or (entry and entry.language_to) or accounts.UNKNOWN
        key = event.at_ms // MINUTE_MS, event.tenant or "", event.provider or "", language
        if not is_call:
            self._reused[key] += characters
            return
        sums = self._calls[*key, bool(event.possibly_billed)]
        sums[0] += characters
        if event.cost is None:
            sums[2] += characters
        else:
            sums[1] += event.cost

    def save(self, connection: Connection) -> None:
        added: list[tuple[tuple[Any, ...], dict[str, float]]]
        added = [(key, {"reused_characters": count}) for key, count in self._reused.items()]
        for key, amounts in self._calls.items():
            names = ("possibly_billed_" * key[4] + name for name in ("characters", "cost", "unpriced_characters"))
            added.append((key[:4], dict(zip(names, amounts, strict=True))))
        if not added:
            return
        sums: defaultdict[tuple[Any, ...], dict[str, float]] = defaultdict(lambda: dict.fromkeys(_SUMS, 0))
        for (minute, tenant, provider, language), by_name in added:
            for row in (
                sums[MINUTE_MS, minute * MINUTE_MS, tenant, provider, language],
                sums[_EVER, 0, "", provider, ""],
            ):
                for name, amount in by_name.items():
                    row[name] += amount
        account = accounts.current(connection)
        rows = [dict(zip(_KEYS, (account, *key), strict=True)) | row for key, row in sums.items()]
        upsert(connection, spend, rows, add=_SUMS)


def merge_old_minutes(connection: Connection, now_ms: int) -> None:
    """Into their hours, so that the table grows slowly."""
    old = spend.c.account == accounts.current(connection), spend.c.span_ms == MINUTE_MS
    before = spend.c.start_ms < (now_ms - MINUTES_KEPT_MS) // HOUR_MS * HOUR_MS
    hour = (spend.c.start_ms - spend.c.start_ms % HOUR_MS).label("hour")
    names = [spend.c.account, spend.c.tenant, spend.c.provider, spend.c.language]
    query = select(hour, *names, *_totals()).where(*old, before).group_by(hour, *names)
    rows = [
        {name: row[name] for name in (*_SUMS, "account", "tenant", "provider", "language")}
        | {"span_ms": HOUR_MS, "start_ms": row["hour"]}
        for row in connection.execute(query).mappings()
    ]
    upsert(connection, spend, rows, add=_SUMS)
    connection.execute(spend.delete().where(*old, before))


def by_provider(connection: Connection, facts: Mapping[str, ProviderFacts]) -> dict[str, Amounts]:
    """Over all time, the provider that billed most first."""
    query = spend.select().where(spend.c.account == accounts.current(connection), spend.c.span_ms == _EVER)
    rows = connection.execute(query.order_by(spend.c.characters.desc(), spend.c.provider)).mappings()
    return {row["provider"]: _amounts([row], facts) for row in rows}


def dimensions(names: Sequence[str]) -> tuple[Dimension, ...]:
    """Each of `names` may be a list with commas."""
    parts = dict.fromkeys(part.strip().lower() for name in names for part in name.split(","))
    for part in parts:
        if part not in DIMENSIONS:
            raise ConfigError(f"Spend cannot be listed by {part!r}: choose from {', '.join(DIMENSIONS)}.")
    return tuple(dimension for part in parts for dimension in DIMENSIONS if dimension == part)


def report(
    ledger: Database, by: tuple[Dimension, ...], since_ms: int | None = None, until_ms: int | None = None
) -> Report:
    """From `since_ms`, and before `until_ms`. A minute or hour that lies partly within counts whole."""
    if since_ms is not None and until_ms is not None and since_ms >= until_ms:
        raise ConfigError("The period is empty: its end must be after its start, and is not part of it.")
    end = spend.c.start_ms + spend.c.span_ms
    within: list[ColumnElement[bool]] = [spend.c.span_ms.in_((MINUTE_MS, HOUR_MS))]
    if since_ms is not None:
        within += [spend.c.start_ms > since_ms - HOUR_MS, end > since_ms]
    if until_ms is not None:
        within.append(spend.c.start_ms < until_ms)
    # Always by provider too, whose price values what was reused.
    groups = [
        (spend.c.start_ms // _DAY_MS).label("day") if name == "day" else spend.c[name]
        for name in dict.fromkeys([*by, "provider"])
    ]
    query = select(*groups, *_totals(), func.min(spend.c.start_ms).label("first"), func.max(end).label("last"))
    with ledger.read() as connection:
        account = accounts.current(connection)
        rows = connection.execute(query.where(spend.c.account == account, *within).group_by(*groups)).mappings().all()
        gaps = accounts.gaps(connection, account, since_ms, until_ms)
    grouped = defaultdict(list)
    for row in rows:
        grouped[tuple(_day(row[name]) if name == "day" else row[name] for name in by)].append(row)
    facts = ledger.settings.provider_facts()
    lines = [Line(tuple(name or None for name in key), _amounts(grouped[key], facts)) for key in sorted(grouped)]
    total = _amounts(rows, facts)
    notes = [*map(_gap_note, gaps), *_rounding_notes(rows, since_ms, until_ms)]
    if total.unpriced_characters and total.cost is not None:
        unpriced = counted(total.unpriced_characters, "character")
        notes.append(f"The cost leaves out {unpriced} whose provider had no price_per_million_chars at the time.")
    if any(accounts.UNKNOWN in line.names for line in lines):
        notes.append(f"{accounts.UNKNOWN} stands for calls of an earlier release whose job the ledger no longer had.")
    return Report(by, lines, total, notes)


def _totals() -> list[Any]:
    # PostgreSQL's sum of integers is a decimal.
    return [func.sum(spend.c[name]).cast(spend.c[name].type).label(name) for name in _SUMS]


def _amounts(rows: Sequence[Mapping[Any, Any]], facts: Mapping[str, ProviderFacts]) -> Amounts:
    sums = {name: sum(row[name] for row in rows) for name in _SUMS}

    def billed(prefix: str) -> tuple[int, float | None]:
        characters = sums[f"{prefix}characters"]
        has_no_price = characters and characters == sums[f"{prefix}unpriced_characters"]
        return characters, None if has_no_price else _rounded(sums[f"{prefix}cost"])

    reused = [(facts.get(row["provider"]), row["reused_characters"]) for row in rows if row["reused_characters"]]
    saved = [cost for provider, count in reused if provider and (cost := provider.cost(count)) is not None]
    worth = None if reused and not saved else _rounded(sum(saved))
    return Amounts(
        *billed(""), *billed("possibly_billed_"), sums["reused_characters"], worth, sums["unpriced_characters"]
    )


def _rounded(cost: float) -> float:
    """Without the noise that summing leaves."""
    return round(float(cost), 9)


def _day(number: int) -> str:
    return time_of(number * _DAY_MS).date().isoformat()


def _gap_note(gap: accounts.Gap) -> str:
    period = f"from {when(gap.since_ms)} to" if gap.since_ms else "before"
    return (
        f"The figures {period} {when(gap.until_ms)} UTC may be too low: retention deleted records before the ledger "
        "read them. `retranslate run --role ledger` keeps it current."
    )


def _rounding_notes(rows: Sequence[Mapping[Any, Any]], since_ms: int | None, until_ms: int | None) -> list[str]:
    notes, why = [], "Spend is kept by the minute for 48 hours, and then by the hour"
    if rows and since_ms is not None and (first := min(row["first"] for row in rows)) < since_ms:
        notes.append(f"{why}, so this starts at {when(first)} UTC.")
    if rows and until_ms is not None and (last := max(row["last"] for row in rows)) > until_ms:
        notes.append(f"{why}, so this ends at {when(last)} UTC.")
    return notes
