"""One attempt at one document, from its source to a verified artifact, under one deadline."""

import asyncio
import shutil
import time
from contextlib import suppress
from pathlib import Path

import msgspec
import structlog

from streams.config.documents import DocumentSettings
from streams.core.attempt_status import AttemptStatus, decide
from streams.core.calls import Artifact, Delivered, Failure, Stage, Timeout
from streams.core.left_out import LeftOut
from streams.documents import artifacts, refusals, sources, steps
from streams.documents.attempt import Attempt, AttemptFailed
from streams.documents.cancelling import blocking
from streams.documents.children import run_step
from streams.documents.deepl import SUFFIXES, expected_characters, unforeseen_characters
from streams.documents.progress import Progress
from streams.documents.remote import RemoteJob

log = structlog.get_logger()

# How long work may take to end after SIGKILL was due. Past it the slot is freed, and the stop is not confirmed.
_DRAIN_S = 5.0
_ABANDONED_AFTER_S = 60.0  # beyond the longest that an attempt can last
_FETCHED_KEPT_S = 24 * 3600.0

_ADVICE: dict[Stage, str] = {
    "download": "The file's server or disk is too slow. Check it, or raise `timeout` under [documents], then redrive.",
    "parse": "This file needs attention: the parser does not finish on it. Save it again or split it, and submit that.",
    "translate": "The provider is slow or the file is long. Redrive: what is translated already is not sent again.",
    "upload": "The upload did not finish in time. Check the provider and its rate limits, then redrive.",
    "remote": "The provider has not finished this job, and it cannot be cancelled. Redrive later to ask for it again.",
    "fetch": "The provider's result did not arrive in time. Raise `timeout` under [documents], then redrive.",
    "verify": "Writing the translated file takes too long. Check the output disk or raise `timeout`, then redrive.",
}


class Documents:
    def __init__(self, settings: DocumentSettings, scratch: Path) -> None:
        self._settings = settings
        self._scratch = scratch.absolute()

    async def run(self, attempt: Attempt) -> Delivered | Failure:
        """Raises only when cancelled, and stops its children first."""
        started = time.monotonic()
        progress = Progress(started + attempt.deadline_s)
        work = _Work(attempt, self._settings, self._scratch, progress)
        task = asyncio.create_task(work.outcome())
        verdict = AttemptStatus.PROCESSING
        try:
            while (verdict := _judge(task, progress)) is AttemptStatus.PROCESSING:
                await asyncio.wait([task], timeout=progress.deadline - time.monotonic())
        finally:
            cut_short = task.cancel()
            if cut_short:
                await asyncio.wait([task], timeout=self._settings.stop_grace + _DRAIN_S)
            ended = not task.cancel()
            if verdict is not AttemptStatus.VERIFIED and work.destination:
                await asyncio.wait([asyncio.create_task(work.withdraw())], timeout=_DRAIN_S)
        if verdict is not AttemptStatus.TIMED_OUT:
            return task.result()
        timeout = Timeout(
            stage=progress.stage,
            deadline_s=float(attempt.deadline_s),  # a Duration cannot be encoded
            elapsed_s=time.monotonic() - started,
            # Ceasing to ask about a remote job is not a request to stop it.
            stop_requested=progress.stop_sent or (cut_short and progress.stage != "remote"),
            stop_confirmed=ended and not progress.unconfirmed,
            artifact_id=attempt.attempt_id,
            remote_job_id=progress.remote_job_id,
            remote_is_working=progress.remote_is_working and progress.stage == "remote",
        )
        message = f"The deadline of {attempt.deadline_s:g} s passed at the stage `{progress.stage}`."
        billed, advice = progress.possibly_billed, _ADVICE[progress.stage]
        return Failure("transient", "timeout", message, possibly_billed=billed, timeout=timeout, advice=advice)

    def sweep(self) -> None:
        """Remove what killed workers left behind. Going by age spares the attempts of workers that share a folder."""
        incoming = artifacts.in_outputs(self._settings, f"{artifacts.INCOMING}/*")
        longest_s = self._settings.timeout + self._settings.stop_grace + _ABANDONED_AFTER_S
        artifacts.remove_older([*self._scratch.glob("attempts/*"), *incoming], longest_s)
        artifacts.remove_older(self._scratch.glob("fetched/*"), _FETCHED_KEPT_S)

    def discard(self, artifact: Artifact) -> None:
        """Remove an artifact that no committed success names."""
        artifacts.withdraw(artifacts.path_of(artifact))


def _judge(task: "asyncio.Task[Delivered | Failure]", progress: Progress) -> AttemptStatus:
    valid = task.done() and isinstance(task.result(), Delivered)
    return decide(now=time.monotonic(), deadline=progress.deadline, worker_done=task.done(), artifact_valid=valid)


class _Work:
    def __init__(self, attempt: Attempt, settings: DocumentSettings, scratch: Path, progress: Progress) -> None:
        self._attempt = attempt
        self._settings = settings
        self._progress = progress
        self._scratch = scratch
        self._folder = scratch / "attempts" / f"{attempt.job_key}.{attempt.attempt_id}"
        self._suffix = sources.suffix_of(attempt.document.uri)
        self._parsers = {suffix.lower(): command for suffix, command in settings.parsers.items()}
        self._repairs: tuple[str, ...] = ()
        self._left_out: tuple[LeftOut, ...] = ()
        self.destination: Path | None = None

    async def outcome(self) -> Delivered | Failure:
        try:
            return await self._deliver()
        except AttemptFailed as error:
            return error.failure
        except OSError as error:
            advice = "Check that the state and output folders are writable and have room, then redrive."
            message = f"The worker cannot use {error.filename or 'its disk'}: {error.strerror}."
            return refusals.unavailable("storage", message, advice).failure
        except Exception as error:
            # The type alone is logged, since the text of an error may quote the document.
            log.error("document_attempt_crashed", job_key=self._attempt.job_key, error=type(error).__name__)
            advice = "This is a fault in retranslate. Please report it."
            return refusals.unavailable(
                "internal", f"{type(error).__name__} at {self._progress.stage}.", advice
            ).failure
        finally:
            await blocking(lambda: shutil.rmtree(self._folder, ignore_errors=True))

    async def withdraw(self) -> None:
        if self.destination:
            await asyncio.to_thread(artifacts.withdraw, self.destination)

    async def _deliver(self) -> Delivered:
        attempt = self._attempt
        output = artifacts.output_folder(self._settings, attempt.tenant)
        await blocking(lambda: artifacts.prove_writable(output, attempt))
        await blocking(lambda: artifacts.withdraw_interrupted(output, attempt))
        await blocking(lambda: self._folder.mkdir(mode=0o700, parents=True))
        remote = attempt.remote or attempt.document.remote_job_id or self._settings.route == "remote"
        suffix, characters = await (self._remote() if remote else self._local())
        verified = self._folder / steps.ARTIFACT
        sha256 = await blocking(lambda: sources.digest(verified))
        if time.monotonic() >= self._progress.deadline:
            raise TimeoutError  # a late result must not appear under `output` even for a moment
        destination = self.destination = output / attempt.job_key / f"{attempt.attempt_id}{suffix}"
        await blocking(lambda: artifacts.publish(verified, destination, attempt))
        artifact = Artifact(destination.as_uri(), sha256)
        return Delivered(artifact, characters, unforeseen_characters(suffix, characters), self._repairs, self._left_out)

    def _step_options(self, command: tuple[str, ...] | None = None) -> steps.StepOptions:
        return steps.StepOptions(
            suffix=self._suffix,
            language_to=self._attempt.language_to,
            max_characters=self._settings.max_characters,
            max_file_mb=self._settings.max_file_mb,
            max_image_pages_percent=self._settings.max_image_pages_percent,
            max_left_out_percent=self._settings.max_left_out_percent,
            command=command,
        )

    async def _obtain(self, known: set[str]) -> Path:
        copy = self._folder / "download"
        served_as = await sources.obtain(self._attempt, self._settings, copy, self._progress.deadline)
        if self._suffix not in known:
            self._suffix = served_as or self._suffix
        return await blocking(lambda: copy.rename(self._folder / self._step_options().source))

    async def _local(self) -> tuple[str, int]:
        folder, progress, known = self._folder, self._progress, {*steps.BUILT_IN, *self._parsers}
        await self._obtain(known)
        if self._suffix not in known:
            advice = f"Submit it as one of {', '.join(sorted(known))}, or add to [documents.parsers] and redrive."
            raise refusals.refused("unsupported", f"There is no parser for the suffix {self._suffix!r}.", advice)
        options = self._step_options(self._parsers.get(self._suffix))
        blocks = await self._parse(options)
        self._repairs, self._left_out = blocks.repairs, blocks.left_out
        # A call that has left cannot be called back.
        earlier, progress.stage, progress.unconfirmed = progress.unconfirmed, "translate", True
        translations = await self._attempt.translate(blocks.texts, blocks.format)
        progress.stage, progress.unconfirmed = "verify", earlier
        await blocking(lambda: (folder / steps.TRANSLATIONS).write_bytes(msgspec.json.encode(translations)))
        if await blocking(lambda: steps.is_short_text(options, folder)):
            await blocking(lambda: steps.rebuild(options, folder))
        else:
            await run_step("rebuild", options, folder, self._settings, progress)
        return ".txt" if options.as_text else self._suffix, 0

    async def _parse(self, options: steps.StepOptions) -> steps.Blocks:
        self._progress.stage, parsed = "parse", self._folder / steps.BLOCKS
        await run_step("parse", options, self._folder, self._settings, self._progress)
        return await blocking(lambda: msgspec.json.decode(parsed.read_bytes(), type=steps.Blocks))

    async def _obtain_for_upload(self) -> tuple[Path, int]:
        """With a daily budget a file's text is counted first, since an upload cannot be taken back."""
        source, provider = await self._obtain(SUFFIXES), self._attempt.provider.settings
        characters = await blocking(lambda: expected_characters(source))
        if (provider.daily_characters or provider.daily_cost) and self._suffix in (".docx", ".pdf"):
            with suppress(AttemptFailed):  # the provider may read what our parser cannot, such as a scan
                options = msgspec.structs.replace(self._step_options(), max_left_out_percent=100)
                characters = max(characters, sum(map(len, (await self._parse(options)).texts)))
        return source, characters

    async def _remote(self) -> tuple[str, int]:
        job = RemoteJob(self._attempt, self._settings, self._progress, self._scratch / "fetched")
        characters = await job.translate(self._obtain_for_upload, self._folder / steps.ARTIFACT)
        try:
            await blocking(lambda: steps.check_whole(self._folder / steps.ARTIFACT, self._suffix))
            if self._suffix in steps.ZIPPED:
                await run_step("inspect", self._step_options(), self._folder, self._settings, self._progress)
        except AttemptFailed as error:
            paid = error.failure.failure_class == "review"
            raise AttemptFailed(msgspec.structs.replace(error.failure, billed=paid)) from None
        return self._suffix, characters
