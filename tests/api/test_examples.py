"""The examples in docs/examples, and the API beneath them, against one running pipeline."""

import asyncio
import json
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from confluent_kafka import Producer
from confluent_kafka.admin import NewTopic

import streams
from streams.local.process import Child
from streams.local.sandbox.pseudo import restore
from streams.local.sandbox.server import Sandbox
from tests.support.pipeline import Pipeline, environment

EXAMPLES = Path(__file__).parents[2] / "docs" / "examples"
TRACE = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"


@pytest.fixture(scope="module")
def sandbox():
    with Sandbox() as server:
        yield server


@pytest.fixture(scope="module")
def pipeline(kafka, sandbox, tmp_path_factory):
    with Pipeline(kafka.bootstrap, sandbox.url, tmp_path_factory.mktemp("api")) as shared:
        shared.configure(topics={"format": "avro"}, providers={"default": {"price_per_million_chars": 1000.0}})
        shared.start()
        yield shared


@pytest.fixture(scope="module")
def reporter(pipeline):
    with streams.Reporter(pipeline.config_path) as shared:
        yield shared


def example(pipeline, name, *arguments):
    env = environment({"RETRANSLATE_CONFIG": str(pipeline.config_path)})
    done = subprocess.run([sys.executable, EXAMPLES / name, *arguments], env=env, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_the_producer_reports_a_failed_call_and_the_job_is_recovered(pipeline, sandbox):
    sandbox.fail(match="Oak table", status=503, times=1)
    printed = example(pipeline, "producer.py", sandbox.url, "p1", "Oak table")
    [done] = pipeline.expect("success", id="p1")
    assert printed == f"reported as {done['job_key']}\n"
    assert pipeline.read("audit", id="p1", kind="scheduled")[0]["error_code"] == "503"


def test_the_faust_app_reports_what_it_cannot_translate(pipeline, sandbox, kafka, tmp_path):
    for created in pipeline.admin.create_topics([NewTopic(pipeline.topic("app.written"), 1)]).values():
        created.result()
    sandbox.fail(match="Wobbly legs", action="reset", times=1)
    pipeline.send({"id": "r1", "text": "Wobbly legs"}, topic="app.written")
    env = {
        "RETRANSLATE_CONFIG": str(pipeline.config_path),
        "APP_NAME": pipeline.topic("app"),
        "BROKER_URL": f"kafka://{kafka.bootstrap}",
        "TRANSLATE_URL": sandbox.url,
    }
    command = [sys.executable, str(EXAMPLES / "faust_app.py"), "worker"]
    with closing(Child(command, tmp_path / "log", env=environment(env), cwd=tmp_path)) as app:
        pipeline.wait_for(lambda: pipeline.read("success", id="r1") or not app.running)
        assert app.running, app.output()
    assert restore(pipeline.read("success", id="r1")[0]["translated_text"]) == "Wobbly legs"


def test_the_analytics_consumer_prints_recovery_rate_and_cost(pipeline, reporter):
    async def report_all():
        codes = [504, 504, 504, "unsupported_language"]
        job = {"tenant": "books", "language_to": "es", "source_text": "Ten chars."}
        return await asyncio.gather(*(reporter.report_async(id=n, error_code=c, **job) for n, c in enumerate(codes)))

    receipts = asyncio.run(report_all())
    finished = pipeline.expect("success", 3, tenant="books") + pipeline.expect("dlq", 1, tenant="books")
    assert {(r.job_key, r.offset) for r in receipts} == {(e["job_key"], e["origin"]["offset"]) for e in finished}
    assert ["'books'", "4", "75%", "0.0100"] in [  # the same text is paid for once
        line.split() for line in example(pipeline, "analytics.py").splitlines()
    ]


def test_a_lone_surrogate_and_the_trace_arrive(pipeline, reporter):
    receipt = reporter.report(TimeoutError(), id="s1", language_to="es", source_text="Hi \ud83d", traceparent=TRACE)
    pipeline.expect("audit", job_key=receipt.job_key, kind="scheduled")
    record = next(each for each in pipeline.records("audit") if each.key() == receipt.job_key.encode())
    assert record.headers() == [("traceparent", TRACE.encode())]


def test_an_event_that_the_broker_refuses_is_an_error(reporter):
    noise = "".join(str(hash((n, 1))) for n in range(200_000))
    with pytest.raises(streams.DeliveryError, match="too large"):
        asyncio.run(reporter.report_async(id="big", language_to="es", source_text=noise))


def test_aborted_outcomes_are_not_read_and_a_stray_record_is_named(pipeline, reporter):
    reporter.report(id="d1", language_to="es", source_text="Hi", error_code="content_filter", metadata={"page": 4})
    pipeline.expect("dlq", id="d1")
    letter = next(each for each in streams.outcomes("dlq", pipeline.config) if each.id == "d1")
    assert (letter.reason, letter.metadata, letter.occurred_at.utcoffset().seconds) == ("review", {"page": 4}, 0)

    producer = Producer({**pipeline.client, "transactional.id": pipeline.topic("zombie")})
    producer.list_topics(pipeline.topic("dlq"), timeout=30)
    producer.init_transactions(30)
    producer.begin_transaction()
    producer.produce(pipeline.topic("dlq"), json.dumps(letter.fields | {"id": "aborted"}))
    producer.flush(30)
    producer.abort_transaction(30)
    assert "aborted" not in {each.id for each in streams.outcomes("dlq", pipeline.config)}

    pipeline.send({"not": "evidence"}, topic="timeout-evidence")
    with pytest.warns(UserWarning, match="is not an outcome"):
        assert list(streams.outcomes("timeout-evidence", pipeline.config)) == []


def test_a_group_goes_on_from_the_outcome_that_it_had_not_finished(pipeline, reporter):
    for n in range(2):
        reporter.report(id=f"g{n}", language_to="es", source_text="Hi")
        pipeline.expect("success", id=f"g{n}")
    everything = {each["event_id"] for each in pipeline.read("success")}
    with closing(streams.outcomes("success", pipeline.config, group=pipeline.topic("mine"))) as first:
        finished, _ = next(first), next(first)
    with closing(streams.outcomes("success", pipeline.config, group=pipeline.topic("mine"))) as second:
        assert {next(second).event_id for _ in range(len(everything) - 1)} == everything - {finished.event_id}
