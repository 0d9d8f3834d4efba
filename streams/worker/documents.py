"""Running document attempts: their rows, their slots, and the commits that they wait for."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from time import monotonic

from streams.config.documents import DocumentSettings
from streams.core.calls import Failure, Format, Translated
from streams.core.job import Job
from streams.core.lifecycle.inputs import Answered, Failed, Input, Released, Remembered, Saved, Slot
from streams.core.row import RemoteJob, Row
from streams.core.text.mask import Masker
from streams.documents.attempt import Attempt, AttemptFailed, Delivered, Remote
from streams.documents.refusals import not_set_up
from streams.documents.runner import Documents
from streams.worker.blocks import Blocks, Segment
from streams.worker.calls import Reply, new_call_id
from streams.worker.line import Line, Request
from streams.worker.marking import first_due
from streams.worker.replies import Replies
from streams.worker.shard import Shard
from streams.worker.stepper import Stepper
from streams.worker.tasks import Tasks

_PARALLEL_CALLS = 8  # of one document


@dataclass(eq=False)
class Running:
    """One attempt. It is recorded like a call, and its row stays `calling` until it ends."""

    shard: Shard
    line: Line
    job: Job
    row: Row
    id: str = field(default_factory=new_call_id)
    task: asyncio.Task[None] | None = None
    calls: set[asyncio.Task[None]] = field(default_factory=set)
    remote: Remote | None = None
    blocks: Blocks | None = None
    failure: Failure | None = None  # of a call for segments, or why none may be made
    failed_segments: int = 1
    failed_size: int = 0
    failed_characters: int = 0

    @property
    def wanted(self) -> bool:
        row = self.shard.row(self.job.key) if self.shard.active else None
        return row is not None and row.state == "calling" and row.call == self.id

    @property
    def awaits_paid_answer(self) -> bool:
        return bool(self.calls) or (self.remote is not None and self.remote.phase != "uploaded")


class DocumentDispatcher:
    def __init__(
        self,
        documents: Documents,
        settings: DocumentSettings,
        shards: Mapping[int, Shard],
        stepper: Stepper,
        replies: Replies,
        masker: Masker,
        tasks: Tasks,
        guards_text: bool,
    ) -> None:
        self.documents = documents
        self.live: dict[str, Running] = {}
        self.marked: list[Running] = []
        self.awaiting_commit: list[asyncio.Future[None]] = []
        self._shards, self._stepper, self._replies, self._masker, self._tasks = shards, stepper, replies, masker, tasks
        self._settings, self._guards_text = settings, guards_text

    def fill(self, line: Line) -> None:
        now_s = monotonic()
        while len(self.live) < self._settings.concurrency and not line.held and (queue := line.documents.next(now_s)):
            if found := first_due(queue, self._shards):
                queue.pop()
                shard, key, row = found
                running = Running(shard, line, shard.job(key), row)
                after = self._stepper.apply(shard, key, Slot(running.id), running.job)
                if after and after.state == "calling":
                    self.live[running.id] = running
                    self.marked.append(running)
            line.documents.served(queue.lane[1], now_s)

    def start(self, running: Running) -> None:
        if running.shard.active:
            running.task = self._tasks.spawn(self._run(running))
        else:
            self._end(running, Released(running.id))

    def stop_unwanted(self) -> None:
        """Stop the attempts whose partition is leaving or whose round has ended, as soon as that costs nothing."""
        for running in self.live.values():
            shard, task = running.shard, running.task
            if task is None or task.cancelling() or running.wanted:
                continue
            running.failure = running.failure or Failure("rate_limited", "stopping")
            if not shard.owned or not running.awaits_paid_answer:
                task.cancel()

    async def _run(self, running: Running) -> None:
        job, line, started_s = running.job, running.line, monotonic()
        try:
            result = await self.documents.run(self._attempt(running))
            elapsed_s = monotonic() - started_s
            # A call that is paid for is let finish, so that the next attempt does not send it again.
            running.failure = running.failure or Failure("rate_limited", "stopping")
            if running.calls:
                await asyncio.wait(running.calls)
        except asyncio.CancelledError:
            # With an answer outstanding the row stays as it is, and its next owner audits the interruption.
            self._end(running, None if running.awaits_paid_answer else Released(running.id))
            raise
        if isinstance(result, Delivered):
            if running.remote:
                line.ended(Translated([]), [job.key], 0, line.call_s, monotonic())
            repairs = running.blocks.repairs if running.blocks else ()
            answer = Answered(
                call=running.id,
                elapsed_s=elapsed_s,
                characters=result.characters,
                artifact=result.artifact,
                repairs=repairs,
            )
            self._end(running, answer)
            if running.shard.active and not running.wanted:
                # Once the end of its round is committed, no success can ever name this artifact.
                await self._next_commit(running.shard)
                if running.shard.owned:
                    await asyncio.to_thread(self.documents.discard, result.artifact)
        elif result.code == "stopping":
            self._end(running, Released(running.id))
        else:
            self._fail(running, result, started_s, elapsed_s)

    def _fail(self, running: Running, failure: Failure, started_s: float, elapsed_s: float) -> None:
        # A remote job that is slow says nothing of the provider; a request to it that fails does.
        stage = failure.timeout.stage if failure.timeout else None
        blames_provider = not failure.code.startswith("document_") and stage in (None, "connect", "translate", "upload")
        of_segments = failure is running.failure
        if blames_provider and not of_segments:
            running.line.ended(failure, [running.job.key], 0, elapsed_s, monotonic())
        failed = Failed(
            call=running.id,
            elapsed_s=elapsed_s,
            characters=running.failed_characters if of_segments else 0,
            failure=failure,
            segments=running.failed_segments,
            size=running.failed_size if of_segments else 0,
        )
        self._end(running, failed, running.line if blames_provider else None, started_s)

    def _end(self, running: Running, input_: Input | None, line: Line | None = None, started_s: float = 0) -> None:
        del self.live[running.id]
        if input_:
            self._replies.queue.append(
                Reply(
                    running.shard.number,
                    running.job.key,
                    input_,
                    None if line is None else running.job,
                    line,
                    started_s,
                )
            )

    def _attempt(self, running: Running) -> Attempt:
        job, row = running.job, running.row
        assert job.document is not None
        if row.remote:
            running.remote = Remote(**row.remote)
        elif job.document.remote_job_id:
            running.remote = Remote("uploaded", job.document.remote_job_id, job.document.remote_job_key or "")

        async def remember(remote: Remote | None) -> None:
            running.remote = remote
            stored = RemoteJob(phase=remote.phase, job_id=remote.job_id, job_key=remote.job_key) if remote else None
            await self._commit(running, Remembered(running.id, stored))

        async def admit(characters: int) -> None:
            if self._guards_text:
                advice = 'Set `route = "local"` under [documents], or remove [masking], then redrive.'
                raise not_set_up("unmasked", "An uploaded file would get past [masking].", advice)
            if held := await self._slot(running, characters):
                running.failure = held
                raise AttemptFailed(held)
            running.line.lend(-1)

        return Attempt(
            job_key=job.key,
            attempt_id=running.id,
            tenant=job.tenant,
            document=job.document,
            language_from=job.language_from or None,
            language_to=job.language_to,
            provider=running.line.provider,
            deadline_s=min(self._settings.timeout, max(1, self._settings.budget.ms - row.worked_ms) / 1000),
            remote=running.remote,
            translate=partial(self._translate, running),
            remember=remember,
            admit=admit,
        )

    async def _commit(self, running: Running, input_: Input) -> None:
        """Returns once the input is committed. If the partition is lost first, the attempt is cancelled."""
        reply = Reply(running.shard.number, running.job.key, input_)
        self._replies.step(reply)
        await self._next_commit(running.shard)
        if not running.shard.owned:
            await asyncio.Future()

    async def _next_commit(self, shard: Shard) -> None:
        committed: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self.awaiting_commit.append(committed)
        shard.must_commit = True
        self._tasks.wake()
        await committed

    async def _slot(self, running: Running, characters: int) -> Failure | None:
        """Take one of the provider's slots, which the caller gives back; or learn why it is held."""
        request = Request(running.job.tenant or "", characters, asyncio.get_running_loop().create_future())
        running.line.requests.append(request)
        self._tasks.wake()
        try:
            return await request.granted
        except asyncio.CancelledError:
            if request.granted.done() and not request.granted.cancelled() and request.granted.result() is None:
                running.line.lend(-1)
                running.line.account.charge(-characters)
            raise

    async def _translate(self, running: Running, texts: list[str], format: Format) -> list[str]:
        job, line = running.job, running.line
        row = running.shard.row(job.key) or running.row
        parts = running.shard.parts(job.key, row)
        running.blocks = blocks = await asyncio.to_thread(
            Blocks, texts, format, job, row, parts, line.provider, self._masker
        )
        running.failure = running.failure or blocks.failure
        while not running.failure and (batch := blocks.next_batch()):
            characters = sum(len(segment.item.text) for segment in batch)
            if held := await self._slot(running, characters):
                running.failure = running.failure or held
                break
            call = self._tasks.spawn(self._call(running, blocks, batch, characters))
            running.calls.add(call)
            call.add_done_callback(running.calls.discard)
            if len(running.calls) >= _PARALLEL_CALLS:
                await asyncio.wait(running.calls, return_when=asyncio.FIRST_COMPLETED)
        if running.calls:
            await asyncio.wait(running.calls)
        if running.failure:
            raise AttemptFailed(running.failure)
        return await asyncio.to_thread(blocks.translations)

    async def _call(self, running: Running, blocks: Blocks, batch: list[Segment], characters: int) -> None:
        line, started_s = running.line, monotonic()
        result = await line.provider.call(blocks.request(batch))
        line.lend(-1)
        line.ended(result, [running.job.key], characters, monotonic() - started_s, monotonic())
        part, failure = (None, result) if isinstance(result, Failure) else blocks.accept(batch, result)
        if part:
            self._replies.queue.append(
                Reply(running.shard.number, running.job.key, Saved(running.id, part, characters))
            )
        if failure and not running.failure:
            running.failure, running.failed_segments = failure, len(batch)
            running.failed_size = max(segment.size for segment in batch)
            running.failed_characters = 0 if part else characters
