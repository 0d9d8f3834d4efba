"""The ledger against real topics: several readers, lost records, rebuilds, and topics that are not its own."""

from concurrent.futures import wait
from contextlib import ExitStack

import pytest
from confluent_kafka import OFFSET_END, TopicPartition
from msgspec.structs import replace

from streams.config.ledger import LedgerSettings
from streams.config.load import load
from streams.core.table import JOB, ROW
from streams.errors import ConfigError, RetranslateError
from streams.kafka import clients
from streams.ledger.filters import JobFilter
from streams.ledger.ledger import Ledger
from streams.ledger.queries import dead_letters, jobs
from streams.ledger.queries.overview import overview, provider_states
from streams.local.process import free_ports
from streams.operations.commands import plans, purge, sending
from streams.wire.avro import MARKER
from tests.ledger.world import BUSY, REFUSED, World, feed
from tests.operations import commands
from tests.support.pipeline import Pipeline, failure


def publish(pipeline, world):
    for topic in dict(world.records):
        pipeline.send(*(value for name, value in world.records if name == topic), topic=topic, partition=0)
    world.records.clear()


def expire(pipeline, *topics):
    """What retention does in the end."""
    places = [TopicPartition(pipeline.topic(topic), number, OFFSET_END) for topic in topics for number in range(2)]
    for done in wait(pipeline.admin.delete_records(places).values()).done:
        done.result()


def settings_of(pipeline, **tables):
    pipeline.configure(**tables)
    pipeline.setup()
    return load(pipeline.config_path, {})


def test_two_projectors_count_each_event_once_even_across_a_rebuild(pipeline, ledger_url):
    settings = settings_of(pipeline, ledger={"url": ledger_url})
    world = World(settings)
    with ExitStack() as stack:
        one, two = (stack.enter_context(Ledger(settings)) for _ in range(2))
        slow, fast = (stack.enter_context(each.projector()) for each in (one, two))

        def read_on(*projectors):
            for projector in projectors:
                projector.refresh_ends()
            for projector in projectors:
                while projector.behind:
                    projector.step(0.1)

        for number in range(20):
            world.call(world.report(str(number), BUSY, source_text="12345"))
        publish(pipeline, world)
        pipeline.send(b"Not an outcome.", b"{}", b"[" * 100_000, None, topic="audit")
        read_on(fast, slow)
        now = overview(one)
        assert (now.jobs["success"], now.events["attempt"], now.spend["default"].characters) == (20, 40, 100)

        world.classify("after")
        publish(pipeline, world)
        slow.refresh_ends()
        with two.projector(afresh=True):  # emptied, and left before it has read anything
            pass
        while slow.behind:
            slow.step(0.1)
        assert overview(one).events == now.events | {"scheduled": 21}


def test_a_rebuild_after_the_audit_has_expired_keeps_states_labels_pauses_and_purges(pipeline, sandbox, ledger_urls):
    settings = settings_of(pipeline)
    sandbox.fail(match="job", status=400)
    pipeline.start("classifier", "worker")
    names = ("open", "closed", "resolved", "waits", "purged")
    pipeline.send(*map(failure, names))
    pipeline.expect("dlq", 5)

    def states(ledger):
        found = [entry for name in names for entry in jobs.find(ledger, name)]
        return [(entry.status, entry.round, entry.labels, entry.note, entry.purged) for entry in found]

    with ExitStack() as stack:
        left_behind = stack.enter_context(Ledger(settings))
        rebuilt = [stack.enter_context(Ledger(replace(settings, ledger=LedgerSettings(url=u)))) for u in ledger_urls]
        for ledger in (left_behind, *rebuilt):
            ledger.catch_up()
        for plan in [
            plans.label(ledger, JobFilter(ids=("open",)), ["vendor"]),
            plans.discard(ledger, JobFilter(ids=("closed",)), "Not wanted."),
            plans.resolve(ledger, JobFilter(ids=("resolved",)), "A mano."),
            plans.pause(settings, None, "Bad model."),
            plans.redrive(ledger, JobFilter(ids=("waits",))),
            purge.plan(ledger, None, ("purged",)).plan,
        ]:
            sent = sending.send(ledger, plan, "on-call")
        assert sending.wait(ledger, sent).applied == 1
        pipeline.expect("audit", 7, kind="command")
        expire(pipeline, "audit", "success")

        left_behind.catch_up()
        for each in rebuilt:
            each.rebuild()

        for each in (*rebuilt, left_behind):
            assert states(each) == [
                ("dlq", 1, ("vendor",), None, False),
                ("discarded", 1, (), "Not wanted.", False),
                ("success", 2, (), None, False),
                ("pending", 2, (), None, False),
                ("discarded", 1, (), "Purged.", True),
            ]
            assert [entry.source_text for entry in dead_letters.each(each)] == ["Text of job open."]
            assert "Text of job" not in repr(jobs.find(each, "purged"))
            assert [(p.state, p.why) for p in provider_states(each)] == [("paused", "Bad model.")]
            assert overview(each).jobs == {"pending": 1, "retrying": 0, "dlq": 1, "success": 1, "discarded": 2}

        expire(pipeline, "dlq")
        for each in rebuilt:
            each.rebuild()
            [entry] = dead_letters.each(each)
            assert (entry.reason, entry.source_text, entry.labels) == ("permanent", "Text of job open.", ("vendor",))


def test_the_old_dead_letter_of_a_job_that_the_table_has_forgotten_stays_closed(ledger, world):
    forgotten = world.command(world.report("a", REFUSED), "purge")
    in_a_tier = world.classify("b").job.key
    for topics in (["dlq"], ["audit"], ["dlq"]):
        feed(ledger, [record for record in world.records if record[0] in topics], before_seed=True)
        assert forgotten not in jobs.known(ledger, [forgotten])
    assert jobs.known(ledger, [in_a_tier])[in_a_tier].status == "pending"


def test_a_ledger_belongs_to_one_pipeline(pipeline, kafka, sandbox, tmp_path):
    settings = settings_of(pipeline, ledger={"url": f"sqlite:///{tmp_path}/named.db"})
    world = World(settings)
    with Ledger(settings) as named, Ledger(replace(settings, ledger=None)) as cache:
        world.classify("old")
        publish(pipeline, world)
        for each in (named, cache):
            each.catch_up()
            assert overview(each).jobs["pending"] == 1

    (tmp_path / "other").mkdir()
    with (
        Pipeline(kafka.bootstrap, sandbox.url, tmp_path / "other") as other,
        Ledger(replace(settings_of(other), ledger=settings.ledger)) as foreign,
        pytest.raises(ConfigError, match=f"belongs to the prefix '{pipeline.prefix}'"),
    ):
        foreign.catch_up(stale_ok=True)

    wait(pipeline.admin.delete_topics([pipeline.topic("audit")]).values())
    pipeline.wait_for(lambda: pipeline.topic("audit") not in pipeline.admin.list_topics(timeout=10).topics)
    commands.run(pipeline, "setup")
    with Ledger(settings) as named, Ledger(replace(settings, ledger=None)) as cache:
        with pytest.raises(ConfigError, match="deleted topics"):
            named.catch_up()
        cache.catch_up()
        assert overview(cache).jobs["pending"] == 0
    assert commands.document(pipeline, "ledger", "rebuild", "--yes") == {"jobs": 0}


def test_a_table_that_a_newer_version_wrote_gets_a_sentence(pipeline):
    newer = MARKER + bytes(20)
    for kind in (ROW, JOB):
        pipeline.send(newer, topic="dedupe-changelog", key=kind + b"a", partition=0)
    for command in (["status"], ["table", "export", pipeline.folder / "table.gz"]):
        assert "newer retranslate has written there" in commands.run(pipeline, *command, status=1).stderr


def test_without_kafka_it_answers_only_if_asked_to_and_says_that_it_is_stale(pipeline, monkeypatch):
    settings = settings_of(pipeline)
    with Ledger(settings) as ledger:
        current = ledger.catch_up()
    assert not current.stale

    monkeypatch.setattr(clients, "_CONNECT_TIMEOUT_S", 0.2)
    with Ledger(replace(settings, kafka={"bootstrap.servers": f"127.0.0.1:{free_ports(1)[0]}"})) as ledger:
        with pytest.raises(RetranslateError, match="Cannot reach Kafka"):
            ledger.catch_up()
        stale = ledger.catch_up(stale_ok=True)
    assert (stale.stale, stale.as_of_ms) == (True, current.as_of_ms)
    assert "Cannot reach Kafka" in stale.problem
