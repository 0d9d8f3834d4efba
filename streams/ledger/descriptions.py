"""Entries and events in plain words, for people who need not know Kafka. Times are UTC."""

import re
from collections.abc import Callable
from typing import cast

from streams.core.events import ADVICE
from streams.core.job import RESOLVED, Reason
from streams.core.left_out import listed
from streams.ledger.records import Entry, Event, Letter, ms_of, time_of
from streams.wording import counted, duration, priced, when

_ASKS_FOR_ATTENTION = re.compile(r"^This (file )?needs (your )?attention: ")
_NO_CALL = re.compile(r"^No call is needed: \w+\.")
_REASONS = {
    "unreadable": "unreadable event",
    "invalid": "invalid event",
    "too_large": "too large",
    "permanent": "refused by the provider",
    "review": "needs review",
    "attempts_exhausted": "failed every attempt",
}
_FAILURE_CLASSES = {
    "transient": "a passing fault",
    "rate_limited": "a rate limit",
    "fixable": "a request that must be changed",
    "auth": "a refused key",
    "quota": "a spent quota",
    "permanent": "a final refusal",
    "review": "for a person to judge",
}
_COMMAND_NAMES = {"withdraw": "rollback", "apply": "review", "accept": "acceptance"}
_COMMAND_DONE = {
    "redrive": "sent it to be translated again",
    "resolve": "resolved it with a translation",
    "discard": "discarded it",
    "label": "set its labels",
    "hurry": "made it due",
    "cancel": "cancelled it",
    "withdraw": "withdrew its translation",
    "purge": "erased its text",
}
_CHANGED = {
    "source_text": "corrected its text",
    "language_from": "changed its source language",
    "language_to": "changed its target language",
    "provider": "gave it to {}",
}
_COPIED_BECAUSE = {
    "nothing_to_translate": "it has nothing to translate",
    "already_in_target_language": "it is in the target language already",
}


def reason_words(reason: str | None) -> str:
    return _REASONS.get(reason or "", reason or "unknown")


def command_name(action: str) -> str:
    return _COMMAND_NAMES.get(action, action)


def advice(reason: str | None) -> str:
    return ADVICE.get(cast("Reason", reason), "See its dead letter.")


def standing(entry: Entry, now_ms: int, letter_advice: str | None = None, stopped: str | None = None) -> str:
    """Where a job stands. `stopped` is its provider's state, unless that is ok."""
    if entry.status == "success":
        if entry.copied or entry.fallback_from:
            return _how_translated(entry)
        return f"Resolved by {entry.resolved_by}." if entry.resolved_by else "Translated."
    if entry.status == "discarded":
        return f"Discarded: {entry.note}" if entry.note else "Discarded."
    if entry.status == "dlq":
        return f"Needs your attention: {_ASKS_FOR_ATTENTION.sub('', letter_advice or advice(entry.reason))}"
    if stopped:
        return f"Waiting: the provider {entry.provider} is {stopped}."
    due_ms = entry.due_ms or now_ms
    if due_ms <= now_ms:
        return f"Busy, its next try has been due for {duration(now_ms - due_ms)}."
    day = "" if time_of(due_ms).date() == time_of(now_ms).date() else "%Y-%m-%d "
    return f"Busy, next try at {time_of(due_ms).strftime(day + '%H:%M:%S')} UTC."


def doubt_about_answer(letter: Letter) -> str | None:
    """Why its suspect answer is not known to be a whole translation."""
    if letter.answer_is_whole is None:
        return (
            "An older release did not note whether its answer is for the whole text. "
            "If the workers were upgraded before the ledger, `retranslate ledger rebuild` finds that out."
        )
    return None if letter.answer_is_whole else "Its answer may be for only a part of the text."


def describe_event(event: Event) -> str:
    words = _SENTENCES.get(event.kind)
    return " ".join(filter(None, words(event) if words else [event.detail or f"{event.kind.capitalize()}."]))


def _error(event: Event) -> str:
    kind = f" ({_FAILURE_CLASSES.get(event.failure_class, event.failure_class)})" if event.failure_class else ""
    return f"{event.error_code or 'no error code'}{kind}"


def _next_try(event: Event) -> str | None:
    tier = f", through {event.tier}" if event.tier else ""
    return f"Next try at {when(ms_of(event.due_at))}{tier}." if event.due_at else None


def _how_translated(success: Entry | Event) -> str:
    if success.copied:
        return f"Copied with no call: {_COPIED_BECAUSE.get(success.copied, success.copied)}."
    standing_in = f", a fallback of {success.fallback_from}" if success.fallback_from else ""
    return f"Translated by {success.provider}{standing_in}."


def _classified(event: Event) -> list[str | None]:
    if event.detail == RESOLVED:
        return ["Reported as resolved."]
    detail = _NO_CALL.sub("No call is needed.", event.detail or "")  # the next line gives the reason in words
    return [f"Reported as failed with {_error(event)}.", detail, _next_try(event)]


def _attempt(event: Event) -> list[str | None]:
    took = f" after {event.elapsed_s:.2f} s" if event.elapsed_s else ""
    call = f"Attempt {event.attempt} on {event.provider}"
    if not event.failure_class:
        return [f"{call} was answered{took}: {priced(event.characters or 0, event.cost)}.", event.detail]
    return [
        f"{call} failed{took} with {_error(event)}.",
        "It may have been billed." if event.possibly_billed else None,
        None if event.spent else "It does not count against the job.",
        _next_try(event),
    ]


def _timeout(event: Event) -> list[str | None]:
    stopped = "The work was stopped." if event.stop_confirmed else "The work is not confirmed to have stopped."
    return [f"Attempt {event.attempt} ran out of its {event.deadline_s or 0:g} s in the stage {event.stage}.", stopped]


def _success(event: Event) -> list[str | None]:
    repaired = f"Repairs: {', '.join(event.repairs)}." if event.repairs else None
    notes = [repaired, f"Left out: {listed(event.left_out)}." if event.left_out else None]
    if event.operator:
        return [f"Translated by {event.operator}.", *notes]
    reused = counted(event.reused, "character")
    if event.reused and not event.characters:
        return [f"Taken from the memory, at no cost: {reused} that {event.provider} had translated.", *notes]
    return [_how_translated(event), f"{reused} came from the memory, at no cost." if event.reused else None, *notes]


def _dead_letter(event: Event) -> list[str | None]:
    return [
        f"Became a dead letter: {reason_words(event.reason)}{f' ({event.error_code})' if event.error_code else ''}."
    ]


def _command(event: Event) -> list[str | None]:
    assert event.command
    action = event.command.action
    if not event.command.applied:
        return [f"The {command_name(action)} by {event.operator} was refused.", event.detail]
    done = _COMMAND_DONE.get(action, action)
    if action == "label":
        changes = {"added": event.command.labels_added, "removed": event.command.labels_removed}
        said = [f"{verb} the label{'s' * (len(them) > 1)} {', '.join(them)}" for verb, them in changes.items() if them]
        done = " and ".join(said) or f"{done}: {', '.join(event.command.labels) or 'none'}"
    elif event.command.changed:
        words = (_CHANGED.get(name, "changed it").format(event.provider) for name in event.command.changed)
        done = f"{', '.join(words)}, and {done}"
    elif action == "move":
        done = f"moved it to {event.provider}{', from the end of its present call' * (event.state == 'calling')}"
    return [f"{event.operator} {done}.", event.detail and f"Reason: {event.detail}"]


def _discarded(event: Event) -> list[str | None]:
    if event.operator or event.detail == RESOLVED:  # the line before it says why
        return ["Discarded, with no further call."]
    return ["Discarded by a rule.", event.detail and f"Reason: {event.detail}"]


_SENTENCES: dict[str, Callable[[Event], list[str | None]]] = {
    "scheduled": _classified,
    "verdict": _classified,
    "attempt": _attempt,
    "timeout-evidence": _timeout,
    "success": _success,
    "dlq": _dead_letter,
    "command": _command,
    "duplicate": lambda _: ["Reported again. That is a duplicate, and costs nothing."],
    "reopened": lambda _: ["Reported again, so it is tried again."],
    "discarded": _discarded,
    "interrupted": lambda event: [
        f"A worker stopped during attempt {event.attempt} on {event.provider}. It may have been billed."
    ],
}
