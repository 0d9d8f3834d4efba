"""An import comes back in its own rows and columns, with what has become of each."""

import io
import json
from datetime import datetime

import openpyxl
import pytest

from streams.config.load import settings_of
from streams.errors import ConfigError, RetranslateError
from streams.ledger.filters import JobFilter
from streams.ledger.ledger import Ledger
from streams.operations import sheets
from streams.operations.exporting.translations import ImportedRows, Successes
from streams.operations.importing import mappings, snapshots
from streams.operations.importing.mappings import SavedMapping
from tests.importing.support import planned, workbook
from tests.ledger.world import BUSY, REFUSED, World
from tests.upgrade import recording

DONE = "La traducción."
EVERY = JobFilter()


@pytest.fixture
def ledger(settings):
    with Ledger(settings) as opened:
        yield opened


@pytest.fixture
def world(settings):
    return World(settings)


def report(world, event, *failures):
    return world.report(
        event["id"], *failures, **{"language_from": None} | {k: v for k, v in event.items() if k != "id"}
    )


def exported(ledger, world, where=EVERY, import_id="last"):
    world.feed(ledger)
    table = ImportedRows(ledger, snapshots.find(ledger.settings, import_id), where)
    return table.columns, list(table), list(table.notes())


def test_every_row_comes_back_with_its_state_and_a_withdrawn_translation_never(plan_of, ledger, world):
    plan = plan_of(
        "Last night\n\nNote,Key,Body,language_to,Note\na,007,Done,es,z\nb,2,Withdrawn,es\nc,3,,es\nd,007,Done,ES\n"
        'e,4,Busy,es\nf,5,Unread,es\ng,6,Torn, apart,es,x,y\nh,7,"Bad" quote,es\ni,8,Typo,es\nj,9,Erased,es\n',
        maps=["Key=id", "Body=source_text"],
        keep=True,
    )
    done, withdrawn, busy, _, typo, erased = plan.events
    world.call(report(world, done))
    world.command(world.call(report(world, withdrawn)), "withdraw", note="A bad run.")
    report(world, busy, BUSY)
    world.call(world.command(report(world, typo, REFUSED), "redrive", text="Mended", language_to="fr"))
    world.command(world.call(report(world, erased)), "purge")

    columns, rows, notes = exported(ledger, world)

    assert (columns, notes) == (
        ["Note", "Key", "Body", "language_to", "Note", "translated_text", "status", "reason"],
        [],
    )
    assert rows[0] == ["a", "007", "Done", "es", "z", DONE, "success", ""]
    assert [(row[0], row[5], row[6]) for row in rows[1:]] == [
        *(("b", None, "dlq"), ("c", None, "rejected"), ("d", DONE, "success"), ("e", None, "retrying")),
        *(("f", None, "pending"), ("g", None, "rejected"), (None, None, "rejected"), ("i", DONE, "success")),
        (None, None, "purged"),
    ]
    reasons = {1: "withdrawn: A bad run.", 2: "source_text is missing", 3: "repeats an earlier row", 6: "«x», «y»"}
    reasons |= {7: '«h,7,"Bad" quote,es»', 8: "target to fr. A redrive corrected its text to «Mended»"}
    assert all(reason in rows[at][7] for at, reason in reasons.items())
    assert "Erased" not in rows[9]
    assert [row[0] for row in exported(ledger, world, JobFilter(ids=("007",)))[1]] == ["a", "d"]
    assert sorted(row[0] for row in Successes(ledger, EVERY)) == ["007", "8"]


def test_a_withdrawn_translation_is_not_taken_for_that_of_a_later_round(plan_of, ledger, world):
    [event] = plan_of("id,source_text,language_to\n1,Hello,es\n", keep=True).events
    key = world.call(report(world, event))
    first = len(world.records)
    world.call(world.command(world.command(key, "withdraw"), "redrive"))
    world.records[first:] = [record for record in world.records[first:] if record[0] == "audit"]  # read first

    assert exported(ledger, world)[1][0][3:5] == [None, "unknown"]
    assert list(Successes(ledger, EVERY)) == []
    with ledger.read() as connection:
        for view in ("current_translations", "failed_translations"):
            assert not any(connection.exec_driver_sql(f"SELECT translated_text FROM {view}").scalars())


@pytest.mark.parametrize(("cells", "sets"), [("es", []), ("", ["language_to=es"]), ("es;de", [])])
def test_a_row_that_was_left_out_says_too_what_a_redrive_has_changed(plan_of, ledger, world, cells, sets):
    event = plan_of("id,source_text,language_to\n" + f"1,Typo,{cells}\n" * 2, sets=sets, keep=True).events[0]
    world.call(world.command(report(world, event, REFUSED), "redrive", text="Mended", language_to="fr"))
    sent, repeated = (row[5] for row in exported(ledger, world)[1] if row[3])
    assert "target to fr. A redrive corrected its text to «Mended»" in sent
    assert repeated == f"Left out: it repeats an earlier row. {sent}"


@pytest.mark.parametrize(
    ("content", "sets"),
    [('id,source_text,language_to\n1,Hi,"de;?;pt_BR"\n', []), ("id,source_text\n1,Hi\n", ["language_to=de,?,pt_BR"])],
)
def test_a_row_comes_back_once_for_each_target(plan_of, ledger, world, content, sets):
    world.call(report(world, plan_of(content, sets=sets, keep=True).events[1]))
    columns, rows, _ = exported(ledger, world)
    assert columns[2:4] == ["language_to", "translated_text"]
    assert [row[2:5] for row in rows] == [["de", None, "pending"], ["?", None, "rejected"], ["pt_BR", DONE, "success"]]


def test_a_column_of_an_added_name_stays_unless_it_is_empty(plan_of, ledger, world):
    [event] = plan_of("id,Status,translated_text,source_text,language_to\n1,failed,,Hi,es\n", keep=True).events
    world.call(report(world, event))
    columns, rows, [note] = exported(ledger, world)
    assert columns == ["id", "Status", "translated_text", "source_text", "language_to", "retranslate_status", "reason"]
    assert rows == [["1", "failed", DONE, "Hi", "es", "success", ""]]
    assert "retranslate_status" in note


def test_a_workbook_keeps_its_numbers_and_dates_and_json_its_values(settings, plan_of, ledger, world, tmp_path):
    day = datetime.fromisoformat("2026-03-01")
    rows = [["id", "source_text", "language_to", "Price", "Added", "Stock"], [7, "Hi", "es", -2.5, day, "#N/A"]]
    planned(settings, workbook(tmp_path / "a.xlsx", {"A2": "000"}, data=rows), keep=True)
    sheets.write_xlsx(file := io.BytesIO(), "Sheet", *exported(ledger, world)[:2])
    _, cells = openpyxl.load_workbook(file).active.rows
    assert [cell.value for cell in cells[:6]] == rows[1]
    assert cells[0].number_format == "000"

    items = [{"id": 1, "source_text": "Hi", "language_to": "es"}, {"tags": ["a"], "id": 2}, 3]
    import_id = plan_of(json.dumps(items), "a.json", keep=True).folder.name
    sheets.write_jsonl(file := io.BytesIO(), *exported(ledger, world, import_id=import_id)[:2])
    lines = list(map(json.loads, file.getvalue().splitlines()))
    assert [(line["id"], line["tags"], line["status"]) for line in lines] == [
        *((1, None, "pending"), (2, ["a"], "rejected"), (None, None, "rejected"))
    ]


def test_after_a_purge_the_other_rows_come_back_from_their_events(plan_of, settings, ledger, world):
    plan = plan_of("id,source_text,language_to,tenant,Note\n1,Secret,es,a,x\n2,Second,es,b,y\n", keep=True)
    world.call(report(world, plan.events[1]))
    snapshots.erase(settings, set(), "a")
    _, rows, [note] = exported(ledger, world)
    assert [row[:5] for row in rows] == [["1", "a", None, None, None], ["2", "b", "es", "Second", DONE]]
    assert "other columns are missing" in note


def test_a_snapshot_that_is_missing_or_damaged_is_named(plan_of, ledger, world):
    with pytest.raises(RetranslateError, match="There is no import in"):
        exported(ledger, world)
    rows = plan_of("id,source_text,language_to\n1,Hi,es\n", keep=True).folder / "rows.jsonl"
    with pytest.raises(RetranslateError, match=r"There is no import '\.\.'"):
        exported(ledger, world, import_id="..")
    rows.unlink()
    with pytest.raises(RetranslateError, match="is damaged"):
        exported(ledger, world)


def test_snapshots_leave_the_cache_where_those_of_version_1_are_still_found(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    provider = {"kind": "http", "url": "http://127.0.0.1:1"}
    settings = settings_of({"topics": {"prefix": "released."}, "providers": {"default": provider}})
    recording.unpack(recording.RELEASED, tmp_path)
    [old] = (tmp_path / recording.STATE / "imports").iterdir()
    (tmp_path / "new.csv").write_text("id,source_text,language_to\n007,Hi,es\n")
    new = planned(settings, tmp_path / "new.csv", keep=True).folder
    assert new.parent == tmp_path / "data/retranslate/released/imports"
    assert snapshots.find(settings, "last").folder == new
    assert snapshots.find(settings, old.name).folder == old
    assert snapshots.erase(settings, set(), None, {"007"}) == (3, [])


def test_a_saved_mapping_yields_to_the_options_beside_it(settings):
    mappings.save(mappings.path_of(settings, "shop"), SavedMapping(("Key=id", "Körper=source_text"), ("tenant=a",)))
    used = mappings.load(settings, "shop").with_options(("Title=source_text",), ("tenant=b",))
    assert used == SavedMapping(("Key=id", "Title=source_text"), ("tenant=a", "tenant=b"))
    with pytest.raises(ConfigError, match=r"no mapping 'shpo'.* has shop"):
        mappings.load(settings, "shpo")
    with pytest.raises(ConfigError, match="cannot name a mapping"):
        mappings.load(settings, "../shop")
