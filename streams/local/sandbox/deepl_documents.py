"""DeepL's document API: a job cannot be listed or cancelled, and its result is billed and deleted by one download."""

import asyncio
import io
import re
import secrets
import time
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any, Literal

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler

MINIMUM_DOCX_CHARACTERS = 50_000
_MAX_UNPACKED_BYTES = 256 * 1024 * 1024
_WORD_TEXT = re.compile(r"(<w:t(?: [^<>]*)?>)([^<]+)")
_TAG = re.compile(r"</?[A-Za-z][^<>]*>")
_TEXT_ONLY_TARGETS = ("FR-CA", "DE-CH")


class DocumentFault(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    """Applies to the jobs whose text contains `match`, `times` times or for ever."""

    kind: Literal[
        "queued",  # for `seconds` after the upload, or until the fault is cleared
        "translating",  # the job's status is that until the fault is cleared
        "failed",  # the job's status is "error"
        "lost_accept",  # the job is made, and the connection drops
        "lost_download",  # the result is billed and deleted, and the connection drops
        "cut_download",  # the connection drops, and the result stays
        "empty_download",
        "refuse",  # answer `status` at `step`
        "hang",  # at `step`, until the fault is cleared
    ]
    match: str = ""
    times: int | None = None
    seconds: float | None = None
    step: Literal["upload", "poll", "fetch"] = "upload"
    status: int = 503
    held: int = 0  # requests that a hang has caught


@dataclass
class DocumentJob:
    id: str
    key: str
    text: str
    result: bytes | None  # None once it is downloaded
    characters: int
    uploaded_at: float
    polls: int = 0


class DocumentDesk:
    def __init__(self, translate: Callable[[str, str], str], bill: Callable[[str, int], None]) -> None:
        self._translate = translate
        self._bill = bill
        self.jobs: dict[str, DocumentJob] = {}
        self.faults: list[DocumentFault] = []

    def fail(self, **fault: object) -> None:
        self.faults.append(msgspec.convert(fault, DocumentFault))

    def _fault(self, kind: str, text: str, step: str | None = None) -> DocumentFault | None:
        for fault in list(self.faults):
            if fault.kind == kind and fault.match in text and fault.times != 0 and step in (None, fault.step):
                fault.times = fault.times and fault.times - 1
                return fault
        return None

    async def _disturb(self, step: str, text: str) -> None:
        if fault := self._fault("refuse", text, step):
            raise _Refused(fault.status, "Refused by a sandbox fault")
        if fault := self._fault("hang", text, step):
            fault.held += 1
            while fault in self.faults:  # noqa: ASYNC110  # the list may be cleared from another thread
                await asyncio.sleep(0.02)

    async def upload(self, request: web.Request) -> web.Response:
        form = await request.post()
        file, target = form.get("file"), form.get("target_lang")
        if not isinstance(file, web.FileField) or not isinstance(target, str):
            raise _Refused(400, "Parameters 'file' and 'target_lang' are required")
        with file.file:
            if target.upper() in _TEXT_ONLY_TARGETS:
                raise _Refused(400, "Value for 'target_lang' not supported.")
            text, result, characters = self._convert(PurePosixPath(file.filename).suffix, file.file.read(), target)
        await self._disturb("upload", text)
        job = DocumentJob(secrets.token_hex(16), secrets.token_hex(32), text, result, characters, time.monotonic())
        self.jobs[job.id] = job
        if self._fault("lost_accept", text):
            return _drop(request)
        return web.json_response({"document_id": job.id, "document_key": job.key})

    def _convert(self, suffix: str, content: bytes, target: str) -> tuple[str, bytes, int]:
        if suffix in (".txt", ".htm", ".html"):
            text = content.decode()
            return text, self._translate(text, target).encode(), len(text)
        if suffix != ".docx":
            raise _Refused(400, "The sandbox translates only .txt, .html and .docx files")
        text, packed = "", io.BytesIO()
        with zipfile.ZipFile(io.BytesIO(content)) as source, zipfile.ZipFile(packed, "w") as result:
            if sum(entry.file_size for entry in source.infolist()) > _MAX_UNPACKED_BYTES:
                raise _Refused(413, "The file is too large")
            for name in source.namelist():
                part = source.read(name)
                if name.endswith(".xml"):
                    xml = part.decode()
                    text += "".join(words for _, words in _WORD_TEXT.findall(xml))
                    part = _WORD_TEXT.sub(lambda found: found[1] + self._translate(found[2], target), xml).encode()
                result.writestr(name, part)
        return text, packed.getvalue(), max(len(text), MINIMUM_DOCX_CHARACTERS)

    async def _find(self, request: web.Request, step: str) -> tuple[DocumentJob, str]:
        fields = await request.json() if request.content_type == "application/json" else await request.post()
        job = self.jobs.get(request.match_info["id"])
        if job:
            await self._disturb(step, job.text)
        if job is None or job.result is None or fields.get("document_key") != job.key:
            raise _Refused(404, "Document not found")
        queued = self._fault("queued", job.text)
        if queued and (queued.seconds is None or time.monotonic() < job.uploaded_at + queued.seconds):
            return job, "queued"
        if self._fault("translating", job.text):
            return job, "translating"
        return job, "error" if self._fault("failed", job.text) else "done"

    async def poll(self, request: web.Request) -> web.Response:
        job, status = await self._find(request, "poll")
        job.polls += 1
        details: dict[str, dict[str, object]] = {
            "queued": {"seconds_remaining": 2**27},  # DeepL's estimate can be this far off
            "translating": {},
            "error": {"error_message": "Failed by a sandbox fault"},
            "done": {"billed_characters": job.characters},
        }
        return web.json_response({"document_id": job.id, "status": status, **details[status]})

    async def fetch(self, request: web.Request) -> web.Response:
        job, status = await self._find(request, "fetch")
        if status != "done":
            raise _Refused(503, "Document translation is not done")
        if self._fault("cut_download", job.text):
            return _drop(request)
        result, job.result = job.result, None
        self._bill(job.id, job.characters)
        if self._fault("lost_download", job.text):
            return _drop(request)
        return web.Response(body=b"" if self._fault("empty_download", job.text) else result)

    async def text(self, request: web.Request) -> web.Response:
        """The text endpoint, which a provider of this kind is probed at."""
        asked = msgspec.json.decode(await request.read(), type=_Texts)
        translations = []
        for text in asked.text:
            billed = len(_TAG.sub("", text) if asked.tag_handling else text)
            self._bill(secrets.token_hex(16), billed)
            shown = {"billed_characters": billed} if asked.show_billed_characters else {}
            translations.append({"text": self._translate(text, asked.target_lang), **shown})
        return web.json_response({"translations": translations})

    async def script(self, request: web.Request) -> web.Response:
        if request.method == "POST":
            self.faults.append(msgspec.json.decode(await request.read(), type=DocumentFault))
        elif request.method == "DELETE":
            self.faults.clear()
        return web.json_response(msgspec.to_builtins(self.faults))


class _Texts(msgspec.Struct):
    text: list[str]
    target_lang: str
    tag_handling: str | None = None
    show_billed_characters: bool = False


class _Refused(Exception):
    def __init__(self, status: int, message: str) -> None:
        self.response = web.json_response({"message": message}, status=status)


def _drop(request: web.Request) -> web.Response:
    if request.transport:
        request.transport.abort()
    return web.Response()


def add_routes(
    app: web.Application,
    translate: Callable[[str, str], str],
    bill: Callable[[str, int], None],
    api_key: Callable[[], str | None] = lambda: None,
) -> DocumentDesk:
    """Serve DeepL's paths, and GET, POST and DELETE /v2/document-faults. The result holds the jobs and the faults."""
    desk = DocumentDesk(translate, bill)

    def route(method: str, path: str, handler: Handler) -> None:
        async def guarded(request: web.Request) -> Any:
            key, given = api_key(), request.headers.get("Authorization", "").encode(errors="replace")
            # Any web page that the developer has open can post to loopback.
            if "Origin" in request.headers or (
                key and not secrets.compare_digest(given, f"DeepL-Auth-Key {key}".encode())
            ):
                return _Refused(403, "Forbidden").response
            if not request.headers.get("User-Agent"):
                return _Refused(400, "The request has no User-Agent").response
            try:
                return await handler(request)
            except _Refused as refused:
                return refused.response
            except (ValueError, msgspec.DecodeError, zipfile.BadZipFile) as error:
                return _Refused(400, f"Bad request: {error}").response

        app.router.add_route(method, path, guarded)

    route("POST", "/v2/translate", desk.text)
    route("POST", "/v2/document", desk.upload)
    route("POST", "/v2/document/{id}", desk.poll)
    route("POST", "/v2/document/{id}/result", desk.fetch)
    route("*", "/v2/document-faults", desk.script)
    return desk
