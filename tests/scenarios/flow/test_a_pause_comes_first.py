"""A command is obeyed before any call, however long it has waited and however full the table is."""

from streams.core.job import Command
from streams.wire.internal import encode_input
from tests.scenarios.helpers import await_log
from tests.support.pipeline import failure


def order(pipeline, action):
    pipeline.send(encode_input(Command(id=action, action=action, operator="test", provider="default")), topic="control")


def test_a_pause_that_was_written_while_no_worker_ran_and_a_resume_behind_a_full_table(pipeline, sandbox):
    slow = {"providers": {"default": {"requests_per_second": 0.01}}}
    pipeline.configure(topics={"partitions": 1}, worker={"max_backlog": 100})
    run = pipeline.start(config=slow)
    pipeline.send(*(failure(n, metadata={"ballast": "x" * 10_000}) for n in range(600)))
    pipeline.expect("audit", 600, kind="scheduled")
    pipeline.expect("success", 1)
    assert run.terminate() == 0
    order(pipeline, "pause")

    run = pipeline.start()
    assert 100 <= await_log(pipeline, run, "working")[0]["unfinished"] < 500
    pipeline.expect("audit", 1, kind="command")
    assert len(sandbox.calls()) == 1

    order(pipeline, "resume")
    pipeline.expect("success", 600)
