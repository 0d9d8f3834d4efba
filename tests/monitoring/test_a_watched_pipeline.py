"""One run in which one of everything happens, as seen in its metrics, its logs and a real Prometheus."""

import json
import re
import shutil
import time
from collections import Counter

import httpx
import pytest
import yaml

from streams.local.process import Child, free_ports
from streams.local.sandbox.server import Sandbox
from streams.monitoring import catalogue
from tests.deploy.tools import DEPLOY, require
from tests.monitoring.support import Endpoint, lines
from tests.support.pipeline import Pipeline, failure

KEY, PRIVATE = "key-7f3a9c1d5e", "Mrs Private"
TRACEPARENT = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"
ONLY_WITH_WORKERS = "retranslate_process_restarts_total"
RULES = DEPLOY / "prometheus" / "alerts.yml"


def job(id, **fields):
    said = {"source_text": f"Job {id} for {PRIVATE}.", "error_message": PRIVATE, "metadata": {"to": PRIVATE}}
    return failure(id, tenant="acme", failed_at=time.time() - 100, **said | fields)


def start_prometheus(folder, port, target):
    job = {"job_name": "pipeline", "static_configs": [{"targets": [target]}]}
    often = {"scrape_interval": "250ms", "evaluation_interval": "250ms"}
    config = folder / "prometheus.yml"
    config.write_text(yaml.safe_dump({"global": often, "rule_files": [str(RULES)], "scrape_configs": [job]}))
    options = [
        f"--config.file={config}",
        f"--storage.tsdb.path={folder}/tsdb",
        f"--web.listen-address=127.0.0.1:{port}",
    ]
    return Child(["prometheus", *options], folder / "prometheus.log")


@pytest.fixture(scope="module")
def watched(kafka, tmp_path_factory):
    folder, (port, prometheus_port) = tmp_path_factory.mktemp("watched"), free_ports(2)
    with Sandbox() as sandbox, Pipeline(kafka.bootstrap, sandbox.url, folder) as pipeline:
        pipeline.sandbox, pipeline.endpoint, pipeline.prometheus_port = sandbox, Endpoint(port), prometheus_port
        pipeline.traces, admits = [], sandbox.api.admits
        sandbox.api.admits = lambda request: (
            pipeline.traces.append(request.headers.get("traceparent")) or admits(request)
        )
        provider = {"timeout": "1s", "api_key": KEY, "price_per_million_chars": 20}
        pipeline.configure(sink={"url": f"sqlite:///{folder}/shop.db"})
        pipeline.configure(
            providers={"default": provider}, metrics={"listen": f"127.0.0.1:{port}"}, log={"level": "debug"}, ledger={}
        )
        sandbox.fail(match="Job flaky", status=503, times=1, body=f"{KEY} failed on {PRIVATE}")
        sandbox.fail(match="Job refused", status=400, body=json.dumps({"error": {"code": KEY, "message": PRIVATE}}))
        sandbox.fail(match="Job slow", action="bill_then_hang", times=1)
        pipeline.process = pipeline.start()
        if shutil.which("prometheus"):  # it waits some seconds before its first scrape
            pipeline.processes.append(start_prometheus(folder, prometheus_port, pipeline.endpoint.address))
            pipeline.processes[-1].may_exit = False
        pipeline.send(job("flaky"), job("refused"), job("slow"), headers={"traceparent": TRACEPARENT})
        pipeline.send(job("flaky"), f"{PRIVATE} is not JSON".encode(), headers={"traceparent": TRACEPARENT})
        pipeline.expect("success", 2)
        pipeline.wait_for(lambda: pipeline.endpoint.value("jobs_finished_total") == 4)
        pipeline.wait_for(lambda: pipeline.endpoint.value("dlq_jobs") == 2)
        yield pipeline


def test_the_metrics_say_what_happened(watched):
    billed = sum(call.billed for call in watched.sandbox.calls("Job "))  # without the probes
    expected = [
        (4, "failures_total", {"tenant": "acme", "class": "transient"}),
        (1, "failures_total", {"tenant": "(none)", "class": "permanent"}),
        (4, "reported_errors_total", {"code": "504"}),
        (len(watched.sandbox.calls("Job ")), "attempts_total", {}),
        (2, "attempts_total", {"result": "ok"}),
        (1, "call_errors_total", {"code": "503"}),
        (4, "attempts_per_success_sum", {}),
        (0, "recovery_seconds_bucket", {"le": "60.0"}),
        (2, "recovery_seconds_bucket", {"le": "300.0"}),
        (1, "dead_letters_total", {"reason": "unreadable"}),
        (1, "dlq_jobs", {"reason": "permanent"}),
        (1, "timeouts_total", {"stage": "translate"}),
        (1, "unconfirmed_stops_total", {"stage": "translate"}),
        (1, "duplicates_total", {}),
        (1, "possibly_billed_total", {"cause": "answer_lost"}),
        (billed, "characters_total", {"tenant": "acme"}),
        (pytest.approx(billed * 20e-6), "cost_total", {}),
        (1, "provider_state", {"state": "working"}),
        (0, "unfinished_jobs", {}),
        (2, "partitions_owned", {}),
        (4, "ready", {}),
    ]
    assert [(watched.endpoint.value(name, **labels), name, labels) for _, name, labels in expected] == expected
    exported = {re.sub("_bucket$", "", sample.name) for sample in watched.endpoint.samples()}
    assert {catalogue.PREFIX + metric.name for metric in catalogue.METRICS} - exported == {ONLY_WITH_WORKERS}


def test_logs_name_jobs_by_key_and_nothing_shows_the_key_or_text_that_a_provider_echoed(watched):
    [letter], [evidence] = watched.read("dlq", id="refused"), watched.read("timeout-evidence")
    assert letter["job_key"] in [line["job_key"] for line in lines(watched.process, "dead letter")]
    assert [line["job_key"] for line in lines(watched.process, "attempt timed out")] == [evidence["job_key"]]
    assert PRIVATE in letter["error_message"]  # so the echo did reach the worker
    for shown in (watched.process.output(), watched.endpoint.get("/metrics").text):
        assert KEY not in shown
        assert "Private" not in shown


def test_traceparent_reaches_every_call_and_every_outcome(watched):
    assert Counter(watched.traces) == Counter({TRACEPARENT: 5, None: len(watched.sandbox.calls("hello"))})
    for topic in ("success", "dlq", "timeout-evidence", "audit"):
        carried = {dict(record.headers() or ()).get("traceparent") for record in watched.records(topic)}
        assert carried == {TRACEPARENT.encode()}, topic


def test_prometheus_finds_data_for_every_query_of_the_dashboard_and_the_alerts(watched):
    """It comes last, since it sends more jobs."""
    require("prometheus")
    dashboard = json.loads((DEPLOY / "grafana" / "dashboards" / "retranslate.json").read_text())
    panels = [target["expr"] for panel in dashboard["panels"] for target in panel.get("targets", ())]
    queries = [re.sub(r"\$__\w+", "5m", query).replace("$job", "pipeline") for query in panels]
    # An alert that is quiet gives no result, as would one with a misspelt label. What it selects must exist.
    for rule in yaml.safe_load(RULES.read_text())["groups"][0]["rules"]:
        queries += re.findall(r"retranslate_\w+(?:\{.*?\})?", rule["expr"])

    with httpx.Client(base_url=f"http://127.0.0.1:{watched.prometheus_port}/api/v1", trust_env=False) as api:

        def numbers(query):
            answer = api.get("/query", params={"query": query}).raise_for_status()
            return [each["value"][1] for each in answer.json()["data"]["result"] if each["value"][1] != "NaN"]

        def rules():
            return api.get("/rules").json()["data"]["groups"][0]["rules"]

        watched.wait_for(lambda: "Server is ready to receive web requests" in watched.processes[-1].output())
        watched.wait_for(lambda: numbers("retranslate_dlq_jobs"))
        # Rates need something to happen between two scrapes.
        watched.sandbox.fail(match="Job later", action="hang", times=1)
        watched.send(job("later"))
        watched.wait_for(lambda: numbers("retranslate_recovery_seconds_count == 3"))
        assert [query for query in queries if not numbers(query)] == [ONLY_WITH_WORKERS]

        watched.sandbox.api.api_key = "another"
        watched.send(job("held"))
        # These three are pending, and every other rule finds nothing wrong.
        watched.wait_for(
            lambda: (
                [r["name"] for r in rules() if r["alerts"]]
                == ["RetranslateUnhealthy", "RetranslateProviderRefuses", "RetranslateDeadLettersNeglected"]
            )
        )
        assert {rule["health"] for rule in rules()} == {"ok"}
