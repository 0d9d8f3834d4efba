"""Last night's failures, as someone saved them, are translated once and every one is accounted for."""

import json

import openpyxl

from tests.importing.support import workbook
from tests.operations import commands
from tests.support.postgres import ledger_url, postgres  # noqa: F401

ROWS = [
    ["Failed translations, night of 1 March"],
    [],
    ["ID", "Body", "Target Language", "Error Code", "Notes"],
    [7, "Your parcel is on its way.", "ES", 504, "asked twice"],
    [],
    ["0120", "Größe wählen", None, "429"],
    ["0121", "This one always fails.", "es", 503],
    ["0122", None, "es", 504],
    [7, "Your parcel is on its way.", "es", 502],
]


def test_a_messy_spreadsheet_ends_in_a_clean_reconcile(pipeline, sandbox, tmp_path, ledger_url):  # noqa: F811
    pipeline.configure(ledger={"url": ledger_url}, retry={"max_attempts": 1})
    pipeline.start()
    sandbox.fail(match="always fails", status=500)
    source = workbook(tmp_path / "night.xlsx", {"A4": "0000", "A9": "0000"}, readme=[["See next"]], failures=ROWS)
    command = ["import", source, "--map", "Body=source_text", "--set", "language_to=fr", "--json"]

    first = json.loads(pipeline.cli(*command, "--wait", "--save-mapping", "night", input="y\n").stdout)
    assert first["ended"] == {"success": 2, "dlq": 1}
    assert (first["sent"], first["characters"], first["left_out"]) == (3, 60, {"repeated": 1})
    assert [row["line"] for row in first["rejected_rows"]] == [8]

    done = pipeline.expect("success", 2)
    assert {(each["id"], each["language_to"]) for each in done} == {("0007", "es"), ("0120", "fr")}
    assert {each["import_id"] for each in done} == {first["import_id"]}
    pipeline.expect("dlq", 1, id="0121")

    # With only an address, as in the README, an admin client has no warning in its queue, and counts as false.
    pipeline.configure(kafka=dict.fromkeys(pipeline.config["kafka"].keys() - {"bootstrap.servers"}))
    again = json.loads(commands.run(pipeline, "import", source, "--mapping", "night", "--json").stdout)
    assert (again["sent"], again["left_out"]) == (0, {"succeeded": 2, "dead_reopenable": 1, "repeated": 1})
    assert len(pipeline.records("failures")) == 3

    [dead] = commands.document(pipeline, "dlq", "list", "--import", first["import_id"])
    assert dead["id"] == "0121"
    report = commands.document(pipeline, "reconcile")
    assert [report[name] for name in ("ok", "records", "success", "dead_letters", "pending")] == [True, 3, 2, 1, 0]

    commands.run(pipeline, "rollback", "--id", "0120", "--yes")
    pipeline.cli("export", tmp_path / "back.xlsx", "--import", "last")
    header, *rows = openpyxl.load_workbook(tmp_path / "back.xlsx").active.values
    assert list(header) == [*ROWS[2], "translated_text", "status", "reason"]
    parcel = next(each["translated_text"] for each in done if each["id"] == "0007")
    assert [(row[0], row[5], row[6]) for row in rows] == [
        *((7, parcel, "success"), ("0120", None, "dlq"), ("0121", None, "dlq"), ("0122", None, "rejected")),
        (7, parcel, "success"),
    ]
    [success] = commands.run(pipeline, "export", "-", "--format", "jsonl").stdout.splitlines()
    assert json.loads(success)["translated_text"] == parcel

    (tmp_path / "bad.csv").write_text("id,source_text,language_to\n9,It always fails.,es\n")
    assert "No row was translated" in pipeline.cli("import", tmp_path / "bad.csv", "--yes", "--wait", status=1).stderr
