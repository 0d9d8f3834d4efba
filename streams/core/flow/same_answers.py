"""Noticing a provider that gives one answer to every text, as an API does that puts its error there."""

import re

from streams.core.calls import Failure, Item, Translated

SAME_OUTPUT = "same_output"

_DIFFERENT_TEXTS = 4  # "Hi", "Hello" and "Hey" may well have one translation
_NOT_LETTERS = re.compile(r"[\W\d_]+")


class SameAnswers:
    def __init__(self) -> None:
        self._answer: str | None = None  # of the last call, if all its texts had one
        self._texts: set[str] = set()  # that have had it in a row
        self._unread: list[Item] = []  # more of those

    def checked(self, items: list[Item], result: Translated) -> Translated | Failure:
        answer = result.texts[0]
        if result.texts.count(answer) < len(result.texts):
            self._answer = None
            return result
        if answer != self._answer:
            self._answer, self._texts, self._unread = answer, set(), []
        self._unread += items
        if len(self._texts) + len(self._unread) >= _DIFFERENT_TEXTS:  # which is seldom, so most are never read
            if len(self._texts) < _DIFFERENT_TEXTS:
                self._texts.update(_NOT_LETTERS.sub("", item.text[:200]).casefold() for item in self._unread)
            self._unread = []
        if len(self._texts) < _DIFFERENT_TEXTS or not answer.strip():
            return result
        return Failure(
            "review", SAME_OUTPUT, "Several different texts had this one answer.", billed=True, answer=answer
        )
