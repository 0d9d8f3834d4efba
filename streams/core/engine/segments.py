"""A text or a document as segments: which are paid for already, which go next, and how they join up again."""

import re
from collections import deque
from collections.abc import Sequence
from typing import Self

from msgspec import Struct
from msgspec.structs import replace

from streams.core.calls import Failure, Format, Item, Translated
from streams.core.events import CopyReason
from streams.core.flow.room import Room
from streams.core.formats.markdown_job import MarkdownText
from streams.core.job import Job
from streams.core.keys import item_key
from streams.core.languages import language_of
from streams.core.left_out import LeftOut
from streams.core.policy import ChosenOptions
from streams.core.row import MemoryEntry, Part, Row
from streams.core.text.identify import identify
from streams.core.text.plan import Prepared, Span, segment_name
from streams.core.text.protection.prose import prose_of
from streams.core.text.reuse import digest_of, renumbered, token_numbers

_ANOTHER = "mis"  # a language that is no job's target, for a source that was detected and not stored
_OF_LANGUAGE = "unchanged_output", "wrong_language", "wrong_script"
_DIGITS = re.compile(r"\d+")
_SAMPLE_CHARS = 5000


class Block(Struct, gc=False):
    """A whole text, or one paragraph of a document or of Markdown."""

    prepared: Prepared
    fingerprint: str
    done: dict[Span, str]
    twins: list[Prepared] = []  # the blocks that are sent as the same text, and hide something else


class Segment(Struct, gc=False):
    block: Block
    span: Span
    text: str
    digest: str = ""  # its name in the memory, once it has been looked for there
    numbers: dict[str, str] | None = None  # that its tokens have in the memory
    answer: str | None = None  # once one that was paid for has passed the checks
    detected: str | None = None

    def named(self, scope: bytes) -> Self:
        """The same, with its name in the memory."""
        if not self.digest:
            self.numbers = token_numbers(self.text, self.block.prepared.masked)
            self.digest = digest_of(scope, renumbered(self.text, self.numbers))
        return self

    def as_entry(self, provider: str, now_ms: int) -> MemoryEntry | None:
        if self.answer is None:
            return None
        return MemoryEntry(renumbered(self.answer, self.numbers or {}), self.detected, now_ms, provider)


class Hit(Struct, frozen=True, gc=False):
    """An entry of the memory, and where it was found."""

    digest: str
    partition: int
    payer: str  # the job's key
    entry: MemoryEntry


class Batch(Struct, gc=False):
    """One job's segments in one call."""

    segments: list[Segment]
    characters: int = 0
    size: int = 0  # of the largest, in the provider's unit

    def digests(self) -> list[str]:
        """Empty without the memory."""
        return [segment.digest for segment in self.segments if segment.digest]

    def billed(self, result: Translated | Failure, first: int) -> int:
        """Its characters, or what the provider says that it billed for them. Its texts begin at `first`."""
        if isinstance(result, Failure) or result.billed is None:
            return self.characters
        return sum(result.billed[first : first + len(self.segments)])


class SegmentPlan:
    __slots__ = (
        "_blocks",
        "_copied",
        "_language",
        "_may_stay",
        "_stayed",
        "_untranslated",
        "awaited",
        "chosen",
        "earlier_repairs",
        "format",
        "hits",
        "is_fresh",
        "job",
        "key_epoch",
        "left",
        "left_out",
        "made_for",
        "markdown",
        "max_text",
        "paid_after_ms",
        "parts",
        "reused",
        "scope",
    )

    def __init__(
        self, job: Job, row: Row, format: Format, chosen: ChosenOptions, made_for: object, may_stay: int
    ) -> None:
        self.job, self.format, self.chosen, self.made_for = job, format, chosen, made_for
        self.key_epoch, self.max_text, self.parts = row.key_epoch, row.max_text, row.parts
        self.left: deque[Segment] = deque()
        self.scope = b""  # a hash of all that an answer depends on, besides the segment; empty without the memory
        self.awaited: list[Segment] = []  # put off, because a call for the same text is under way
        self.hits: list[Hit] = []
        self.reused = 0  # characters
        self.is_fresh = row.fresh
        self.paid_after_ms = row.ended_ms if row.key_epoch else -1  # no answer from before a rollback will do
        self.markdown: MarkdownText | None = None  # that the blocks came from
        self.left_out: tuple[LeftOut, ...] = ()  # of that Markdown
        self.earlier_repairs: tuple[str, ...] = ()  # of the text, before it became blocks
        self._blocks: list[Block] = []
        self._copied: list[CopyReason] = []  # for each block that is
        self._untranslated = 0  # segments, also those that are in a call
        self._may_stay, self._stayed = may_stay, 0  # characters that come back untranslated
        self._language: str | None = None  # of a text that is sent by paragraph

    @property
    def repairs(self) -> tuple[str, ...]:
        if len(self._blocks) == 1 and not self._stayed and not self.earlier_repairs:
            return self._blocks[0].prepared.repairs
        of_blocks = (name for block in self._blocks for name in block.prepared.repairs)
        names = tuple(dict.fromkeys((*self.earlier_repairs, *of_blocks)))
        return (*names, "unchanged_paragraphs_kept") if self._stayed else names

    @property
    def copied(self) -> CopyReason | None:
        """Why none of it needs a call, if that is so."""
        if len(self._copied) < len(self._blocks):
            return None
        return "already_in_target_language" if "already_in_target_language" in self._copied else "nothing_to_translate"

    @property
    def is_translated(self) -> bool:
        return not self._untranslated

    @property
    def detected(self) -> str | None:
        """The source language, if the memory knows it."""
        return self.hits[0].entry.detected if self.hits else None

    def take(self, batch: Batch, room: Room) -> Segment | None:
        """Add the next segment to the batch, if there is room. With a size of the job's own, they go one by one."""
        if not self.left or (self.max_text and batch.segments) or not (size := room.take(self.left[0].text)):
            return None
        batch.segments.append(segment := self.left.popleft())
        batch.characters += len(segment.text)
        if size > batch.size:
            batch.size = size
        return segment

    def put_off(self) -> None:
        self.awaited.append(self.left.popleft())

    def take_up_awaited(self) -> None:
        self.left += self.awaited
        self.awaited = []

    def reuse(self, hit: Hit) -> bool:
        """Take the hit for the next segment, if it passes the checks with this job's own masked values in it."""
        segment = self.left[0]
        text = renumbered(hit.entry.answer or "", {kept: own for own, kept in (segment.numbers or {}).items()})
        if self._objection(segment, text, hit.entry.detected):
            return False
        self.left.popleft()
        segment.block.done[segment.span] = text
        self.hits.append(hit)
        self.reused += len(segment.text)
        self._untranslated -= 1
        return True

    def put_back(self, batch: Batch) -> None:
        self.left.extendleft(reversed(batch.segments))

    def item(self, segment: Segment) -> Item:
        begin = segment.span[0]
        position = f"{segment.block.fingerprint}:{begin}" if self.job.has_paragraphs else begin
        return Item(item_key(self.job, self.key_epoch, position, segment.text), segment.text)

    def accept(self, batch: Batch, answer: Translated, first: int) -> tuple[Part | None, Failure | None]:
        """The translations that pass the checks, and the first objection. The batch's texts begin at `first`."""
        part, failure = Part([], []), None
        for at, segment in enumerate(batch.segments, first):
            text, block, detected = answer.texts[at], segment.block, answer.detected[at] if answer.detected else None
            if (suspect := self._objection(segment, text, detected)) is None:
                segment.answer, segment.detected = text, detected
            if suspect and self._is_harmless(suspect, segment, text) and self._stayed + len(text) <= self._may_stay:
                suspect, self._stayed = None, self._stayed + len(text)
            if suspect:
                failure = failure or self._placed(suspect, segment)
            else:
                block.done[segment.span] = text
                part.keys.append(segment_name(block.fingerprint, segment.span))
                part.texts.append(text)
        self._untranslated -= len(part.keys)
        self.parts += bool(part.keys)
        return (part if part.keys else None), failure

    def let_foreign_paragraphs_stay(self, whole: Prepared) -> None:
        """Alone, a quotation or a line of code fails checks that it would pass within its text."""
        text, named = whole.masked.text, language_of(self.job.language_from)
        self._language = identify(prose_of(text[:_SAMPLE_CHARS], self.format)).code or (named.code if named else "")
        self._may_stay = len(text) // 4

    def _is_harmless(self, suspect: Failure, segment: Segment, answer: str) -> bool:
        if self._language is None:
            return suspect.code == "unchanged_output"
        if suspect.code not in _OF_LANGUAGE or _DIGITS.findall(segment.text) != _DIGITS.findall(answer):
            return False
        return identify(prose_of(segment.text, self.format)).code != self._language

    def _objection(self, segment: Segment, text: str, detected: str | None) -> Failure | None:
        block, source, target = segment.block, self.job.language_from or detected, self.job.language_to
        suspect = block.prepared.judge(segment.span, text, source, target)
        for twin in block.twins:
            suspect = suspect or twin.judge(segment.span, text, source, target)
        return suspect

    def _placed(self, suspect: Failure, segment: Segment) -> Failure:
        block = segment.block
        is_whole = not self.job.has_paragraphs and segment.text == block.prepared.masked.text.strip()
        return replace(suspect, answer_is_whole=is_whole, segment=segment_name(block.fingerprint, segment.span))

    def translations(self) -> list[str]:
        """One for each text that was planned. Slow for a large document."""
        assert not self._untranslated, "joining would fill the gaps with the source text"
        return [block.prepared.join(block.done) for block in self._blocks]

    def text(self) -> str | Failure:
        """The translation of a job that is not a document."""
        return self.markdown.render(self.translations()) if self.markdown else self.translations()[0]

    def add(self, block: Block, spans: Sequence[Span]) -> None:
        text = block.prepared.masked.text
        self._blocks.append(block)
        self._untranslated += len(spans)
        self.left += [Segment(block, span, text[span[0] : span[1]]) for span in spans]

    def add_copy(self, prepared: Prepared, reason: CopyReason) -> None:
        self._blocks.append(Block(prepared, "", {}))
        self._copied.append(reason)

    def count_untranslated(self, block: Block) -> None:
        """What earlier attempts let through counts too."""
        text, job = block.prepared.masked.text, self.job
        for span, kept in block.done.items():
            if kept.strip() == text[span[0] : span[1]].strip():
                objection = block.prepared.judge(span, kept, job.language_from or _ANOTHER, job.language_to)
                self._stayed += len(kept) if objection else 0
