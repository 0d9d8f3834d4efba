"""An operator finds dead letters, labels them and clears each in its own way, with nothing but the commands."""

from streams.local.sandbox.pseudo import translate
from tests.operations import commands
from tests.support.pipeline import failure


def test_dead_letters_are_found_labelled_redriven_resolved_and_discarded(pipeline, sandbox):
    pipeline.configure(topics={"format": "avro"}, providers={"default": {"price_per_million_chars": 20_000.0}})
    sandbox.fail(match="job", status=400)
    pipeline.start()
    pipeline.send(*(failure(name, tenant="acme") for name in ("fix", "type", "drop")), b"\xff not an event")
    pipeline.expect("dlq", 4)

    def cli(*arguments, **options):
        return commands.document(pipeline, *arguments, env={"RETRANSLATE_OPERATOR": "on-call"}, **options)

    listed = cli("dlq", "list")
    assert sorted((e["reason"], e["id"]) for e in listed if e["id"]) == [
        ("permanent", i) for i in ("drop", "fix", "type")
    ]
    assert [e["reason"] for e in listed if not e["id"]] == ["unreadable"]

    unconfirmed = commands.run(pipeline, "dlq", "redrive", "--tenant", "acme", status=2)
    assert "3 dead letters: 50 characters, costing 1.00. Causes: refused by the provider (3)." in unconfirmed.stderr
    assert cli("dlq", "label", "vendor", "--tenant", "acme", input="y\n")["applied"] == 3
    assert cli("dlq", "redrive", "--id", "fix", "--text", "Mended.", "--language-to", "FR", "--yes")["applied"] == 1
    damaged = commands.run(pipeline, "dlq", "resolve", "--id", "type", "--text", "A {mano}.", "--yes", status=2)
    assert "adds “{mano}”. Correct it, or add --skip-checks" in damaged.stderr
    (typed := pipeline.folder / "typed.txt").write_bytes("\ufeffA mano,\r\nseñor.\r\n".encode())
    assert cli("dlq", "resolve", "--id", "type", "--text-file", typed, "--yes")["applied"] == 1
    assert cli("dlq", "discard", "--id", "drop", "--reason", "obsolete", "--yes")["applied"] == 1
    assert cli("trace", "drop")[0]["standing"] == "Discarded: obsolete"
    closed = cli("dlq", "discard", "--all", "--note", "Not wanted.", "--yes")
    assert (closed["applied"], closed["refused"], closed["unanswered"]) == (1, [], 0)

    done = {each["id"]: each["translated_text"] for each in pipeline.expect("success", 2)}
    assert done == {"fix": translate("Mended.", "fr"), "type": "A mano,\nseñor."}
    assert len(sandbox.calls("job")) == 3  # the redrive that nobody confirmed sent nothing
    assert {each["operator"] for each in pipeline.read("audit", kind="command")} == {"on-call"}
    status = cli("status")
    assert status["jobs"] == {"pending": 0, "retrying": 0, "dlq": 0, "success": 2, "discarded": 2}
    assert [(each["characters"], each["cost"]) for each in status["spend"]] == [(7, 0.14)]
    [story] = cli("trace", "fix")
    kinds = ["scheduled", "attempt", "dlq", "command", "command", "attempt", "success"]
    assert [line["kind"] for line in story["timeline"]] == kinds
    assert story["labels"] == ["vendor"]

    [ledger] = pipeline.folder.glob("state/*/ledger.db")
    for file in ledger.parent.glob("ledger.db*"):
        file.unlink()
    assert (cli("status")["spend"], cli("trace", "fix")) == (status["spend"], [story])
