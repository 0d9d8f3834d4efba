"""Running document attempts as tasks, and carrying their questions to the engine and its answers back."""

import asyncio
from collections.abc import Mapping
from functools import partial
from time import monotonic

from streams.core.calls import Delivered, Failure, Format
from streams.core.engine.effects import ResumeDocument, StartDocument
from streams.core.engine.events import DocumentEnded, DocumentParsed, RemoteJobReported, UploadWanted
from streams.core.engine.segments import SegmentPlan
from streams.core.row import RemoteJob
from streams.documents.attempt import Attempt, AttemptFailed, Remote
from streams.documents.runner import Documents
from streams.providers.client import Provider
from streams.worker.tasks import Tasks


class DocumentTasks:
    def __init__(self, documents: Documents, providers: Mapping[str, Provider], tasks: Tasks) -> None:
        self._documents, self._providers, self._tasks = documents, providers, tasks
        self._running: dict[str, asyncio.Task[None]] = {}
        self._answers: dict[str, asyncio.Future[SegmentPlan | Failure | None]] = {}

    def start(self, start: StartDocument) -> None:
        started_s, results = monotonic(), list[Delivered | Failure]()

        async def run() -> None:
            results.append(await self._documents.run(self._attempt(start)))

        def ended(_: object) -> None:
            del self._running[start.attempt]
            self._answers.pop(start.attempt, None)
            self._tasks.post(DocumentEnded(start.attempt, results[0] if results else None, monotonic() - started_s))

        self._running[start.attempt] = task = self._tasks.spawn(run())
        task.add_done_callback(ended)  # a task that is cancelled before its first step runs none of its own code

    def resume(self, resume: ResumeDocument) -> None:
        if (answer := self._answers.pop(resume.attempt, None)) and not answer.done():
            answer.set_result(resume.answer)

    def cancel(self, attempt: str) -> None:
        if task := self._running.get(attempt):
            task.cancel()

    def _attempt(self, start: StartDocument) -> Attempt:
        job = start.job
        assert job.document is not None
        return Attempt(
            job_key=job.key,
            attempt_id=start.artifact_id,
            interrupted=start.interrupted,
            tenant=job.tenant,
            document=job.document,
            language_from=job.language_from or None,
            language_to=job.language_to,
            provider=self._providers[start.provider],
            options=start.options,
            deadline_s=start.deadline_s,
            remote=Remote(**start.remote) if start.remote else None,
            translate=partial(self._translate, start.attempt),
            remember=partial(self._remember, start.attempt),
            admit=partial(self._admit, start.attempt),
        )

    async def _translate(self, attempt: str, texts: list[str], format: Format) -> list[str]:
        plan = await self._ask(DocumentParsed(attempt, texts, format))
        assert plan is not None
        return await asyncio.to_thread(plan.translations)

    async def _admit(self, attempt: str, characters: int) -> None:
        await self._ask(UploadWanted(attempt, characters))

    async def _remember(self, attempt: str, remote: Remote | None) -> None:
        stored = RemoteJob(phase=remote.phase, job_id=remote.job_id, job_key=remote.job_key) if remote else None
        await self._ask(RemoteJobReported(attempt, stored))

    async def _ask(self, question: DocumentParsed | UploadWanted | RemoteJobReported) -> SegmentPlan | None:
        if question.attempt not in self._running:  # work that would not stop has outlived its attempt
            raise asyncio.CancelledError
        self._answers[question.attempt] = asked = asyncio.get_running_loop().create_future()
        self._tasks.post(question)
        answer: SegmentPlan | Failure | None = await asked
        if isinstance(answer, Failure):
            raise AttemptFailed(answer)
        return answer
