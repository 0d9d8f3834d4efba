"""Whether recovery is healthy: the worst thing that is true. `status`, the console and the alerts all say this."""

from collections.abc import Mapping
from typing import Literal, TypeAlias

from msgspec import Struct
from sqlalchemy import Connection, func, select

from streams.clock import now_ms
from streams.config.settings import Settings
from streams.kafka.groups import UNREAD_FOR_LONG_MS, Groups
from streams.ledger import activity
from streams.ledger.filters import UNFINISHED
from streams.ledger.ledger import Ledger
from streams.ledger.queries import overview
from streams.ledger.queries.overview import ProviderStatus
from streams.ledger.records import Entry
from streams.ledger.tables import jobs
from streams.ledger.tallies import counts
from streams.sink.watching import SinkState
from streams.wording import counted, duration

State: TypeAlias = Literal[
    "unknown", "stopped", "held", "throttled", "unread", "dying", "undelivered", "paused", "late", "idle", "healthy"
]

_RECENT_MS = 15 * 60_000
_JUST_NOW_MS = 3 * 60_000
_SLACK_S = 60
_MANY_DEAD = 10  # fewer may be chance on a quiet pipeline


class Verdict(Struct, frozen=True):
    state: State
    title: str
    detail: str

    @property
    def is_healthy(self) -> bool:
        return self.state in ("idle", "healthy")

    @property
    def sentence(self) -> str:
        return f"{self.title}. {self.detail}"


class Evidence(Struct, frozen=True, kw_only=True):
    now_ms: int
    is_stale: bool
    groups: Groups | None  # none if Kafka has not said lately
    problem: str | None  # why not
    providers: list[ProviderStatus]
    jobs: Mapping[str, int]  # by status
    died: int  # in the last `_RECENT_MS`
    translated: int  # in the same time
    just_now: Mapping[str, int]  # the events of the last `_JUST_NOW_MS`, by kind
    oldest_overdue: Entry | None
    sinks: list[SinkState]


def health(ledger: Ledger) -> Verdict:
    """Asks only the database, where whoever keeps the ledger current has put the state of groups and sinks."""
    now, providers = now_ms(), overview.provider_states(ledger)

    def events_within(window_ms: int) -> dict[str, int]:
        return {kind: round(sum(each)) for kind, each in overview.series(ledger, "events", window_ms).values.items()}

    with ledger.read() as connection:
        groups, sinks = activity.latest(connection, now), activity.sinks(connection, now)
        by_status, died = counts(connection, "status"), _died_since(connection, now - _RECENT_MS)
        is_called = all(each.state == "ok" for each in providers)
        oldest = overview.oldest_overdue(connection, now) if is_called else None
    evidence = Evidence(
        now_ms=now,
        is_stale=ledger.freshness().stale,
        groups=groups,
        problem=ledger.groups_problem,
        providers=providers,
        jobs=by_status,
        died=died,
        translated=events_within(_RECENT_MS).get("success", 0),
        just_now=events_within(_JUST_NOW_MS),
        oldest_overdue=oldest,
        sinks=sinks,
    )
    return judge(evidence, ledger.settings)


def _died_since(connection: Connection, since_ms: int) -> int:
    """And are still dead. A rollback's dead letters are an operator's doing, and say nothing of recovery."""
    lately = jobs.c.status == "dlq", jobs.c.changed_ms >= since_ms, jobs.c.reason != "withdrawn"
    return connection.scalar(select(func.count()).where(*lately)) or 0


def judge(seen: Evidence, settings: Settings) -> Verdict:
    not_known = "The state of recovery is not known"
    if seen.is_stale:
        return Verdict("unknown", not_known, "The figures are the last that were read.")
    trouble = _stopped(seen) or _not_called(seen) or _unread(seen) or _dying(seen) or _undelivered(seen)
    if trouble := trouble or _delayed(seen, settings):
        return trouble
    if seen.groups is None:
        return Verdict("unknown", not_known, seen.problem or "Kafka has not said yet which roles are running.")
    if settings.sink and not seen.sinks:
        return Verdict("unknown", not_known, "The sink's database has not answered yet.")
    if not any(seen.jobs.values()) and not seen.groups.unread:
        return Verdict("idle", "No failures yet", f"Jobs appear as they reach {settings.topics.name('failures')}.")
    detail = f"{_waiting(seen)} None is late, and no provider is held."
    # No trouble in itself: a row that was edited or deleted meanwhile is meant not to match.
    if unmatched := sum(sink.standing.kept.get("unmatched", 0) for sink in seen.sinks):
        detail += f" The sink found no row for {counted(unmatched, 'job')}: see `retranslate sink list`."
    return Verdict("healthy", "Recovery is healthy", detail)


def _stopped(seen: Evidence) -> Verdict | None:
    if (groups := seen.groups) is None or (groups.has_classifier and groups.has_worker):
        return None
    roles = [role for role, runs in (("classifier", groups.has_classifier), ("worker", groups.has_worker)) if not runs]
    detail = f"No {' and no '.join(roles)} is running: start `retranslate run`. {_waiting(seen)}"
    if held := _named(seen, "held"):
        detail += f" Calls to {held} were on hold when a worker last reported."
    return Verdict("stopped", "Recovery has stopped", detail)


def _not_called(seen: Evidence) -> Verdict | None:
    if held := _named(seen, "held"):
        why = " ".join(dict.fromkeys(each.why or "" for each in seen.providers if each.state == "held"))
        return Verdict("held", "Recovery is held up", f"Calls to {held} are on hold. {why} {_waiting(seen)}")
    if throttled := _named(seen, "throttled"):
        detail = f"Every call to {throttled} is refused for its rate limit. {_waiting(seen)}"
        return Verdict("throttled", "Recovery is throttled", detail)
    return None


def _unread(seen: Evidence) -> Verdict | None:
    """A classifier that works through a backlog is no trouble, however old the backlog."""
    if seen.groups is None or not seen.groups.unread:
        return None
    if seen.just_now.get("registry_down"):
        why = "A failure event waits for the schema registry: see the classifier's log."
    elif seen.groups.unread_for_long and not (seen.just_now.get("scheduled") or seen.just_now.get("verdict")):
        why = f"A classifier is running, but has read nothing for over {duration(UNREAD_FOR_LONG_MS)}: see its log."
    else:
        return None
    return Verdict("unread", "Failures are not being read", f"{why} {_waiting(seen)}")


def _dying(seen: Evidence) -> Verdict | None:
    dead, translated = seen.died, seen.translated
    if dead < _MANY_DEAD or dead <= translated:
        return None
    detail = f"In the last {duration(_RECENT_MS)}, {dead:,} became dead letters and {translated:,} got translated."
    return Verdict("dying", "Most jobs are not recovering", detail)


def _undelivered(seen: Evidence) -> Verdict | None:
    for sink in seen.sinks:
        if sink.problem:
            return Verdict("undelivered", "The sink's database cannot be used", sink.problem)
        if sink.is_behind:
            current_ms = sink.standing.current_ms
            how = f"is {duration(sink.seen_ms - current_ms)} behind" if current_ms else "has not caught up yet"
            detail = f"The sink {sink.name} {how}. Check that it runs, and read its log."
            return Verdict("undelivered", "The sink is behind", detail)
        if refused := sink.standing.kept.get("refused"):
            detail = f"{counted(refused, 'row')} of {sink.name} could not be written: see `retranslate sink list`."
            return Verdict("undelivered", "The sink's database has refused rows", detail)
    return None


def _delayed(seen: Evidence, settings: Settings) -> Verdict | None:
    if paused := _named(seen, "paused"):
        return Verdict("paused", "Recovery is paused", f"Nothing is sent to {paused}. {_waiting(seen)}")
    if (oldest := seen.oldest_overdue) and oldest.due_ms:
        # A job is overdue during its own call too, so it is late only once that call must have ended.
        call_s = max((provider.timeout for provider in settings.providers.values()), default=0.0)
        late_ms = seen.now_ms - oldest.due_ms
        if late_ms > 1000 * (_SLACK_S + (call_s if oldest.characters else settings.documents.timeout)):
            detail = f"A job has been due for {duration(late_ms)}. Check that the workers keep up."
            return Verdict("late", "Recovery is running late", detail)
    return None


def _named(seen: Evidence, state: str) -> str:
    """The providers in this state, each with its error's code."""
    chosen = (each for each in seen.providers if each.state == state)
    return ", ".join(f"{each.name} ({each.error_code})" if each.error_code else each.name for each in chosen)


def _waiting(seen: Evidence) -> str:
    unfinished = f"{counted(sum(seen.jobs.get(status, 0) for status in UNFINISHED), 'job')} unfinished"
    unread = seen.groups.unread if seen.groups else 0
    return f"{unfinished}, and {counted(unread, 'failure event')} unread." if unread else f"{unfinished}."
