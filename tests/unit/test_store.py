"""The local table on a real disk: damage is never taken for an empty table, and purged text leaves its files."""

from hashlib import sha256
from pathlib import Path

import pytest
from msgspec.structs import replace

from streams.core.engine.ports import TableDamaged
from streams.core.row import Lane, MemoryEntry, Row
from streams.core.table import JOB, ROW, memory_key
from streams.errors import RetranslateError
from streams.state import EraseRequest
from streams.wire.internal import encode_entry, encode_row
from streams.worker.store import Position, Store

POSITION = Position("id", 1, 0)
TIMES = {"due_ms": 0, "started_ms": 0, "ended_ms": 0}
QUEUED = Row(state="queued", round=1, lane=Lane(*"abcde"), priority=0, tier=0, call="", origins={}, **TIMES)
KEYS = [sha256(bytes(n)).hexdigest().encode() for n in range(2000)]
SECRET = b"zq81xk02mfa7"


@pytest.fixture
def damaged(tmp_path):
    store = Store(tmp_path)
    store.write([(0, {ROW + key: encode_row(QUEUED) for key in KEYS}, POSITION)])
    store.close()
    [path] = tmp_path.rglob("*.sst")
    with path.open("r+b") as file:
        file.seek(path.stat().st_size // 4)
        file.write(bytes(4096))
    store = Store(tmp_path)
    yield store
    store.close()


@pytest.mark.parametrize("use", [lambda store: store.count_unfinished(0), Store.compact], ids=["scan", "compaction"])
def test_damage_is_an_error_for_whatever_meets_it_and_for_all_that_follows_until_a_reset(damaged, use):
    with pytest.raises(TableDamaged):
        use(damaged)
    with pytest.raises(TableDamaged):
        damaged.position(1)

    damaged.reset()
    assert damaged.position(0) is None
    damaged.write([(0, {ROW + KEYS[0]: encode_row(QUEUED)}, POSITION)])
    assert damaged.count_unfinished(0) == 1


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_disk_says_so(tmp_path):
    store = Store(tmp_path)
    store.write([(0, {JOB + KEYS[0]: b"text"}, POSITION)])
    for number in range(100):  # whichever number the next data file gets
        (tmp_path / "table" / f"{number:06}.sst").symlink_to("/dev/full")

    with pytest.raises(RetranslateError, match=r"The disk of the state folder .* is full"):
        store.compact()
    store.close()


def holds_secret(folder):
    return any(SECRET in path.read_bytes() for path in folder.rglob("*") if path.is_file())


def test_a_purged_row_asks_for_an_erasure_that_outlasts_the_process(tmp_path):
    store = Store(tmp_path)
    store.write([(0, {JOB + KEYS[0]: SECRET, ROW + KEYS[0]: encode_row(QUEUED)}, POSITION)])
    store.compact()
    assert not EraseRequest(tmp_path).is_open()
    purged = encode_row(replace(QUEUED, state="discarded", purged=True))
    store.write([(0, {JOB + KEYS[0]: b"", ROW + KEYS[0]: purged}, POSITION)])
    store.close()
    assert (EraseRequest(tmp_path).is_open(), holds_secret(tmp_path)) == (True, True)

    store = Store(tmp_path)
    store.compact()
    assert not holds_secret(tmp_path)
    store.close()


def test_a_wiped_partition_leaves_the_files(tmp_path):
    store = Store(tmp_path)
    store.write([(0, {JOB + KEYS[0]: SECRET}, POSITION), (1, {JOB + KEYS[0]: b"stays"}, POSITION)])
    store.compact()
    store.wipe(0)

    assert (holds_secret(tmp_path), store.position(0), store.get(1, JOB + KEYS[0])) == (False, None, b"stays")
    store.close()


def test_a_segments_payers_are_found_in_all_partitions_until_their_answers_go(tmp_path):
    store, digest, entry = Store(tmp_path), "d" * 32, MemoryEntry("hola", None, 0, "default")
    answer, no_answer = encode_entry(entry), encode_entry(entry.without_answer())
    a, b, c, d = (key.decode() for key in KEYS[:4])
    store.write([(0, {memory_key(a, digest): answer}, POSITION), (300, {memory_key(b, digest): answer}, POSITION)])
    store.write([(0, {memory_key(key, digest): answer for key in (a, c, d)}, POSITION)])
    assert sorted(store.payers(digest)) == sorted([(0, a), (300, b), (0, c), (0, d)])

    store.write([(0, {memory_key(a, digest): None, memory_key(c, digest): no_answer}, POSITION)])
    store.wipe(300)
    assert (store.payers(digest), store.payers("e" * 32), store.position(300)) == ([(0, d)], [], None)
    store.close()
