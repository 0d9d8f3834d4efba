"""The evidence sorted by job, and what a checker makes of it."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from hashlib import sha256

from streams.drill.evidence import Event, Evidence, Outcome
from streams.local.sandbox.meter import Call

_NAMES_JOB = re.compile(r"job (\d+)")
_PROBE = "hello"


@dataclass
class Finding:
    examined: int = 0
    breaches: list[str] = field(default_factory=list)


@dataclass
class Story:
    """One job, as the topics and the meter tell it."""

    event: Event
    successes: list[Outcome] = field(default_factory=list)
    dead_letters: list[Outcome] = field(default_factory=list)
    timeouts: list[Outcome] = field(default_factory=list)
    audits: list[Outcome] = field(default_factory=list)
    calls: list[Call] = field(default_factory=list)  # one for each segment of each request

    def __str__(self) -> str:
        return f"job {self.event.id}"

    def audited(self, *kinds: str) -> list[Outcome]:
        return [audit for audit in self.audits if audit.kind in kinds]

    def requests(self) -> list[Call]:
        """One call of each request, in order of arrival."""
        return list({call.request: call for call in self.calls}.values())

    def sent(self) -> list[Outcome]:
        """The audits of the calls that may have reached the provider."""
        return [
            audit
            for audit in self.audited("attempt", "interrupted")
            if audit.possibly_billed or audit.error_code not in ("connect_failed", "timeout")
        ]

    def next_due_ms(self, after_ms: float) -> int | None:
        """The earliest due time among the job's events that were classified after this moment."""
        return min((a.due_at or 0 for a in self.audited("scheduled") if a.occurred_at > after_ms), default=None)


def job_key(event: Event) -> str:
    """As the documentation defines it."""
    fields = [each.encode() for each in (event.tenant, event.id, "", "", event.language_to, "text", event.source_text)]
    return sha256(b"".join(b"%d:%s," % (len(each), each) for each in fields)).hexdigest()


class Case:
    def __init__(self, evidence: Evidence) -> None:
        self.evidence, self.terms = evidence, evidence.terms
        self.stories = {job_key(each.event): Story(each.event) for each in evidence.inputs if each.event}
        for topic in ("successes", "dead_letters", "timeouts", "audits"):
            for outcome in getattr(evidence, topic):
                if story := self.stories.get(outcome.job_key):
                    getattr(story, topic).append(outcome)
        by_id = defaultdict(list)
        for call in evidence.calls:
            if call.text != _PROBE:
                by_id[named[1] if (named := _NAMES_JOB.search(call.text)) else None].append(call)
        for story in self.stories.values():
            story.calls = by_id.pop(story.event.id, [])
        self.strays = [call for calls in by_id.values() for call in calls]  # for no job that was on `failures`

    def sent_between(self, story: Story, after_ms: float, before_ms: float) -> list[Call]:
        """The requests for a job that arrived in this span and cannot have been under way before it.

        No sender can recall a request. One that was given up as lost still arrives if its worker was frozen on the
        point of sending it, or if its connection was cut behind it. It is excused only at the time of such a fault,
        and only while the audit holds a call that the meter has not seen.
        """
        requests = story.requests()
        # A topic's times are rounded down to the millisecond.
        inside = [call for call in requests if after_ms + 1 <= call.arrived_at * 1000 < before_ms]
        if not inside:
            return []
        owed = sum(audit.occurred_at <= after_ms for audit in story.sent()) - requests.index(inside[0])
        excused = [call for call in inside if self._may_straggle(call)][: max(0, owed)]
        return [call for call in inside if call not in excused]

    def _may_straggle(self, call: Call) -> bool:
        return any(
            fault.began <= call.arrived_at <= fault.ended + self.terms.timeout_s
            for fault in self.evidence.faults
            if fault.kind in ("freeze-worker", "cut-provider")
        )
