"""The local copy of the table, in RocksDB. It may lag the changelog and is never ahead of it."""

import shutil
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from threading import Lock

import msgspec
from rocksdict import (
    BlockBasedIndexType,
    BlockBasedOptions,
    BottommostLevelCompaction,
    Cache,
    CompactOptions,
    DBCompressionType,
    Options,
    Rdict,
    WriteBatch,
)

from streams.core.engine.ports import TableDamaged
from streams.core.table import MEMORY, ROW
from streams.errors import RetranslateError
from streams.logs import log
from streams.state import TABLE, EraseRequest
from streams.wire.internal import row_is_purged, row_is_unfinished
from streams.worker import payers

FORMAT = 2  # of the keys and positions here. A store of another format is rebuilt.

_UNFINISHED = b"o/"  # an index of the unfinished rows, so that a restart does not read the finished ones
_POSITION = b"position"

Writes = Mapping[bytes, bytes | None]


class DiskFull(RetranslateError):
    """The store can still be read, and takes no more writes."""


class Position(msgspec.Struct, frozen=True):
    """How much of one changelog partition the store holds."""

    topic_id: str
    offset: int  # the next to read
    current_ms: int  # when it last had every tombstone that it needs
    format: int = FORMAT


class Store:
    """Keys are the changelog's, after two bytes of partition. Safe to use from several threads, except `reset`.

    rocksdict has no error type of its own, so any exception from it is taken for damage, unless the disk is full.
    """

    def __init__(self, folder: Path) -> None:
        self._path, self._erase = folder / TABLE, EraseRequest(folder)
        self._damage: str | None = None
        self._payers_lock = Lock()  # a restore and a commit may both change one segment's payers
        self.full: DiskFull | None = None
        self._unwritten: dict[tuple[int, bytes], bytes | None] = {}
        try:
            self._db = Rdict(str(self._path), _options())
        except Exception as error:
            log.warning("the local store is rebuilt", why=f"it cannot be opened: {self._damaged(error)}")
            self._open_empty()

    def get(self, partition: int, key: bytes) -> bytes | None:
        self._require_sound()
        if self._unwritten and (partition, key) in self._unwritten:
            return self._unwritten[partition, key]
        try:
            value: bytes | None = self._db.get(partition.to_bytes(2) + key)
        except Exception as error:
            raise self._damaged(error) from None
        return value

    def scan(self, partition: int, prefix: bytes, after: bytes, most: int) -> list[tuple[bytes, bytes]]:
        self._require_sound()
        prefix, found = partition.to_bytes(2) + prefix, list[tuple[bytes, bytes]]()
        try:
            cursor = self._db.iter()
            cursor.seek(prefix + after + b"\0")
            while len(found) < most and cursor.valid() and (key := cursor.key()).startswith(prefix):
                found.append((key[len(prefix) :], cursor.value()))
                cursor.next()
            cursor.status()  # a cursor that meets damage only looks as if it had come to the end
        except Exception as error:
            cursor = None  # the traceback would keep it, and with it the database's lock
            raise self._damaged(error) from None
        return found

    def unfinished(self, partition: int, after: str, most: int) -> list[str]:
        return [key.decode() for key, _ in self.scan(partition, _UNFINISHED, after.encode(), most)]

    def payers(self, digest: str) -> list[tuple[int, str]]:
        self._require_sound()
        try:
            return payers.read(self._db, digest)
        except Exception as error:
            raise self._damaged(error) from None

    def count_unfinished(self, partition: int) -> int:
        count, after = 0, ""
        while keys := self.unfinished(partition, after, 5000):
            count, after = count + len(keys), keys[-1]
        return count

    def position(self, partition: int) -> Position | None:
        value = self.get(partition, _POSITION)
        return msgspec.json.decode(value, type=Position) if value else None

    def write(self, changes: Iterable[tuple[int, Writes, Position]]) -> None:
        """All or nothing, so that the position always says what the store holds."""
        self._require_sound()
        if self.full:  # a later position would claim the write that failed
            raise self.full
        batch, purges = WriteBatch(raw_mode=True), False
        put, delete, entries = batch.put, batch.delete, list[payers.EntryChange]()
        for partition, writes, position in changes:
            prefix = partition.to_bytes(2)
            index = prefix + _UNFINISHED
            for key, value in writes.items():
                if value is None:
                    delete(prefix + key)
                else:
                    put(prefix + key, value)
                if key.startswith(ROW):
                    if value and row_is_unfinished(value):
                        put(index + key[len(ROW) :], b"")
                    else:
                        delete(index + key[len(ROW) :])
                        purges = purges or (value is not None and row_is_purged(value))
                elif key.startswith(MEMORY):
                    entries.append((prefix, key, value))
            put(prefix + _POSITION, msgspec.json.encode(position))
        try:
            if purges:  # before, in case the process dies; and after, in case an erasure has begun in between
                self._erase.make()
            with self._payers_lock:
                payers.update(self._db, batch, entries)
                self._db.write(batch)
            if purges:
                self._erase.make()
        except Exception as error:
            raise self._damaged(error) from None

    def keep_in_memory(self, partition: int, writes: Writes) -> None:
        """What a full disk did not take, so that `get` is right for as long as the worker drains."""
        self._unwritten.update(((partition, key), value) for key, value in writes.items())

    def wipe(self, partition: int) -> None:
        """From the files too: a later purge of this partition's text will not come here."""
        if self.get(partition, _POSITION) is not None:
            begin, end = partition.to_bytes(2), (partition + 1).to_bytes(2)
            # A position of no topic comes first: if the process dies meanwhile, the next restore wipes it again.
            self.write([(partition, {}, Position("", 0, 0))])
            after = b""
            while page := self.scan(partition, MEMORY, after, 5000):
                self.write([(partition, {MEMORY + key: None for key, _ in page}, Position("", 0, 0))])
                after = page[-1][0]
            try:
                self._db.delete_range(begin, end)
            except Exception as error:
                raise self._damaged(error) from None
            self.compact(begin, end)

    def compact(self, begin: bytes | None = None, end: bytes | None = None) -> None:
        """Rewrite the files, so that what was overwritten or deleted is gone from the disk."""
        self._require_sound()
        options = CompactOptions()
        options.set_bottommost_level_compaction(BottommostLevelCompaction.force_optimized())
        try:
            self._db.flush()
            self._db.compact_range(begin, end, options)
            self._db.delete(b"\xff\xff")  # a compaction reports no failure, but the next write does
        except Exception as error:
            raise self._damaged(error) from None

    def reset(self) -> None:
        self.close()
        self._open_empty()

    def close(self) -> None:
        with suppress(Exception):  # a damaged database fails its last flush, and is closed all the same
            self._db.close()

    def _open_empty(self) -> None:
        shutil.rmtree(self._path, ignore_errors=True)
        try:
            self._db = Rdict(str(self._path), _options())
        except Exception as error:
            raise RetranslateError(f"Cannot make the table in {self._path}: {self._damaged(error)}.") from None
        self._damage = None

    def _require_sound(self) -> None:
        if self._damage:  # a write may have been lost since, so even what can be read may be out of date
            raise TableDamaged(self._damage)

    def _damaged(self, error: Exception) -> TableDamaged:
        if "No space left" in str(error) or "quota exceeded" in str(error):
            self.full = DiskFull(
                f"The disk of the state folder {self._path.parent} is full: make room, or move state.dir. "
                "Nothing is lost, since Kafka has the table."
            )
            raise self.full from None
        self._damage = str(error)[:300]
        return TableDamaged(self._damage)


def _options() -> Options:
    blocks = BlockBasedOptions()
    blocks.set_bloom_filter(10, False)  # every new job is a look-up that finds nothing
    blocks.set_block_cache(Cache(48 << 20))
    # Indexes and filters count against the cache, in small pieces: a whole one would not fit, and be read every time.
    blocks.set_cache_index_and_filter_blocks(True)
    blocks.set_index_type(BlockBasedIndexType.two_level_index_search())
    blocks.set_partition_filters(True)
    blocks.set_pin_top_level_index_and_filter(True)
    blocks.set_pin_l0_filter_and_index_blocks_in_cache(True)
    options = Options(raw_mode=True)
    options.set_block_based_table_factory(blocks)
    options.set_memtable_prefix_bloom_ratio(0.02)  # the same for what is not written to a file yet
    options.set_memtable_whole_key_filtering(True)
    options.set_write_buffer_size(32 << 20)
    options.set_max_write_buffer_number(2)
    options.set_compression_type(DBCompressionType.lz4())
    options.set_keep_log_file_num(2)
    return options
