"""Jobs wait ten minutes on a spent quota, and no worker has read them yet. Each command is a process of its own."""

import json

from tests.operations import commands
from tests.support.pipeline import failure


def test_jobs_in_their_first_tier_are_moved_hurried_cancelled_and_resolved(pipeline, sandbox):
    def cli(*arguments):
        return json.loads(pipeline.cli("jobs", *arguments, "--json").stdout)

    def standings():
        return {n: commands.document(pipeline, "trace", n)[0]["standing"] for n in ("drop", "done")}

    spare = pipeline.config["providers"]["default"] | {"price_per_million_chars": 1000.0}
    pipeline.configure(providers={"spare": spare}, retry={"tiers": ["200ms", "10m"]})
    pipeline.start()
    many = [failure(str(number), tenant="acme", error_code=456) for number in range(200)]
    others = [failure(name, error_code=456) for name in ("soon", "drop", "done", "left")]
    pipeline.send(*many, *others)
    pipeline.expect("audit", 204, kind="scheduled")

    listed = cli("list", "--tenant", "acme")
    assert [(each["provider"], each["tier"]) for each in listed] == [("default", "retry-10m")] * 200
    moved = cli("move", "--tenant", "acme", "--to-provider", "spare", "--yes")
    assert (moved["applied"], moved["characters"]) == (200, sum(len(each["source_text"]) for each in many))
    assert cli("hurry", "--id", "soon", "--yes")["applied"] == 1
    assert cli("cancel", "--id", "drop", "--note", "Out of stock.", "--yes")["applied"] == 1
    resolved = {"id": "done", "language_to": "es", "source_text": others[2]["source_text"], "resolved": True}
    pipeline.send(resolved)
    pipeline.expect("audit", kind="discarded", id="done")
    pipeline.expect("success", 200, provider="spare")
    pipeline.expect("success", id="soon", provider="default")

    pipeline.send(resolved, failure("drop"), failure("done"), resolved | failure("soon"))
    pipeline.expect("audit", 4, kind="duplicate")
    assert (len(sandbox.calls("job")), pipeline.read("dlq")) == (201, [])
    before = standings()
    assert before["drop"] == "Discarded: Out of stock."
    assert before["done"] == "Discarded: Its producer has the translation."
    commands.run(pipeline, "ledger", "rebuild", "--yes")
    assert standings() == before
    assert [each["id"] for each in commands.document(pipeline, "jobs", "list")] == ["left"]
    assert commands.document(pipeline, "trace", "0")[0]["provider"] == "spare"
    commands.run(pipeline, "reconcile")  # it exits 1 if a record is missing
    assert "is unfinished now" in commands.run(pipeline, "jobs", "hurry", "--id", "drop", status=1).stderr
