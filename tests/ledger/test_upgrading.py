"""A ledger that release 0.1.0 wrote opens whole, with all the spend and order that it can give."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from alembic import command
from alembic.config import Config
from sqlalchemy import column, create_engine, make_url, table, text

from streams.errors import ConfigError
from streams.ledger import jobs, migrations, spend
from streams.ledger.ledger import Ledger
from streams.ledger.location import default_files
from streams.ledger.overview import overview
from tests.ledger.world import World, settings_for

# Written by that release's own projection. "pruned" has been pruned, and each older version finished after the newer.
ROWS = [json.loads(line) for line in Path(__file__).with_name("ledger-0.1.0.jsonl").read_text().splitlines()]


def released(url, *statements):
    engine = create_engine(make_url(url.replace("postgresql:", "postgresql+psycopg:")))
    with engine.begin() as connection:
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(Path(migrations.__file__).parent))
        command.upgrade(config, "0001")
        for name, row in ROWS:
            connection.execute(table(name, *map(column, row)).insert(), row)
        for statement in statements:
            connection.execute(text(statement))
    engine.dispose()


def test_it_keeps_its_jobs_and_grants_and_gains_spend_and_current_translations(ledger_url):
    is_postgres = ledger_url.startswith("postgres")
    released(ledger_url, *["GRANT SELECT ON failed_translations TO PUBLIC"] * is_postgres)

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
