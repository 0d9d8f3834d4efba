"""Whether recovery is healthy: totals, tiers, providers and time series. All but the tiers' due times are roll-ups."""

from collections import defaultdict
from typing import Literal, get_args

from msgspec import Struct
from sqlalchemy import Connection, func, select

from streams.clock import now_ms
from streams.ledger import spend
from streams.ledger.database import Database
from streams.ledger.entries import entry_of
from streams.ledger.filters import Status
from streams.ledger.jobs import previews
from streams.ledger.projection import HOLD_LASTS_MS
from streams.ledger.records import HOLD, Entry, ProviderFlag
from streams.ledger.tables import jobs, providers, tallies
from streams.ledger.tallies import HOUR_MS, MINUTE_MS, MINUTES_KEPT_MS, RECOVERY_CLASSES, Metric, counts

QUEUE = "queue"  # in place of a tier, for the jobs that went straight to a worker
_TOP_ERRORS, _ERRORS_WINDOW_MS = 10, 24 * HOUR_MS


class Tier(Struct, frozen=True):
    name: str
    jobs: int  # unfinished jobs that were last sent to it
    overdue: int  # of those, past their due time: in a call, or waiting for a worker, a slot or the provider
    overdue_s: float  # of the oldest
    sent: int  # ever


class ProviderStatus(Struct, frozen=True):
    name: str
    state: Literal["ok", "paused", "held"]
    why: str | None = None
    since_ms: int | None = None
    operator: str | None = None  # who paused it
    failure_class: str | None = None
    error_code: str | None = None


class Overview(Struct, frozen=True):
    jobs: dict[str, int]  # by status, of the jobs that are not pruned
    dead_letters: dict[str, int]  # by reason
    tiers: list[Tier]
    oldest_overdue: Entry | None
    providers: list[ProviderStatus]
    spend: dict[str, spend.Amounts]  # ever, by provider
    top_errors: dict[str, int]  # of the last 24 hours: failures reported, and failed calls of ours
    events: dict[str, int]  # ever, by kind: scheduled, verdict, attempt, duplicate, success, dlq, gap...
    recovery: dict[str, int]  # successes ever, by the upper bound in seconds of their time in the pipeline


class Series(Struct, frozen=True):
    step_ms: int
    starts_ms: list[int]
    values: dict[str, list[float]]  # for each key, one value for each start


def overview(ledger: Database) -> Overview:
    now, states = now_ms(), provider_states(ledger)
    errors = series(ledger, "errors", _ERRORS_WINDOW_MS, points=24).values
    top_errors = sorted(((code, round(sum(values))) for code, values in errors.items()), key=lambda pair: -pair[1])
    with ledger.read() as connection:
        reasons: defaultdict[str, int] = defaultdict(int)
        for cause, count in counts(connection, "cause").items():
            reasons[cause.partition(" ")[0]] += count
        oldest = connection.execute(previews().where(jobs.c.due_ms <= now).order_by(jobs.c.due_ms).limit(1)).first()
        return Overview(
            jobs=dict.fromkeys(get_args(Status), 0) | counts(connection, "status"),
            dead_letters=dict(reasons),
            tiers=_tiers(connection, ledger.settings.retry.tier_names, now),
            oldest_overdue=entry_of(oldest) if oldest else None,
            providers=states,
            spend=spend.by_provider(connection, ledger.settings.provider_facts()),
            top_errors=dict(top_errors[:_TOP_ERRORS]),
            events=counts(connection, "events"),
            recovery=dict.fromkeys(RECOVERY_CLASSES, 0) | counts(connection, "recovery"),
        )


def series(ledger: Database, metric: Metric, window_ms: int, points: int = 60) -> Series:
    """The last `window_ms` in about `points` steps of whole minutes or hours. The last step is still filling."""
    wanted_ms = max(1, window_ms // points)
    span_ms = MINUTE_MS if wanted_ms < HOUR_MS and window_ms <= MINUTES_KEPT_MS else HOUR_MS
    step_ms = -(-wanted_ms // span_ms) * span_ms
    count = max(1, -(-window_ms // step_ms))
    first_ms = (now_ms() // step_ms - count + 1) * step_ms
    starts = range(first_ms, first_ms + count * step_ms, step_ms)
    query = select(tallies.c.start_ms, tallies.c.key, tallies.c.value).where(
        tallies.c.span_ms == span_ms, tallies.c.metric == metric, tallies.c.start_ms.between(first_ms, starts.stop - 1)
    )
    values: defaultdict[str, list[float]] = defaultdict(lambda: [0.0] * count)
    with ledger.read() as connection:
        for start_ms, key, value in connection.execute(query):
            values[key][(start_ms - first_ms) // step_ms] += value
    return Series(step_ms, list(starts), dict(sorted(values.items())))


def provider_states(ledger: Database) -> list[ProviderStatus]:
    """Every configured provider, and any other that is paused or held."""
    with ledger.read() as connection:
        rows = connection.execute(providers.select().where(providers.c.active)).mappings()
        flags = [ProviderFlag(**row) for row in rows]
    states, now = {name: ProviderStatus(name, "ok") for name in ledger.settings.providers}, now_ms()
    for flag in sorted(flags, key=lambda flag: flag.partition):  # a pause outranks the hold
        name, since_ms = flag.provider, flag.since_ms or None
        if flag.partition != HOLD:
            states[name] = ProviderStatus(name, "paused", flag.detail, since_ms, flag.operator)
        elif now - flag.heard_ms <= HOLD_LASTS_MS:
            states[name] = ProviderStatus(
                name, "held", flag.detail, since_ms, None, flag.failure_class, flag.error_code
            )
    return list(states.values())


def _tiers(connection: Connection, configured: list[str], now: int) -> list[Tier]:
    waiting, sent = counts(connection, "tier"), counts(connection, "sent_to")
    names = [*configured, *sorted(waiting.keys() - configured, reverse=True)]
    # One pass over the index of due times, with no sort: a million jobs may be overdue after an outage.
    of_tier = [jobs.c.tier == name if name else jobs.c.tier.is_(None) for name in names]
    sums = [total.filter(test) for test in of_tier for total in (func.count(), func.min(jobs.c.due_ms))]
    found = connection.execute(select(*sums).where(jobs.c.due_ms <= now)).one()
    return [
        Tier(name or QUEUE, waiting.get(name, 0), overdue, (now - (oldest or now)) / 1000, sent.get(name, 0))
        for name, overdue, oldest in zip(names, found[::2], found[1::2], strict=True)
    ]
