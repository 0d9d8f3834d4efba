"""How much more fits into one request."""

from streams.core.calls import Limits
from streams.core.text.measure import escaped_bytes, measure


class Room:
    __slots__ = ("_escaped", "_limits", "_size", "budget", "texts")

    def __init__(self, limits: Limits, budget: float = float("inf")) -> None:
        self._limits = limits
        self.texts, self._size, self._escaped = limits.max_texts, limits.max_request, limits.max_escaped_bytes
        self.budget = budget  # in characters

    def take(self, text: str) -> int:
        """The text's size in the provider's unit if it fits, which then leaves that much less; else 0."""
        size = measure(text, self._limits.unit)
        escaped = 0 if self._escaped is None else escaped_bytes(text)
        is_first = self.texts == self._limits.max_texts  # splitting has made sure that one segment alone fits
        too_large = size > self._size or escaped > (self._escaped or 0)
        if not self.texts or len(text) > self.budget or (too_large and not is_first):
            return 0
        self.texts -= 1
        self._size -= size
        self.budget -= len(text)
        if self._escaped is not None:
            self._escaped -= escaped
        return size
