"""Swap what a provider must not see, or must not alter, for tokens, and swap it back afterwards.

A token is a number in braces, `{0}`: it has no word to translate, and engines meet it in every software catalogue.
`{#0}` stands for part of the frame of a plural or select message, and the output check holds those to their order.
"""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import count
from typing import TypeAlias

import regex
from msgspec import Struct, structs

from streams.core.calls import Format
from streams.core.text.markup import ENTITY, tags_in, unescape
from streams.core.text.protection.arguments import ICU_MESSAGE, with_numbers
from streams.core.text.protection.patterns import UserPattern
from streams.core.text.protection.placeholders import FRAME
from streams.core.text.protection.protected import protected_in
from streams.core.text.protection.sensitive import FINDERS

TOKEN = re.compile(r"\{#?([0-9]+)\}")

# Begin, end, and whether it is part of a message's frame.
_Hidden: TypeAlias = tuple[int, int, bool]


class Masked(Struct, frozen=True, gc=False):
    text: str
    originals: dict[str, str] | None = None  # by token
    icu: bool = False  # it has syntax that only an ICU message has

    def restore(self, translated: str) -> str:
        """Put the originals back into a translation of `text`, or of any span of it."""
        if not (originals := self.originals):
            return translated
        return TOKEN.sub(lambda token: originals.get(token[0], token[0]), translated)

    def numbered(self) -> "Masked | None":
        """The same, but restoring `%d` as `%1$d` so that it may move. None if the arguments cannot be numbered."""
        originals = self.originals or {}
        hidden = ((token[0], originals.get(token[0], "")) for token in TOKEN.finditer(self.text))
        if "%" in self.text or "{#" in self.text or not (numbered := with_numbers(hidden)):
            return None
        return structs.replace(self, originals=originals | numbered)

    def restore_whole(self, translated: str) -> str:
        """As `restore`, for a translation of all of `text`: printf arguments that changed places are numbered."""
        arguments = {
            token for token, original in (self.originals or {}).items() if original[0] == "%" and original != "%%"
        }
        if len(arguments) > 1:
            before, after = (
                [token[0] for token in TOKEN.finditer(text) if token[0] in arguments]
                for text in (self.text, translated)
            )
            if before != after:
                return (self.numbered() or self).restore(translated)
        return self.restore(translated)

    def __repr__(self) -> str:
        # The originals are exactly what must stay out of logs and tracebacks.
        return f"Masked({len(self.text)} characters, {len(self.originals or ())} tokens)"


class Masker:
    """`patterns` and `deny` are regular expressions; `deny` ignores letter case. Both may raise `OutOfTime`."""

    def __init__(self, kinds: Sequence[str] = (), patterns: Sequence[str] = (), deny: Sequence[str] = ()) -> None:
        for kind in kinds:
            if kind not in FINDERS:
                raise ValueError(f"{kind!r} is not a kind of masking; choose from {', '.join(FINDERS)}")
        self._finders: list[Callable[[str], Iterable[tuple[int, int]]]] = [FINDERS[kind] for kind in kinds]
        self._finders += [UserPattern(each, f"masking.patterns[{at}]").spans for at, each in enumerate(patterns)]
        any_case = regex.IGNORECASE | regex.FULLCASE
        self._deny = [UserPattern(each, f"masking.deny[{at}]", any_case) for at, each in enumerate(deny)]

    def denied(self, text: str) -> bool:
        if not self._deny:
            return False
        return any(
            pattern.occurs_in(reading) for reading in dict.fromkeys((text, unescape(text))) for pattern in self._deny
        )

    def mask(self, text: str, format: Format, *, placeholders: bool) -> Masked:
        """The same input always gives the same tokens, so a job that resumes needs no stored table."""
        icu = "{" in text and ICU_MESSAGE.search(text) is not None
        protected = protected_in(text, format) if placeholders else ()
        if not self._finders and not protected:
            return Masked(text, None, icu)
        hidden = [(begin, end, False) for find in self._finders for begin, end in find(text)]
        decoded = unescape(text) if format == "html" else text
        if self._finders and decoded != text:
            source = _offsets_before_unescaping(text)
            hidden += [(source(begin), source(end), False) for find in self._finders for begin, end in find(decoded)]
        hidden += [
            (begin, end, kind in FRAME) for begin, end, kind in protected if not TOKEN.fullmatch(text, begin, end)
        ]
        if not hidden:
            return Masked(text, None, icu)
        hidden = _merged(hidden)
        if format == "html":
            hidden = _merged(list(_sparing_tags(text, hidden)))
        return Masked(*_substitute(text, hidden, taken={*TOKEN.findall(text), *TOKEN.findall(decoded)}), icu)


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


def _substitute(text: str, hidden: list[_Hidden], taken: set[str]) -> tuple[str, dict[str, str]]:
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
    return "".join(parts) + text[position:], {token: original for original, token in tokens.items()}
