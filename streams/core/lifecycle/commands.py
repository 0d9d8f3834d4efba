"""An operator's command about one job. Each is acknowledged or refused on `audit`."""

from collections.abc import Callable

from msgspec.structs import replace

from streams.core import events, keys
from streams.core.job import Command, Job
from streams.core.lifecycle.moves import Moment, Step, die, new_round, succeed, unpaid
from streams.core.row import OPEN, Row

_ACTS_ON = {"redrive": "dead", "resolve": "dead", "discard": "dead", "withdraw": "succeeded"}


def command(row: Row | None, job: Job | None, order: Command, at: Moment) -> Step:
    if row is None or job is None:
        return refuse(None, None, order, "No such job is remembered.", at)
    if problem := _problem(row, job, order, at):
        return refuse(row, job, order, problem, at)
    step = _ACTIONS[order.action](row, job, order, at)
    return replace(step, events=[*step.events, _result(step.row, step.job or job, order, True, order.note or None, at)])


def refuse(row: Row | None, job: Job | None, order: Command, why: str, at: Moment) -> Step:
    return Step(row, [_result(row, job, order, False, why, at)])


def outcome(order: Command, applied: bool, labels: tuple[str, ...] = ()) -> events.Fields:
    return {"id": order.id, "action": order.action, "applied": applied, "labels": list(labels), "partition": None}


def _problem(row: Row, job: Job, order: Command, at: Moment) -> str | None:
    if order.action not in _ACTIONS:
        return f"{order.action} is not a command about a job."
    if order.round not in (None, row.round) or order.state not in (None, row.state):
        return f"The job has moved on: it is {row.state} in round {row.round}."
    if _ACTS_ON.get(order.action, row.state) != row.state:
        return f"The job is {row.state}, and {order.action} needs it to be {_ACTS_ON[order.action]}."
    if order.action in ("redrive", "resolve"):
        if row.purged:
            return "The job's text was purged."
        if not job.language_to:
            return "The event could not be read as a job: send a corrected one, and discard this."
    if order.action == "resolve" and not (order.text or "").strip():
        return "The translation is blank."
    if order.action == "redrive":
        if (order.provider or job.provider) not in at.policy.providers:
            return "The worker has no such provider: name one that it has."
        if job.document and order.text is not None:
            return "A document's text cannot be corrected: send the corrected file as a new job."
        if not job.document and not (job.text if order.text is None else order.text).strip():
            return "The job has no text: give a corrected one."
    return None


def _redrive(row: Row, job: Job, order: Command, at: Moment) -> Step:
    corrected = replace(
        job,
        text=job.text if order.text is None else order.text,
        language_from=job.language_from if order.language_from is None else keys.language(order.language_from),
        language_to=keys.language(order.language_to) or job.language_to,
    )
    if order.fresh_key:
        row = replace(row, key_epoch=row.key_epoch + 1)
    if corrected != job or order.fresh_key:
        document = job.document and replace(job.document, remote_job_id=None, remote_job_key=None)
        row, corrected = unpaid(row), replace(corrected, idempotency_key="", document=document)
    elif row.remote and row.remote["phase"] == "uploading":
        row = replace(row, remote=None)  # its answer was lost, and the operator has decided to pay again
    corrected = replace(corrected, provider=order.provider or job.provider)
    row = replace(new_round(row, corrected, 0, order.due_ms or at.now_ms, at), reopened=True)
    return Step(row, job=None if corrected == job else corrected)


def _resolve(row: Row, job: Job, order: Command, at: Moment) -> Step:
    # A round of its own, so that a later rollback is not a second dead letter of the last one.
    after = succeed(replace(row, round=row.round + 1), at)
    paid = {"characters": row.characters, "cost": at.provider(job).cost(row.characters)}
    return Step(
        after,
        [
            events.success(
                job, after, at.now_ms, translated_text=order.text, attempts=0, operator=order.operator, **paid
            )
        ],
    )


def _discard(row: Row, job: Job, order: Command, at: Moment) -> Step:
    return Step(replace(unpaid(row), state="discarded", note=order.note, ended_ms=at.now_ms))


def _label(row: Row, job: Job, order: Command, at: Moment) -> Step:
    return Step(replace(row, labels=tuple(order.labels)))


def _withdraw(row: Row, job: Job, order: Command, at: Moment) -> Step:
    row, letter = die(
        replace(row, key_epoch=row.key_epoch + 1),
        job,
        "withdrawn",
        at,
        error_message=order.note or "The translation was rolled back.",
        withdrawn_event_id=keys.event_id(job, events.success_name(row)),
    )
    return Step(row, [letter])


def _purge(row: Row, job: Job, order: Command, at: Moment) -> Step:
    """The row stays, because it is what stops a second charge. A job with no text cannot go on."""
    row = replace(unpaid(row), purged=True, call="")
    if row.state in OPEN or row.state == "dead":
        row = replace(row, state="discarded", note="Purged.", ended_ms=at.now_ms)
    return Step(row, job=replace(job, text="", document=None, original=None, metadata=None, idempotency_key=""))


_ACTIONS: dict[str, Callable[[Row, Job, Command, Moment], Step]] = {
    "redrive": _redrive,
    "resolve": _resolve,
    "discard": _discard,
    "label": _label,
    "withdraw": _withdraw,
    "purge": _purge,
}


def _result(
    row: Row | None, job: Job | None, order: Command, applied: bool, detail: str | None, at: Moment
) -> events.Event:
    fields = {
        "operator": order.operator,
        "detail": detail,
        "command": outcome(order, applied, row.labels if row else ()),
    }
    if row and job:
        due_at = row.due_ms if applied and order.action == "redrive" else None
        return events.audit("command", order.id, job, row, at.now_ms, due_at=due_at, **fields)
    return events.notice("command", f"{order.id} {order.job_key}", at.now_ms, job_key=order.job_key, **fields)
