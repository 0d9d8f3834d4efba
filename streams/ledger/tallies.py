"""The sums behind the overview: what is in the ledger now, and what has happened in each minute, each hour and ever."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Literal, TypeAlias

from sqlalchemy import Connection, select

from streams.core.events import safe_code
from streams.ledger.bulk import upsert
from streams.ledger.projecting.arrivals import Arrival
from streams.ledger.projecting.fold import CALLS
from streams.ledger.records import Entry
from streams.ledger.tables import tallies

MINUTE_MS, HOUR_MS = 60_000, 3_600_000
MINUTES_KEPT_MS = 48 * HOUR_MS
HOURS_KEPT_MS = 400 * 24 * HOUR_MS

# The upper bounds of the classes of time to recovery. The last class, "inf", has none.
RECOVERY_BOUNDS_S = (1, 10, 60, 600, 3600, 21_600, 86_400)
RECOVERY_CLASSES = (*map(str, RECOVERY_BOUNDS_S), "inf")

# By status; by tier; dead letters by "reason code"; dead letters by label.
Gauge: TypeAlias = Literal["status", "tier", "cause", "label"]
Metric: TypeAlias = Literal[
    "events",  # by kind
    "reported_errors",  # by the producer's code
    "call_errors",  # by the code of our own call
    "errors",  # both together
    "sent_to",  # by tier
    "recovery",  # by class of time to recovery
    "characters",  # by provider, as are the rest
    "cost",
    "unsure_characters",
    "unsure_cost",
    "reused",
]


class TallyChanges:
    """Changes to the sums, to be saved in the transaction that makes them true."""

    def __init__(self) -> None:
        self._gauges: defaultdict[tuple[Gauge, str], int] = defaultdict(int)
        self._minutes: defaultdict[tuple[Metric, int, str], float] = defaultdict(float)

    def count_entry(self, entry: Entry, sign: int) -> None:
        """1 for an entry as it is saved, and -1 for the one that it replaces."""
        self._gauges["status", entry.status] += sign
        if entry.due_ms is not None:
            self._gauges["tier", entry.tier or ""] += sign
        if entry.status == "dlq":
            self._gauges["cause", f"{entry.reason or ''} {entry.error_code or ''}"] += sign
            for label in set(entry.labels):
                self._gauges["label", label] += sign

    def count_events(self, events: Sequence[Arrival]) -> None:
        """Those that are alike are counted first, which leaves little to do for each."""
        alike = Counter((e.at_ms // MINUTE_MS, e.kind, e.tier, e.failure_class, e.error_code) for e in events)
        for (minute, kind, tier, failure_class, error_code), count in alike.items():
            at_ms = minute * MINUTE_MS
            self._add("events", at_ms, kind, count)
            if tier:
                self._add("sent_to", at_ms, tier, count)
            if failure_class and kind in ("scheduled", "verdict", "attempt"):
                self._add("errors", at_ms, code := safe_code(error_code) or "none", count)
                self._add("call_errors" if kind == "attempt" else "reported_errors", at_ms, code, count)
        for event in events:
            if event.kind in CALLS and event.characters:
                at_ms, provider, unsure = event.at_ms, event.provider or "", event.possibly_billed
                self._add("unsure_characters" if unsure else "characters", at_ms, provider, event.characters)
                if event.cost is not None:
                    self._add("unsure_cost" if unsure else "cost", at_ms, provider, event.cost)
            elif event.reused and event.kind == "success":
                self._add("reused", event.at_ms, event.provider or "", event.reused)

    def count_recovery(self, entry: Entry, sign: int) -> None:
        """Like `count_entry`. It needs the entry, because the start and the success come on different topics."""
        if entry.first_success_ms is not None and entry.first_seen_ms is not None:
            taken_s = (entry.first_success_ms - entry.first_seen_ms) / 1000
            class_ = RECOVERY_CLASSES[bisect_left(RECOVERY_BOUNDS_S, taken_s)]
            self._add("recovery", entry.first_success_ms, class_, sign)

    def save(self, connection: Connection) -> None:
        sums: defaultdict[tuple[int, str, int, str], float] = defaultdict(float)
        for (gauge, key), count in self._gauges.items():
            sums[0, gauge, 0, key] = count
        for (metric, start_ms, key), value in self._minutes.items():
            sums[MINUTE_MS, metric, start_ms, key] += value
            sums[HOUR_MS, metric, start_ms - start_ms % HOUR_MS, key] += value
            sums[0, metric, 0, key] += value
        names = tallies.c.keys()
        rows = [dict(zip(names, (*key, value), strict=True)) for key, value in sums.items() if value]
        upsert(connection, tallies, rows, add=["value"])

    def _add(self, metric: Metric, at_ms: int, key: str, value: float) -> None:
        self._minutes[metric, at_ms - at_ms % MINUTE_MS, key] += value


def _totals(connection: Connection, metric: Gauge | Metric) -> dict[str, float]:
    """The sums that have no bound in time, largest first."""
    query = select(tallies.c.key, tallies.c.value).where(tallies.c.span_ms == 0, tallies.c.metric == metric)
    ordered = query.where(tallies.c.value != 0).order_by(tallies.c.value.desc(), tallies.c.key)
    return {key: value for key, value in connection.execute(ordered)}  # noqa: C416  # dict() takes a result for a mapping


def counts(connection: Connection, metric: Gauge | Metric) -> dict[str, int]:
    return {key: round(value) for key, value in _totals(connection, metric).items()}
