"""The drill's six checkers, and those that need to see more than the topics and the meter."""

from collections import Counter

from streams.drill.checks.case import Case
from streams.drill.checks.commands import unanswered
from streams.drill.checks.judge import GUARANTEES
from streams.drill.checks.outcomes import balances
from tests.simulation.documents import REMOTE
from tests.simulation.faults import PROVIDER_FAULTS
from tests.simulation.hits import wrong_hits
from tests.simulation.provider import REFUSED
from tests.simulation.world import AMPLE_BUDGET, NOON_S, PRICES


def is_idle(world):
    """Every job has ended, every command is answered, and every slot is free."""
    return not _busy_engines(world) and not balances(world.evidence) and not unanswered(world.evidence)


def breaches(world):
    case, found = Case(world.evidence, world.sent_for), []
    every_job = case.jobs
    # The meter has no uploads, and a clock that is ahead makes jobs due early: the guarantee allows for that.
    not_uploaded = {key: job for key, job in every_job.items() if not _is_uploaded(job)}
    on_time = {key: job for key, job in every_job.items() if key not in world.stepped_while_ahead}
    for name, (check, _) in GUARANTEES.items():
        case.jobs = {"never early": on_time, "no late success": not_uploaded}.get(name, every_job)
        found += [f"{name}: {breach}" for breach in check(case).breaches]
    case.jobs = every_job
    for name, check in _MORE.items():
        found += [f"{name}: {breach}" for breach in check(world, case)]
    return found


def _is_uploaded(job):
    return job.event.document is not None and REMOTE in job.event.document.uri


def _busy_engines(world):
    if not world.is_ready():
        return ["the fleet is not ready"]
    statuses = {process.host.name: process.engine.status(process.now) for process in world.running()}
    return [
        f"{name} is left with {status}"
        for name, status in statuses.items()
        if status.unfinished
        or status.document_attempts
        or status.segments_in_flight
        or any(each.in_flight or each.unstarted for each in status.providers.values())
    ]


def _all_ends(world, _):
    return _busy_engines(world)


def _spend_matches_the_meter(world, case):
    """The budget has recorded all that was billed, and of texts no more than the audit says may have been."""
    yield from world.overshoots[:1]
    # The table keeps one day's spending, so a transaction that spans midnight never shows the old day's last charges.
    for name in world.setup.daily_characters if world.setup.start_s == NOON_S else ():
        charged, billed = world.charged[name], world.providers.billed.get(name, 0)
        if charged < billed:
            yield f"{name} billed {billed} characters, and the budget recorded {charged}"
        audited = sum(audit.characters or 0 for audit in world.evidence.audits if audit.provider == name)
        # Near the end of a budget a call is charged to other partitions too, and their refund is lost if they go.
        has_texts_only = name == "batch" and not world.first_fallback
        if has_texts_only and world.first_budgets[name] == AMPLE_BUDGET and charged > audited:
            yield f"the audit allows for {audited} characters at {name}, and the budget recorded {charged}"
    for job in case.jobs.values():
        sure = sum(audit.characters or 0 for audit in job.audited("attempt") if not audit.possibly_billed)
        if not _is_uploaded(job) and sure > (billed := sum(call.billed for call in job.calls)):
            yield f"{job} is audited as billed {sure} characters, and the meter has {billed}"


def _each_meter_matches_the_audit(world, case):
    """Each provider's own, so that a call is audited under the one that billed it."""
    for job in filter(lambda job: not _is_uploaded(job), case.jobs.values()):
        for name in PRICES:
            billed = sum(call.billed for call in job.calls if world.providers.called[call.request] == name)
            audits = [audit for audit in job.audited("attempt", "interrupted") if audit.provider == name]
            sure = sum(audit.characters or 0 for audit in audits if not audit.possibly_billed)
            if not sure <= billed <= sum(audit.characters or 0 for audit in audits):
                yield f"{name} billed {billed} characters of {job}, and the audit is sure of {sure}"


def _only_named_providers(world, case):
    for job in case.jobs.values():
        named = {job.event.provider, *world.first_fallback.get(job.event.provider, ())}
        is_moved = job.applied("move")
        if others := not is_moved and {world.providers.called[call.request] for call in job.calls} - named:
            yield f"{job} was sent to {others}"


def _only_its_own_refusal_ends_a_job(world, case):
    """Unless the provider had recovered by the time that a probe could ask: then nothing tells the two apart."""
    called = world.providers.called
    for job in case.jobs.values():
        is_sound = not any(REFUSED in call.text or call.target in world.setup.lacks.values() for call in job.calls)
        for letter in job.dead_letters if is_sound else ():
            refused = [call for call in job.calls if call.status == 400 and call.arrived_at * 1000 < letter.occurred_at]
            if letter.reason == "permanent" and refused:
                last = refused[-1]
                soon = [call for call in world.providers.meter if 0 < call.arrived_at - last.finished_at < 0.5]
                if not any(call.billed and called[call.request] == called[last.request] for call in soon):
                    yield f"{job} is a dead letter for its provider's trouble"


def _bounded_repeats(world, case):
    """A round's lost answers are bounded by `max_attempts`, except those that were the provider's fault."""
    had_outage = any(fault.kind in PROVIDER_FAULTS for fault in world.evidence.faults)
    if any(fault.kind == "freeze-worker" for fault in world.evidence.faults):  # its probe times out like a real one
        had_outage |= any(audit.kind == "held" and audit.error_code == "timeout" for audit in world.evidence.audits)
    for key, job in case.jobs.items():
        if not job.event.document:
            lost = Counter(audit.round for audit in job.audited("attempt") if audit.possibly_billed)
            if max(lost.values(), default=0) > world.setup.max_attempts and not had_outage:
                yield f"{job} was possibly billed {max(lost.values())} times in a round"
        elif world.uploads[key] > 1 + len(job.applied("redrive")):
            yield f"{job} was uploaded {world.uploads[key]} times"


def _metrics_count_what_was_committed(world, _):
    for event_id, times in (Counter(world.reported) - world.committed).items():
        yield f"event {event_id} was counted {times} times more than it was committed"


def _tables_match_the_changelog(world, _):
    for host in world.hosts:
        for number, position in host.disk.positions.items():
            stored = {key: value for key, value in dict(world.logs.changelog[number][:position]).items() if value}
            if host.disk.entries[number] != stored:
                yield f"partition {number} on {host.name} is not what the changelog holds up to its position"


_MORE = {
    "all ends": _all_ends,
    "spend": _spend_matches_the_meter,
    "meters": _each_meter_matches_the_audit,
    "named providers": _only_named_providers,
    "its own refusal": _only_its_own_refusal_ends_a_job,
    "bounded repeats": _bounded_repeats,
    "no wrong hit": wrong_hits,
    "metrics": _metrics_count_what_was_committed,
    "tables": _tables_match_the_changelog,
}
