"""A worker that is stopped past its session wakes up with an answer in hand, cannot commit it, and works again."""

from tests.scenarios.helpers import await_log, ids
from tests.support.pipeline import failure


def test_the_zombie_adds_no_success_and_sends_nothing_that_it_had_recorded(pipeline, sandbox):
    pipeline.configure(providers={"default": {"concurrency": 2}})
    pipeline.start("classifier")
    zombie = pipeline.start("worker")
    pipeline.send(failure("warm"))
    pipeline.expect("success", 1)
    sandbox.fail(match="job held", action="hang")
    jobs = [f"held {n}" for n in range(6)]
    pipeline.send(*map(failure, jobs))
    pipeline.wait_for(lambda: len(sandbox.calls("job held")) == 2)

    zombie.freeze()
    sandbox.clear()
    successor = pipeline.start("worker")
    pipeline.expect("success", 7)
    calls = len(sandbox.calls())
    zombie.thaw()
    await_log(pipeline, zombie, "partitions lost; rejoining")
    assert successor.terminate() == 0

    later = [f"later {n}" for n in range(6)]
    pipeline.send(*map(failure, later))
    assert ids(pipeline.expect("success", 13)) == [*jobs, *later, "warm"]
    assert sorted(call.text for call in sandbox.calls()[calls:]) == [f"Text of job {each}." for each in later]
    assert len(sandbox.calls("job held")) == len(jobs) + 2
    assert len(pipeline.read("audit", kind="interrupted")) >= 2
