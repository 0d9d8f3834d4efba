"""Users' own regular expressions, which run under a time limit."""

from collections.abc import Callable
from typing import TypeVar

import regex

BASE_LIMIT_S = 0.05
LIMIT_PER_CHARACTER_S = 2e-6

_Result = TypeVar("_Result")


class OutOfTime(Exception):
    """The message is the pattern's place in the configuration. The pattern itself may be confidential."""


class UserPattern:
    def __init__(self, pattern: str, place: str, flags: int = 0) -> None:
        try:
            self._compiled = regex.compile(pattern, flags)
        except regex.error as error:
            raise ValueError(f"the pattern {pattern!r} is not a regular expression: {error}") from None
        if self._compiled.search(""):
            raise ValueError(f"the pattern {pattern!r} matches the empty text")
        self._place = place

    def occurs_in(self, text: str) -> bool:
        return self._limited(text, lambda limit_s: self._compiled.search(text, timeout=limit_s)) is not None

    def spans(self, text: str) -> list[tuple[int, int]]:
        return self._limited(
            text, lambda limit_s: [found.span() for found in self._compiled.finditer(text, timeout=limit_s) if found[0]]
        )

    def _limited(self, text: str, run: Callable[[float], _Result]) -> _Result:
        # The library counts the CPU time of the whole process, so other threads can use up a first try.
        for _ in range(2):
            try:
                return run(BASE_LIMIT_S + LIMIT_PER_CHARACTER_S * len(text))
            except TimeoutError:
                continue
        raise OutOfTime(self._place)
