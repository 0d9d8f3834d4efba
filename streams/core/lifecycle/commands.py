"""An operator's command about one job. Each is acknowledged or refused on `audit`."""

from collections.abc import Callable

from msgspec.structs import replace

from streams.core import events, keys
from streams.core.job import MAX_LABELS, Command, Job, with_provider
from streams.core.lifecycle import arrivals, provider_change
from streams.core.lifecycle.calling import interruption_audit
from streams.core.lifecycle.moves import Step, StepContext, cost_with, die, new_round, succeed, unpaid
from streams.core.row import OPEN, Row

_ACTS_ON = {"redrive": "dead", "resolve": "dead", "discard": "dead", "withdraw": "succeeded"}
_ON_UNFINISHED = ("move", "hurry", "cancel")
_SET_DUE_TIME = ("redrive", "move", "hurry")
_CORRECTABLE = {"text": "source_text", **{name: name for name in ("language_from", "language_to", "provider")}}
_STATE_WORDS = {
    "waiting": "is waiting for its next try",
    "queued": "is waiting for its turn",
    "calling": "is being translated",
    "succeeded": "has been translated",
    "dead": "is a dead letter",
    "discarded": "has been discarded",
}


def apply(row: Row | None, job: Job | None, command: Command, at: StepContext) -> Step:
    if row is None or job is None:
        return refuse(
            None, None, command, "The workers do not have this job: it has not reached them, or ended long ago.", at
        )
    if problem := _problem(row, job, command, at):
        return refuse(row, job, command, problem, at)
    step = _ACTIONS[command.action](row, job, command, at)
    assert step.row is not None
    given_up = [interruption_audit(row, step.row, job, at)] if row.call != step.row.call else []
    result = _result(step.row, step.job or job, command, True, command.note or None, at)
    assert result.command
    result.command["labels_added"] = [name for name in step.row.labels if name not in row.labels]
    result.command["labels_removed"] = [name for name in row.labels if name not in step.row.labels]
    if command.action == "redrive" and step.job:
        result.command["changed"] = [
            name for field, name in _CORRECTABLE.items() if getattr(step.job, field) != getattr(job, field)
        ]
    return replace(step, events=[*given_up, *step.events, result])


def refuse(row: Row | None, job: Job | None, command: Command, why: str, at: StepContext) -> Step:
    return Step(row, [_result(row, job, command, False, why, at)])


def outcome(
    command: Command, applied: bool, labels: tuple[str, ...] = (), partition: int | None = None
) -> events.CommandResult:
    return {
        "id": command.id,
        "action": command.action,
        "applied": applied,
        "labels": list(labels),
        "partition": partition,
        "labels_added": [],
        "labels_removed": [],
        "changed": [],
    }


def _problem(row: Row, job: Job, command: Command, at: StepContext) -> str | None:
    if command.action not in _ACTIONS:
        return f"{command.action} is not a command about a job."
    if command.round not in (None, row.round) or command.state not in (None, row.state):
        now = f"{_STATE_WORDS[row.state]}{' again' * (command.state == row.state)}"
        return f"The job has changed since the plan was made, and was left as it is: it {now}."
    is_too_late = command.action in _ON_UNFINISHED and row.state not in OPEN
    if is_too_late or _ACTS_ON.get(command.action, row.state) != row.state:
        return f"The job {_STATE_WORDS[row.state]}, so it was left as it is."
    if command.action == "label" and len(_labels_after(row, command)) > MAX_LABELS:
        return f"A job can have at most {MAX_LABELS} labels."
    if command.action == "move":
        return _why_not_moved(row, job, command, at)
    if command.action in ("redrive", "resolve"):
        if row.purged:
            return "The job's text was purged."
        if not job.language_to:
            return "The event could not be read as a job: send a corrected one, and discard this."
    if command.action == "resolve" and not (command.text or "").strip():
        return "The translation is blank."
    if command.action == "redrive":
        if (command.provider or job.provider) not in at.policy.providers:
            return _no_provider(at)
        if job.document and command.text is not None:
            return "A document's text cannot be corrected: send the corrected file as a new job."
        if not job.document and not (job.text if command.text is None else command.text).strip():
            return "The job has no text: give a corrected one."
    return None


def _no_provider(at: StepContext) -> str:
    return f"The workers have no such provider: give the job to {' or '.join(at.policy.providers)} with --to-provider."


def _why_not_moved(row: Row, job: Job, command: Command, at: StepContext) -> str | None:
    if command.provider not in at.policy.providers:
        return _no_provider(at)
    if command.provider == provider_change.next_provider(row, job):
        return f"The job is with {command.provider} already."
    if job.document and row.state == "calling":
        return f"The document is being worked on: pause {job.provider}, and then move it."
    if (holder := provider_change.document_holder(row, job)) not in (None, command.provider) and not command.fresh_key:
        return f"{holder} has the document, and may have billed it. To pay again, move it with --upload-again."
    return None


def _redrive(row: Row, job: Job, command: Command, at: StepContext) -> Step:
    corrected = replace(
        job,
        text=job.text if command.text is None else command.text,
        language_from=job.language_from if command.language_from is None else keys.language(command.language_from),
        language_to=keys.language(command.language_to) or job.language_to,
    )
    if command.fresh_key:
        row = replace(row, key_epoch=row.key_epoch + 1)
    if corrected != job or command.fresh_key:
        row, corrected = provider_change.without_remote_job(unpaid(row), replace(corrected, idempotency_key=""))
    elif command.provider not in (None, job.provider, provider_change.document_holder(row, job)):
        row, corrected = provider_change.without_remote_job(row, corrected)
    elif row.remote and row.remote["phase"] == "uploading":
        row = replace(row, remote=None)  # its answer was lost, and the operator has decided to pay again
    if corrected.text != job.text and job.reported_text is None:
        corrected = replace(corrected, reported_text=events.printable(job.text))
    if corrected.language_to != job.language_to:
        corrected = replace(corrected, locale=command.language_to or "")
    corrected = with_provider(corrected, command.provider or job.provider)
    after = replace(
        new_round(row, corrected, 0, command.due_ms or at.now_ms, at), reopened=True, fresh=command.fresh_key
    )
    if row.call and corrected == job and not command.fresh_key:  # its answer is on the way, and is paid for
        after = replace(after, state="calling", call=row.call, call_characters=row.call_characters, sent_to=row.sent_to)
    return Step(after, job=None if corrected == job else corrected)


def _resolve(row: Row, job: Job, command: Command, at: StepContext) -> Step:
    # A round of its own, so that a later rollback is not a second dead letter of the last one.
    after = succeed(replace(row, round=row.round + 1, sent_to=""), at)
    success = events.SuccessEvent(
        **events.about(job, events.success_name(after), after, at.now_ms),
        **events.request(job),
        translated_text=command.text,
        attempts=0,
        operator=command.operator,
        reported_text=job.reported_text,
        characters=row.characters,
        cost=cost_with(row, 0, at),
    )
    return Step(after, [success])


def _discard(row: Row, job: Job, command: Command, at: StepContext) -> Step:
    return Step(replace(unpaid(row), state="discarded", note=command.note, ended_ms=at.now_ms))


def _move(row: Row, job: Job, command: Command, at: StepContext) -> Step:
    return provider_change.move(row, job, command.provider or "", at)


def _hurry(row: Row, job: Job, command: Command, at: StepContext) -> Step:
    return Step(replace(row, state="queued", due_ms=min(row.due_ms, at.now_ms)) if row.state == "waiting" else row)


def _cancel(row: Row, job: Job, command: Command, at: StepContext) -> Step:
    row, ending = arrivals.discard(row, job, command.note, at)
    ending.operator = command.operator
    return Step(row, [ending])


def _label(row: Row, job: Job, command: Command, at: StepContext) -> Step:
    return Step(replace(row, labels=_labels_after(row, command)))


def _labels_after(row: Row, command: Command) -> tuple[str, ...]:
    if not command.add_labels and not command.remove_labels:
        return tuple(command.labels)
    return tuple(
        name for name in dict.fromkeys([*row.labels, *command.add_labels]) if name not in command.remove_labels
    )


def _withdraw(row: Row, job: Job, command: Command, at: StepContext) -> Step:
    row, letter = die(
        replace(row, key_epoch=row.key_epoch + 1),
        job,
        "withdrawn",
        at,
        command.note or "The translation was rolled back.",
        withdrawn_event_id=keys.event_id(job, events.success_name(row)),
    )
    return Step(row, [letter], erases_memory=True)


def _purge(row: Row, job: Job, command: Command, at: StepContext) -> Step:
    """The row stays, because it is what stops a second charge. A job with no text cannot go on."""
    row = replace(unpaid(row), purged=True, call="", call_characters=None)
    if row.state in OPEN or row.state == "dead":
        row = replace(row, state="discarded", note="Purged.", ended_ms=at.now_ms)
    erased = replace(job, text="", document=None, original=None, metadata=None, idempotency_key="")
    return Step(row, job=replace(erased, options=None, reported_text=None), erases_memory=True)


_ACTIONS: dict[str, Callable[[Row, Job, Command, StepContext], Step]] = {
    "redrive": _redrive,
    "resolve": _resolve,
    "discard": _discard,
    "label": _label,
    "move": _move,
    "hurry": _hurry,
    "cancel": _cancel,
    "withdraw": _withdraw,
    "purge": _purge,
}


def _result(
    row: Row | None, job: Job | None, command: Command, applied: bool, detail: str | None, at: StepContext
) -> events.AuditEvent:
    if row and job:
        audit = events.audit("command", command.id, job, row, at.now_ms, detail)
        audit.provider = provider_change.next_provider(row, job) or None
        if applied and command.action in _SET_DUE_TIME and (row.state != "calling" or command.action == "redrive"):
            audit.due_at = row.due_ms
    else:
        audit = events.notice("command", f"{command.id} {command.job_key}", at.now_ms, detail)
        audit.job_key = command.job_key
    audit.operator, audit.command = command.operator, outcome(command, applied, row.labels if row else ())
    return audit
