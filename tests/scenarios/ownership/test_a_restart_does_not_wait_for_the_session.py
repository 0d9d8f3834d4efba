"""Sessions and transactions here last far longer than any wait, so nothing can pass by waiting one out."""

import shutil
from contextlib import closing, contextmanager

import pytest
from confluent_kafka import Consumer

from tests.scenarios.helpers import await_log, ids, logged
from tests.support.pipeline import failure

REMOVED = "removed the member that the last process left behind"
LOST = "partitions lost; rejoining"


@pytest.fixture
def pipeline(pipeline):
    long = {"session.timeout.ms": 200_000, "transaction.timeout.ms": 200_000}
    pipeline.configure(kafka=long, providers={"default": {"timeout": "5m"}})
    return pipeline


def members(pipeline, role):
    group = pipeline.topic(role)
    return pipeline.admin.describe_consumer_groups([group])[group].result().members


@contextmanager
def place_taken(pipeline, role, topic):
    """A consumer with the instance id of the group's one member."""
    [member] = pipeline.wait_for(lambda: members(pipeline, role))
    same = {"group.id": pipeline.topic(role), "group.instance.id": member.group_instance_id}
    same |= {"partition.assignment.strategy": "cooperative-sticky", "enable.auto.commit": False}
    with closing(Consumer(pipeline.client | same | {"heartbeat.interval.ms": 100})) as twin:
        twin.subscribe([pipeline.topic(topic)])
        pipeline.wait_for(lambda: twin.poll(0.05) is None and twin.assignment())
        yield twin


def test_one_that_was_killed_while_it_gave_up_a_partition_leaves_none_without_an_owner(pipeline, sandbox):
    sandbox.fail(action="hang")
    killed = pipeline.start(state="kept")
    pipeline.send(*(failure(f"a{n}") for n in range(8)))
    pipeline.wait_for(lambda: len(sandbox.calls()) == 8)

    # A copy of the folder takes nobody's place. The first worker now drains a partition for it.
    shutil.copytree(pipeline.folder / "kept", pipeline.folder / "copy", ignore=shutil.ignore_patterns("table"))
    other = pipeline.start("worker", state="copy")
    pipeline.wait_for(lambda: sorted(len(m.assignment.topic_partitions) for m in members(pipeline, "worker")) == [0, 1])
    assert not logged(other, REMOVED)
    killed.kill()
    sandbox.clear()

    successor = pipeline.start(state="kept")
    pipeline.send(*(failure(f"b{n}") for n in range(8)))
    assert ids(pipeline.expect("success", 16)) == [f"{kind}{n}" for kind in "ab" for n in range(8)]
    assert sorted(line["group"] for line in logged(successor, REMOVED)) == ["classifier", "worker"]

    assert (successor.terminate(), other.terminate()) == (0, 0)
    assert members(pipeline, "worker") == members(pipeline, "classifier") == []


def test_a_member_whose_place_is_taken_joins_again(pipeline):
    run = pipeline.start()
    await_log(pipeline, run, "working", 2)
    for role, topic in [("worker", "control"), ("classifier", "failures")]:
        with place_taken(pipeline, role, topic) as twin:
            twin.unsubscribe()
            pipeline.wait_for(lambda twin=twin: twin.poll(0.05) is None and not twin.memberid())
    await_log(pipeline, run, LOST)
    pipeline.send(*map(failure, "abcdef"))
    assert ids(pipeline.expect("success", 6)) == list("abcdef")


def test_a_classifier_whose_place_is_taken_commits_nothing_for_the_partition_that_it_lost(pipeline):
    """The client drops its assignment with no callback. Slow heartbeats let the classifier route records first."""
    run = pipeline.start("classifier", config={"kafka": {"heartbeat.interval.ms": 2000}})
    await_log(pipeline, run, "classifier assigned")
    with place_taken(pipeline, "classifier", "failures") as twin:
        for number in (0, 1):
            pipeline.send(failure(f"on {number}"), partition=number)
        pipeline.wait_for(lambda: (twin.poll(0.05), len(logged(run, "classifier assigned")) == 2)[1])
        [own] = logged(run, "classifier assigned")[1]["partitions"]
        pipeline.send(failure("later"), partition=own)
        pipeline.expect("audit", id="later")

        assert ids(pipeline.read("audit")) == ["later", f"on {own}"]
