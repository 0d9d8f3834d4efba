"""A worker that is stopped past its session wakes up with an answer in hand, cannot commit it, and works again."""

from tests.scenarios.helpers import QUICK_SESSION, await_log, ids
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


def test_one_that_is_frozen_in_a_rebalance_keeps_no_partition(pipeline, sandbox):
    """The client reports no loss then. It joins again as a new member, with the partition that it was to keep."""
    pipeline.configure(kafka=QUICK_SESSION, worker={"drain": "2s"})
    sandbox.fail(action="hang")
    pipeline.start("classifier")
    zombie, group = pipeline.start("worker"), pipeline.topic("worker")
    jobs = [f"held {n}" for n in range(8)]
    pipeline.send(*map(failure, jobs))
    pipeline.wait_for(lambda: len(sandbox.calls()) == 8)

    def is_draining():
        members = pipeline.admin.describe_consumer_groups([group])[group].result().members
        return sorted(len(member.assignment.topic_partitions) for member in members) == [0, 1]

    successor = pipeline.start("worker")
    pipeline.wait_for(is_draining)
    zombie.freeze()
    sandbox.clear()
    pipeline.expect("success", 8)
    assert successor.terminate() == 0
    zombie.thaw()

    later = [f"later {n}" for n in range(8)]
    pipeline.send(*map(failure, later))
    pipeline.wait_for(lambda: set(later) <= set(ids(pipeline.read("success"))))
    assert ids(pipeline.read("success")) == jobs + later
