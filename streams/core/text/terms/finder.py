"""Find the terms that apply to a job in its text, in one pass however many there are."""

import html
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeAlias

from ahocorasick_rs import AhoCorasick

from streams.core.calls import Format
from streams.core.job import Job
from streams.core.languages import Language
from streams.core.text.markup import ENTITY, attributes, prose_attributes, tags_in
from streams.core.text.protection.arguments import ICU_MESSAGE
from streams.core.text.protection.families import PRINTF
from streams.core.text.protection.protected import Protected, protected_in
from streams.core.text.terms.spelling import Spelling, cased_like, has_capitals_of
from streams.core.text.terms.term import Term, language_and_wider
from streams.core.text.terms.words import is_whole

# What a term may hold whole, as "Sony WH-1000XM5" does a code and "Booking.com" a domain.
_MAY_BE_IN_TERM = ("name", "caseless", "address")
# By character: whether a term may stand there.
_FREE, _ONLY_KEPT, _TAKEN = range(3)

_Scope: TypeAlias = tuple[str, Language | str]  # a tenant and a target language; either is empty for all


class Found(NamedTuple):
    begin: int
    end: int
    target: str  # as it is written into this text


class _Entry(NamedTuple):
    spelled: str
    capitals: int
    language_from: Language | str
    target: str | None  # None keeps it


class TermFinder:
    def __init__(self, terms: Iterable[Term]) -> None:
        by_spelling = defaultdict[str, dict[_Scope, list[_Entry]]](dict)
        for term in terms:
            spelling, target = Spelling(term.source), None if term.target == term.source else term.target
            language_from, language_to = (language_and_wider(tag)[0] for tag in (term.language_from, term.language_to))
            entry = _Entry(spelling.cased, sum(map(str.isupper, spelling.cased)), language_from, target)
            by_spelling[spelling.caseless].setdefault((term.tenant, language_to), []).append(entry)
        self._automaton, self._entries = AhoCorasick(by_spelling, store_patterns=False), list(by_spelling.values())

    def find(self, text: str, format: Format, job: Job, hidden: Sequence[tuple[int, int, bool]]) -> list[Found]:
        """In order. None lies within a tag, a protected span or one of `hidden`."""
        spelling, found = Spelling(text, is_html=format == "html"), list[tuple[int, int, int, str | None]]()
        for index, begin, end in self._automaton.find_matches_as_indexes(spelling.caseless, overlapping=True):
            if spelling.caseless[end : end + 1].islower():
                continue  # it is the start of a longer word, as most are
            written = spelling.cased[begin:end]
            if not (entry := _choose(self._entries[index], written, job)):
                continue
            is_name = entry.target is None or entry.capitals > 0
            if is_whole(spelling.cased, begin, end, is_name=is_name) and (span := spelling.span_in_text(begin, end)):
                target = entry.target and cased_like(entry.target, entry.spelled, written, job.language_to)
                found.append((begin - end, *span, target))
        if not found:
            return []
        room = _Room(text, format, hidden)
        longest_first = sorted(found, key=lambda each: each[:2])
        return sorted(filter(None, (room.take(begin, end, target) for _, begin, end, target in longest_first)))


def _choose(entries: dict[_Scope, list[_Entry]], written: str, job: Job) -> _Entry | None:
    """A tenant's own first. Then the one with more of the text's capitals, and then the narrowest languages."""
    sources = language_and_wider(job.language_from)
    for tenant in (job.tenant, "") if job.tenant else ("",):
        ranked = [
            ((-entry.capitals, distance, sources.index(entry.language_from)), entry)
            for distance, language in enumerate(language_and_wider(job.language_to))
            for entry in entries.get((tenant, language), ())
            if entry.language_from in sources and has_capitals_of(entry.spelled, written)
        ]
        if ranked:
            return min(ranked, key=lambda each: each[0])[1]
    return None


class _Room:
    """Where in one text a term may still stand."""

    def __init__(self, text: str, format: Format, hidden: Sequence[tuple[int, int, bool]]) -> None:
        self._text, self._format = text, format
        self._use = bytearray(len(text))
        self._no_edge = bytearray(len(text) + 1)
        for tag in tags_in(text) if "<" in text else ():
            self._mark(tag.begin, tag.end, _TAKEN)
            # Some providers translate an `alt` and some do not, so only what stays as it is is right for both.
            named = attributes(text, tag) if tag.name and format == "html" else []
            prose = prose_attributes(tag, named)
            for attribute in named:
                if attribute.name in prose:
                    self._mark(attribute.begin, attribute.end, _ONLY_KEPT)
        protected = protected_in(text, format)
        whole = [*(each[:2] for each in hidden), *(entity.span() for entity in ENTITY.finditer(text))]
        for begin, end, kind in protected:
            if kind in _MAY_BE_IN_TERM:
                whole.append((begin, end))
            else:
                self._mark(begin, end, _TAKEN)
        for begin, end in whole:
            self._no_edge[begin + 1 : end] = b"\1" * (end - begin - 1)
        self._is_printf = "%" in text and _is_printf(text, protected)
        # What a target cannot hold, since no one way of quoting it is right in all kinds of message.
        self._syntax = frozenset("" if "{" not in text else "{}#" if ICU_MESSAGE.search(text) else "{}")

    def _mark(self, begin: int, end: int, use: int) -> None:
        self._use[begin:end] = bytes([use]) * (end - begin)

    def take(self, begin: int, end: int, target: str | None) -> Found | None:
        if self._no_edge[begin] or self._no_edge[end] or max(self._use[begin:end]) > (_FREE if target else _ONLY_KEPT):
            return None
        if target and not self._syntax.isdisjoint(target):
            return None
        self._mark(begin, end, _TAKEN)
        if target is None:
            return Found(begin, end, self._text[begin:end])
        if self._is_printf:
            target = target.replace("%", "%%")
        return Found(begin, end, html.escape(target, quote=False) if self._format == "html" else target)


def _is_printf(text: str, protected: list[Protected]) -> bool:
    return any(kind == "value" and PRINTF.fullmatch(text, begin, end) for begin, end, kind in protected)
