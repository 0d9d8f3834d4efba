"""The calls that translate a document's segments. Each result is stored as it comes back."""

import asyncio
from time import monotonic

from streams.core.calls import Failure, Format
from streams.core.lifecycle.inputs import SegmentsPaid
from streams.core.text.mask import Masker
from streams.documents.attempt import AttemptFailed
from streams.worker.blocks import Blocks, Segment
from streams.worker.calls import Reply
from streams.worker.replies import Replies
from streams.worker.running import Running
from streams.worker.tasks import Tasks

_PARALLEL_CALLS = 8  # of one document


class SegmentCalls:
    def __init__(self, replies: Replies, masker: Masker, tasks: Tasks) -> None:
        self._replies, self._masker, self._tasks = replies, masker, tasks

    async def translate(self, running: Running, texts: list[str], format: Format) -> list[str]:
        """Cancelling this leaves the calls in flight running, since they are paid for."""
        job, trouble = running.job, running.trouble
        row = running.shard.row(job.key) or running.row
        parts = running.shard.parts(job.key, row)
        blocks = await asyncio.to_thread(Blocks, texts, format, job, row, parts, running.line.provider, self._masker)
        trouble.stop(blocks.failure)
        while not trouble.failure and (batch := blocks.next_batch()):
            await self._start(running, blocks, batch)
            if len(running.calls) >= _PARALLEL_CALLS:
                await asyncio.wait(running.calls, return_when=asyncio.FIRST_COMPLETED)
        if running.calls:
            await asyncio.wait(running.calls)
        if trouble.failure:
            raise AttemptFailed(trouble.failure)
        running.repairs = blocks.repairs
        return await asyncio.to_thread(blocks.translations)

    async def _start(self, running: Running, blocks: Blocks, batch: list[Segment]) -> None:
        characters = sum(len(segment.item.text) for segment in batch)
        if held := await running.take_slot(characters, self._tasks):
            running.trouble.stop(held)
        elif running.trouble.failure:  # the wait for a slot can be long
            running.return_unused_slot(characters)
        else:
            call = self._tasks.spawn(self._call(running, blocks, batch, characters))
            running.calls.add(call)
            call.add_done_callback(running.calls.discard)

    async def _call(self, running: Running, blocks: Blocks, batch: list[Segment], characters: int) -> None:
        line, key, started_s = running.line, running.job.key, monotonic()
        result = await line.provider.call(blocks.request(batch))
        line.lend(-1)
        line.ended(result, [key], characters, monotonic() - started_s, monotonic())
        part, failure = (None, result) if isinstance(result, Failure) else blocks.accept(batch, result)
        if part:
            self._replies.queue.append(Reply(running.shard.number, key, SegmentsPaid(running.id, part, characters)))
        if failure:
            # A part that is saved brings the characters of its whole call along.
            running.trouble.note(failure, 0 if part else characters, len(batch), max(each.size for each in batch))
