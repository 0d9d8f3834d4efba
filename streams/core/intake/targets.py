"""An event whose `language_to` is a list, as one event for each target."""

import re
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from streams.core import keys
from streams.core.intake.json_text import parse_json
from streams.core.intake.validate import Refused

MAX_TARGETS = 100

# Not a space: "pt BR" would be Portuguese and Breton.
_SEPARATOR = re.compile(r"[,;|\r\n]")
_REMOTE_JOB = ("remote_job_id", "remote_job_key")

T = TypeVar("T")


def listed(text: str) -> str | list[Any]:
    """The targets in a cell or a header: one tag, several with separators, or a JSON array."""
    if text.lstrip().startswith("["):
        return list(parse_json(text, "language_to"))
    if not _SEPARATOR.search(text):
        return text
    return [tag for part in _SEPARATOR.split(text) if (tag := part.strip())]


def read_each(event: Mapping[str, Any], read: Callable[[Mapping[str, Any]], T]) -> dict[int, T | Refused]:
    """What `read` makes of each target's event, by the target's position in the list, from 1.

    Raises Refused if the fault is the whole event's, and not one target's.
    """
    results: dict[int, T | Refused] = {}
    refusals = []
    for position, single in _one_for_each(event).items():
        try:
            results[position] = read(single)
        except Refused as refused:
            refusals.append(refused)
            results[position] = Refused(refused.reason, f"Target {position}: {refused}")
    if len(refusals) == len(results) and len(set(map(str, refusals))) == 1:
        raise refusals[0]
    return results


def _one_for_each(event: Mapping[str, Any]) -> dict[int, Mapping[str, Any]]:
    """A target that repeats an earlier one is left out."""
    given = event.get("language_to")
    if not isinstance(given, list):
        return {1: event}
    firsts: dict[str | int, int] = {}
    for position, tag in enumerate(given, 1):
        firsts.setdefault(keys.language(tag) if isinstance(tag, str) else position, position)
        if len(firsts) > MAX_TARGETS:
            raise Refused("too_large", f"language_to has more than {MAX_TARGETS} targets: send several events.")
    if len(firsts) <= 1:
        return {1: {**event, "language_to": given[0] if given else None}}
    # The producer's key and its remote job belong to one call, and would give every target that call's language.
    shared = {**event, "idempotency_key": None}
    if isinstance(document := event.get("document"), dict):
        shared["document"] = document | dict.fromkeys(_REMOTE_JOB)
    return {position: shared | {"language_to": given[position - 1]} for position in firsts.values()}
