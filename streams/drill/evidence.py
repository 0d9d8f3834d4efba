"""All that the checkers are given: the topics, the provider's meter, and when the drill did what.

Times on topics are epoch milliseconds; those of the meter and of faults are epoch seconds.
"""

import gzip
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from streams.local.sandbox.meter import Call


class Origin(Struct, frozen=True):
    partition: int
    offset: int

    def __str__(self) -> str:
        return f"record {self.offset} of failures partition {self.partition}"


class File(Struct, frozen=True, omit_defaults=True):
    """A source document or an artifact. Its text is in `Evidence.files`."""

    uri: str
    sha256: str | None = None


class Event(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """The fields that the drill puts in a sound failure event."""

    id: str
    tenant: str
    provider: str
    language_to: str
    source_text: str | None = None
    document: File | None = None
    version: str | None = None
    error_code: int
    error_message: str | None = None
    retry_count: int = 0
    retry_after: float | None = None
    priority: int = 0


class Input(Struct, frozen=True):
    origin: Origin
    event: Event | None  # None for a poison record


class SentCommand(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What the checkers use of a command on `control`. One id covers many jobs, or every partition for a pause."""

    partition: int
    id: str
    action: str
    job_key: str | None = None
    text: str | None = None
    language_from: str | None = None
    language_to: str | None = None
    fresh_key: bool = False


class CommandAnswer(Struct, frozen=True, omit_defaults=True):
    id: str
    action: str
    applied: bool
    partition: int | None = None  # for a command that every partition gets


class Outcome(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What the checkers use of a record on any of the four outcome topics."""

    partition: int
    occurred_at: int
    job_key: str | None = None
    origin: Origin | None = None
    round: int | None = None
    provider: str | None = None
    fallback_from: str | None = None
    cost: float | None = None
    translated_text: str | None = None
    artifact: File | None = None
    reason: str | None = None
    kind: str | None = None
    failure_class: str | None = None
    error_code: str | None = None
    state: str | None = None
    tier: str | None = None
    due_at: int | None = None
    possibly_billed: bool | None = None
    characters: int | None = None
    reused: int | None = None
    elapsed_s: float | None = None
    deliverable: bool | None = None
    command: CommandAnswer | None = None


class Injected(Struct, frozen=True):
    kind: str
    target: str
    began: float
    ended: float


class Terms(Struct, frozen=True):
    """What the pipeline was configured with, and what the provider asked of it."""

    timeout_s: float
    concurrency: int
    tiers_ms: dict[str, int]
    retry_after_s: int
    document_timeout_s: float = 120  # of one attempt at a document; each of its calls has `timeout_s`
    transit_s: float = 1  # the longest that a call takes from its start to the provider, unless a fault holds it up


class Evidence(Struct, kw_only=True):
    version: Literal[2] = 2
    terms: Terms
    inputs: list[Input] = []
    commands: list[SentCommand] = []  # those of one partition in the order of `control`
    files: dict[str, str] = {}  # the text of each source document and each artifact, by uri
    successes: list[Outcome] = []
    dead_letters: list[Outcome] = []
    timeouts: list[Outcome] = []
    audits: list[Outcome] = []
    calls: list[Call] = []
    faults: list[Injected] = []


def save(evidence: Evidence, path: Path) -> None:
    path.write_bytes(gzip.compress(msgspec.json.encode(evidence), 6, mtime=0))


def load(path: Path) -> Evidence:
    return msgspec.json.decode(gzip.decompress(path.read_bytes()), type=Evidence)
