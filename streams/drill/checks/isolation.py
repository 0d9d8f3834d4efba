"""`isolated`: a call that hangs gives up its slot at the deadline, and holds up no other job meanwhile."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from math import inf

from streams.drill.checks.case import Case, Finding
from streams.drill.checks.commands import pauses
from streams.drill.checks.timeline import JobTimeline
from streams.drill.checks.timing import held_s
from streams.local.sandbox.meter import Call

_HANG_UP_S = 1.5  # for a busy machine to run the timer, and for the provider to see the connection close
_RECOVERY_S = 30.0  # after a fault, a wait may be the fault's doing: a held provider's probes are this far apart


@dataclass
class _Queue:
    """The jobs of one partition for one provider."""

    first_calls: list[tuple[float, float, JobTimeline]] = field(default_factory=list)  # when due, and when made
    arrivals: list[float] = field(default_factory=list)


def isolated(case: Case) -> Finding:
    """Examines the hung calls that no fault came near, since only there is it plain why another job waited."""
    finding, timeout_s = Finding(), case.terms.timeout_s
    slow = {
        call.request: (job, call)
        for job in case.jobs.values()
        for call in job.requests
        if held_s(call) > 0.9 * timeout_s
    }.values()
    disturbed = [(fault.began, fault.ended) for fault in case.evidence.faults]
    disturbed += [(pause.since_ms / 1000, pause.until_ms / 1000) for pause in pauses(case.evidence, any)]
    queues = _queues(case)
    for job, call in slow:
        if call.arrived_at + held_s(call) > _deadline(case, call) + _HANG_UP_S:
            finding.breaches.append(f"{job} kept its slot for {held_s(call):.1f} s")
        elif _is_calm(call, disturbed) and sum(_overlap(call, other) for _, other in slow) < case.terms.concurrency:
            finding.examined += 1
            texts = {each.text for each in case.evidence.calls if each.request == call.request}
            finding.breaches += [f"{other} waited until {job} timed out" for other in _held_up(call, texts, queues)]
    return finding


def _deadline(case: Case, call: Call) -> float:
    """A frozen worker cannot hang up before it is thawed."""
    deadline = call.arrived_at + case.terms.timeout_s
    for fault in case.evidence.faults:
        if fault.kind == "freeze-worker" and fault.began <= deadline + _HANG_UP_S:
            deadline = max(deadline, fault.ended)
    return deadline


def _is_calm(call: Call, disturbed: list[tuple[float, float]]) -> bool:
    return not any(
        began < call.arrived_at + held_s(call) and call.arrived_at < ended + _RECOVERY_S for began, ended in disturbed
    )


def _overlap(one: Call, other: Call) -> bool:
    return one.arrived_at < other.arrived_at + held_s(other) and other.arrived_at < one.arrived_at + held_s(one)


def _queues(case: Case) -> list[_Queue]:
    queues: dict[tuple[int, str], _Queue] = defaultdict(_Queue)
    for job in case.jobs.values():
        if due_ms := job.scheduled_due_ms(-inf):
            # The audit is keyed like the tiers and has as many partitions, so its partition is the job's.
            queue = queues[job.audits[0].partition, job.event.provider]
            # A document waits for slots of its own, and a job that a verdict has ended waits for an operator.
            if not job.event.document and not job.audited("verdict"):
                queue.first_calls.append((due_ms / 1000, job.calls[0].arrived_at if job.calls else inf, job))
            queue.arrivals += [call.arrived_at for call in job.calls]
    for queue in queues.values():
        queue.arrivals.sort()
    return list(queues.values())


def _held_up(hung: Call, texts: set[str], queues: list[_Queue]) -> Iterator[JobTimeline]:
    """A job of each queue that stood still, with that job due, for the last two thirds of the hang.

    A job that waits while its queue moves is behind a backlog, which says something of the machine and not of the hang.
    One that has any of the hung request's `texts` waits so as not to pay for it again.
    """
    since, until = hung.arrived_at + held_s(hung) / 3, hung.arrived_at + held_s(hung) * 0.95
    for queue in queues:
        if bisect_left(queue.arrivals, since) == bisect_left(queue.arrivals, until):
            late = (job for due, called, job in queue.first_calls if due <= since and until <= called < inf)
            yield from [job for job in late if job.event.source_text not in texts][:1]
