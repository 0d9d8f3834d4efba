"""Opening a ledger: its schema, its file and its errors."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext

from streams.config.load import settings_of
from streams.errors import ConfigError, RetranslateError
from streams.ledger import tables
from streams.ledger.ledger import Ledger
from streams.ledger.queries import jobs
from streams.ledger.records import TEXT_FIELDS
from streams.local.process import free_ports
from tests.ledger.world import SUSPECT, feed, settings_for

OPEN = """
import sys
from streams.config.load import settings_of
from streams.ledger.ledger import Ledger
Ledger(settings_of({"ledger": {"url": sys.argv[1]}}))
print("alembic" in sys.modules)
"""


def test_the_migrations_make_the_tables_that_the_code_expects(ledger):
    with ledger.read() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": tables.VERSION_TABLE})
        assert context.get_current_revision() == tables.REVISION
        assert compare_metadata(context, tables.metadata) == []


def test_processes_can_create_it_at_once_and_a_current_one_opens_without_alembic(ledger_url):
    def open_it(_=None):
        return subprocess.run([sys.executable, "-c", OPEN, ledger_url], stdout=subprocess.PIPE, check=True).stdout

    with ThreadPoolExecutor(2) as threads:
        assert b"True\n" in list(threads.map(open_it, range(2)))
    assert open_it() == b"False\n"


def test_a_ledger_from_a_newer_version_is_refused(ledger):
    with ledger.write() as connection:
        connection.exec_driver_sql("UPDATE ledger_version SET version_num = '9999'")
    with pytest.raises(ConfigError, match="newer retranslate"):
        Ledger(ledger.settings)


def test_a_dead_letter_that_arrives_after_its_purge_brings_no_text(ledger, world):
    key = world.command(world.report("a", SUSPECT, metadata={"name": "Private"}), "purge")
    feed(ledger, sorted(world.records, key=lambda record: record[0] == "dlq"))

    [entry] = jobs.find(ledger, key)
    assert (entry.status, entry.reason, entry.note) == ("discarded", "review", "Purged.")
    assert {getattr(entry, name) for name in TEXT_FIELDS} == {None}


def test_a_purge_reaches_a_job_that_the_table_has_forgotten_and_makes_no_other(ledger, world):
    key = world.call(world.report("a"))
    world.forget(key)
    world.command(key, "purge")
    world.command("f" * 64, "purge")
    world.feed(ledger)

    assert [(entry.purged, entry.translated_text) for entry in jobs.find(ledger, key)] == [(True, None)]
    assert not jobs.find(ledger, "f" * 64)


def test_errors_name_the_cause_and_never_the_password(tmp_path):
    [closed] = free_ports(1)
    settings = settings_for(f"postgresql://ledger:hunter2@127.0.0.1:{closed}/jobs")
    with pytest.raises(RetranslateError, match=r"ledger at 127.0.0.1/jobs: .*refused") as refused:
        Ledger(settings)
    assert "hunter2" not in f"{refused.value} {settings!r}"

    (tmp_path / "notes.db").write_text("These are notes, and not a database.")
    with pytest.raises(RetranslateError, match="not a database"):
        Ledger(settings_for(f"sqlite:///{tmp_path}/notes.db"))
    for tables_ in ({"ledger": {"url": "mysql://u:hunter2@127.0.0.1/db"}}, {"notify": {"webhook": "hunter2"}}):
        with pytest.raises(ConfigError, match="must be") as invalid:
            settings_of(tables_)
        assert "hunter2" not in str(invalid.value)
