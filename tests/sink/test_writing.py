"""The sink on real databases, without Kafka."""

import io
import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from datetime import UTC, datetime
from itertools import permutations
from pathlib import Path

import fastavro
import pytest
from fastavro.schema import fingerprint, to_parsing_canonical_form
from msgspec.structs import replace

from streams.errors import ConfigError, RetranslateError
from streams.operations.doctor.sink import examine
from streams.sink import database, reports
from streams.sink.arrivals import arrival_of
from streams.sink.reader import Record
from streams.sink.sink import NameInUse
from streams.sink.store import Store
from tests.sink.shop import PARTITION, STATEMENTS, Shop, kept, purge, redriven, retry, success, withdrawal
from tests.support.waiting import wait_for

LOG = {
    "deliver": "INSERT INTO log VALUES (:id, :translated_text)",
    "withdraw": "DELETE FROM log WHERE id = :id AND text = :translated_text",
}
BY_FIELD = ["id", "language_to", "metadata.field"]
only_postgresql = pytest.mark.parametrize("shop", ["postgresql"], indirect=True)


def test_every_order_ends_in_the_same_table(shop):
    sink, histories, right = shop.sink(), [], {}
    for n, order in enumerate(permutations(range(5))):
        old, new = success(f"k{n}", "Nut free bar", version="9"), success(f"k{n}", "Bar, contains nuts", version="10")
        events = [old, withdrawal(old), new, withdrawal(new), redriven(new, "Con frutos secos")]
        gone = success(f"g{n}", "Bar", version="2")
        others = [success(f"g{n}", "Old bar", version="1"), gone, withdrawal(gone), gone, withdrawal(gone)]
        histories += [[events[at] for at in order], [others[at] for at in order]]
        right[f"k{n}"] = "Con frutos secos"
    for turn in zip(*histories, strict=True):
        shop.give(sink, *turn)
    assert dict(shop.sql("SELECT id, translated_text FROM translations")) == right
    assert kept(sink) == {}


def test_two_sinks_that_read_the_same_records_write_each_once(shop):
    shop.sql("CREATE TABLE log (id text, text text)")
    records = shop.records(*(success(str(n), "Hi") for n in range(200)))

    def run(sink, size):
        for start in range(0, len(records), size):
            sink.write(records[start : start + size])

    with ThreadPoolExecutor(2) as threads:
        list(threads.map(run, [shop.sink(**LOG), shop.sink(**LOG)], [17, 30]))
    assert shop.sql("SELECT count(*), count(DISTINCT id) FROM log") == [(200, 200)]
    shop.sink(**LOG).write(records[:1])
    assert shop.sql("SELECT next_offset FROM retranslate_sink_positions") == [(200,)]


@only_postgresql
def test_two_operators_who_retry_at_once_write_each_row_once(shop):
    shop.sql("CREATE TABLE log (id text, text text CONSTRAINT closed CHECK (false))")
    slow = {"deliver": "INSERT INTO log SELECT :id, :translated_text FROM pg_sleep(0.1)"}
    sinks = [shop.sink(**slow), shop.sink(**slow)]
    shop.give(sinks[0], success("a", "Hi"))
    shop.sql("ALTER TABLE log DROP CONSTRAINT closed")
    with ThreadPoolExecutor(2) as threads:
        list(threads.map(retry, sinks))
    assert shop.sql("SELECT id FROM log") == [("a",)]


def test_a_refused_or_unmatched_row_delays_no_other_and_can_be_sent_again(shop):
    shop.list(a="Oak", b="Bad oak", c="Edited", d="Elm", e="Bad elm", f="Bad fir")
    sink, fir = shop.sink(**STATEMENTS), success("f", "Bad fir")
    titles = {"a": "Oak", "b": "Bad oak", "c": "Ash", "d": "Elm", "e": "Bad elm", "z": "Gone"}
    shop.give(sink, fir, *(success(*each) for each in titles.items()))
    assert {sku for sku, title in shop.titles().items() if title} == {"a", "d"}
    assert reports.standing(sink).kept == {"refused": 3, "unmatched": 2}

    shop.sql("UPDATE listing SET title = 'Ash' WHERE sku = 'c'", "UPDATE listing SET title = 'Yew' WHERE sku = 'e'")
    shop.give(sink, success("e", "Yew"), withdrawal(fir))
    sink.dismiss(reports.kept_keys(sink, reports.RowFilter(ids=("z",))))
    retry(sink)
    assert shop.titles() == {"a": "es Oak", "b": None, "c": "es Ash", "d": "es Elm", "e": "es Yew", "f": None}
    assert kept(sink) == {"b": ("deliver", "refused")}


def test_a_rollback_reaches_a_translation_whose_successor_was_refused(shop):
    shop.list(a="Oak")
    sink, first = shop.sink(**STATEMENTS), success("a", "Oak")
    shop.give(sink, first, success("a", "Edited and then edited back"))
    shop.give(sink, withdrawal(first))
    assert shop.titles() == {"a": None}


def test_a_rollback_is_kept_until_there_is_a_statement_for_it(shop):
    shop.list(a="Oak")
    sink, first = shop.sink(deliver=STATEMENTS["deliver"]), success("a", "Oak")
    shop.give(sink, first, withdrawal(first))
    assert (shop.titles(), kept(sink)) == ({"a": "es Oak"}, {"a": ("withdraw", "refused")})
    with pytest.raises(NameInUse, match=r"sink\.name"):
        shop.sink(**STATEMENTS)
    sink.leave()
    retry(mended := shop.sink(**STATEMENTS))
    assert (shop.titles(), kept(mended)) == ({"a": None}, {})


def test_a_fault_that_ends_the_transaction_is_one_rows_too(shop):
    unique = "UNIQUE ON CONFLICT ROLLBACK" if shop.is_sqlite else "UNIQUE DEFERRABLE INITIALLY DEFERRED"
    shop.sql(
        "CREATE TABLE item (id text PRIMARY KEY)",
        "INSERT INTO item VALUES ('a'), ('c'), ('d'), ('e')",
        f"CREATE TABLE log (id text REFERENCES item DEFERRABLE INITIALLY DEFERRED, text text {unique})",
    )
    sink = shop.sink(**LOG)
    shop.give(sink, *(success(*each) for each in zip("abcde", "12314", strict=True)))
    retry(sink)
    assert sorted(shop.sql("SELECT id FROM log")) == [("a",), ("c",), ("e",)]
    assert kept(sink) == {"b": ("deliver", "refused"), "d": ("deliver", "refused")}


def test_a_lock_or_a_missing_table_is_waited_for_and_blames_no_row(shop, monkeypatch):
    monkeypatch.setattr(database, "_LOCK_WAIT_S", 0.05)
    shop.list(a="Oak")
    sink, records = shop.sink(**STATEMENTS), shop.records(success("a", "Oak"))
    with shop.connect() as other:
        other.execute("BEGIN")
        other.execute("UPDATE listing SET title = title")
        with pytest.raises(RetranslateError, match=r"(?i)lock"):
            sink.write(records)
    shop.sql("ALTER TABLE listing RENAME TO migrating")
    with pytest.raises(RetranslateError, match=r"cannot run sink\.deliver.*listing"):
        sink.write(records)
    shop.sql("ALTER TABLE migrating RENAME TO listing")
    sink.write(records)
    assert (shop.titles(), kept(sink)) == ({"a": "es Oak"}, {})


@only_postgresql
def test_a_deadlock_is_an_outage_and_what_a_trigger_says_is_not_logged(shop):
    shop.list(a="Secret")
    shop.sql(
        "CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS "
        "$$BEGIN RAISE deadlock_detected USING MESSAGE = NEW.title; END$$",
        "CREATE TRIGGER t BEFORE UPDATE ON listing FOR EACH ROW EXECUTE FUNCTION f()",
    )
    with pytest.raises(RetranslateError, match=r": DeadlockDetected\.$"):
        shop.give(sink := shop.sink(**STATEMENTS), success("a", "Secret"))
    assert kept(sink) == {}


@only_postgresql
def test_a_sink_that_froze_between_two_rows_is_taken_over(shop, monkeypatch):
    shop.list(a="Oak")
    frozen, other, records = shop.sink(**STATEMENTS), shop.sink(**STATEMENTS), shop.records(success("a", "Oak"))

    def has_written():
        with suppress(RetranslateError):
            other.write(records)
        return shop.titles() == {"a": "es Oak"}

    with ExitStack() as held, shop.connect() as bystander:
        bystander.execute("SET application_name = 'retranslate sink'; BEGIN; SELECT * FROM listing, retranslate_sinks")
        held.enter_context(suppress(RetranslateError))
        connection = held.enter_context(frozen.database.write())
        Store(connection, frozen.name).row(lock=True)
        # As within a batch of statements, where PostgreSQL does not count it as idle.
        held.enter_context((driver := connection.connection.driver_connection).pipeline())
        driver.execute("UPDATE listing SET title_es = 'Half done' RETURNING sku").fetchall()
        monkeypatch.setattr(database, "_LOCK_WAIT_S", 0.05)
        assert not has_written()
        monkeypatch.setattr(database, "_FROZEN_AFTER_S", 0.2)
        wait_for(has_written)
        bystander.execute("COMMIT")


@only_postgresql
def test_a_real_deadlock_loses_and_doubles_nothing(shop):
    shop.list(a="Oak", b="Elm")
    sink, records = shop.sink(**STATEMENTS), shop.records(success("a", "Oak"), success("b", "Elm"))
    with shop.connect() as team, ThreadPoolExecutor(1) as thread:
        team.execute("BEGIN; SET LOCAL deadlock_timeout = '1min'; UPDATE listing SET title = title WHERE sku = 'b'")
        writing = thread.submit(sink.write, records)
        wait_for(lambda: shop.sql("SELECT 1 FROM pg_locks WHERE NOT granted"))
        team.execute("UPDATE listing SET title = title WHERE sku = 'a'; COMMIT")
        with pytest.raises(RetranslateError, match=r"(?i)deadlock|lock"):
            writing.result()
    sink.write(records)
    assert (shop.titles(), kept(sink), sink.results.total()) == ({"a": "es Oak", "b": "es Elm"}, {}, 2)


def test_values_are_bound_as_they_are_and_suit_the_columns_types(shop):
    shop.sql("CREATE TABLE t (n integer, sku text, title varchar(99), locale text, at timestamptz, tries int)")
    deliver = """WITH one AS (SELECT 1) INSERT INTO t SELECT :id, :metadata_sku, :source_text, :locale, :occurred_at,
        :attempts FROM one WHERE :language_to LIKE 'es%';"""
    sink, text = shop.sink(deliver=deliver, key=["id"]), "'); DROP TABLE t; -- :id %s ? 日本"
    shop.give(
        sink,
        success("7", "Corrected", reported_text=text, metadata={"sku": 12}, locale="es_ES", attempts=2),
        success("8", "Hi", metadata={"sku": 2**70}),
        success("9", "Hi", metadata={"sku": "\ud83d"}),
    )
    assert shop.sql("SELECT n, sku, title, locale, tries FROM t ORDER BY n") == [
        (7, "12", text, "es_ES", 2),
        (8, str(2**70), "Hi", "es", None),
        (9, "\\ud83d", "Hi", "es", None),
    ]


@only_postgresql
def test_nul_stops_neither_the_own_table_nor_other_rows(shop):
    shop.list(a="Oak", c="Elm")
    theirs, own = shop.sink(**STATEMENTS), shop.sink()
    for sink in (theirs, own):
        shop.give(sink, success("a", "Oak"), success("b\0", "A\0sh", translated_text="es"), success("c", "Elm"))
    assert (shop.titles(), kept(theirs)) == ({"a": "es Oak", "c": "es Elm"}, {"b\0": ("deliver", "refused")})
    assert shop.sql("SELECT source_text FROM translations WHERE id = 'b␀'") == [("A␀sh",)]


@only_postgresql
def test_a_function_can_deliver_and_a_column_may_have_a_domain(shop):
    shop.sql(
        "CREATE DOMAIN filled AS text NOT NULL",
        "CREATE TABLE log (id filled, text filled)",
        "CREATE FUNCTION put(filled, filled) RETURNS void LANGUAGE sql AS 'INSERT INTO log VALUES ($1, $2)'",
    )
    sink, gone = shop.sink(**LOG | {"deliver": "SELECT put(:id, :translated_text)"}), success("b", "Elm")
    shop.give(sink, success("a", "Oak"), gone, withdrawal(gone))
    assert shop.sql("SELECT * FROM log") == [("a", "es Oak")]


def test_a_restored_backup_is_noticed_and_nothing_is_skipped(shop):
    sink, [first, second] = shop.sink(), shop.records(success("a", "Oak"), success("b", "Elm"))
    sink.write([first])
    shop.sql("UPDATE retranslate_sink_positions SET next_offset = 0")
    with pytest.raises(RetranslateError, match="gone back"):
        sink.write([replace(second, read_from=first.next_offset)])


def test_a_document_never_blanks_a_text(shop):
    shop.sql("CREATE TABLE log (id text, text text)")
    document = success("d", "", source_text=None, translated_text=None, artifact={"uri": "file:///d", "sha256": "0"})
    shop.give(sink := shop.sink(**LOG), document)
    shop.give(shop.sink(), document)
    assert (shop.sql("SELECT * FROM log"), kept(sink)) == ([], {"d": ("deliver", "refused")})
    assert shop.sql("SELECT artifact_uri FROM translations") == [("file:///d",)]


def test_a_success_of_version_1_is_written_and_ordered_by_its_offset(shop):
    schema = json.loads((Path(__file__).parents[2] / "schemas" / "success.v1.avsc").read_text())
    header = b"\xc3\x01" + bytes.fromhex(fingerprint(to_parsing_canonical_form(schema), "CRC-64-AVRO"))
    sink, events = shop.sink(), [success("a", "Old"), success("a", "New")]
    for offset, event in enumerate(reversed(events), 1):
        event |= {"occurred_at": datetime.fromtimestamp(offset, UTC), "attempts": 1, "characters": 3}
        fastavro.schemaless_writer(body := io.BytesIO(), schema, event)
        sink.write([Record(PARTITION, offset, arrival_of("success", header + body.getvalue()))])
    assert shop.sql("SELECT translated_text, locale FROM translations") == [("es New", "es")]


def test_metadata_tells_things_apart_though_a_withdrawal_may_lack_it(shop):
    sink = shop.sink(key=BY_FIELD)
    title, body, tag = (success("a", name, metadata={"field": name}) for name in ("title", "body", "tag"))
    shop.give(sink, title, body, withdrawal(tag, metadata=None))
    shop.give(sink, tag, withdrawal(body, metadata=None))
    assert shop.sql("SELECT translated_text FROM translations") == [("es title",)]
    shop.give(sink, redriven(tag, "Again"))
    assert sorted(shop.sql("SELECT translated_text FROM translations")) == [("Again",), ("es title",)]
    with pytest.raises(ConfigError, match="new name"):
        shop.sink()


def test_other_pipelines_and_other_tables_have_sinks_of_their_own(shop):
    shop.list(a="Oak")
    shop.sql("CREATE TABLE log (id text, text text)")
    records = shop.records(success("a", "Oak"))
    for options in (STATEMENTS, LOG, {**LOG, "prefix": "other."}, {**LOG, "name": "third"}):
        shop.sink(**options).write(records)
    assert (shop.titles(), len(shop.sql("SELECT * FROM log"))) == ({"a": "es Oak"}, 3)


def test_a_purge_leaves_no_text_whether_it_is_read_early_or_late_or_not_at_all(shop):
    sink = shop.sink()
    early, late, forgotten = (success(n, "Secret", tenant=n, metadata={"a": "Secret"}) for n in "abc")
    shop.give(sink, purge(early), late, forgotten, success("d", "Public", tenant="d"))
    shop.give(sink, early, purge(late))
    assert sink.purge([], "c", []) == 1
    assert shop.sql("SELECT id FROM translations") == [("d",)]
    assert "Secret" not in str(shop.sql("SELECT * FROM retranslate_sink_entries"))
    assert not shop.is_sqlite or b"Secret" not in sink.database.file.read_bytes()


def test_a_rollback_after_a_purge_reaches_the_table_and_still_spares_a_correction(shop):
    shop.list(a="Secret ñ", b="Secret", c="Elm")
    sink = shop.sink(**STATEMENTS)
    written = [success("a", "Secret ñ"), success("b", "Secret"), success("c", "Elm")]
    shop.give(sink, *written)
    shop.sql("UPDATE listing SET title_es = 'Corrected' WHERE sku = 'b'")
    shop.give(sink, *map(purge, written[:2]))
    assert "Secret" not in str(shop.sql("SELECT * FROM retranslate_sink_entries"))
    shop.give(sink, *(withdrawal(each, source_text=None) for each in written))
    assert (shop.titles(), kept(sink)) == ({"a": None, "b": "Corrected", "c": None}, {"b": ("withdraw", "unmatched")})


def test_a_rollback_after_a_purge_finds_its_row_by_the_keys_metadata_or_says_why_not(shop):
    shop.sql("CREATE TABLE log (id text, field integer, text text)")
    deliver = "INSERT INTO log VALUES (:id, :metadata_field, :translated_text)"
    options = {"deliver": deliver, "key": BY_FIELD}
    sink = shop.sink(**options, withdraw="DELETE FROM log WHERE id = :id AND text IN (:translated_text)")
    title, body = (success("a", str(n), translated_text="Same", metadata={"field": n}) for n in (1, 2))
    shop.give(sink, title, body)
    shop.give(sink, purge(title), purge(body), withdrawal(title, metadata=None))
    assert reports.standing(sink).codes == {"purged": 1}
    sink.leave()
    withdraw = """DELETE FROM log WHERE id = :id AND (log."field"=:metadata_field) AND text = :translated_text"""
    retry(mended := shop.sink(**options, withdraw=withdraw))
    assert (shop.sql("SELECT field FROM log"), kept(mended)) == ([(2,)], {})


def test_the_own_table_has_no_older_version_in_place_of_a_purged_one(shop):
    sink = shop.sink()
    for n, order in enumerate(permutations(range(3))):
        old, new = success(str(n), "Nut free bar", version="1"), success(str(n), "Bar, contains nuts", version="2")
        events = [old, new, purge(new)]
        for at in order:
            shop.give(sink, events[at])
    assert shop.sql("SELECT id, version FROM translations") == []


def test_a_teams_own_table_of_translations_is_left_alone(shop):
    shop.sql("CREATE TABLE translations (key text, value text)")
    with pytest.raises(ConfigError, match="not the sink's"):
        shop.sink()


def test_doctor_checks_both_statements_and_changes_nothing(shop):
    def levels(**options):
        settings = shop.settings(**options)
        return [finding.level for finding in examine(settings, settings.sink)]

    shop.list(a="Oak")
    everything = "UPDATE listing SET title_es = coalesce(:locale, 'x')"
    assert levels(deliver=everything, withdraw=STATEMENTS["withdraw"]) == levels() == ["ok"]
    assert levels(deliver=STATEMENTS["deliver"]) == ["ok", "warning", "warning"]
    with pytest.raises(RetranslateError, match=r"sink\.withdraw.*titel"):
        levels(deliver=everything, withdraw="UPDATE listing SET titel = NULL WHERE sku = :id")
    with pytest.raises(RetranslateError, match=r"sink\.deliver"):
        levels(deliver=f"{everything}; DELETE FROM listing")
    assert shop.titles() == {"a": None}
    catalogue = "sqlite_master WHERE type = 'table'" if shop.is_sqlite else "pg_tables WHERE schemaname = 'public'"
    assert shop.sql(f"SELECT count(*) FROM {catalogue}") == [(1,)]


def test_doctor_finds_a_database_that_cannot_be_written(shop):
    shop.list(a="Oak")
    if shop.is_sqlite:
        with Path(shop.url.removeprefix("sqlite:///")).open("r+b") as file:
            file.seek(18)  # the format's write version: unlike a file's mode, it also binds root
            file.write(b"\x03")
    else:
        shop.url += "?options=-cdefault_transaction_read_only%3Don"
    settings = shop.settings(**STATEMENTS)
    with pytest.raises(RetranslateError, match=r"read-?only"):
        list(examine(settings, settings.sink))


@pytest.mark.parametrize("shop", ["sqlite"], indirect=True)
def test_a_statement_that_sqlite_could_only_read_with_is_refused(shop):
    shop.list(a="Oak")
    with pytest.raises(RetranslateError, match=r"sink\.deliver writes nothing"):
        shop.sink(deliver="SELECT :translated_text FROM listing WHERE sku = :id")


def test_a_misspelled_column_in_quotes_is_found(shop):
    shop.list(a="Oak")
    deliver = """UPDATE "listing" SET title_es = :translated_text || '"' WHERE "{}" = :id"""
    with pytest.raises(RetranslateError, match=r"sink\.deliver.*skuu"):
        shop.sink(deliver=deliver.format("skuu"))
    shop.give(shop.sink(deliver=deliver.format("sku")), success("a", "Oak"))
    assert shop.titles() == {"a": 'es Oak"'}


@only_postgresql
def test_missing_rights_are_found_before_any_row_is_refused(shop):
    owner = Shop(shop.url)
    shop.url += "?options=-crole%3Dwriter"
    owner.sql(
        "CREATE ROLE writer",
        "GRANT ALL ON SCHEMA public TO writer",
        'CREATE TABLE log ("N" serial, m int GENERATED ALWAYS AS IDENTITY, text text)',
    )
    options = {"deliver": "INSERT INTO log (text) VALUES (:translated_text)"}
    for lacking, right in (("table log", "INSERT ON log"), ("log_N_seq", 'USAGE ON SEQUENCE "log_N_seq"')):
        with pytest.raises(RetranslateError, match=lacking):
            shop.sink(**options)
        owner.sql(f"GRANT {right} TO writer")
    shop.give(shop.sink(**options), success("a", "Oak"))
    assert owner.sql("SELECT text FROM log") == [("es Oak",)]
