"""The local copy of the table, in RocksDB. It may lag the changelog and is never ahead of it."""

import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path

import msgspec
from rocksdict import BlockBasedIndexType, BlockBasedOptions, Cache, DBCompressionType, Options, Rdict, WriteBatch

from streams.core.table import ROW
from streams.logs import log
from streams.wire.internal import row_is_open

FORMAT = 1  # of the keys and positions here. A store of another format is rebuilt.

OPEN_ROW = b"o/"  # an index of the unfinished rows, so that a restart does not read the finished ones
_POSITION = b"position"

Writes = Mapping[bytes, bytes | None]


class Position(msgspec.Struct, frozen=True):
    """How much of one changelog partition the store holds."""

    topic_id: str
    offset: int  # the next to read
    current_ms: int  # when it last had every tombstone that it needs
    format: int = FORMAT


class Store:
    """Keys are the changelog's, after two bytes of partition. Safe to use from several threads."""

    def __init__(self, path: Path) -> None:
        try:
            self._db = Rdict(str(path), _options())
        except Exception as error:  # rocksdict has no error type of its own
            log.warning("the local store cannot be opened and is rebuilt", error=str(error))
            shutil.rmtree(path)
            self._db = Rdict(str(path), _options())

    def get(self, partition: int, key: bytes) -> bytes | None:
        value: bytes | None = self._db.get(partition.to_bytes(2) + key)
        return value

    def scan(self, partition: int, prefix: bytes, after: bytes = b"", most: int = 500) -> list[tuple[bytes, bytes]]:
        """Entries under a prefix, in order and without it, from the first key past `after`."""
        prefix = partition.to_bytes(2) + prefix
        cursor, found = self._db.iter(), list[tuple[bytes, bytes]]()
        cursor.seek(prefix + after + b"\0")
        while len(found) < most and cursor.valid() and (key := cursor.key()).startswith(prefix):
            found.append((key[len(prefix) :], cursor.value()))
            cursor.next()
        return found

    def position(self, partition: int) -> Position | None:
        value = self.get(partition, _POSITION)
        return msgspec.json.decode(value, type=Position) if value else None

    def write(self, changes: Iterable[tuple[int, Writes, Position]]) -> None:
        """All or nothing, so that the position always says what the store holds."""
        batch = WriteBatch(raw_mode=True)
        put, delete = batch.put, batch.delete
        for partition, writes, position in changes:
            prefix = partition.to_bytes(2)
            index = prefix + OPEN_ROW
            for key, value in writes.items():
                if value is None:
                    delete(prefix + key)
                else:
                    put(prefix + key, value)
                if key.startswith(ROW):
                    if value and row_is_open(value):
                        put(index + key[len(ROW) :], b"")
                    else:
                        delete(index + key[len(ROW) :])
            put(prefix + _POSITION, msgspec.json.encode(position))
        self._db.write(batch)

    def wipe(self, partition: int) -> None:
        if self.get(partition, _POSITION) is not None:
            self._db.delete_range(partition.to_bytes(2), (partition + 1).to_bytes(2))

    def compact(self) -> None:
        """Rewrite the files, so that what was overwritten is gone from the disk."""
        self._db.flush()
        self._db.compact_range(None, None)

    def close(self) -> None:
        self._db.close()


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
    options.set_write_buffer_size(32 << 20)
    options.set_max_write_buffer_number(2)
    options.set_compression_type(DBCompressionType.lz4())
    options.set_keep_log_file_num(2)
    return options
