"""The evidence sorted by job, and what a checker makes of it."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from hashlib import sha256

from streams.drill.checks.timeline import JobTimeline
from streams.drill.evidence import Event, Evidence
from streams.local.sandbox.meter import Call

_NAMES_JOB = re.compile(r"job (\d+)")
_PROBES = "hello", "The weather was cold this morning, so the children stayed at home."


@dataclass
class Finding:
    examined: int = 0
    breaches: list[str] = field(default_factory=list)


def job_key(event: Event) -> str:
    """As the documentation defines it."""
    text = (event.document.sha256 or event.document.uri) if event.document else event.source_text
    named = (event.tenant, event.id, event.version, None, event.language_to, "text", text)
    fields = [(each or "").encode() for each in named]
    return sha256(b"".join(b"%d:%s," % (len(each), each) for each in fields)).hexdigest()


class Case:
    def __init__(self, evidence: Evidence, sent_for: Mapping[str, str] | None = None) -> None:
        """`sent_for` has the job's id for the key of each segment whose text does not name it."""
        self.evidence, self.terms = evidence, evidence.terms
        self.events = {each.origin: each.event for each in evidence.inputs}
        self.jobs: dict[str | None, JobTimeline] = {}
        for event in filter(None, self.events.values()):
            self.jobs.setdefault(job_key(event), JobTimeline(event))
        for topic in ("successes", "dead_letters", "timeouts", "audits"):
            for outcome in getattr(evidence, topic):
                if job := self.jobs.get(outcome.job_key):
                    getattr(job, topic).append(outcome)
        for command in evidence.commands:
            if job := self.jobs.get(command.job_key):
                job.commands[command.id] = command
        by_id = defaultdict(list)
        for call in evidence.calls:
            if call.text not in _PROBES:
                named = _NAMES_JOB.search(call.text)
                by_id[named[1] if named else (sent_for or {}).get(call.key)].append(call)
        for job in self.jobs.values():
            job.calls = by_id.pop(job.event.id, [])
        self.calls_for_no_job = [call for calls in by_id.values() for call in calls]

    def sent_between(self, job: JobTimeline, after_ms: float, before_ms: float) -> list[Call]:
        """The requests for a job that arrived in this span and cannot have been under way before it.

        No sender can recall a request. One that had started when a verdict or a purge ended its job arrives just after.
        One that was given up as lost still arrives if its worker was frozen on the point of sending it, or if its
        connection was cut behind it. That is excused only at the time of such a fault, and only while the audit holds
        a call that the meter has not seen.
        """
        # A topic's times are rounded down to the millisecond.
        inside = [call for call in job.requests if after_ms + 1 <= call.arrived_at * 1000 < before_ms]
        if not inside:
            return []
        earlier = job.requests.index(inside[0])
        cut_offs = [at_ms for at_ms in job.cut_offs_ms() if at_ms <= after_ms]
        if job.event.document:  # it has many calls at a time, and one audit for all that were lost
            in_transit = unseen = len(inside) if cut_offs else 0
        else:
            in_transit = 1
            unseen = max(0, sum(audit.occurred_at <= after_ms for audit in job.sent()) + len(cut_offs) - earlier)
        excused = [call for call in inside if self.may_be_delayed(call)][:unseen]
        for at_ms in cut_offs:
            arrivals = [call for call in job.requests if 1 <= call.arrived_at * 1000 - at_ms <= self.transit_ms]
            excused += arrivals[:in_transit]
        return [call for call in inside if call not in excused]

    @property
    def transit_ms(self) -> float:
        return self.terms.transit_s * 1000 + 1

    def may_be_delayed(self, call: Call) -> bool:
        """Whether a fault may have held this call up between its start and its arrival."""
        return any(
            fault.began <= call.arrived_at <= fault.ended + self.terms.timeout_s
            for fault in self.evidence.faults
            if fault.kind in ("freeze-worker", "cut-provider")
        )
