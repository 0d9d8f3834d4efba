"""An answer with topics and no broker makes librdkafka forget every broker, and it never looks for one again."""

import threading
from contextlib import closing
from itertools import islice

import streams
from tests.scenarios.helpers import QUICK_SESSION, ids, job_calls
from tests.sink.shop import Shop
from tests.support.empty_broker_list import EmptyBrokerList
from tests.support.pipeline import failure, merge


def collect(generator, count):
    found = []

    def read():
        with closing(generator):
            for each in islice(generator, count):
                found.append(getattr(each, "success", each).id)

    threading.Thread(target=read, daemon=True).start()
    return found


def test_every_role_and_reader_goes_on_by_itself(kafka, pipeline, sandbox, tmp_path):
    shop, ledger = Shop(f"sqlite:///{tmp_path}/shop.db"), Shop(f"sqlite:///{tmp_path}/ledger.db")
    pipeline.configure(sink={"url": shop.url}, ledger={"url": ledger.url})
    with EmptyBrokerList(kafka.bootstrap, pipeline.prefix) as link:
        often = {"bootstrap.servers": link.bootstrap, "topic.metadata.refresh.interval.ms": 200, **QUICK_SESSION}
        run = pipeline.start("classifier", "worker", "ledger", "sink", config={"kafka": often})
        config = merge(pipeline.config, {"kafka": often})
        followed = collect(streams.outcomes("success", config, follow=True), 2)
        as_member = collect(streams.outcomes("success", config, group=pipeline.topic("team")), 2)
        changed = collect(streams.changes(tmp_path / "feed", config, follow=True), 2)

        def wait_until_all_have(*names):
            assert ids(pipeline.expect("success", len(names))) == [*names]
            pipeline.wait_for(lambda: shop.sql("SELECT id FROM translations ORDER BY id") == [(n,) for n in names])
            pipeline.wait_for(lambda: ledger.sql("SELECT id FROM ledger_jobs ORDER BY id") == [(n,) for n in names])
            pipeline.wait_for(lambda: followed == changed == [*names])

        with streams.Reporter(config) as reporter:
            reporter.report(**failure("a"))
            wait_until_all_have("a")
            pipeline.wait_for(lambda: as_member == ["a"])

            link.empty()
            pipeline.wait_for(link.is_over)

            reporter.report(**failure("b"))
            wait_until_all_have("a", "b")
            pipeline.wait_for(lambda: len(as_member) == 2)
        assert run.terminate() == 0

    assert len(job_calls(sandbox)) == 2
    assert not pipeline.read("audit", kind="duplicate")
