"""Swap what a provider must not see, or must not alter, for tokens, and swap it back afterwards.

A token is a number in braces, `{0}`: it has no word to translate, and engines meet it in every software catalogue.
`{#0}` stands for part of the frame of a plural or select message, and the output check holds those to their order.
A term travels as a token too, and what is put back for it is its target.
"""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import count
from typing import TypeAlias

import regex
from msgspec import Struct, structs

from streams.core.calls import Format
from streams.core.job import Job
from streams.core.text.markup import ENTITY, tags_in, unescape
from streams.core.text.protection.arguments import ICU_MESSAGE, with_numbers
from streams.core.text.protection.patterns import UserPattern
from streams.core.text.protection.placeholders import FRAME
from streams.core.text.protection.protected import protected_in
from streams.core.text.protection.sensitive import FINDERS
from streams.core.text.terms.finder import Found, TermFinder
from streams.core.text.terms.term import Term
from streams.core.text.terms.words import need_space

TOKEN = re.compile(r"\{#?([0-9]+)\}")
_BEFORE_TOKEN = re.compile(r"\{[0-9]+\}(?=(\{[0-9]+\}))")

# Begin, end, and whether it is part of a message's frame.
_Hidden: TypeAlias = tuple[int, int, bool]


class Masked(Struct, frozen=True, gc=False):
    text: str
    originals: dict[str, str] | None = None  # by token
    icu: bool = False  # it has syntax that only an ICU message has
    terms: dict[str, str] | None = None  # by token, as the text has them; their `originals` are their targets

    def restore(self, translated: str) -> str:
        """Put the originals back into a translation of `text`, or of any span of it."""
        if not (originals := self.originals):
            return translated
        if (terms := self.terms) and "}{" in translated:  # two terms of a Chinese text have no space between them

            def spaced(token: re.Match[str]) -> str:
                are_terms = token[0] in terms and token[1] in terms
                return token[0] + " " * (are_terms and need_space(originals[token[0]], originals[token[1]]))

            translated = _BEFORE_TOKEN.sub(spaced, translated)
        return TOKEN.sub(lambda token: originals.get(token[0], token[0]), translated)

    def as_written(self, token: str) -> str:
        """What stood in the token's place."""
        return (self.terms or {}).get(token) or self.restore(token)

    def numbered(self) -> "Masked | None":
        """The same, but restoring `%d` as `%1$d` so that it may move. None if the arguments cannot be numbered."""
        originals = self.originals or {}
        tokens = (token[0] for token in TOKEN.finditer(self.text) if token[0] not in (self.terms or ()))
        hidden = ((token, originals.get(token, "")) for token in tokens)
        if "%" in self.text or "{#" in self.text or not (numbered := with_numbers(hidden)):
            return None
        return structs.replace(self, originals=originals | numbered)

    def restore_whole(self, translated: str) -> str:
        """As `restore`, for a translation of all of `text`: printf arguments that changed places are numbered."""
        arguments = {
            token for token, original in (self.originals or {}).items() if original[0] == "%" and original != "%%"
        }
        if len(arguments) > 1:
            arguments.difference_update(self.terms or ())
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

    def __init__(
        self,
        kinds: Sequence[str] = (),
        patterns: Sequence[str] = (),
        deny: Sequence[str] = (),
        terms: Sequence[Term] = (),
    ) -> None:
        self.made_from = kinds, patterns, deny, terms
        for kind in kinds:
            if kind not in FINDERS:
                raise ValueError(f"{kind!r} is not a kind of masking; choose from {', '.join(FINDERS)}")
        self._finders: list[Callable[[str], Iterable[tuple[int, int]]]] = [FINDERS[kind] for kind in kinds]
        self._finders += [UserPattern(each, f"masking.patterns[{at}]").spans for at, each in enumerate(patterns)]
        any_case = regex.IGNORECASE | regex.FULLCASE
        self._deny = [UserPattern(each, f"masking.deny[{at}]", any_case) for at, each in enumerate(deny)]
        self._terms = TermFinder(terms) if terms else None

    def denied(self, text: str) -> bool:
        if not self._deny:
            return False
        return any(
            pattern.occurs_in(reading) for reading in dict.fromkeys((text, unescape(text))) for pattern in self._deny
        )

    def mask(self, text: str, format: Format, *, placeholders: bool, terms_of: Job | None = None) -> Masked:
        """The same input always gives the same tokens, so a job that resumes needs no stored table."""
        icu = "{" in text and ICU_MESSAGE.search(text) is not None
        protected = protected_in(text, format) if placeholders else ()
        if not self._finders and not protected and not self._terms:
            return Masked(text, None, icu)
        hidden = [(begin, end, False) for find in self._finders for begin, end in find(text)]
        decoded = unescape(text) if format == "html" else text
        if self._finders and decoded != text:
            source = _offsets_before_unescaping(text)
            hidden += [(source(begin), source(end), False) for find in self._finders for begin, end in find(decoded)]
        hidden += [
            (begin, end, kind in FRAME) for begin, end, kind in protected if not TOKEN.fullmatch(text, begin, end)
        ]
        if hidden:
            hidden = _merged(hidden)
            if format == "html":
                hidden = _merged(list(_sparing_tags(text, hidden)))
        terms = self._terms.find(text, format, terms_of, hidden) if self._terms and terms_of else ()
        if terms:
            hidden = _merged([*hidden, *((begin, end, False) for begin, end, _ in terms)])
        if not hidden:
            return Masked(text, None, icu)
        return _substitute(text, hidden, terms, taken={*TOKEN.findall(text), *TOKEN.findall(decoded)}, icu=icu)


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


def _substitute(text: str, hidden: list[_Hidden], terms: Sequence[Found], *, taken: set[str], icu: bool) -> Masked:
    free = (number for number in map(str, count()) if number not in taken)
    targets = {begin: target for begin, _, target in terms}
    tokens: dict[tuple[str, str | None], str] = {}
    parts = []
    position = 0
    for begin, end, frame in hidden:
        meant = text[begin:end], targets.get(begin)
        if meant not in tokens:
            tokens[meant] = f"{{{'#' if frame else ''}{next(free)}}}"
        parts += [text[position:begin], tokens[meant]]
        position = end
    originals = {token: target or written for (written, target), token in tokens.items()}
    as_written = {token: written for (written, target), token in tokens.items() if target} if terms else None
    return Masked("".join(parts) + text[position:], originals, icu, as_written)
