"""Swap what a provider must not see, or must not alter, for tokens, and swap it back afterwards.

A token is a number in braces, `{0}`: it has no word to translate, and engines meet it in every software catalogue.
`{#0}` stands for part of the frame of an ICU message, and the output check holds those to their order.
"""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from itertools import count
from typing import TypeAlias

import regex
from msgspec import Struct

from streams.core.calls import Format
from streams.core.text.markup import ENTITY, tags_in, unescape
from streams.core.text.placeholders import placeholders_in
from streams.core.text.sensitive import FINDERS, Finder

_TOKEN = re.compile(r"\{#?([0-9]+)\}")

# Begin, end, and whether it is part of a message's frame.
_Hidden: TypeAlias = tuple[int, int, bool]


class Masked(Struct, frozen=True, gc=False):
    text: str
    originals: dict[str, str] | None = None  # by token

    def restore(self, translated: str) -> str:
        """Put the originals back into a translation of `text`, or of any span of it."""
        if not (originals := self.originals):
            return translated
        return _TOKEN.sub(lambda token: originals.get(token[0], token[0]), translated)

    def __repr__(self) -> str:
        # The originals are exactly what must stay out of logs and tracebacks.
        return f"Masked({len(self.text)} characters, {len(self.originals or ())} tokens)"


class Masker:
    """`patterns` and `deny` are regular expressions; `deny` ignores letter case."""

    def __init__(self, kinds: Sequence[str] = (), patterns: Sequence[str] = (), deny: Sequence[str] = ()) -> None:
        for kind in kinds:
            if kind not in FINDERS:
                raise ValueError(f"{kind!r} is not a kind of masking; choose from {', '.join(FINDERS)}")
        self._finders = [FINDERS[kind] for kind in kinds] + [_finder(_compile(pattern)) for pattern in patterns]
        self._deny = [_compile(pattern, regex.IGNORECASE | regex.FULLCASE) for pattern in deny]

    def denied(self, text: str) -> bool:
        if not self._deny:
            return False
        return any(pattern.search(reading) for reading in {text, unescape(text)} for pattern in self._deny)

    def mask(self, text: str, format: Format, *, placeholders: bool) -> Masked:
        """The same input always gives the same tokens, so a job that resumes needs no stored table."""
        if not self._finders and not (placeholders and ("{" in text or "%" in text)):
            return Masked(text)
        hidden = [(begin, end, False) for find in self._finders for begin, end in find(text)]
        decoded = unescape(text) if format == "html" else text
        if self._finders and decoded != text:
            source = _offsets_before_unescaping(text)
            hidden += [(source(begin), source(end), False) for find in self._finders for begin, end in find(decoded)]
        if placeholders:
            hidden += [
                (begin, end, kind != "value")
                for begin, end, kind in placeholders_in(text)
                if not _TOKEN.fullmatch(text, begin, end)
            ]
        if not hidden:
            return Masked(text)
        hidden = _merged(hidden)
        if format == "html":
            hidden = _merged(list(_sparing_tags(text, hidden)))
        return _substitute(text, hidden, taken={*_TOKEN.findall(text), *_TOKEN.findall(decoded)})


def _compile(pattern: str, flags: int = 0) -> regex.Pattern[str]:
    try:
        compiled = regex.compile(pattern, flags)
    except regex.error as error:
        raise ValueError(f"the pattern {pattern!r} is not a regular expression: {error}") from None
    if compiled.search(""):
        raise ValueError(f"the pattern {pattern!r} matches the empty text")
    return compiled


def _finder(pattern: regex.Pattern[str]) -> Finder:
    return lambda text: (found.span() for found in pattern.finditer(text) if found[0])


def _offsets_before_unescaping(text: str) -> Callable[[int], int]:
    ends, shifts = [0], [0]
    for entity in ENTITY.finditer(text):
        shifts.append(shifts[-1] + len(entity[0]) - len(unescape(entity[0])))
        ends.append(entity.end() - shifts[-1])
    return lambda offset: offset + shifts[bisect_right(ends, offset) - 1]


def _merged(hidden: list[_Hidden]) -> list[_Hidden]:
    merged: list[_Hidden] = []
    for begin, end, frame in sorted(hidden):
        if merged and begin < merged[-1][1]:
            first, last, was_frame = merged[-1]
            merged[-1] = (first, max(last, end), frame or was_frame)
        else:
            merged.append((begin, end, frame))
    return merged


def _sparing_tags(text: str, hidden: list[_Hidden]) -> Iterator[_Hidden]:
    """Hide the whole of a tag that would otherwise lose a bracket or a quote, and be read as prose."""
    tags = tags_in(text)
    begins = [tag.begin for tag in tags]
    for begin, end, frame in hidden:
        yield begin, end, frame
        part = text[begin:end]
        if "<" in part or ">" in part or part.count('"') % 2 or part.count("'") % 2:
            for edge in (begin, end - 1):
                index = bisect_right(begins, edge) - 1
                if index >= 0 and edge < tags[index].end:
                    yield tags[index].begin, tags[index].end, frame


def _substitute(text: str, hidden: list[_Hidden], taken: set[str]) -> Masked:
    free = (number for number in map(str, count()) if number not in taken)
    tokens: dict[str, str] = {}
    parts = []
    position = 0
    for begin, end, frame in hidden:
        original = text[begin:end]
        if original not in tokens:
            tokens[original] = f"{{{'#' if frame else ''}{next(free)}}}"
        parts += [text[position:begin], tokens[original]]
        position = end
    return Masked("".join(parts) + text[position:], {token: original for original, token in tokens.items()})
