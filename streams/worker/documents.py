"""Running document attempts: their rows, their slots, and the commits that they wait for."""

import asyncio
from collections.abc import Mapping
from functools import partial
from time import monotonic

from streams.config.documents import DocumentSettings
from streams.core.calls import Failure, Translated
from streams.core.lifecycle.inputs import Answered, CallRecorded, Input, Released, RemoteJobChanged
from streams.core.row import RemoteJob
from streams.core.text.mask import Masker
from streams.documents.attempt import Attempt, AttemptFailed, Delivered, Remote
from streams.documents.refusals import not_set_up
from streams.documents.runner import Documents
from streams.worker.calls import Reply
from streams.worker.line import Line
from streams.worker.marking import first_due
from streams.worker.replies import Replies
from streams.worker.running import STOPPING, Running, explain_budget, id_prefixes
from streams.worker.segments import SegmentCalls
from streams.worker.shard import Shard
from streams.worker.stepper import Stepper
from streams.worker.tasks import Tasks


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
        self._shards, self._stepper, self._replies, self._tasks = shards, stepper, replies, tasks
        self._settings, self._guards_text = settings, guards_text
        self._segments = SegmentCalls(replies, masker, tasks)
        self._turns: dict[Line, None] = {}  # the providers that wait for a slot, the longest first

    def fill(self, line: Line) -> None:
        """Providers take turns, so that one's backlog does not shut out the others."""
        now_s = monotonic()
        while line.documents and not line.held:
            self._turns.setdefault(line)
            if len(self.live) >= self._settings.concurrency or next(iter(self._turns)) is not line:
                return
            if (queue := line.documents.next(now_s)) is None:
                break
            if found := first_due(queue, self._shards):
                queue.pop()
                shard, key, row = found
                running = Running(shard, line, shard.job(key), row)
                after = self._stepper.apply(shard, key, CallRecorded(running.id), running.job)
                if after and after.state == "calling":
                    self.live[running.id] = running
                    self.marked.append(running)
                    del self._turns[line]
            line.documents.served(queue.lane.tenant, now_s)
        self._turns.pop(line, None)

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
            running.trouble.stop(STOPPING)
            if not shard.owned or not running.awaits_paid_answer:
                task.cancel()

    async def _run(self, running: Running) -> None:
        started_s = monotonic()
        try:
            result = await self.documents.run(self._attempt(running))
            elapsed_s = monotonic() - started_s
            # A call that is paid for is let finish, so that the next attempt does not send it again.
            running.trouble.stop(STOPPING)
            if running.calls:
                await asyncio.wait(running.calls)
        except asyncio.CancelledError:
            self._release(running)
            raise
        if isinstance(result, Delivered):
            await self._deliver(running, result, elapsed_s)
        elif result.code == STOPPING.code:
            self._release(running)
        else:
            self._fail(running, result, started_s, elapsed_s)

    def _release(self, running: Running) -> None:
        """If an answer is outstanding or was lost, the row stays as it is, and its next owner audits that."""
        in_doubt = running.awaits_paid_answer or running.trouble.lost or running.trouble.billed
        self._end(running, None if in_doubt else Released(running.id))

    async def _deliver(self, running: Running, result: Delivered, elapsed_s: float) -> None:
        line = running.line
        if running.remote:
            line.ended(Translated([]), [running.job.key], 0, line.call_s, monotonic())
            line.account.charge(result.unforeseen)
        answer = Answered(
            call=running.id,
            elapsed_s=elapsed_s,
            characters=result.characters,
            artifact=result.artifact,
            repairs=(*result.repairs, *running.repairs),
        )
        self._end(running, answer)
        if running.shard.active and not running.wanted:
            # Once the end of its round is committed, no success can ever name this artifact.
            await self._next_commit(running.shard)
            if running.shard.owned:
                await asyncio.to_thread(self.documents.discard, result.artifact)

    def _fail(self, running: Running, failure: Failure, started_s: float, elapsed_s: float) -> None:
        # A remote job that is slow says nothing of the provider; a request to it that fails does.
        stage = failure.timeout.stage if failure.timeout else None
        blames_provider = not failure.code.startswith("document_") and stage in (None, "connect", "translate", "upload")
        if failure is not running.trouble.failure:  # calls for segments have told the line themselves
            if blames_provider:
                running.line.ended(failure, [running.job.key], 0, elapsed_s, monotonic())
            failure = explain_budget(failure, running.row, self._settings.timeout)
        if running.remote and running.remote.phase == "uploading":
            running.trouble.lost += running.admitted
        failed = running.trouble.report(running.id, failure, elapsed_s)
        self._end(running, failed, running.line if blames_provider else None, started_s)

    def _end(self, running: Running, input_: Input | None, line: Line | None = None, started_s: float = 0) -> None:
        del self.live[running.id]
        if running.admitted and running.remote is None:  # the upload was refused, or never left
            running.line.account.charge(-running.admitted)
        if input_:
            job = None if line is None else running.job
            self._replies.queue.append(Reply(running.shard.number, running.job.key, input_, job, line, started_s))

    def _attempt(self, running: Running) -> Attempt:
        job, row = running.job, running.row
        assert job.document is not None
        if row.remote:
            running.remote = Remote(**row.remote)
        elif job.document.remote_job_id:
            running.remote = Remote("uploaded", job.document.remote_job_id, job.document.remote_job_key or "")
        *interrupted, prefix = id_prefixes(job, row)
        return Attempt(
            job_key=job.key,
            attempt_id=prefix + running.id,
            interrupted=interrupted,
            tenant=job.tenant,
            document=job.document,
            language_from=job.language_from or None,
            language_to=job.language_to,
            provider=running.line.provider,
            deadline_s=min(self._settings.timeout, max(1, self._settings.budget.ms - row.worked_ms) / 1000),
            remote=running.remote,
            translate=partial(self._segments.translate, running),
            remember=partial(self._remember, running),
            admit=partial(self._admit, running),
        )

    async def _admit(self, running: Running, characters: int) -> None:
        if self._guards_text:
            advice = 'Set `route = "local"` under [documents], or remove [masking], then redrive.'
            raise not_set_up("unmasked", "An uploaded file would get past [masking].", advice)
        if held := await running.take_slot(characters, self._tasks):
            running.trouble.failure = held
            raise AttemptFailed(held)
        running.line.lend(-1)
        running.admitted = characters

    async def _remember(self, running: Running, remote: Remote | None) -> None:
        """Returns once the phase is committed. If the partition is lost first, the attempt is cancelled."""
        running.remote = remote
        stored = RemoteJob(phase=remote.phase, job_id=remote.job_id, job_key=remote.job_key) if remote else None
        self._replies.step(Reply(running.shard.number, running.job.key, RemoteJobChanged(running.id, stored)))
        await self._next_commit(running.shard)
        if not running.shard.owned:
            await asyncio.Future()

    async def _next_commit(self, shard: Shard) -> None:
        committed: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self.awaiting_commit.append(committed)
        shard.must_commit = True
        self._tasks.wake()
        await committed
