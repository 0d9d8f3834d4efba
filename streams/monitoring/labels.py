"""Label values for what producers and providers choose, so that the number of series has a bound."""

from collections.abc import Iterable

NONE, OTHER = "(none)", "(other)"

MAX_CODES = 50  # besides HTTP statuses
_MAX_CHARS = 64
_HTTP_STATUSES = [str(status) for status in range(200, 600)]


class Labels(dict[str | None, str]):
    """`labels[value]` is the value itself if it is one of `always` or among the first `most` others."""

    def __init__(self, most: int, always: Iterable[str] = ()) -> None:
        super().__init__({None: NONE, "": NONE} | {value: value for value in always})
        self._left = most

    def __missing__(self, value: str) -> str:
        if self._left <= 0 or len(value) > _MAX_CHARS or not value.isprintable():
            return OTHER
        self._left -= 1
        self[value] = value
        return value


def codes(*always: str) -> Labels:
    return Labels(MAX_CODES, [*_HTTP_STATUSES, *always])
