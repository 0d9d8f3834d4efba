"""A reviewer gets a sheet, decides in it, and the operator applies it. Each command is a process of its own."""

import json

import openpyxl

from tests.support.pipeline import failure


def test_decisions_typed_into_a_sheet_are_carried_out(pipeline, sandbox):
    pipeline.configure(masking={"patterns": [r"acct \d+"]})
    sandbox.fail(match="brand", action="unchanged")
    sandbox.fail(match="Pay the", action="drop_placeholder")
    sandbox.fail(match="job", status=400, times=3)
    pipeline.start()
    kept = "The brand of acct 12 is the same in every country of the world."
    pipeline.send(
        failure("kept", source_text=kept),
        failure("alone", source_text="That brand has the same name here and there."),
        failure("lost", source_text="Pay the rest into acct 34 before the end of the month."),
        *(failure(id_) for id_ in ("typed", "again", "drop")),
    )
    pipeline.expect("dlq", 6)
    pipeline.cli("dlq", "export", path := pipeline.folder / "review.xlsx")

    book = openpyxl.load_workbook(path)
    cells = {head.value: rest for head, *rest in book.active.columns}
    at = {cell.value: number for number, cell in enumerate(cells["id"])}
    for id_, decision in {"kept": "accept", "lost": "accept", "again": "redrive", "drop": "discard"}.items():
        cells["decision"][at[id_]].value = decision
    cells["translation"][at["typed"]].value = "Texto del trabajo, señor."
    book.save(path)

    applied = pipeline.cli("dlq", "apply", path, "--json", "--operator", "ana", input="y\n", status=1)
    assert f"Row {at['lost'] + 2} (lost) is left out. Its answer cannot be accepted." in applied.stderr
    assert applied.stderr.count("Go ahead?") == 1
    assert json.loads(applied.stdout)["applied"] == 4
    assert "Applied to 1 job" in pipeline.cli("dlq", "accept", "--reason", "review", "--yes").stdout

    done = {each["id"]: each for each in pipeline.expect("success", 4)}
    assert done.keys() == {"kept", "alone", "typed", "again"}
    assert (done["kept"]["translated_text"], done["kept"]["operator"]) == (kept, "ana")
    assert done["typed"]["translated_text"] == "Texto del trabajo, señor."
    assert len(pipeline.read("audit", kind="command", state="discarded")) == 1
