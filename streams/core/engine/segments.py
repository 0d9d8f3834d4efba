"""A text or a document as segments: which are paid for already, which go next, and how they join up again."""

from collections import deque
from collections.abc import Sequence
from math import inf

from msgspec import Struct

from streams.core.calls import Failure, Format, Item, Translated
from streams.core.engine.settings import ProviderRules
from streams.core.flow.room import Room
from streams.core.job import Job
from streams.core.keys import item_key
from streams.core.row import Part, Row
from streams.core.text.mask import Masker
from streams.core.text.plan import Prepared, Span, prepare, segment_name, stored

_ANOTHER = "mis"  # a language that is no job's target, for a source that was detected and not stored
_SHORTEST_CUT = 100  # characters: a text that is cut smaller than this for a budget would lose its sense

_BLANK = Failure("permanent", "blank", "source_text is blank once it is repaired.", reason="invalid")


class Allowance(Struct, frozen=True):
    """The most characters that one call can ever have."""

    fleet: float = inf  # the daily budget
    worker: float = inf  # this worker's share of it

    def refusal(self, characters: int) -> Failure:
        of = "the daily budget" if characters > self.fleet else "one worker's share of the daily budget"
        message = f"One call would have {characters:,} characters, which is more than {of}."
        advice = "Raise the provider's `daily_characters` or `daily_cost`, or shorten the job. Then redrive it."
        return Failure("permanent", "over_daily_budget", message, reason="too_large", advice=advice)


class Block(Struct, gc=False):
    """A whole text, or one paragraph of a document."""

    prepared: Prepared
    fingerprint: str
    done: dict[Span, str]


class Segment(Struct, gc=False):
    block: Block
    span: Span
    text: str


class Batch(Struct, gc=False):
    """One job's segments in one call."""

    segments: list[Segment]
    characters: int = 0
    size: int = 0  # of the largest, in the provider's unit


class SegmentPlan:
    __slots__ = (
        "_blocks",
        "_may_stay",
        "_stayed",
        "_untranslated",
        "format",
        "job",
        "key_epoch",
        "left",
        "max_text",
        "parts",
    )

    def __init__(self, job: Job, row: Row, format: Format, may_stay: int) -> None:
        self.job, self.format = job, format
        self.key_epoch, self.max_text, self.parts = row.key_epoch, row.max_text, row.parts
        self.left: deque[Segment] = deque()
        self._blocks: list[Block] = []
        self._untranslated = 0  # segments, also those that are in a call
        self._may_stay, self._stayed = may_stay, 0  # characters that come back untranslated

    @property
    def repairs(self) -> tuple[str, ...]:
        if len(self._blocks) == 1 and not self._stayed:
            return self._blocks[0].prepared.repairs
        names = tuple(dict.fromkeys(name for block in self._blocks for name in block.prepared.repairs))
        return (*names, "unchanged_paragraphs_kept") if self._stayed else names

    def is_for(self, row: Row, allowance: Allowance) -> bool:
        fits = not self.left or len(self.left[0].text) <= allowance.worker
        return fits and (self.max_text, self.parts) == (row.max_text, row.parts)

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
        position = f"{segment.block.fingerprint}:{begin}" if self.job.document else begin
        return Item(item_key(self.job, self.key_epoch, position, segment.text), segment.text)

    def accept(self, batch: Batch, answer: Translated, first: int) -> tuple[Part | None, Failure | None]:
        """The translations that pass the checks, and the first objection. The batch's texts begin at `first`."""
        part, failure, job = Part([], []), None, self.job
        for at, segment in enumerate(batch.segments, first):
            text, block = answer.texts[at], segment.block
            source = job.language_from or (answer.detected[at] if answer.detected else None)
            suspect = block.prepared.judge(segment.span, text, source, job.language_to)
            if suspect and suspect.code == "unchanged_output" and self._stayed + len(text) <= self._may_stay:
                suspect, self._stayed = None, self._stayed + len(text)
            if suspect:
                failure = failure or suspect
            else:
                block.done[segment.span] = text
                part.keys.append(segment_name(block.fingerprint, segment.span))
                part.texts.append(text)
        self._untranslated -= len(part.keys)
        self.parts += bool(part.keys)
        return (part if part.keys else None), failure

    def translations(self) -> list[str]:
        """One for each text that was planned. Slow for a large document."""
        assert not self._untranslated, "joining would fill the gaps with the source text"
        return [block.prepared.join(block.done) for block in self._blocks]

    def add(self, block: Block, spans: Sequence[Span]) -> None:
        text = block.prepared.masked.text
        self._blocks.append(block)
        self._untranslated += len(spans)
        self.left += [Segment(block, span, text[span[0] : span[1]]) for span in spans]

    def count_untranslated(self, block: Block) -> None:
        """What earlier attempts let through counts too."""
        text, job = block.prepared.masked.text, self.job
        for span, kept in block.done.items():
            if kept.strip() == text[span[0] : span[1]].strip():
                objection = block.prepared.judge(span, kept, job.language_from or _ANOTHER, job.language_to)
                self._stayed += len(kept) if objection else 0


class Planner(Struct, frozen=True):
    """Plans for one provider. It changes nothing, so a long job can be planned on another thread."""

    rules: ProviderRules
    masker: Masker
    allowance: Allowance

    def plan_text(self, job: Job, row: Row, parts: Sequence[Part]) -> SegmentPlan | Failure:
        return self.plan(job, row, parts, (job.text,), "html" if job.format == "html" else "text")

    def plan(
        self, job: Job, row: Row, parts: Sequence[Part], texts: Sequence[str], format: Format
    ) -> SegmentPlan | Failure:
        # A long document may quote the target language. More than a quarter means that the provider only echoes.
        plan = SegmentPlan(job, row, format, sum(map(len, texts)) // 4 if job.document else 0)
        paid, blocks = stored(parts) if parts else {}, dict[str, Block]()
        for text in texts:
            prepared = prepare(text, format, self.masker, placeholders=self.rules.protects_placeholders)
            if isinstance(prepared, Failure):
                return prepared
            if not job.document and not prepared.masked.text.strip():
                return _BLANK
            fingerprint = prepared.fingerprint()
            if earlier := blocks.get(fingerprint):  # a block that repeats is paid for once
                plan.add(Block(prepared, fingerprint, earlier.done), ())
                continue
            block = blocks[fingerprint] = Block(prepared, fingerprint, paid.get(fingerprint) or {})
            spans = self._spans(block, row.max_text)
            if isinstance(spans, Failure):
                return spans
            plan.add(block, spans)
            if job.document:
                plan.count_untranslated(block)
        return plan

    def _spans(self, block: Block, max_text: int) -> list[Span] | Failure:
        spans, allowance = block.prepared.left(self.rules.limits, max_text, block.done), self.allowance
        if allowance.worker == inf or isinstance(spans, Failure):
            return spans
        longest = max((end - begin for begin, end in spans), default=0)
        if longest <= allowance.worker:
            return spans
        if longest > allowance.fleet or allowance.worker < _SHORTEST_CUT:
            return allowance.refusal(longest)
        smaller = block.prepared.left(self.rules.limits, int(allowance.worker), block.done)
        return allowance.refusal(longest) if isinstance(smaller, Failure) else smaller
