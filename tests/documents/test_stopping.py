"""A timeout stops the wait, stops the work, and leaves nothing deliverable."""

import asyncio
import sys
import time

import psutil
import pytest

from streams.documents import artifacts
from streams.local.process import Child
from tests.documents.support import content, files, noted, running, stubborn_parser
from tests.support.processes import alive
from tests.support.waiting import wait_for

pytestmark = [pytest.mark.anyio, pytest.mark.skipif(sys.platform != "linux", reason="needs a subreaper")]

WORKER = """
import asyncio, pathlib, sys
from tests.documents.support import Bench, stubborn_parser
bench = Bench(pathlib.Path(sys.argv[1]))
bench.options["parsers"] = {".own": stubborn_parser(sys.argv[2])}
asyncio.run(bench.run(bench.put("a.own", "Words"), deadline_s=float(sys.argv[3])))
"""


@pytest.fixture
def pids(bench, tmp_path):
    bench.options["parsers"] = {".own": stubborn_parser(tmp_path / "pids")}
    return tmp_path / "pids"


def keeper():
    [found] = [child for child in alive(psutil.Process().children()) if "streams.documents.keeper" in child.cmdline()]
    return found


async def started(bench, pids, **fields):
    task = asyncio.create_task(bench.run(bench.put("a.own", "Words"), **fields))
    await asyncio.to_thread(wait_for, lambda: len(running(pids)) == 3)
    return task


async def test_the_deadline_ends_a_tree_that_ignores_sigterm_and_has_left_its_session(bench, pids):
    failure = await (await started(bench, pids, deadline_s=1, attempt_id="first"))
    assert running(pids) == []
    facts = failure.timeout
    assert (failure.failure_class, failure.code, failure.possibly_billed) == ("transient", "timeout", False)
    assert (facts.stage, facts.stop_requested, facts.stop_confirmed, facts.artifact_id) == (
        "parse",
        True,
        True,
        "first",
    )
    assert facts.elapsed_s >= facts.deadline_s == 1
    assert "needs attention" in failure.advice
    assert (bench.sent, files(bench.output), files(bench.scratch)) == ([], [], [])


async def test_a_parser_is_asked_to_end_before_it_is_killed(bench, tmp_path):
    bench.options["stop_grace"] = 20
    script = f"trap 'touch {tmp_path}/asked; exit 0' TERM; echo Half; sleep 60 & wait"
    bench.options["parsers"] = {".own": ("sh", "-c", script, "{input}")}
    failure = await bench.run(bench.put("a.own", "Words"), deadline_s=1)
    assert (tmp_path / "asked").exists()
    assert (failure.timeout.stop_confirmed, bench.sent) == (True, [])


async def test_cancelling_an_attempt_ends_its_tree_before_the_cancellation_passes(bench, pids):
    task = await started(bench, pids)
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert (running(pids), files(bench.scratch)) == ([], [])


async def test_a_parser_that_succeeds_leaves_no_helper_behind(bench, pids):
    script = f"setsid sleep 60 & echo $! > {pids}; echo Words"
    bench.options["parsers"] = {".own": ("sh", "-c", script, "{input}")}
    content(await bench.run(bench.put("a.own", "Words")))
    assert (len(noted(pids)), running(pids)) == (1, [])


@pytest.mark.parametrize(("blow", "deadline_s"), [("kill", 100), ("freeze", 1)])
async def test_no_parser_outlives_a_killed_worker_or_the_deadline_of_a_frozen_one(pids, tmp_path, blow, deadline_s):
    worker = Child([sys.executable, "-c", WORKER, str(tmp_path), str(pids), str(deadline_s)], tmp_path / "log")
    try:
        wait_for(lambda: len(running(pids)) == 3)
        tree = psutil.Process(worker.pid).children(recursive=True)
        parsers = [process for process in tree if process.pid in noted(pids)]
        getattr(worker, blow)()
        wait_for(lambda: not alive(parsers), 10)
        assert len(parsers) == 3
    finally:
        worker.close()
    wait_for(lambda: not alive(tree), 10)


async def test_a_stop_that_nobody_could_check_is_not_confirmed(bench, pids, monkeypatch):
    monkeypatch.setattr("streams.documents.runner._DRAIN_S", 0.2)
    task = await started(bench, pids, deadline_s=1)
    frozen = keeper()
    frozen.suspend()
    try:
        facts = (await task).timeout
        assert (facts.stop_requested, facts.stop_confirmed, len(running(pids))) == (True, False, 3)
    finally:
        frozen.resume()
    await asyncio.to_thread(wait_for, lambda: not running(pids))


async def test_a_killed_keeper_costs_one_attempt_and_its_group_is_killed(bench, pids):
    bench.options["parsers"] = {".own": ("sh", "-c", f"echo $$ > {pids}; exec sleep 60", "{input}")}
    task = asyncio.create_task(bench.run(bench.put("a.own", "Words")))
    parser = psutil.Process((await asyncio.to_thread(wait_for, lambda: noted(pids)))[0])
    keeper().kill()
    assert ((await task).failure_class, task.result().code) == ("transient", "document_parser_interrupted")
    wait_for(lambda: not alive([parser]), 10)


async def test_a_call_to_the_provider_is_cancelled_and_its_stop_is_not_claimed(bench):
    cancelled = asyncio.Event()

    async def hang(blocks, format):
        try:
            await asyncio.Event().wait()
        finally:
            cancelled.set()

    facts = (await bench.run(bench.put("a.txt", "Words"), translate=hang, deadline_s=1)).timeout
    assert (facts.stage, facts.stop_requested, facts.stop_confirmed) == ("translate", True, False)
    assert cancelled.is_set()


async def test_a_valid_artifact_that_comes_late_is_timed_out_and_removed(bench, monkeypatch):
    publish, published, deadline = artifacts.publish, [], time.monotonic() + 1.1

    def slow_disk(verified, destination, attempt):
        time.sleep(max(0, deadline - time.monotonic()))
        publish(verified, destination, attempt)
        published.append(destination)

    monkeypatch.setattr(artifacts, "publish", slow_disk)
    failure = await bench.run(bench.put("a.txt", "Words"), deadline_s=1)
    assert (failure.timeout.stage, len(published), files(bench.output)) == ("verify", 1, [])
