"""Operators' commands against their answers on `audit`."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from math import inf
from typing import NamedTuple

from streams.drill.checks.timeline import is_applied
from streams.drill.evidence import Evidence

_SWITCHES = "pause", "resume"
_TO_EVERY_PARTITION = *_SWITCHES, "forget"


class CommandKey(NamedTuple):
    id: str
    action: str
    target: str

    def __str__(self) -> str:
        return f"{self.action} {self.id} for {self.target}"


class Pause(NamedTuple):
    provider: str | None
    since_ms: int
    until_ms: float


def _key(id_: str, action: str, job_key: str | None, partition: int | None) -> CommandKey:
    return CommandKey(id_, action, f"partition {partition}" if action in _TO_EVERY_PARTITION else f"key {job_key}")


def unanswered(evidence: Evidence) -> dict[CommandKey, int]:
    """For each command that has not exactly one answer: how often it was sent, less how often it was answered."""
    owed = Counter(_key(sent.id, sent.action, sent.job_key, sent.partition) for sent in evidence.commands)
    owed.subtract(
        _key(answer.id, answer.action, audit.job_key, answer.partition)
        for audit in evidence.audits
        if (answer := audit.command)
    )
    return {key: balance for key, balance in owed.items() if balance}


def pauses(evidence: Evidence, on: Callable[[Iterable[bool]], bool]) -> Iterator[Pause]:
    """The spans in which a provider was paused on `all` partitions, or on `any`, by the workers' answers."""
    order = {(sent.id, sent.partition): n for n, sent in enumerate(evidence.commands) if sent.action in _SWITCHES}
    partitions = {partition for _, partition in order}
    answers = defaultdict(list)
    for audit in evidence.audits if order else ():
        if (answer := audit.command) and is_applied(audit, *_SWITCHES) and answer.partition is not None:
            place = order.get((answer.id, answer.partition), -1)  # for answers of the same millisecond
            answers[audit.provider].append((audit.occurred_at, place, answer.partition, answer.action == "pause"))
    for provider, switches in answers.items():
        paused, since_ms = dict.fromkeys(partitions, False), None
        for at_ms, _, partition, is_pause in sorted(switches):
            paused[partition] = is_pause
            if on(paused.values()):
                since_ms = at_ms if since_ms is None else since_ms
            elif since_ms is not None:
                yield Pause(provider, since_ms, at_ms)
                since_ms = None
        if since_ms is not None:
            yield Pause(provider, since_ms, inf)
