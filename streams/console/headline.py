"""The overview's first line: the worst thing that is true."""

from typing import Literal, NamedTuple

from streams.config.settings import Settings
from streams.ledger.ledger import Freshness
from streams.ledger.overview import Overview, Series
from streams.wording import counted, duration

RECENT_MS = 15 * 60_000

_SLACK_S = 60
_MANY_DEAD = 10  # fewer may be chance on a quiet pipeline


class Headline(NamedTuple):
    tone: Literal["good", "warn", "bad", "plain"]
    title: str
    detail: str


def headline(now: Overview, recent: Series, freshness: Freshness, settings: Settings, now_ms: int) -> Headline:
    """`recent` has the events of the last `RECENT_MS`."""
    unfinished = counted(now.jobs["pending"] + now.jobs["retrying"], "job")
    if freshness.stale:
        return Headline("plain", "The state of recovery is not known", "The figures below are the last that were read.")
    if held := [provider.name for provider in now.providers if provider.state == "held"]:
        detail = f"Calls to {', '.join(held)} are on hold until the cause below is gone. {unfinished} unfinished."
        return Headline("bad", "Recovery is held up", detail)
    dead, translated = (round(sum(recent.values.get(kind, ()))) for kind in ("dlq", "success"))
    if dead >= _MANY_DEAD and dead > translated:
        detail = f"In the last {duration(RECENT_MS)}, {dead:,} became dead letters and {translated:,} got translated."
        return Headline("bad", "Most jobs are not recovering", detail)
    if paused := [provider.name for provider in now.providers if provider.state == "paused"]:
        return Headline(
            "warn", "Recovery is paused", f"Nothing is sent to {', '.join(paused)}. {unfinished} unfinished."
        )
    if (oldest := now.oldest_overdue) and oldest.due_ms:
        # A job is overdue during its own call too, so it is late only once that call must have ended.
        call_s = max((provider.timeout for provider in settings.providers.values()), default=0.0)
        late_ms = now_ms - oldest.due_ms
        if late_ms > 1000 * (_SLACK_S + (call_s if oldest.characters else settings.documents.timeout)):
            detail = f"A job has been due for {duration(late_ms)}. Check that the workers run and keep up."
            return Headline("warn", "Recovery is running late", detail)
    if not any(now.jobs.values()):
        return Headline(
            "plain", "No failures yet", f"Jobs appear here as they reach {settings.topics.name('failures')}."
        )
    return Headline("good", "Recovery is healthy", f"{unfinished} in progress, none late, and no provider is held.")
