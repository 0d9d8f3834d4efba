"""One partition of the table while it is ours: the store, under an overlay of what is not committed yet."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Generic, TypeVar

from streams.core.job import Job
from streams.core.row import OPEN, Part, ProviderState, Row
from streams.core.table import INPUTS, JOB, PROVIDER, ROW, part_key
from streams.kafka.transactions import Record
from streams.wire import internal
from streams.wire.avro import schema
from streams.worker.store import Store

if TYPE_CHECKING:
    from streams.worker.calls import Reply
    from streams.worker.inbox import Feed
    from streams.worker.planner import Plan

T = TypeVar("T")

_CACHED_JOB_BYTES = 4096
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


@dataclass
class Changes:
    """A shard's part of one transaction."""

    shard: "Shard"
    records: list[Record]
    writes: dict[bytes, bytes | None]
    offsets: dict[str, int]  # by full topic name
    replies: "list[Reply]"


class Shard:
    """Reads see every step so far. If a transaction cannot be committed, the whole shard is thrown away."""

    def __init__(self, number: int, store: Store, cache_size: int) -> None:
        self.number = number
        self.owned = True
        self.draining = False  # it takes no input and starts no call
        self.unfinished = 0
        self.unscheduled: list[str] | None = []  # keys that wait until `control` is read; None from then on
        self.feeds: list[Feed] = []
        self.plans: dict[str, Plan] = {}  # of the long texts that are under way
        self.records: list[Record] = []
        self.replies: list[Reply] = []  # that were stepped, to be stepped again if the shard is lost uncommitted
        self.committing: Changes | None = None
        self.must_commit = False

        self._store = store
        self._rows, self._jobs = Recent[Row](cache_size), Recent[Job](cache_size)
        self._changed_rows: dict[str, Row] = {}  # encoded once, however often they change before the commit
        self._writes: dict[bytes, bytes | None] = {}
        applied = store.get(number, INPUTS)
        self.applied: dict[str, int] = schema("inputs").decode(applied)["offsets"] if applied else {}
        self.providers = {
            name.decode(): internal.decode_provider(value) for name, value in store.scan(number, PROVIDER, most=10_000)
        }

    @property
    def active(self) -> bool:
        return self.owned and not self.draining

    @property
    def dirty(self) -> bool:
        return bool(self._changed_rows or self._writes or self.records or self.must_commit)

    def row(self, key: str) -> Row | None:
        row = self._changed_rows.get(key) or self._rows.get(key)
        if row is None and (value := self._read(ROW + key.encode())):
            row = internal.decode_row(value)
            self._rows.put(key, row)
        return row

    def job(self, key: str) -> Job:
        return self._jobs.get(key) or internal.decode_job(self._must_read(JOB + key.encode()))

    def parts(self, key: str, row: Row) -> list[Part]:
        return [internal.decode_part(self._must_read(part_key(key, n))) for n in range(row.parts)]

    def provider(self, name: str) -> ProviderState:
        return self.providers.get(name, _NEW_PROVIDER)

    def put_row(self, key: str, row: Row) -> None:
        self._changed_rows[key] = row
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

    def put_provider(self, name: str, state: ProviderState) -> None:
        self.providers[name] = state
        self._writes[PROVIDER + name.encode()] = internal.encode_provider(state)

    def forget(self, key: str) -> None:
        self._changed_rows.pop(key, None)
        self._rows.forget(key)
        self._jobs.forget(key)
        self._writes[ROW + key.encode()] = self._writes[JOB + key.encode()] = None

    def has_read_on(self) -> bool:
        """Whether an input's position is past what is committed, if only by a transaction marker."""
        return any(feed.position != self.applied.get(feed.topic_id, 0) for feed in self.feeds)

    def seal(self) -> Changes:
        """Hand over all that has changed. Reads go on seeing it through `committing`."""
        writes = self._writes
        for key, row in self._changed_rows.items():
            writes[ROW + key.encode()] = internal.encode_row(row)
        moved = [feed for feed in self.feeds if feed.position != self.applied.get(feed.topic_id, 0)]
        if moved:
            self.applied = self.applied | {feed.topic_id: feed.position for feed in moved}
            writes[INPUTS] = schema("inputs").encode({"offsets": self.applied})
        # The first feed is `control`, whose offset goes with every transaction: it is what the broker fences.
        offsets = {feed.topic: feed.position for feed in (self.feeds[0], *moved)}
        self.committing = Changes(self, self.records, writes, offsets, self.replies)
        self._changed_rows, self._writes, self.records, self.replies, self.must_commit = {}, {}, [], [], False
        return self.committing

    def _read(self, key: bytes) -> bytes | None:
        if key in self._writes:
            return self._writes[key]
        if self.committing and key in self.committing.writes:
            return self.committing.writes[key]
        return self._store.get(self.number, key)

    def _must_read(self, key: bytes) -> bytes:
        value = self._read(key)
        assert value is not None, f"{key!r} is missing, though it was written with its row"
        return value
