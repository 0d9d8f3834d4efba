"""The memory outlasts a lost disk, and a rollback or a purge takes an answer out of it."""

import shutil
from datetime import UTC, datetime

from tests.support.pipeline import failure

TEXT, OTHER = "The parcel left our warehouse this morning.", "The lid is sold apart from the box."


def test_a_text_is_paid_for_once_until_it_is_rolled_back_or_purged(pipeline, sandbox):
    def reused(text, *ids):
        pipeline.send(*(failure(id_, source_text=text) for id_ in ids))
        return sorted(pipeline.expect("success", id=id_)[0]["reused"] for id_ in ids)

    process = pipeline.start()
    assert reused(TEXT, *"abcdefgh") == [0] + [len(TEXT)] * 7
    assert reused(OTHER, "x") == [0]
    process.terminate()
    end_of_the_run = datetime.now(UTC).isoformat()
    for table in list(pipeline.folder.rglob("table")):
        shutil.rmtree(table)

    pipeline.start()
    assert reused(TEXT, *"ijkl") == [len(TEXT)] * 4
    assert len(sandbox.calls(TEXT)) == 1

    pipeline.cli("rollback", "--id", "l", "--yes")
    assert (reused(TEXT, *"mnop"), reused(OTHER, "y")) == ([0] + [len(TEXT)] * 3, [len(OTHER)])

    pipeline.cli("purge", "--id", "x", "--yes")
    assert reused(OTHER, "z") == [0]
    assert (len(sandbox.calls(TEXT)), len(sandbox.calls(OTHER))) == (2, 2)

    # A run's answers are withdrawn from the jobs that took them later, too.
    pipeline.cli("rollback", "--provider", "default", "--since", "1h", "--until", end_of_the_run, "--yes")
    assert {letter["id"] for letter in pipeline.read("dlq")} == {*"abcdefghijkl", "x", "y"}
