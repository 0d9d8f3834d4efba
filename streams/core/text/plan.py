"""From a job's text to the segments that are sent, and from their translations back to one text."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from hashlib import sha256
from typing import TypeAlias

from msgspec import Struct

from streams.core.calls import Failure, FailureClass, Format, Limits
from streams.core.row import Part
from streams.core.text.checks import MESSAGES, check
from streams.core.text.mask import Masked, Masker
from streams.core.text.repair import repair
from streams.core.text.split import Unsplittable, split

Span: TypeAlias = tuple[int, int]


class Prepared(Struct, frozen=True, gc=False):
    """A text as the provider may see it."""

    masked: Masked
    format: Format
    repairs: tuple[str, ...]

    def fingerprint(self) -> str:
        return sha256(self.masked.text.encode()).hexdigest()[:16]

    def _spans(self, limits: Limits, max_text: int, start: int = 0, end: int | None = None) -> list[Span] | Failure:
        """The segments between two offsets. `max_text` is a size below the provider's, or 0."""
        size = min(limits.max_text, limits.max_request, max_text or limits.max_text)
        text = self.masked.text[:end]
        if start >= len(text):
            return []
        try:
            return split(text, self.format, size, limits.unit, max_escaped_bytes=limits.max_escaped_bytes, start=start)
        except Unsplittable as error:
            return Failure("fixable", "unsplittable", f"The text cannot be split: {error}", reason="too_large")

    def left(self, limits: Limits, max_text: int, done: Collection[Span]) -> list[Span] | Failure:
        """The segments of all that lies between the spans that are translated already."""
        if not done:
            return self._spans(limits, max_text)
        text, start, left = self.masked.text, 0, list[Span]()
        for begin, end in [*sorted(done), (len(text), len(text))]:
            spans = self._spans(limits, max_text, start, begin) if text[start:begin].strip() else []
            if isinstance(spans, Failure):
                return spans
            left += spans
            start = end
        return left

    def join(self, done: Mapping[Span, str]) -> str:
        """The output: each span replaced by its translation, and all between them as it was."""
        source, start, pieces = self.masked.text, 0, list[str]()
        for span in sorted(done):
            pieces += source[start : span[0]], done[span]
            start = span[1]
        return self.masked.restore("".join(pieces) + source[start:])

    def judge(self, span: Span, text: str, language_from: str | None, language_to: str) -> Failure | None:
        """Why a billed answer cannot be used, if it cannot."""
        source, (begin, end) = self.masked.text, span
        code = check(source[begin:end], text, self.format, language_from, language_to)
        # A word may translate to nothing; a whole text may not.
        if not text.strip() and not source[:begin].strip() and not source[end:].strip():
            code = "empty_output"
        if code is None:
            return None
        failure_class: FailureClass = "fixable" if code == "truncated_output" else "review"
        return Failure(failure_class, code, MESSAGES[code], billed=True, answer=self.masked.restore(text))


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


def prepare(text: str, format: Format, masker: Masker, *, placeholders: bool) -> Prepared | Failure:
    repaired, repairs = repair(text)
    if masker.denied(repaired):
        advice = "The text may not leave. Redrive a corrected text, resolve it with a translation, or discard it."
        return Failure("review", "denied", "The text matches the deny list.", advice=advice)
    return Prepared(masker.mask(repaired, format, placeholders=placeholders), format, repairs)
