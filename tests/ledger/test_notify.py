"""News reaches the webhook at least once, grouped and without users' text. A webhook that is down delays nothing."""

import re

import pytest
from msgspec.structs import replace

from streams.clock import now_ms
from streams.config.ledger import NotifySettings
from streams.core import events
from streams.core.table import JOB, ROW
from streams.errors import RetranslateError
from streams.ledger import notify
from streams.ledger.ledger import Ledger
from streams.ledger.queries import dead_letters, jobs
from streams.wire import internal
from tests.ledger.test_following_kafka import publish, settings_of
from tests.ledger.webhook import Webhook
from tests.ledger.world import REFUSED, World, feed, settings_for
from tests.support.pipeline import failure


@pytest.fixture
def webhook():
    with Webhook() as server:
        yield server


def test_news_is_kept_until_the_webhook_takes_it_and_holds_nothing_of_the_users(ledger, world, webhook):
    options = NotifySettings(webhook=webhook.url)
    for number in range(3):
        world.report(f"private-{number}", REFUSED, tenant="private", source_text="private", metadata={"private": 1})
    world.report("a", error_code="<!channel> private.UnsupportedLanguage", error_message="private")
    for what in ("first", "repeated"):
        held = {"provider": "cheap", "failure_class": "quota", "error_code": "402", "detail": "Spent."}
        world.emit(replace(events.notice("held", what, world.now_ms), **held))
    world.feed(ledger)

    webhook.status = 503
    with pytest.raises(RetranslateError, match=r"^The webhook answered 503\.$"):
        notify.send(ledger, options)
    webhook.status = 200
    assert notify.send(ledger, options)

    [message] = webhook.taken
    assert [line.partition(":")[0] for line in message.splitlines()] == [
        "retranslate (translation)",
        "The provider cheap is held (402). Spent.",
        "4 new dead letters; see `retranslate dlq summary`.",
        "• 3 permanent (400)",
        "• 1 permanent (other)",
    ]
    assert "private" not in message
    world.emit(replace(events.notice("held", "once more", world.now_ms + 60_000), **held))
    feed(ledger, world.records)
    assert not notify.send(ledger, options)


def test_a_webhook_that_hangs_delays_neither_jobs_nor_the_ledger_and_is_told_later(pipeline, webhook, tmp_path):
    url = f"sqlite:///{tmp_path}/ledger.db"
    pipeline.configure(ledger={"url": url}, notify={"webhook": webhook.url, "every": "100ms", "timeout": "2m"})
    webhook.status = 500
    webhook.answering.clear()
    run = pipeline.start()
    pipeline.send(failure("dead", error_code="unsupported_language"))
    pipeline.wait_for(lambda: webhook.calls)

    pipeline.send(failure("fine"))
    with Ledger(settings_for(url)) as ledger:
        pipeline.wait_for(lambda: [entry for entry in jobs.find(ledger, "fine") if entry.status == "success"])
    assert (webhook.calls, webhook.taken) == (1, [])

    webhook.status = 200
    webhook.answering.set()
    [message] = pipeline.wait_for(lambda: webhook.taken)
    assert "1 new dead letter" in message
    assert run.terminate() == 0
    assert "answered 500" in run.output()
    assert "s3cret" not in run.output()


def test_a_rebuild_repeats_no_news_and_loses_none_and_a_new_ledger_tells_only_what_is_recent(
    pipeline, webhook, ledger_url
):
    settings, options = settings_of(pipeline, ledger={"url": ledger_url}), NotifySettings(webhook=webhook.url)
    world = World(settings, start_ms=now_ms() - 86_400_000)

    def die(code):
        """With its row, since a rebuild skips the old events of a job that the table lacks."""
        key = world.report(code, replace(REFUSED, code=code))
        for kind, value in (
            (ROW, internal.encode_row(world.rows[key])),
            (JOB, internal.encode_job(world.jobs[key], 100_000)),
        ):
            pipeline.send(value, topic="dedupe-changelog", key=kind + key.encode(), partition=0)
        publish(pipeline, world)

    def told(ledger):
        return set(re.findall(r"permanent \((\w+)\)", webhook.taken[-1])) if notify.send(ledger, options) else set()

    die("yesterday")
    world.now_ms = now_ms()
    die("recent")
    with Ledger(settings) as ledger:
        ledger.catch_up()
        assert told(ledger) == {"recent"}
        die("unsent")
        ledger.catch_up()
        die("unread")
        ledger.rebuild()
        ledger.rebuild()
        assert (told(ledger), dead_letters.count(ledger)) == ({"unsent", "unread"}, 4)
        ledger.rebuild()
        assert told(ledger) == set()
