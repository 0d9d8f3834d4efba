"""`accounted` and `once`: what a reader of the topics can see."""

from collections import Counter, defaultdict

from streams.drill.checks.case import Case, Finding, job_key
from streams.drill.evidence import Evidence, Origin, Outcome
from streams.local.sandbox.pseudo import restore

_NEVER_REOPENED = ("unreadable", "invalid", "review", "quarantined")


def _endings(evidence: Evidence) -> list[Outcome]:
    return [*evidence.successes, *evidence.dead_letters, *(a for a in evidence.audits if a.kind == "duplicate")]


def balances(evidence: Evidence) -> dict[Origin, int]:
    """For each record that is not square: how often it was read, at least once, less how often it ended."""
    read = Counter(audit.origin for audit in evidence.audits if audit.kind in ("scheduled", "verdict"))
    ended = Counter(outcome.origin for outcome in _endings(evidence))
    owed = {each.origin: max(1, read[each.origin]) - ended[each.origin] for each in evidence.inputs}
    return {origin: balance for origin, balance in owed.items() if balance}


def accounted(case: Case) -> Finding:
    """Each reading of each record has one ending, of its own job. The drill has waited, so nothing may be pending."""
    evidence = case.evidence
    breaches = [
        f"{origin} has {abs(balance)} ending{'s' * (abs(balance) > 1)} too {'few' if balance > 0 else 'many'}"
        for origin, balance in balances(evidence).items()
    ]
    keys = {each.origin: each.event and job_key(each.event) for each in evidence.inputs}
    finished = {outcome.job_key for outcome in (*evidence.successes, *evidence.dead_letters)}
    for ending in _endings(evidence):
        if ending.origin not in keys:
            breaches.append(f"an outcome names {ending.origin}, which does not exist")
        elif keys[ending.origin] not in (None, ending.job_key):
            breaches.append(f"{ending.origin} ended under another job's key")
        elif ending.job_key not in finished:
            breaches.append(f"{ending.origin} is called a duplicate of a job that has no outcome")
    breaches += [
        f"the success of {story} is not the translation of its text"
        for story in case.stories.values()
        for success in story.successes
        if restore(success.translated_text or "") != story.event.source_text
    ]
    return Finding(len(evidence.inputs), breaches)


def once(case: Case) -> Finding:
    """One success a job, one outcome a round, and no round after an outcome that only an operator reopens."""
    by_job: dict[str | None, list[Outcome]] = defaultdict(list)
    for outcome in (*case.evidence.successes, *case.evidence.dead_letters):
        by_job[outcome.job_key].append(outcome)
    breaches = []
    for key, outcomes in by_job.items():
        name = case.stories.get(key or "") or outcomes[0].origin
        *earlier, _ = outcomes = sorted(outcomes, key=lambda outcome: outcome.round or 0)
        if (successes := sum(outcome.reason is None for outcome in outcomes)) > 1:
            breaches.append(f"{name} has {successes} successes")
        elif len({outcome.round for outcome in outcomes}) < len(outcomes):
            breaches.append(f"{name} has two outcomes in one round")
        elif final := next((each for each in earlier if each.reason in (None, *_NEVER_REOPENED)), None):
            breaches.append(f"{name} was reopened after it had ended as {final.reason or 'a success'}")
    return Finding(len(by_job), breaches)
