"""Health is the worst thing that is true, and is the same in `status`, the console and the metrics."""

import html
import json
import re
from contextlib import closing

import httpx
import pytest
from msgspec.structs import replace

from streams.clock import now_ms
from streams.config.ledger import NotifySettings
from streams.core import events
from streams.core.calls import Failure
from streams.core.job import Command
from streams.core.lifecycle.commands import outcome
from streams.kafka import clients
from streams.kafka.groups import Groups, GroupWatcher
from streams.ledger import notify
from streams.ledger.ledger import Ledger
from streams.ledger.queries.health import Evidence, health, judge
from streams.ledger.queries.overview import ProviderStatus, overview, provider_states
from streams.ledger.records import Entry
from streams.sink import watching
from streams.sink.watching import SinkState
from tests.console.support import mark_current
from tests.ledger.test_following_kafka import expire, settings_of
from tests.ledger.webhook import Webhook
from tests.ledger.world import REFUSED, World, feed, settings_for
from tests.monitoring.support import ANY_PORT, Endpoint
from tests.operations import commands
from tests.sink.shop import STATEMENTS, Shop, success
from tests.support.pipeline import failure

TOO_MANY = Failure("rate_limited", "429", "Slow down.")
RUNNING = Groups(seen_ms=0, has_classifier=True, has_worker=True, unread=0)
WELL = Evidence(
    now_ms=1_000_000,
    is_stale=False,
    groups=RUNNING,
    problem=None,
    providers=[],
    jobs={"pending": 1},
    died=0,
    translated=0,
    just_now={},
    oldest_overdue=None,
    sinks=[],
)
OLD_BACKLOG = replace(RUNNING, unread=9, unread_for_long=9)


def overdue(seconds):
    return Entry(job_key="k", characters=5, due_ms=WELL.now_ms - 1000 * seconds)


def test_each_trouble_outranks_those_before_it():
    seen = WELL
    for state, change in [
        ("healthy", {}),
        ("unknown", {"groups": None}),
        ("late", {"oldest_overdue": overdue(91)}),
        ("paused", {"providers": [ProviderStatus("a", "paused")]}),
        ("undelivered", {"sinks": [SinkState("shop", 0)]}),
        ("dying", {"died": 10, "translated": 9}),
        ("unread", {"groups": OLD_BACKLOG}),
        ("throttled", {"providers": [ProviderStatus("a", "paused"), ProviderStatus("b", "throttled")]}),
        ("held", {"providers": [ProviderStatus("a", "held"), ProviderStatus("b", "throttled")]}),
        ("stopped", {"groups": replace(RUNNING, has_worker=False)}),
        ("stopped", {"groups": replace(RUNNING, has_classifier=False)}),
        ("unknown", {"is_stale": True}),
    ]:
        verdict = judge(seen := replace(seen, **change), settings_for(None))
        assert (verdict.state, verdict.is_healthy) == (state, state == "healthy")


@pytest.mark.parametrize(
    ("change", "state"),
    [
        ({"jobs": {}}, "idle"),
        ({"oldest_overdue": overdue(90)}, "healthy"),
        ({"died": 9}, "healthy"),
        ({"died": 10, "translated": 10}, "healthy"),
        ({"groups": replace(RUNNING, unread=9), "jobs": {}}, "healthy"),
        ({"groups": OLD_BACKLOG, "just_now": {"scheduled": 1}}, "healthy"),
        ({"groups": replace(RUNNING, unread=1), "just_now": {"scheduled": 1, "registry_down": 1}}, "unread"),
        ({"just_now": {"registry_down": 1}}, "healthy"),
    ],
)
def test_what_is_just_short_of_a_trouble(change, state):
    assert judge(replace(WELL, **change), settings_for(None)).state == state


def test_a_provider_is_throttled_from_a_refusal_until_another_answer_or_until_no_job_waits_for_it(ledger, world):
    mark_current(ledger)
    world.call(world.report("before"))
    first, second = world.report("a", TOO_MANY), world.report("b", TOO_MANY)
    feed(ledger, world.records[::-1])
    assert "Every call to default (429) is refused for its rate limit" in health(ledger).sentence

    world.call(first)
    world.feed(ledger)
    assert provider_states(ledger)[0].state == "ok"
    world.call(second, TOO_MANY)
    world.feed(ledger)
    assert (provider_states(ledger)[0].state, provider_states(ledger)[0].since_ms) == ("throttled", world.now_ms)
    world.command(second, "cancel", note="No.")
    world.feed(ledger)
    assert health(ledger).state == "healthy"


def test_one_refusal_is_no_throttling_until_it_is_repeated_or_its_job_has_waited_long(ledger, monkeypatch):
    world = World(ledger.settings, now_ms() - 60_000)
    key = world.report("a", TOO_MANY)
    world.feed(ledger)

    def state_after(seconds):
        monkeypatch.setattr("streams.ledger.queries.overview.now_ms", lambda: world.now_ms + 1000 * seconds)
        return provider_states(ledger)[0].state

    assert [state_after(seconds) for seconds in (0, 10, 30)] == ["ok", "ok", "throttled"]
    world.call(key, TOO_MANY)
    world.feed(ledger)
    assert state_after(0) == "throttled"


def test_a_hold_lasts_while_any_worker_has_it_and_while_none_runs(ledger, world):
    def after(kind, partitions, ago_ms=0):
        event = events.notice(kind, str(len(world.records)), now_ms() - ago_ms)
        world.emit(replace(event, provider="default", partitions=partitions, failure_class="auth", error_code="401"))
        world.feed(ledger)
        return health(ledger).state, notify.send(ledger, NotifySettings(webhook=webhook.url))

    with Webhook() as webhook:
        mark_current(ledger, has_worker=False)
        assert after("held", [0, 1], ago_ms=3_600_000) == ("stopped", True)
        assert provider_states(ledger)[0].state == "held"
        assert "default (401) were on hold" in health(ledger).sentence
        mark_current(ledger)
        assert after("held", [0]) == ("held", True)
        assert after("held", [1]) == ("held", False)
        assert after("resumed", [0]) == ("held", False)
        assert after("resumed", [1]) == ("idle", True)
        assert after("held", []) == ("held", True)  # from a worker of release 0.1.0
        assert after("resumed", [0]) == ("idle", True)


def test_only_the_jobs_of_a_provider_that_is_not_paused_are_overdue(ledger, world):
    world.classify("paused")
    world.classify("late", provider="cheap")
    answer = outcome(Command(id="c", action="pause", operator=""), True, partition=0)
    world.emit(replace(events.notice("command", "c", world.now_ms), provider="default", command=answer))
    world.feed(ledger)

    now = overview(ledger)
    assert (now.tiers[0].overdue, now.tiers[0].paused, now.oldest_overdue.id) == (1, 1, "late")


def test_status_the_console_and_the_metrics_follow_a_pipeline_that_is_throttled_held_stopped_and_mended(
    pipeline, sandbox
):
    pipeline.configure(metrics=ANY_PORT, sink={"url": f"sqlite:///{pipeline.folder}/shop.db"})
    run = pipeline.start("classifier", "worker")
    metrics = Endpoint.of(pipeline, pipeline.start("ledger"))
    console = pipeline.spawn("console", "--listen=127.0.0.1:0")
    [link] = pipeline.wait_for(lambda: re.findall(r"Console: +(\S+)\n", console.output()))

    with httpx.Client(trust_env=False, verify=False, follow_redirects=True) as browser:

        def everywhere(state, words):
            pipeline.wait_for(lambda: metrics.value("health", state=state) == 1)
            pipeline.wait_for(lambda: words in html.unescape(browser.get(link).text))
            status = commands.document(pipeline, "status")
            assert (status["health_state"], words in status["health"]) == (state, True)

        sandbox.fail(match="job", status=429)
        pipeline.send(failure("a"))
        everywhere("throttled", "default (429) is refused for its rate limit")
        sandbox.api.api_key = "another"
        sandbox.clear()
        everywhere("held", "refuses the key")
        run.terminate()
        pipeline.send(*(failure(str(number)) for number in range(75)))
        everywhere("stopped", "75 failure events unread. Calls to default (401) were on hold")
        assert json.loads(pipeline.cli("status", "--json").stdout)["healthy"] is False
        sandbox.api.api_key = None
        pipeline.start("classifier", "worker")
        pipeline.expect("audit", 1, kind="resumed")
        everywhere("undelivered", "has not caught up yet")
        pipeline.start("sink")
        everywhere("healthy", "no provider is held")


def test_unread_events_are_counted_from_the_first_that_is_left_and_by_their_age(pipeline):
    settings = settings_of(pipeline)
    pipeline.send(failure("deleted"))
    expire(pipeline, "failures")
    producer = clients.producer(settings)
    for ago_ms in (600_000, 600_000, 0):
        producer.produce(pipeline.topic("failures"), b"{}", partition=0, timestamp=now_ms() - ago_ms)
    producer.flush()

    with closing(GroupWatcher(settings, pipeline.admin)) as watcher:
        seen = watcher.look()
    assert (seen.has_classifier, seen.has_worker, seen.unread, seen.unread_for_long) == (False, False, 3, 2)


def test_an_old_refusal_says_nothing_of_a_job_that_waits_for_its_first_call(ledger, world):
    refused = world.report("refused", TOO_MANY)
    world.report("waits", retry_after=86_400)
    world.feed(ledger)
    assert provider_states(ledger)[0].state == "throttled"
    world.command(refused, "cancel", note="No.")
    world.feed(ledger)
    assert provider_states(ledger)[0].state == "ok"


def test_the_pause_of_a_provider_that_has_left_the_configuration_counts_only_while_it_has_jobs(ledger):
    world = World(settings_for(None, providers={"old": {"kind": "http", "url": "http://127.0.0.1:8089"}}))
    key = world.report("a", provider="old")
    answer = outcome(Command(id="c", action="pause", operator=""), True, partition=0)
    world.emit(replace(events.notice("command", "c", world.now_ms), provider="old", command=answer))
    world.feed(ledger)
    mark_current(ledger)
    assert health(ledger).state == "paused"
    world.command(key, "cancel", note="No.")
    world.feed(ledger)
    assert health(ledger).state == "healthy"


def test_a_rollback_is_no_sign_that_jobs_are_dying(ledger):
    world = World(ledger.settings)
    keys = [world.call(world.report(f"good {number}")) for number in range(10)]
    world.now_ms = now_ms() - 300_000
    for key in keys:
        world.command(key, "withdraw")
    world.feed(ledger)
    mark_current(ledger)
    assert health(ledger).state == "healthy"
    for number in range(10):
        world.report(f"bad {number}", REFUSED)
    world.feed(ledger)
    assert health(ledger).state == "dying"


def test_a_sink_that_is_behind_or_has_refused_rows_is_not_healthy(ledger, world, tmp_path):
    world.call(world.report("a"))
    world.feed(ledger)
    mark_current(ledger)

    def seen():
        ledger.note_sink(watching.look(shop.settings(**STATEMENTS)))
        verdict = health(ledger)  # also for a reader of the ledger whose own configuration has no sink
        return f"{verdict.state}: {verdict.detail}"

    with Shop(f"sqlite:///{tmp_path}/shop.db") as shop:
        assert judge(WELL, shop.settings()).state == "unknown"
        assert seen().startswith("undelivered: Cannot use the sink's database")
        shop.list(a="Bad")
        assert seen().startswith("undelivered: The sink translation.listing has not caught up yet")
        sink = shop.sink(**STATEMENTS)
        sink.show_life(now_ms() - 600_000)
        assert re.match("undelivered: .* is 10 m.* behind", seen())
        sink.show_life(now_ms() + 600_000)
        shop.give(sink, success("gone", "Fine"))
        assert re.match("healthy: .* The sink found no row for 1 job", seen())
        shop.give(sink, success("a", "Bad"))
        assert seen().startswith("undelivered: 1 row of translation.listing could not be written")


def test_a_ledger_that_took_long_to_catch_up_is_current_afterwards(pipeline, monkeypatch):
    clock = iter([now_ms() - 60_000])
    monkeypatch.setattr("streams.ledger.projecting.projector.now_ms", lambda: next(clock, now_ms()))
    pipeline.setup()
    with Ledger(settings_of(pipeline)) as ledger:
        ledger.catch_up()
        assert not ledger.freshness().stale
