"""`no wrong hit`: for each text that a job did not pay for, the meter has an answer that it was allowed to take."""

from collections import defaultdict
from math import inf
from typing import NamedTuple

from streams.drill.checks.timeline import JobTimeline, is_applied
from tests.simulation.provider import GARBLED


class Answer(NamedTuple):
    payer: JobTimeline
    stored_ms: int


def wrong_hits(world, case):
    answers, rollbacks = _answers(world, case), _rollbacks(world, case)
    for job in case.jobs.values():
        for success in filter(lambda success: _is_of_the_reported_text(job, success), job.successes):
            shared = _shared_texts(world, job)
            unpaid = [text for text in shared if not _has_paid(job, text, success)]
            if not sum(map(len, unpaid)) <= success.reused <= sum(map(len, shared)):
                yield f"{job} has {success.reused} characters as reused, and did not pay for {len(unpaid)} texts"
            if unpaid and _is_fresh(job, success):
                yield f"{job} was redriven with a fresh key, and took an answer from the memory"
            for text in unpaid:
                segment = job.event.tenant, success.provider, job.event.language_to, text
                offered = [answer for answer in answers[segment] if answer.stored_ms <= success.occurred_at]
                if not offered:
                    yield f"{job} took an answer that was not of its tenant, provider and language"
                elif all(_erased_ms(answer, rollbacks[segment]) < success.occurred_at for answer in offered):
                    yield f"{job} took an answer that was withdrawn or purged"


def _answers(world, case):
    """The sound ones that were stored, by tenant, provider, language and text."""
    found = defaultdict(list)
    for job in case.jobs.values():
        for call in job.calls:
            later = [a.occurred_at for a in job.audited("attempt") if a.occurred_at >= call.finished_at * 1000 - 2]
            if call.status == 200 and GARBLED not in call.text and later:
                segment = job.event.tenant, world.providers.called[call.request], call.target, call.text
                found[segment].append(Answer(job, min(later)))
    return found


def _rollbacks(world, case):
    """For each segment of a success that was rolled back: when each partition heard of that."""
    heard_ms, found = defaultdict(dict), defaultdict(list)
    for audit in filter(lambda audit: is_applied(audit, "forget"), world.evidence.audits):
        heard_ms[audit.command.id][audit.command.partition] = audit.occurred_at
    for success, forget, sent_ms in world.withdrawals:
        job = case.jobs[success.job_key]
        is_gone = any(success.occurred_at <= audit.occurred_at <= sent_ms for audit in job.applied("withdraw", "purge"))
        # A document may have its paragraphs from two providers, and its success names only the last.
        is_clear = not (job.event.document and world.first_fallback) and _is_of_the_reported_text(job, success)
        for text in _shared_texts(world, job) if is_clear and not is_gone else ():
            by_partition = heard_ms[forget] if forget else dict.fromkeys(range(world.setup.partitions), sent_ms)
            found[job.event.tenant, success.provider, job.event.language_to, text].append(by_partition)
    return found


def _erased_ms(answer, rollbacks):
    partition = answer.payer.audits[0].partition
    own = [audit.occurred_at for audit in answer.payer.applied("withdraw", "purge")]
    others = [by_partition.get(partition, inf) for by_partition in rollbacks]
    return min((at_ms for at_ms in own + others if at_ms > answer.stored_ms), default=inf)


def _is_of_the_reported_text(job, success):
    """Not if an operator has typed its translation, or corrected its text."""
    typed = [audit for audit in job.applied("resolve", "redrive") if job.command_of(audit).text]
    return not any(audit.round <= success.round for audit in typed)


def _shared_texts(world, job):
    source = world.evidence.files[job.event.document.uri] if job.event.document else job.event.source_text
    return [paragraph for paragraph in source.split("\n\n") if paragraph.startswith("Shared")]


def _has_paid(job, text, success):
    """Since it was last withdrawn or given a fresh key."""
    since_ms = max((at_ms for at_ms in job.fresh_starts_ms() if at_ms < success.occurred_at), default=0)
    return any(
        call.text == text and call.status == 200 and since_ms <= call.arrived_at * 1000 <= success.occurred_at
        for call in job.calls
    )


def _is_fresh(job, success):
    return any(audit.round == success.round and job.command_of(audit).fresh_key for audit in job.applied("redrive"))
