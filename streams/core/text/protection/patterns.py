"""Users' own regular expressions, which run under a time limit."""

from collections.abc import Callable
from typing import TypeVar

import regex

OUT_OF_TIME = "pattern_timeout"  # the code of the failure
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
        return self._limited(self._compiled.search, text) is not None

    def spans(self, text: str) -> list[tuple[int, int]]:
        return self._limited(self._spans, text)

    def _spans(self, text: str, *, timeout: float, concurrent: bool) -> list[tuple[int, int]]:
        matches = self._compiled.finditer(text, timeout=timeout, concurrent=concurrent)
        return [found.span() for found in matches if found[0]]

    def _limited(self, run: Callable[..., _Result], text: str) -> _Result:
        # The limit is by the clock, so a pause of the process or a busy thread can use up the first try. The second
        # lets no other thread run.
        for concurrent in (True, False):
            try:
                return run(text, timeout=BASE_LIMIT_S + LIMIT_PER_CHARACTER_S * len(text), concurrent=concurrent)
            except TimeoutError:
                continue
        raise OutOfTime(self._place)
