"""The document runner without a worker around it: real files, real child processes, and the sandbox."""

import hashlib
import io
import sys
import uuid
from contextlib import closing
from pathlib import Path

import psutil

from streams.config.documents import DocumentSettings
from streams.config.providers import ProviderSettings
from streams.config.values import Duration
from streams.core.calls import Delivered, Document
from streams.documents.artifacts import path_of
from streams.documents.attempt import Attempt
from streams.documents.runner import Documents
from streams.local.sandbox.pseudo import translate
from streams.providers.client import Provider

FIXTURES = Path(__file__).parent / "fixtures"
JOB_KEY = "ab" * 32


def stubborn_parser(pids):
    """Prints half its output and hangs. It and its descendants ignore SIGTERM; one has left the session, orphaned."""
    script = Path(__file__).with_name("stubborn_parser.py")
    return (sys.executable, "-S", str(script), "{input}", str(pids))


def noted(pids):
    return [int(line) for line in pids.read_text().split()] if pids.exists() else []


def running(pids):
    """Zombies count: a stop is confirmed only when every process has been collected."""
    return [pid for pid in noted(pids) if psutil.pid_exists(pid)]


def pdf_of(**copies):
    """So many copies of the first page of each fixture."""
    import pypdfium2  # not at the top, since a test starts this module as a worker

    with closing(pypdfium2.PdfDocument.new()) as document:
        for name, count in copies.items():
            with closing(pypdfium2.PdfDocument(FIXTURES / f"{name}.pdf")) as part:
                document.import_pages(part, [0] * count)
        document.save(buffer := io.BytesIO())
    return buffer.getvalue()


def files(folder):
    return sorted(path for path in folder.rglob("*") if path.is_file())


def content(result):
    assert isinstance(result, Delivered), result
    data = path_of(result.artifact).read_bytes()
    assert hashlib.sha256(data).hexdigest() == result.artifact.sha256
    return data


class Bench:
    """Plays the worker's part: it translates blocks, and notes the phases and charges that it is asked to commit."""

    def __init__(self, folder):
        self.inbox, self.output, self.scratch = folder / "inbox", folder / "output", folder / "scratch"
        self.inbox.mkdir(exist_ok=True)
        self.options = {"roots": (str(self.inbox),), "output": str(self.output), "stop_grace": Duration("100ms")}
        self.provider = Provider("default", ProviderSettings(kind="http", url="http://127.0.0.1:1"))
        self.sent, self.phases, self.admitted = [], [], []

    @property
    def documents(self):
        return Documents(DocumentSettings(**self.options), self.scratch)

    def put(self, name, data):
        path = self.inbox / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data.encode() if isinstance(data, str) else data)
        return path.as_uri()

    def fixture(self, name):
        return self.put(name, (FIXTURES / name).read_bytes())

    async def translate(self, blocks, format):
        self.sent += blocks
        return [translate(block, "es") for block in blocks]

    async def remember(self, remote):
        self.phases.append(remote)

    async def admit(self, characters):
        self.admitted.append(characters)

    async def run(self, document, **fields):
        attempt = {
            "job_key": JOB_KEY,
            "attempt_id": uuid.uuid4().hex,
            "tenant": None,
            "document": Document(document) if isinstance(document, str) else document,
            "language_from": "en",
            "language_to": "es",
            "provider": self.provider,
            "deadline_s": 60,
            "remote": self.phases[-1] if self.phases else None,
            "translate": self.translate,
            "remember": self.remember,
            "admit": self.admit,
        }
        return await self.documents.run(Attempt(**attempt | fields))
