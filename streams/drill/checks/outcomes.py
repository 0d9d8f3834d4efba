"""`accounted` and `once`: what a reader of the topics can see."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import pairwise

from streams.drill.checks.case import Case, Finding, job_key
from streams.drill.checks.commands import unanswered
from streams.drill.checks.timeline import FINAL_REASONS, JobTimeline, is_applied
from streams.drill.evidence import Evidence, Origin, Outcome
from streams.local.sandbox.pseudo import is_translation


def _outcomes(evidence: Evidence) -> list[Outcome]:
    """Successes, dead letters, discards by a rule, and each purge that ended a round which had none of those."""
    found = [*evidence.successes, *evidence.dead_letters, *(a for a in evidence.audits if a.kind == "discarded")]
    purges = {(audit.job_key, audit.round): audit for audit in evidence.audits if is_applied(audit, "purge")}
    for outcome in found if purges else ():
        purges.pop((outcome.job_key, outcome.round), None)
    return [*found, *purges.values()]


def _duplicates(evidence: Evidence) -> list[Outcome]:
    return [audit for audit in evidence.audits if audit.kind == "duplicate"]


def balances(evidence: Evidence) -> dict[Origin, int]:
    """For each record that has not ended as it should: how many endings it is owed, less how many it has.

    It is owed one for each time that it was read, at least once, and one for each command that leads to an outcome.
    """
    read = Counter(audit.origin for audit in evidence.audits if audit.kind in ("scheduled", "verdict"))
    asked = Counter(audit.origin for audit in evidence.audits if is_applied(audit, "redrive", "resolve", "withdraw"))
    ended = Counter(ending.origin for ending in (*_outcomes(evidence), *_duplicates(evidence)))
    origins = (each.origin for each in evidence.inputs)
    owed = {origin: max(1, read[origin]) + asked[origin] - ended[origin] for origin in origins}
    return {origin: balance for origin, balance in owed.items() if balance}


def accounted(case: Case) -> Finding:
    """Each reading of each record has one ending, of its own job, and each command has one answer.

    The drill has waited, so nothing may be pending.
    """
    evidence = case.evidence
    breaches = [f"{origin} has {_off_by(balance, 'ending')}" for origin, balance in balances(evidence).items()]
    breaches += [f"{command} has {_off_by(balance, 'answer')}" for command, balance in unanswered(evidence).items()]
    keys = {origin: event and job_key(event) for origin, event in case.events.items()}
    outcomes = _outcomes(evidence)
    finished = {outcome.job_key for outcome in outcomes}
    for ending in (*outcomes, *_duplicates(evidence)):
        if ending.origin not in keys:
            breaches.append(f"an outcome names {ending.origin}, which does not exist")
        elif keys[ending.origin] not in (None, ending.job_key):
            breaches.append(f"{ending.origin} ended under another job's key")
        elif ending.job_key not in finished:
            breaches.append(f"{ending.origin} is called a duplicate of a job that has no outcome")
    for job in case.jobs.values():
        breaches += _wrong_texts(job, evidence.files)
    return Finding(len(evidence.inputs), breaches)


def _off_by(balance: int, noun: str) -> str:
    return f"{abs(balance)} {noun}{'s' * (abs(balance) > 1)} too {'few' if balance > 0 else 'many'}"


def _wrong_texts(job: JobTimeline, files: dict[str, str]) -> Iterator[str]:
    resolves = {audit.round: job.command_of(audit) for audit in job.applied("resolve")}
    for success in job.successes:
        if resolve := resolves.get(success.round):
            if success.translated_text != resolve.text:
                yield f"the success of {job} is not the text that its operator gave"
        elif not job.event.document:
            source = _source_text(job, success.round or 0) or ""
            if not is_translation(success.translated_text or "", source, job.event.language_to):
                yield f"the success of {job} is not the translation of its text"
        elif success.artifact and success.artifact.uri in files:
            if not is_translation(files[success.artifact.uri], files[job.event.document.uri], job.event.language_to):
                yield f"the artifact of {job} is not the translation of its document"
        elif not (success.artifact and any(sent.action == "purge" for sent in job.commands.values())):
            yield f"the success of {job} has no artifact"


def _source_text(job: JobTimeline, round_: int) -> str | None:
    """A corrected text holds until a failure event opens a round, since that brings its own text."""
    opened_by = {audit.round: job.command_of(audit) for audit in job.applied("redrive", "resolve")}
    while command := opened_by.get(round_):
        if command.action == "redrive" and command.text is not None:
            return command.text
        round_ -= 1
    return job.event.source_text


def once(case: Case) -> Finding:
    """One standing success a job, one outcome a round, and only an operator opens a round after a final one."""
    outcomes: dict[str | None, list[Outcome]] = defaultdict(list)
    commands: dict[str | None, list[Outcome]] = defaultdict(list)
    for outcome in _outcomes(case.evidence):
        outcomes[outcome.job_key].append(outcome)
    for audit in case.evidence.audits:
        if audit.command:
            commands[audit.job_key].append(audit)
    breaches = [
        f"{case.jobs.get(key) or found[0].origin} {problem}"
        for key, found in outcomes.items()
        if (problem := _first_repeat(found, commands[key]))
    ]
    return Finding(len(outcomes), breaches)


def _first_repeat(outcomes: list[Outcome], commands: list[Outcome]) -> str | None:
    """What is wrong with one job's outcomes, given the answers to the commands about it."""

    def rounds(*actions: str) -> set[int | None]:
        return {audit.round for audit in commands if is_applied(audit, *actions)}

    # A withdrawal shares the round of the success that it takes back, and follows it.
    outcomes = sorted(outcomes, key=lambda each: (each.round or 0, each.reason == "withdrawn"))
    succeeded = [each.round for each in outcomes if each.reason is None and each.kind is None]
    withdrawn = {each.round for each in outcomes if each.reason == "withdrawn"}
    if not withdrawn <= rounds("withdraw") & set(succeeded):
        return "has a withdrawal with no rollback of a success"
    if (standing := sum(round_ not in withdrawn for round_ in succeeded)) > 1:
        return f"has {standing} successes"
    if len({(each.round, each.reason == "withdrawn") for each in outcomes}) < len(outcomes):
        return "has two outcomes in one round"
    for earlier, later in pairwise(outcomes):
        is_final = earlier.reason in FINAL_REASONS and later.round not in rounds("redrive", "resolve")
        if later.round != earlier.round and (earlier.reason is None or is_final):
            return (
                f"was reopened after it had ended as {earlier.reason or ('a discard' if earlier.kind else 'a success')}"
            )
    for audit in commands:
        if is_applied(audit, "discard", "purge") and any(_follows(each, audit) for each in outcomes):
            return "has an outcome after it was discarded or purged"
    return None


def _follows(outcome: Outcome, audit: Outcome) -> bool:
    """A purged success can still be withdrawn."""
    is_later = (outcome.round or 0, outcome.occurred_at) > (audit.round or 0, audit.occurred_at)
    return is_later and outcome.kind is None and outcome.reason != "withdrawn"
