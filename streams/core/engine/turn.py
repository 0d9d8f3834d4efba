"""One call of `Engine.handle`: the time that it was given, and what it will return."""

from math import inf
from typing import Literal, NamedTuple

from streams.core.engine.effects import Effect, Log

_RECALL_CHARS = 100_000  # that are looked up in the memory and checked in one turn, for each provider


class Now(NamedTuple):
    ms: int  # the wall clock, for what is stored or published. It can be set forward or back.
    s: float  # the monotonic clock, for every wait that only this process knows of


class Turn:
    __slots__ = ("bytes_left", "effects", "ms", "recall_chars_left", "s", "wake_s")

    def __init__(self, now: Now) -> None:
        self.ms, self.s = now
        self.effects: list[Effect] = []
        self.wake_s = inf  # when the engine has more to do, if no event comes first
        self.bytes_left = 0  # that the next transaction can still take
        self.recall_chars_left = _RECALL_CHARS

    def emit(self, effect: Effect) -> None:
        self.effects.append(effect)

    def log(self, level: Literal["info", "warning", "error"], message: str, **fields: object) -> None:
        self.effects.append(Log(level, message, fields))

    def wake_at(self, at_s: float) -> None:
        if at_s < self.wake_s:
            self.wake_s = at_s

    def renew_recall(self) -> None:
        self.recall_chars_left = _RECALL_CHARS

    def again(self) -> None:
        """There is more to do at once. Work is done in slices, so that events are not kept waiting."""
        self.wake_s = self.s
