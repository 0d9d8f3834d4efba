"""A job at the provider: upload, poll, fetch.

Three things are kept apart. Our wait ends with the attempt. The job goes on, since DeepL can neither cancel nor list
jobs. The download works once. So each step that cannot be repeated is committed as a phase before it is taken.
"""

import asyncio
import hashlib
import re
import shutil
import time
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TypeVar

import httpx
import msgspec
from msgspec.structs import replace

from streams.config.documents import DocumentSettings
from streams.core.calls import UNSUPPORTED_LANGUAGE, Failure, Stage
from streams.documents import deepl, refusals
from streams.documents.artifacts import sync
from streams.documents.attempt import Attempt, AttemptFailed, Remote
from streams.documents.cancelling import blocking, finish
from streams.documents.progress import Progress
from streams.documents.refusals import MB
from streams.providers.adapter import UNREADABLE
from streams.providers.languages import UnsupportedLanguage
from streams.providers.transport import Reply
from streams.providers.vendors.deepl import refusal

T = TypeVar("T")

_GONE = "remote_job_gone"
_FIRST_PAUSE_S = 0.25
_LAST_SHARE = 0.25  # of an attempt, in which no upload or download begins
_TRIES = 3  # of a poll that fails, and of a download that the provider still offers after failing it
_PAY_AGAIN = "Check the account's usage at the provider. Redrive with --fresh-key to upload the file, and pay, again."


def _review(code: str, message: str, possibly_billed: bool = False) -> AttemptFailed:
    return AttemptFailed(Failure("review", code, message, possibly_billed=possibly_billed, advice=_PAY_AGAIN))


def _upload_lost(detail: str = "") -> AttemptFailed:
    message = f"The answer to the upload was lost, so the provider may hold a job that cannot be found. {detail}"
    return _review("upload_unknown", message.strip(), possibly_billed=True)


class RemoteJob:
    def __init__(self, attempt: Attempt, settings: DocumentSettings, progress: Progress, fetched: Path) -> None:
        self._attempt = attempt
        self._provider = attempt.provider
        self._settings = settings
        self._progress = progress
        self._fetched = fetched
        document = attempt.document
        self._remote = attempt.remote
        if self._remote is None and document.remote_job_id:
            self._remote = Remote("uploaded", document.remote_job_id, document.remote_job_key or "")

    async def translate(self, obtain: Callable[[], Awaitable[tuple[Path, int]]], target: Path) -> int:
        """Write the provider's file to `target`, and return its bill. `obtain` gives the source and its likely bill."""
        if self._provider.settings.kind != "deepl":
            advice = 'Redrive it to a provider of kind "deepl", or with --fresh-key once `route` is "local".'
            message = f"The provider {self._provider.name} has no document API."
            raise refusals.not_set_up("no_remote_api", message, advice)
        try:
            job = self._existing_job() or await self._submit(*await obtain())
            self._progress.remote_job_id = job.job_id
            kept = await blocking(lambda: next(self._fetched.glob(f"{self._kept_name(job)}.*"), None))
            kept = kept or await self._collect(job)
        except AttemptFailed as error:
            secret = self._remote.job_key if self._remote else ""
            raise AttemptFailed(self._provider.scrub(error.failure, secret)) from None
        self._progress.stage = "verify"
        await blocking(lambda: shutil.copyfile(kept, target))
        return int(kept.suffix[1:])

    def _existing_job(self) -> Remote | None:
        job = self._remote
        if job and job.phase == "uploading":
            raise _upload_lost()
        if job and not (job.job_key and re.match(deepl.JOB_ID, job.job_id)):
            advice = "Submit the job with both values as the provider gave them, or redrive it with --fresh-key."
            raise refusals.refused("remote_job", "`remote_job_id` is malformed or has no `remote_job_key`.", advice)
        return job

    async def _remember(self, remote: Remote | None) -> None:
        self._remote = remote
        await self._attempt.remember(remote)

    async def _submit(self, source: Path, characters: int) -> Remote:
        attempt = self._attempt
        self._progress.stage = "upload"
        try:
            request = await blocking(
                lambda: deepl.upload(
                    self._provider, source, attempt.language_from, attempt.language_to, attempt.options
                )
            )
        except UnsupportedLanguage as error:
            raise AttemptFailed(Failure("permanent", UNSUPPORTED_LANGUAGE, str(error))) from None
        await attempt.admit(characters)
        await self._unless_too_late()
        # The request ends by itself at the deadline. Cancelling it here would lose what became of it.
        return await finish(self._upload(request))

    async def _unless_too_late(self) -> None:
        """Wait out the deadline if it is near: it would cut off a step that can be taken once, and is paid for."""
        needed_s = min(self._provider.settings.timeout, self._attempt.deadline_s * _LAST_SHARE)
        if self._progress.deadline - time.monotonic() < needed_s:
            await asyncio.Future()

    async def _upload(self, request: httpx.Request) -> Remote:
        await self._remember(Remote("uploading"))
        reply = await self._send_once(request, MB)
        answer = reply if isinstance(reply, Failure) else _read(reply, deepl.Handle)
        if isinstance(answer, deepl.Handle):
            job = Remote("uploaded", answer.document_id, answer.document_key)
            self._progress.remote_job_id, self._progress.possibly_billed = job.job_id, False
            await self._remember(job)
            return job
        if answer.possibly_billed or answer.billed:
            raise _upload_lost(answer.message)
        self._progress.unconfirmed = self._progress.possibly_billed = False
        await self._remember(None)
        if answer.failure_class == "fixable":
            advice = "The provider takes no file of this size or content. Split it, or use the local route."
            answer = replace(answer, failure_class="permanent", reason="too_large", advice=advice)
        raise AttemptFailed(answer)

    async def _send_once(self, request: httpx.Request, max_bytes: int) -> Reply | Failure:
        progress = self._progress
        if (left_s := progress.deadline - time.monotonic()) <= 0:
            return Failure("transient", "timeout")
        progress.unconfirmed = progress.possibly_billed = True
        reply = await self._send(request, max_bytes, left_s)
        progress.stop_sent = isinstance(reply, Failure) and reply.timeout is not None
        return reply

    async def _send(self, request: httpx.Request, max_bytes: int, timeout_s: float | None = None) -> Reply | Failure:
        stage = self._progress.stage
        reply = await self._provider.send(request, max_bytes=max_bytes, timeout_s=timeout_s, stage=stage)
        return reply if isinstance(reply, Failure) or reply.status == 200 else _refusal(reply, stage)

    async def _collect(self, job: Remote) -> Path:
        tries = 0
        while True:
            status = await self._wait(job)
            await self._unless_too_late()
            outcome = await finish(self._fetch(job, status.billed_characters or 0))
            if isinstance(outcome, Path):
                return outcome
            tries += 1
            if _should_leave_to_next_attempt(outcome, tries):
                raise AttemptFailed(outcome)
            await asyncio.sleep(min(_FIRST_PAUSE_S, self._settings.poll_interval))

    async def _wait(self, job: Remote) -> deepl.Status:
        """Poll until the job is done. `seconds_remaining` is ignored, since it can be absurd."""
        self._progress.stage, self._progress.unconfirmed = "remote", True
        pause_s, failures = _FIRST_PAUSE_S, 0
        while True:
            reply = await self._send(deepl.status(self._provider, job), MB)
            answer = reply if isinstance(reply, Failure) else _read(reply, deepl.Status)
            if isinstance(answer, deepl.Status):
                self._progress.remote_is_working = answer.status != "queued"
            if isinstance(answer, Failure):
                failures += 1
                self._after_failed_poll(answer, failures)
            elif answer.status == "done":
                return answer
            elif answer.status == "error":
                raise _job_failed(answer.error_message or answer.message or "")
            else:
                failures = 0
            await asyncio.sleep(min(pause_s, self._settings.poll_interval))
            pause_s = min(pause_s * 1.5, self._settings.poll_interval)

    def _after_failed_poll(self, failure: Failure, failures: int) -> None:
        if failure.code == _GONE and self._remote and self._remote.phase == "fetching":
            raise _review("download_lost", "The result can be downloaded once, and that download was lost.", True)
        if _should_leave_to_next_attempt(failure, failures):
            # A poll costs nothing, and a slow one is not this attempt's deadline.
            raise AttemptFailed(replace(failure, possibly_billed=False, billed=False, timeout=None))

    async def _fetch(self, job: Remote, characters: int) -> Path | Failure:
        self._progress.stage = "fetch"
        await blocking(lambda: self._fetched.mkdir(mode=0o700, parents=True, exist_ok=True))
        await self._remember(replace(job, phase="fetching"))
        reply = await self._send_once(deepl.result(self._provider, job), self._settings.max_file_mb * MB)
        if isinstance(reply, Reply) and reply.may_be_cut:
            return Failure("transient", "connection_lost", "Nothing marked the download's end.", possibly_billed=True)
        if isinstance(reply, Reply):
            kept = await blocking(lambda: self._keep(reply.body, f"{self._kept_name(job)}.{characters}"))
            self._progress.unconfirmed = self._progress.possibly_billed = False
            return kept
        if not (reply.possibly_billed or reply.billed or reply.code == _GONE):
            self._progress.possibly_billed = False
            await self._remember(replace(job, phase="uploaded"))
        return reply

    def _kept_name(self, job: Remote) -> str:
        return f"{self._attempt.job_key}.{hashlib.sha256(job.job_id.encode()).hexdigest()[:16]}"

    def _keep(self, content: bytes, name: str) -> Path:
        """The provider has deleted its copy. This one outlives the attempt, in case its success is never committed."""
        partial = self._fetched / f"{self._attempt.job_key}.partial-{self._attempt.attempt_id}"
        partial.write_bytes(content)
        sync(partial)
        kept = partial.rename(self._fetched / name)
        sync(self._fetched)
        return kept


def _should_leave_to_next_attempt(failure: Failure, tries: int) -> bool:
    """Whether to leave the next try to a later attempt."""
    return failure.failure_class != "transient" or bool(failure.retry_after_s) or tries >= _TRIES


def _refusal(reply: Reply, stage: Stage) -> Failure:
    failure = refusal(reply)
    if stage != "upload" and (reply.status == 404 or "already downloaded" in failure.message.lower()):
        return _review(_GONE, "The provider has no such job: it has expired, or was downloaded already.").failure
    return failure


def _read(reply: Reply, kind: type[T]) -> T | Failure:
    try:
        return msgspec.json.decode(reply.body, type=kind)
    except UNREADABLE:
        # The body is not quoted, since it may hold the job's secret.
        return Failure("transient", "unreadable_reply", "The answer is not the document API's.", possibly_billed=True)


def _job_failed(reason: str) -> AttemptFailed:
    message = f"The provider could not translate the file. {reason}".strip()
    if "source and target language are equal" in reason.lower():
        return AttemptFailed(Failure("permanent", "same_language", message))
    advice = "Correct the file and submit it again, or redrive with --fresh-key to upload it once more."
    return AttemptFailed(Failure("review", "remote_job_failed", message, advice=advice))
