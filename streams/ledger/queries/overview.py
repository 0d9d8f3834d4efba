"""The state of the pipeline: totals, tiers, providers and time series. All but the tiers' due times are roll-ups."""

from collections import Counter, defaultdict
from collections.abc import Collection
from typing import Literal, get_args

from msgspec import Struct
from sqlalchemy import ColumnElement, Connection, exists, false, func, select

from streams.clock import now_ms
from streams.ledger import activity, spend
from streams.ledger.database import Database
from streams.ledger.entries import entry_of
from streams.ledger.filters import Status
from streams.ledger.flags import HOLD_LASTS_MS
from streams.ledger.queries.jobs import previews
from streams.ledger.records import Entry, ProviderFlag
from streams.ledger.tables import jobs, providers, tallies
from streams.ledger.tallies import HOUR_MS, MINUTE_MS, MINUTES_KEPT_MS, RECOVERY_CLASSES, Metric, counts

QUEUE = "queue"  # in place of a tier, for the jobs that went straight to a worker
_TOP_ERRORS, _ERRORS_WINDOW_MS = 10, 24 * HOUR_MS
_RANKS = "call", "refusal", "hold", "pause"  # each outranks those before it
_THROTTLED_AFTER_MS = 5000  # with no other answer: a refusal now and then only sets the pace
_THROTTLED_BY_ONE_AFTER_MS = 20_000  # by then its job has had another try, unless it was told to wait long
_REFUSAL_IS_OLD_MS = 60_000
_THROTTLED = "Its latest calls were all refused for its rate limit. Jobs wait, and spend no attempts."


class Tier(Struct, frozen=True):
    name: str
    jobs: int  # unfinished jobs that were last sent to it
    overdue: int  # of those, past their due time: in a call, or waiting for a worker, a slot or the provider
    overdue_s: float  # of the oldest
    paused: int  # past their due time too, but not overdue: an operator has paused their provider
    sent: int  # ever


class ProviderStatus(Struct, frozen=True):
    name: str
    state: Literal["ok", "paused", "held", "throttled"]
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
    top_errors: dict[str, int]  # of our calls, in the last 24 hours
    reported_errors: dict[str, int]  # the same, of the producers' failures
    events: dict[str, int]  # ever, by kind: scheduled, verdict, attempt, duplicate, success, dlq, gap...
    recovery: dict[str, int]  # successes ever, by the upper bound in seconds of their time in the pipeline


class Series(Struct, frozen=True):
    step_ms: int
    starts_ms: list[int]
    values: dict[str, list[float]]  # for each key, one value for each start


def overview(ledger: Database) -> Overview:
    now, states = now_ms(), provider_states(ledger)
    paused = [each.name for each in states if each.state == "paused"]
    top_errors, reported_errors = _top_errors(ledger, "call_errors"), _top_errors(ledger, "reported_errors")
    with ledger.read() as connection:
        reasons: defaultdict[str, int] = defaultdict(int)
        for cause, count in counts(connection, "cause").items():
            reasons[cause.partition(" ")[0]] += count
        return Overview(
            jobs=dict.fromkeys(get_args(Status), 0) | counts(connection, "status"),
            dead_letters=dict(reasons),
            tiers=_tiers(connection, ledger.settings.retry.tier_names, now, paused),
            oldest_overdue=oldest_overdue(connection, now, paused),
            providers=states,
            spend=spend.by_provider(connection, ledger.settings.provider_facts()),
            top_errors=top_errors,
            reported_errors=reported_errors,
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
    """Every configured provider, and any other that has jobs and is not in order."""
    states, now = {name: ProviderStatus(name, "ok") for name in ledger.settings.providers}, now_ms()
    with ledger.read() as connection:
        rows = connection.execute(providers.select().where(providers.c.active).order_by(providers.c.heard_ms))
        flags = [ProviderFlag(**row) for row in rows.mappings()]
        groups = activity.latest(connection, now)
        called_ms = {flag.provider: flag.heard_ms for flag in flags if flag.kind == "call"}
        for flag in sorted(flags, key=lambda flag: _RANKS.index(flag.kind)):
            name, since_ms = flag.provider, flag.since_ms or None
            error = since_ms, None, flag.failure_class, flag.error_code
            if flag.kind == "pause":
                states[name] = ProviderStatus(name, "paused", flag.detail, since_ms, flag.operator)
            elif flag.kind == "hold":
                # Only a worker can end it: by saying so, or by running without repeating it.
                if now - flag.heard_ms <= HOLD_LASTS_MS or (groups and not groups.has_worker):
                    states[name] = ProviderStatus(name, "held", flag.detail, *error)
            elif flag.kind == "refusal" and _only_refuses(flag, called_ms.get(name, 0), now):
                # An old refusal is evidence only for a job that met one, not for one that waits for its first call.
                met_one = [jobs.c.failure_class == "rate_limited", jobs.c.last_call_ms.is_not(None)]
                if _has_jobs(connection, name, *(met_one if now - flag.heard_ms > _REFUSAL_IS_OLD_MS else ())):
                    states[name] = ProviderStatus(name, "throttled", _THROTTLED, *error)
        # One that has left the configuration cannot be resumed. A configuration with none says nothing about that.
        known = ledger.settings.providers
        return [each for name, each in states.items() if name in known or not known or _has_jobs(connection, name)]


def _only_refuses(refusal: ProviderFlag, called_ms: int, now: int) -> bool:
    """`called_ms` is the time of the provider's latest other answer."""
    is_repeated = refusal.since_ms < refusal.heard_ms
    is_enough = is_repeated or now - refusal.heard_ms > _THROTTLED_BY_ONE_AFTER_MS
    return is_enough and called_ms < min(refusal.heard_ms, now - _THROTTLED_AFTER_MS)


def _has_jobs(connection: Connection, provider: str, *conditions: ColumnElement[bool]) -> bool:
    """That are unfinished."""
    found = exists().where(jobs.c.due_ms.is_not(None), jobs.c.provider == provider, *conditions)
    return bool(connection.scalar(select(found)))


def oldest_overdue(connection: Connection, now: int, paused: Collection[str] = ()) -> Entry | None:
    query = previews().where(jobs.c.due_ms <= now, ~_is_of(paused))
    row = connection.execute(query.order_by(jobs.c.due_ms).limit(1)).first()
    return entry_of(row) if row else None


def _is_of(names: Collection[str]) -> ColumnElement[bool]:
    """With no names it reads no column, so that the index of due times is enough."""
    return func.coalesce(jobs.c.provider, "").in_(names) if names else false()


def _top_errors(ledger: Database, metric: Metric) -> dict[str, int]:
    errors = series(ledger, metric, _ERRORS_WINDOW_MS, points=24).values
    return dict(Counter({code: round(sum(values)) for code, values in errors.items()}).most_common(_TOP_ERRORS))


def _tiers(connection: Connection, configured: list[str], now: int, paused: Collection[str]) -> list[Tier]:
    waiting, sent = counts(connection, "tier"), counts(connection, "sent_to")
    names = [*configured, *sorted(waiting.keys() - configured, reverse=True)]
    # One pass over the index of due times, with no sort: a million jobs may be overdue after an outage.
    sums, is_paused = [], _is_of(paused)
    for name in names:
        of_tier = jobs.c.tier == name if name else jobs.c.tier.is_(None)
        sums += [total.filter(of_tier, ~is_paused) for total in (func.count(), func.min(jobs.c.due_ms))]
        sums.append(func.count().filter(of_tier))
    found = connection.execute(select(*sums).where(jobs.c.due_ms <= now)).one()
    return [
        Tier(
            name or QUEUE,
            waiting.get(name, 0),
            overdue,
            (now - (oldest or now)) / 1000,
            due - overdue,
            sent.get(name, 0),
        )
        for name, overdue, oldest, due in zip(names, found[::3], found[1::3], found[2::3], strict=True)
    ]
