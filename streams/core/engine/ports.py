"""The two things that an engine is handed: the local table to read, and the stored formats."""

from typing import Protocol

from streams.core.events import Event
from streams.core.job import Command, Job, Origin, Retry, Verdict
from streams.core.row import MemoryEntry, Part, ProviderState, Row


class TableDamaged(Exception):
    """The local table cannot be trusted. Every read raises this until the table has been reset."""


class Table(Protocol):
    """What has been committed, by partition. Reads block, briefly."""

    def get(self, partition: int, key: bytes) -> bytes | None: ...

    def scan(self, partition: int, prefix: bytes, after: bytes, most: int) -> list[tuple[bytes, bytes]]:
        """Entries under a prefix, in order and without it, from the first key past `after`."""

    def unfinished(self, partition: int, after: str, most: int) -> list[str]:
        """The keys of the unfinished jobs, in order, from the first past `after`."""

    def payers(self, digest: str) -> list[tuple[int, str]]:
        """The partition and the key of each job whose entry in the memory has an answer for this segment."""


class Codec(Protocol):
    """Encoding an event, a job, a part or an entry raises TooLarge if it does not fit its topic."""

    def encode_event(self, event: Event) -> bytes: ...
    def encode_job(self, job: Job, encoded: bytes) -> bytes: ...
    def encode_part(self, part: Part) -> bytes: ...
    def encode_entry(self, entry: MemoryEntry) -> bytes: ...
    def encode_row(self, row: Row) -> bytes: ...
    def encode_input(self, record: Retry) -> bytes: ...
    def encode_provider(self, state: ProviderState) -> bytes: ...
    def encode_offsets(self, offsets: dict[str, int]) -> bytes: ...
    def decode_job(self, value: bytes) -> Job: ...
    def decode_part(self, value: bytes) -> Part: ...
    def decode_entry(self, value: bytes) -> MemoryEntry: ...
    def decode_row(self, value: bytes) -> Row: ...
    def decode_provider(self, value: bytes) -> ProviderState: ...
    def decode_offsets(self, value: bytes) -> dict[str, int]: ...
    def decode_input(self, value: bytes) -> tuple[Retry | Verdict | Command, bytes]:
        """The record, and its job still encoded. Raises ValueError if it is not one of ours."""

    def refuse_if_newer(self, error: ValueError, origin: Origin, key: bytes, value: bytes) -> None:
        """Stop the worker if a record that cannot be decoded was written by a later release."""
