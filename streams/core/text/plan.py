"""From a job's text to the segments that are sent, and from their translations back to one text."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from hashlib import sha256
from typing import TypeAlias

from msgspec import Struct

from streams.core.calls import Failure, FailureClass, Format, Limits
from streams.core.job import Job
from streams.core.row import Part
from streams.core.text.judging.checks import MESSAGES, check
from streams.core.text.judging.mend import mend
from streams.core.text.judging.structure import damage
from streams.core.text.judging.with_terms import objection_with_terms
from streams.core.text.protection.arguments import NUMBERED
from streams.core.text.protection.mask import Masked, Masker
from streams.core.text.protection.patterns import OUT_OF_TIME, OutOfTime
from streams.core.text.repair import repair
from streams.core.text.split import Unsplittable, split

Span: TypeAlias = tuple[int, int]

_PLURAL_BRANCH = "{n, plural, other {"


class Prepared(Struct, frozen=True, gc=False):
    """A text as the provider may see it."""

    masked: Masked
    format: Format
    repairs: tuple[str, ...]

    def fingerprint(self) -> str:
        return sha256(self.masked.text.encode()).hexdigest()[:16]

    def left(
        self, limits: Limits, max_text: int, done: Collection[Span], *, by_paragraph: bool = False
    ) -> list[Span] | Failure:
        """The segments of all that lies between the spans that are translated already.

        `max_text` is a size below the provider's, or 0.
        """
        size = min(limits.max_text, limits.max_request, max_text or limits.max_text)
        text, start, left = self.masked.text, 0, list[Span]()
        how = self.format, size, limits.unit
        try:
            for begin, end in sorted(done):
                if (gap := text[start:begin]).strip():
                    spans = split(gap, *how, max_escaped_bytes=limits.max_escaped_bytes, by_paragraph=by_paragraph)
                    left += [(start + first, start + last) for first, last in spans]
                start = end
            if start < len(text):
                left += split(
                    text, *how, max_escaped_bytes=limits.max_escaped_bytes, start=start, by_paragraph=by_paragraph
                )
        except Unsplittable as error:
            return Failure("fixable", "unsplittable", f"The text cannot be split: {error}", reason="too_large")
        return left

    def join(self, done: Mapping[Span, str]) -> str:
        """The output: each span replaced by its translation, and all between them as it was."""
        source, start, pieces = self.masked.text, 0, list[str]()
        for span in sorted(done):
            pieces += source[start : span[0]], mend(source[span[0] : span[1]], done[span], self.masked, self.format)
            start = span[1]
        return self.masked.restore_whole("".join(pieces) + source[start:])

    def judge(self, span: Span, text: str, language_from: str | None, language_to: str) -> Failure | None:
        """Why a billed answer cannot be used, if it cannot."""
        source, (begin, end) = self.masked.text, span
        mended = mend(sent := source[begin:end], text, self.masked, self.format)
        code = check(sent, mended, self.format, language_from, language_to)
        if self.masked.terms:
            code = objection_with_terms(code, sent, mended, self.masked, self.format, language_from, language_to)
        code = code or self._damage_once_restored(sent, mended)
        # A word may translate to nothing; a whole text may not.
        if not text.strip() and not source[:begin].strip() and not source[end:].strip():
            code = "empty_output"
        if code is None:
            return None
        failure_class: FailureClass = "fixable" if code == "truncated_output" else "review"
        return Failure(failure_class, code, MESSAGES[code], billed=True, answer=self.masked.restore(text))

    def _damage_once_restored(self, sent: str, answer: str) -> str | None:
        """Tokens can all come back and still do harm: out of order, run into a word, or after an apostrophe."""
        masked = self.masked
        is_part = len(sent) < len(masked.text) and sent != masked.text.strip()
        if is_part and NUMBERED.search(answer) and not NUMBERED.search(sent):
            return "placeholders_changed"  # numbered by a provider that did not see the other segments
        if masked.icu and is_part:  # the segment may have been cut from within a branch
            sent, answer = _PLURAL_BRANCH + sent, _PLURAL_BRANCH + answer
        elif not masked.originals:
            return None
        code = damage(masked.restore(sent), masked.restore(answer), self.format)
        if code and (numbered := masked.numbered()):
            return damage(numbered.restore(sent), numbered.restore(answer), self.format)
        return code


def segment_name(fingerprint: str, span: Span) -> str:
    """A stored translation is found by its text's content and its span, so it outlasts a change of segment size."""
    return f"{fingerprint}:{span[0]}:{span[1]}"


def stored(parts: Iterable[Part]) -> defaultdict[str, dict[Span, str]]:
    """The translations that are paid for, by fingerprint and span."""
    done: defaultdict[str, dict[Span, str]] = defaultdict(dict)
    for part in parts:
        for key, text in zip(part.keys, part.texts, strict=True):
            fingerprint, begin, end = key.split(":")
            done[fingerprint][int(begin), int(end)] = text
    return done


def prepare(
    text: str, format: Format, masker: Masker, *, placeholders: bool, terms_of: Job | None = None
) -> Prepared | Failure:
    repaired, repairs = repair(text)
    try:
        if masker.denied(repaired):
            advice = "The text may not leave. Redrive a corrected text, resolve it with a translation, or discard it."
            return Failure("review", "denied", "The text matches the deny list.", advice=advice)
        masked = masker.mask(repaired, format, placeholders=placeholders, terms_of=terms_of)
    except OutOfTime as place:
        message = f"The pattern at {place} ran out of time on this text, so the text was not sent."
        advice = "Rewrite the pattern without repeats that overlap, such as (a|aa)+. Then redrive the job."
        return Failure("review", OUT_OF_TIME, message, advice=advice)
    return Prepared(masked, format, repairs)
