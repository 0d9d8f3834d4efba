"""One attempt at a document, as the shell runs it. A file is its text, and a blank line ends a paragraph."""

from streams.core.calls import Artifact, Delivered, Failure
from streams.core.engine.events import DocumentEnded, DocumentParsed, RemoteJobReported, UploadWanted
from streams.local.sandbox.pseudo import translate
from tests.simulation.provider import timed_out

REMOTE = "remote"  # in the uri of a document that is uploaded
_STOP_GRACE_S = 1.0


class DocumentRun:
    """The steps are a generator, which yields seconds to wait or a question for the engine."""

    def __init__(self, world, process, start):
        self._world, self._process, self._start = world, process, start
        self._started_s, self._stage = world.clock.now_s, "parse"
        self._must_finish = False  # a step that is paid for is let finish
        self._stop = None  # what to end with after that step
        self._has_ended = False
        self._text = world.evidence.files[start.job.document.uri]
        self._steps = self._remote() if REMOTE in start.job.document.uri else self._local()
        process.after(start.deadline_s + 1e-4, self._stop_with, self._timeout)
        process.after(0.001, self.resume, None)

    def resume(self, answer):
        if self._has_ended:
            return
        if isinstance(answer, Failure):
            self._end(answer)
            return
        try:
            wanted = self._steps.send(answer)
        except StopIteration as done:
            self._end(done.value)
            return
        if self._stop and not self._must_finish:
            self._end(self._stop())
        elif isinstance(wanted, float):
            self._process.after(wanted, self.resume, None)
        else:
            self._process.post(wanted)

    def cancel(self):
        self._process.after(self._world.random.uniform(0, 0.02), self._stop_with, lambda: None)

    def _stop_with(self, result):
        self._stop = self._stop or result
        self._process.after(_STOP_GRACE_S if self._must_finish else 0, lambda: self._end(self._stop()))

    def _timeout(self):
        return timed_out(self._stage, self._start.deadline_s, self._elapsed_s(), self._must_finish)

    def _elapsed_s(self):
        return self._world.clock.now_s - self._started_s

    def _end(self, result):
        if self._has_ended:
            return
        self._has_ended = True
        if result is not None and self._elapsed_s() >= self._start.deadline_s:
            result = self._timeout()
        if isinstance(result, str):
            uri = f"file:///output/{self._start.job.key}/{self._start.artifact_id}"
            self._world.evidence.files[uri] = result
            result = Delivered(Artifact(uri, "0" * 64), len(self._text) if self._stage == "fetch" else 0)
        self._process.post(DocumentEnded(self._start.attempt, result, self._elapsed_s()))

    def _pause(self):
        return self._world.random.uniform(0.01, 0.2)

    def _local(self):
        yield self._pause()
        self._stage = "translate"
        plan = yield DocumentParsed(self._start.attempt, self._text.split("\n\n"), "text")
        self._stage = "verify"
        yield self._pause()
        return "\n\n".join(plan.translations())

    def _remote(self):
        attempt, job, remote, world = self._start.attempt, self._start.job, self._start.remote, self._world
        if world.providers.refuses.get(self._start.provider) == "uploads":
            return Failure("permanent", "document_no_remote_api")
        if remote and remote["phase"] == "uploading":
            return Failure("review", "upload_unknown", possibly_billed=True)
        if remote is None:
            self._stage = "upload"
            yield self._pause()
            yield UploadWanted(attempt, len(self._text))
            self._must_finish = True
            yield RemoteJobReported(attempt, {"phase": "uploading", "job_id": "", "job_key": ""})
            if world.providers.faults.get(f"{self._start.provider}'s uploads"):
                yield RemoteJobReported(attempt, None)
                return Failure("quota", "456")
            world.uploads[job.key] += 1
            world.uploaded_to[attempt] = self._start.provider
            world.providers.bill(self._start.provider, len(self._text))
            yield self._pause()
            yield RemoteJobReported(attempt, remote := {"phase": "uploaded", "job_id": attempt, "job_key": "secret"})
            self._must_finish = False
        assert world.uploaded_to[remote["job_id"]] == self._start.provider, "only that provider has the job"
        self._stage = "remote"
        yield self._pause()
        self._stage, self._must_finish = "fetch", True
        yield RemoteJobReported(attempt, remote | {"phase": "fetching"})
        yield self._pause()
        return translate(self._text, job.language_to)
