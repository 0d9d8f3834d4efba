"""A text or a document as segments: which are paid for already, which go next, and how they join up again."""

from collections import deque
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from streams.core.calls import Failure, Format, Item, Translated
from streams.core.events import CopyReason
from streams.core.flow.room import Room
from streams.core.formats.markdown_job import MarkdownText
from streams.core.job import Job
from streams.core.keys import item_key
from streams.core.left_out import LeftOut
from streams.core.policy import ChosenOptions
from streams.core.row import Part, Row
from streams.core.text.plan import Prepared, Span, segment_name

_ANOTHER = "mis"  # a language that is no job's target, for a source that was detected and not stored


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


class Batch(Struct, gc=False):
    """One job's segments in one call."""

    segments: list[Segment]
    characters: int = 0
    size: int = 0  # of the largest, in the provider's unit

    def billed(self, result: Translated | Failure, first: int) -> int:
        """Its characters, or what the provider says that it billed for them. Its texts begin at `first`."""
        if isinstance(result, Failure) or result.billed is None:
            return self.characters
        return sum(result.billed[first : first + len(self.segments)])


class SegmentPlan:
    __slots__ = (
        "_blocks",
        "_copied",
        "_may_stay",
        "_stayed",
        "_untranslated",
        "chosen",
        "earlier_repairs",
        "format",
        "job",
        "key_epoch",
        "left",
        "left_out",
        "made_for",
        "markdown",
        "max_text",
        "parts",
    )

    def __init__(
        self, job: Job, row: Row, format: Format, chosen: ChosenOptions, made_for: object, may_stay: int
    ) -> None:
        self.job, self.format, self.chosen, self.made_for = job, format, chosen, made_for
        self.key_epoch, self.max_text, self.parts = row.key_epoch, row.max_text, row.parts
        self.left: deque[Segment] = deque()
        self.markdown: MarkdownText | None = None  # that the blocks came from
        self.left_out: tuple[LeftOut, ...] = ()  # of that Markdown
        self.earlier_repairs: tuple[str, ...] = ()  # of the text, before it became blocks
        self._blocks: list[Block] = []
        self._copied: list[CopyReason] = []  # for each block that is
        self._untranslated = 0  # segments, also those that are in a call
        self._may_stay, self._stayed = may_stay, 0  # characters that come back untranslated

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

    def take(self, room: Room) -> Batch:
        """As many of the next segments as there is room for. With a size of the job's own, they go one by one."""
        batch, left = Batch([]), self.left
        while left and not (self.max_text and batch.segments) and (size := room.take(left[0].text)):
            batch.segments.append(segment := left.popleft())
            batch.characters += len(segment.text)
            if size > batch.size:
                batch.size = size
        return batch

    def put_back(self, batch: Batch) -> None:
        self.left.extendleft(reversed(batch.segments))

    def item(self, segment: Segment) -> Item:
        begin = segment.span[0]
        position = f"{segment.block.fingerprint}:{begin}" if self.job.has_paragraphs else begin
        return Item(item_key(self.job, self.key_epoch, position, segment.text), segment.text)

    def accept(self, batch: Batch, answer: Translated, first: int) -> tuple[Part | None, Failure | None]:
        """The translations that pass the checks, and the first objection. The batch's texts begin at `first`."""
        part, failure, job = Part([], []), None, self.job
        for at, segment in enumerate(batch.segments, first):
            text, block = answer.texts[at], segment.block
            source = job.language_from or (answer.detected[at] if answer.detected else None)
            suspect = block.prepared.judge(segment.span, text, source, job.language_to)
            for twin in block.twins:
                suspect = suspect or twin.judge(segment.span, text, source, job.language_to)
            if suspect and suspect.code == "unchanged_output" and self._stayed + len(text) <= self._may_stay:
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
