"""One partition of the table as the engine sees it: what is not committed yet, over the local table."""

from collections.abc import Iterator
from typing import Generic, TypeVar

from streams.core.engine.ports import Codec, Table, TableDamaged
from streams.core.job import Job
from streams.core.row import OPEN, MemoryEntry, Part, ProviderState, Row
from streams.core.table import INPUTS, JOB, PROVIDER, ROW, memory_key, part_key

T = TypeVar("T")

_CACHED_JOB_BYTES = 4096
_PAGE = 5000
_NEW_PROVIDER = ProviderState()


class Recent(Generic[T]):
    """The values that were stored last: at least `size` of them, and at most twice as many."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._new: dict[str, T] = {}
        self._old: dict[str, T] = {}

    def get(self, key: str) -> T | None:
        return self._new.get(key) or self._old.get(key)

    def put(self, key: str, value: T) -> None:
        if len(self._new) >= self._size:
            self._old, self._new = self._new, {}
        self._new[key] = value

    def forget(self, key: str) -> None:
        self._new.pop(key, None)
        self._old.pop(key, None)


class Overlay:
    """Reads see every write so far. There is no undo: if a commit fails for good, the overlay is thrown away."""

    def __init__(self, number: int, table: Table, codec: Codec, cache_size: int) -> None:
        self._number, self._table, self._codec = number, table, codec
        self._rows, self._jobs = Recent[Row](cache_size), Recent[Job](cache_size)
        self._in_calls: dict[str, Row] = {}  # these are needed again soon, however many others pass through the cache
        self._changed_rows: dict[str, Row] = {}  # encoded once, however often they change before the commit
        self._writes: dict[bytes, bytes | None] = {}
        self._committing: dict[bytes, bytes | None] = {}
        self._new_entries: dict[str, list[str]] = {}  # by job, the digests that a scan of the local table would miss
        self._committing_entries: dict[str, list[str]] = {}
        offsets = table.get(number, INPUTS)
        self.offsets = codec.decode_offsets(offsets) if offsets else {}  # by input topic's id, the next to apply
        self._providers = {
            name.decode(): codec.decode_provider(value) for name, value in table.scan(number, PROVIDER, b"", 10_000)
        }

    @property
    def has_writes(self) -> bool:
        return bool(self._changed_rows or self._writes)

    def row(self, key: str) -> Row | None:
        row = self._in_calls.get(key) or self._changed_rows.get(key) or self._rows.get(key)
        if row is None and (value := self._read(ROW + key.encode())):
            row = self._codec.decode_row(value)
            self._rows.put(key, row)
        return row

    def job(self, key: str) -> Job:
        return self._jobs.get(key) or self._codec.decode_job(self._must_read(JOB + key.encode()))

    def parts(self, key: str, row: Row) -> list[Part]:
        return [self._codec.decode_part(self._must_read(part_key(key, number))) for number in range(row.parts)]

    def entry(self, key: str, digest: str) -> MemoryEntry | None:
        value = self._read(memory_key(key, digest))
        return self._codec.decode_entry(value) if value else None

    def provider(self, name: str) -> ProviderState:
        return self._providers.get(name, _NEW_PROVIDER)

    def uncommitted_keys(self) -> list[str]:
        """Of the rows that a scan of the local table could miss."""
        return [*self._changed_rows, *(key[len(ROW) :].decode() for key in self._committing if key.startswith(ROW))]

    def uncommitted_entries(self) -> list[tuple[str, str]]:
        """The jobs and digests that the local table's index could miss."""
        by_job = *self._new_entries.items(), *self._committing_entries.items()
        return [(key, digest) for key, digests in by_job for digest in digests]

    def stored_unfinished(self, after: str, most: int) -> list[str]:
        return self._table.unfinished(self._number, after, most)

    def stored_rows(self, after: str, most: int) -> Iterator[tuple[str, Row]]:
        for key, value in self._table.scan(self._number, ROW, after.encode(), most):
            yield key.decode(), self._codec.decode_row(value)

    def put_row(self, key: str, row: Row) -> None:
        self._changed_rows[key] = row
        if row.state == "calling":
            self._in_calls[key] = row
            return
        self._in_calls.pop(key, None)
        if row.state in OPEN:
            self._rows.put(key, row)
        else:
            self._rows.forget(key)
            self._jobs.forget(key)

    def put_job(self, job: Job, value: bytes) -> None:
        self._writes[JOB + job.key.encode()] = value
        if len(value) <= _CACHED_JOB_BYTES and len(job.text) <= _CACHED_JOB_BYTES:
            self._jobs.put(job.key, job)
        else:
            self._jobs.forget(job.key)

    def put_part(self, key: str, number: int, value: bytes | None) -> None:
        self._writes[part_key(key, number)] = value

    def put_entry(self, key: str, digest: str, value: bytes) -> None:
        self._writes[memory_key(key, digest)] = value
        self._new_entries.setdefault(key, []).append(digest)

    def erase_entries(self, key: str) -> int:
        """All that a job has in the memory. Returns how many."""
        digests, after = [*self._new_entries.get(key, ()), *self._committing_entries.get(key, ())], b""
        while page := self._table.scan(self._number, memory_key(key, ""), after, _PAGE):
            digests += [digest.decode() for digest, _ in page]
            if len(page) < _PAGE:
                break
            after = page[-1][0]
        self._writes.update((memory_key(key, digest), None) for digest in digests)
        return len(digests)

    def put_provider(self, name: str, state: ProviderState) -> None:
        self._providers[name] = state
        self._writes[PROVIDER + name.encode()] = self._codec.encode_provider(state)

    def put_offsets(self, moved: dict[str, int]) -> None:
        self.offsets |= moved
        self._writes[INPUTS] = self._codec.encode_offsets(self.offsets)

    def forget(self, key: str) -> None:
        self._changed_rows.pop(key, None)
        self._rows.forget(key)
        self._jobs.forget(key)
        self._writes[ROW + key.encode()] = self._writes[JOB + key.encode()] = None

    def seal(self) -> dict[bytes, bytes | None]:
        """Hand over all that has changed. Reads go on seeing it, here until `committed` and then in the table."""
        writes, encode = self._writes, self._codec.encode_row
        for key, row in self._changed_rows.items():
            writes[ROW + key.encode()] = encode(row)
        self._committing, self._changed_rows, self._writes = writes, {}, {}
        self._committing_entries, self._new_entries = self._new_entries, {}
        return writes

    def committed(self) -> None:
        self._committing, self._committing_entries = {}, {}

    def _read(self, key: bytes) -> bytes | None:
        if key in self._writes:
            return self._writes[key]
        if key in self._committing:
            return self._committing[key]
        return self._table.get(self._number, key)

    def _must_read(self, key: bytes) -> bytes:
        value = self._read(key)
        if value is None:
            raise TableDamaged(f"{key.decode()} is missing, though it was written with its row")
        return value
