"""A document's blocks of text as segments: which are paid for already, which go next, and how they join up again."""

from collections import deque
from dataclasses import dataclass

from streams.core.calls import Failure, Format, Item, Request, Translated
from streams.core.flow.room import Room
from streams.core.job import Job
from streams.core.keys import item_key
from streams.core.row import Part, Row
from streams.core.text.mask import Masker
from streams.core.text.plan import Prepared, Span, part_key, prepare, stored
from streams.providers.client import Provider

_ANOTHER = "mis"  # a language that is no job's target, for a source that was detected and not stored


@dataclass(slots=True)
class Segment:
    block: Prepared
    fingerprint: str
    span: Span
    item: Item
    size: int = 0


class Blocks:
    def __init__(
        self,
        texts: list[str],
        format: Format,
        job: Job,
        row: Row,
        parts: list[Part],
        provider: Provider,
        masker: Masker,
    ) -> None:
        self.failure: Failure | None = None  # why the document cannot be sent
        self._job, self._row, self._format, self._limits = job, row, format, provider.limits
        # A long document may quote the target language. More than this means that the provider only echoes.
        self._may_stay = sum(map(len, texts)) // 4
        self._stayed = 0
        self._blocks: list[tuple[str, Prepared]] = []
        self._left: deque[Segment] = deque()
        self._done = stored(parts)
        planned: set[str] = set()
        for text in texts:
            block = prepare(text, format, masker, placeholders=provider.settings.protects_placeholders)
            if isinstance(block, Failure):
                self.failure = block
                return
            self._blocks.append((fingerprint := block.fingerprint(), block))
            if fingerprint not in planned:  # a block that repeats is paid for once
                planned.add(fingerprint)
                self._plan(fingerprint, block)

    @property
    def repairs(self) -> tuple[str, ...]:
        names = tuple(dict.fromkeys(name for _, block in self._blocks for name in block.repairs))
        return (*names, "unchanged_paragraphs_kept") if self._stayed else names

    def next_batch(self) -> list[Segment]:
        room, batch = Room(self._limits), list[Segment]()
        while self._left and not (batch and self._row.max_text) and (size := room.take(self._left[0].item.text)):
            batch.append(self._left.popleft())
            batch[-1].size = size
        return batch

    def request(self, batch: list[Segment]) -> Request:
        job, items = self._job, [segment.item for segment in batch]
        return Request(job.language_from or None, job.language_to, self._format, items, job.traceparent or None)

    def accept(self, batch: list[Segment], answer: Translated) -> tuple[Part | None, Failure | None]:
        """The translations that pass the checks, to be stored, and the first objection to the others."""
        part, failure = Part([], []), None
        for at, (segment, text) in enumerate(zip(batch, answer.texts, strict=True)):
            source = self._job.language_from or (answer.detected[at] if answer.detected else None)
            suspect = segment.block.judge(segment.span, text, source, self._job.language_to)
            if suspect and suspect.code == "unchanged_output" and self._stayed + len(text) <= self._may_stay:
                suspect, self._stayed = None, self._stayed + len(text)
            if suspect:
                failure = failure or suspect
            else:
                self._done[segment.fingerprint][segment.span] = text
                part.keys.append(part_key(segment.fingerprint, segment.span))
                part.texts.append(text)
        return (part if part.keys else None), failure

    def translations(self) -> list[str]:
        return [block.join(self._done[fingerprint]) for fingerprint, block in self._blocks]

    def _plan(self, fingerprint: str, block: Prepared) -> None:
        text, done = block.masked.text, self._done[fingerprint]
        for span, kept in done.items():  # what earlier attempts let through counts too
            if kept.strip() == text[span[0] : span[1]].strip():
                objection = block.judge(span, kept, self._job.language_from or _ANOTHER, self._job.language_to)
                self._stayed += len(kept) if objection else 0
        spans = block.left(self._limits, self._row.max_text, done)
        if isinstance(spans, Failure):
            self.failure = spans
            return
        for span in spans:
            sent = text[span[0] : span[1]]
            key = item_key(self._job, self._row.key_epoch, f"{fingerprint}:{span[0]}", sent)
            self._left.append(Segment(block, fingerprint, span, Item(key, sent)))
