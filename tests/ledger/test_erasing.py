"""After a purge, no file of a SQLite ledger holds the text, or the purge names the files that may."""

import random
import re
import threading

import pytest

from streams.ledger import database
from streams.ledger.ledger import Ledger
from streams.ledger.queries import jobs
from streams.operations.commands.purge import erase_from_ledger
from tests.ledger.world import REFUSED, SUSPECT, World, settings_for


@pytest.fixture
def ledger(tmp_path):
    with Ledger(settings_for(None, state={"dir": str(tmp_path)})) as opened:
        yield opened


def files_of(ledger):
    return sorted(ledger.settings.state_dir().glob("ledger.db*"))


def found_in_files(ledger, pattern):
    return {text for file in files_of(ledger) for text in re.findall(pattern, file.read_bytes())}


def test_the_default_file_is_private_and_keeps_no_byte_of_a_purged_text(ledger, world):
    key = world.report("a", SUSPECT, source_text="Confidential. " * 2000, metadata={"Confidential": 1})
    world.report("b", REFUSED, source_text="Public.")
    world.feed(ledger)
    words = b"Confidential|A suspect answer|Public"
    assert {file.stat().st_mode & 0o777 for file in files_of(ledger)} == {0o600}
    assert len(found_in_files(ledger, words)) == 3

    assert erase_from_ledger(ledger, frozenset({key, "unknown"})) == (1, [])

    assert found_in_files(ledger, words) == {b"Public"}


def test_no_copy_stays_of_rows_that_moved_between_pages_while_another_writer_has_the_file_open(ledger):
    world, chance, keys = World(ledger.settings), random.Random(1), {"Secret": [], "Public": []}
    with Ledger(ledger.settings) as role:
        for _ in range(10):  # an entry grows when its outcome arrives, which makes SQLite move its neighbours
            batch = []
            for kind in ["Secret"] * 100 + ["Public"] * 20:
                name = f"{kind}{len(keys[kind]):04}"
                batch.append(world.report(name.lower(), source_text=name + " word" * chance.randrange(60)))
                keys[kind].append(batch[-1])
            world.feed(role)
            for key in batch:
                world.call(key, chance.choice([None, None, REFUSED]))
            world.feed(role)
        assert len(found_in_files(ledger, rb"Secret\d{4}")) == 1000
        for key in keys["Secret"]:
            world.command(key, "purge")
        world.feed(role)
        stop = threading.Event()

        def keep_writing():
            while not stop.wait(0.005):
                world.report(f"new{len(world.rows)}")
                world.feed(role)

        writer = threading.Thread(target=keep_writing)
        writer.start()
        try:
            erased = erase_from_ledger(ledger, frozenset(keys["Secret"]))
        finally:
            stop.set()
            writer.join()

        assert found_in_files(ledger, rb"Secret\d{4}") == set()
        assert erased == (1000, [])
        assert all(jobs.find(role, key)[0].source_text.startswith("Public") for key in keys["Public"])


def test_the_files_are_named_while_a_reader_keeps_the_old_pages_and_a_second_purge_ends_the_work(
    ledger, world, monkeypatch
):
    monkeypatch.setattr(database, "_READER_WAIT_S", 0.2)
    keys = frozenset({world.report("a", REFUSED, source_text="Secret.")})
    world.feed(ledger)
    with Ledger(ledger.settings) as other, other.read() as reader:
        reader.exec_driver_sql("SELECT count(*) FROM ledger_jobs").all()
        assert erase_from_ledger(ledger, keys) == (1, [ledger.name, f"{ledger.name}-wal"])
        assert found_in_files(ledger, b"Secret")

    assert erase_from_ledger(ledger, keys) == (1, [])
    assert not found_in_files(ledger, b"Secret")


def test_a_default_file_that_is_no_longer_the_ledger_is_named(ledger, world, tmp_path):
    keys = frozenset({world.report("a", REFUSED)})
    world.feed(ledger)
    ledger.close()
    for url, left in ((f"sqlite:///{tmp_path}/other.db", [ledger.name]), (f"sqlite:///{ledger.name}", [])):
        with Ledger(settings_for(url, state={"dir": str(tmp_path)})) as configured:
            assert erase_from_ledger(configured, keys)[1] == left
