"""A ledger of an earlier schema opens whole, with all the spend and order that it can give."""

import json
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from operator import itemgetter
from pathlib import Path

import msgspec
import pytest
from alembic import command
from alembic.config import Config
from sqlalchemy import column, create_engine, make_url, table, text

from streams.errors import ConfigError
from streams.ledger import migrations, spend
from streams.ledger.ledger import Ledger
from streams.ledger.location import default_files
from streams.ledger.queries import jobs
from streams.ledger.queries.overview import overview
from streams.ledger.queries.timeline import timeline_of
from streams.ledger.tallies import counts
from tests.ledger.world import REFUSED, World, settings_for

# By schema, rows that its own projection wrote. In both, the newest "pruned" has been pruned.
FILES = {"0001": "ledger-0.1.0.jsonl", "0006": "ledger-schema-0006.jsonl"}

# Ends as by kill -9 once the migration has moved the rows, and shows its progress until then.
KILLED = """
import os, signal, sys
from sqlalchemy import Engine, event
from streams import progress
from streams.config.load import settings_of
from streams.ledger.ledger import Ledger

@event.listens_for(Engine, "after_cursor_execute")
def die(connection, cursor, statement, *_):
    if "DROP TABLE ledger_current_before" in statement:
        print("Moved", file=sys.stderr, flush=True)
        sys.stdin.read()
        os.kill(os.getpid(), signal.SIGKILL)

progress.LINE_EVERY_S = 0
with progress.shown():
    Ledger(settings_of({"ledger": {"url": sys.argv[1]}}))
"""


def rows_of(schema):
    return [json.loads(line) for line in Path(__file__).with_name(FILES[schema]).read_text("utf-8").splitlines()]


def released(url, *statements, schema="0001"):
    engine = create_engine(make_url(url.replace("postgresql:", "postgresql+psycopg:")))
    with engine.begin() as connection:
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(Path(migrations.__file__).parent))
        command.upgrade(config, schema)
        for name, row in rows_of(schema):
            connection.execute(table(name, *map(column, row)).insert(), row)
        for statement in statements:
            connection.execute(text(statement))
    engine.dispose()


def test_it_keeps_its_jobs_and_grants_and_gains_spend_and_current_translations(ledger_url):
    is_postgres = ledger_url.startswith("postgres")
    flags = """
        INSERT INTO ledger_providers (provider, "partition", active, since_ms, heard_ms)
        VALUES ('default', 3, true, 1, 1), ('cheap', -1, true, 1, 9000000000000)
    """
    released(ledger_url, flags, *["GRANT SELECT ON failed_translations TO PUBLIC"] * is_postgres)

    with Ledger(settings_for(ledger_url)) as ledger:
        found = spend.report(ledger, spend.DIMENSIONS)
        assert [(*line.names, *line.amounts.pairs()[:2]) for line in found.lines] == [
            (None, "cheap", "de", "2026-03-01", (10, 0.01), (0, 0)),
            (None, "default", "es", "2026-03-01", (7, 7), (0, 0)),
            ("(unknown)", "default", "(unknown)", "2026-03-01", (8, 8), (0, 0)),
            ("acme", "default", "es", "2026-03-01", (17, 17), (9, 9)),
        ]
        assert found.notes == ["(unknown) stands for calls of an earlier release whose job the ledger no longer had."]
        assert overview(ledger).spend["default"].pairs()[:2] == [(32, 32), (9, 9)]
        assert [each.state for each in overview(ledger).providers] == ["paused", "held"]
        with ledger.read() as connection:
            assert [counts(connection, name) for name in ("call_errors", "reported_errors")] == [
                {"timeout": 1},
                {"504": 6},
            ]
        assert [(each.version, each.status) for each in jobs.find(ledger, "jam")] == [("2", "dlq"), ("1", "success")]

        world = World(ledger.settings)
        world.call(world.report("bar", source_text="Later, and older", tenant="acme", version="8"))
        world.feed(ledger)
        assert overview(ledger).spend["default"].characters == 48
        with ledger.read() as connection:
            current = connection.execute(text("SELECT id, locale, source_text FROM current_translations ORDER BY id"))
            assert current.all() == [("bar", "es", "Bar, nuts"), ("tea", "de", "Green")]
            versions = connection.scalars(text("SELECT version FROM failed_translations WHERE id = 'bar'"))
            assert set(versions) == {"8", "9", "10"}
            if is_postgres:
                assert connection.scalar(text("SELECT has_table_privilege('public', 'failed_translations', 'SELECT')"))


def test_a_migration_that_is_killed_is_done_again_and_keeps_stories_order_views_and_grants(ledger_url):
    is_postgres = ledger_url.startswith("postgres")
    own_view = "CREATE VIEW of_an_analyst AS SELECT id, source_text FROM current_translations"
    released(ledger_url, own_view, *["GRANT SELECT ON current_translations TO PUBLIC"] * is_postgres, schema="0006")
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", KILLED, ledger_url], **pipes) as killed:
        assert "Moved\n" in killed.stderr
        assert killed.stderr.readline().startswith("Upgrading the ledger: ")
    assert killed.returncode == -signal.SIGKILL

    def current():
        with ledger.read() as connection:
            return connection.execute(text("SELECT * FROM of_an_analyst ORDER BY id")).all()

    with Ledger(settings_for(ledger_url)) as ledger:
        assert current() == [("bar", "Other")]
        stored = [json.loads(row["body"]) for name, row in rows_of("0006") if name == "ledger_events"]
        entries = jobs.by_keys(ledger, (event["job_key"] for event in stored)).values()
        told = [msgspec.json.encode(line.event) for entry in entries for line in timeline_of(ledger, entry).events]
        assert sorted(map(json.loads, told), key=itemgetter("event_id")) == sorted(stored, key=itemgetter("event_id"))

        # The first events of the file come again, and are not counted twice.
        world, spent = World(ledger.settings, 1772366400000), overview(ledger).spend["default"].characters
        world.call(world.report("pruned", source_text="New", version="2", tenant="Größe"))
        world.records.clear()
        older = world.report("pruned", REFUSED, source_text="Old", version="1", tenant="Größe")
        world.call(world.command(older, "redrive"))
        for _ in range(20):  # past the file's offsets, so that the next is reported later
            world.classify("other")
        world.call(world.report("withdrawn", source_text="Later"))
        world.feed(ledger)
        assert current() == [("bar", "Other"), ("withdrawn", "Later")]
        assert overview(ledger).spend["default"].characters == spent + len("Old" + "Later")
        kinds = [line.event.kind for line in timeline_of(ledger, *jobs.find(ledger, older)).events]
        assert kinds == ["scheduled", "attempt", "dlq", "command", "attempt", "success"]
        if is_postgres:
            with ledger.read() as connection:
                assert connection.scalar(text("SELECT has_table_privilege('public', 'current_translations', 'SELECT')"))


def test_the_default_file_leaves_the_cache_folder_once_nothing_has_it_open(tmp_path, monkeypatch):
    for name in ("CACHE", "DATA"):
        monkeypatch.setenv(f"XDG_{name}_HOME", str(tmp_path / name))
    settings = settings_for(None)
    file, old = default_files(settings)
    old.parent.mkdir(parents=True)
    old.touch(mode=0o600)
    released(f"sqlite:///{old}")
    with closing(sqlite3.connect(old)) as earlier:
        earlier.executescript("PRAGMA journal_mode = WAL; UPDATE ledger_jobs SET id = 'moved' WHERE id = 'jam'")
        with pytest.raises(ConfigError, match="Stop any earlier retranslate"):
            Ledger(settings)

    with Ledger(settings) as ledger:
        assert len(jobs.find(ledger, "moved")) == 2
    assert (file.is_relative_to(tmp_path / "DATA"), file.stat().st_mode & 0o777) == (True, 0o600)
    assert list(old.parent.iterdir()) == []
