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


class Event(Struct, frozen=True, omit_defaults=True):
    """The fields that the drill puts in a sound failure event."""

    id: str
    tenant: str
    provider: str
    language_to: str
    source_text: str
    error_code: int
    error_message: str | None = None
    retry_count: int = 0
    retry_after: float | None = None


class Input(Struct, frozen=True):
    origin: Origin
    event: Event | None  # None for a poison record


class Outcome(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What the checkers use of a record on any of the four outcome topics."""

    partition: int
    occurred_at: int
    job_key: str | None = None
    origin: Origin | None = None
    round: int | None = None
    translated_text: str | None = None
    reason: str | None = None
    kind: str | None = None
    failure_class: str | None = None
    error_code: str | None = None
    tier: str | None = None
    due_at: int | None = None
    possibly_billed: bool | None = None
    elapsed_s: float | None = None
    deliverable: bool | None = None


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


class Evidence(Struct, kw_only=True):
    version: Literal[1] = 1
    terms: Terms
    inputs: list[Input] = []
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
