"""`run --workers N`, as real processes."""

import os
import signal
from contextlib import suppress

import psutil
import pytest
import tomli_w

from tests.monitoring.support import ANY_PORT, Endpoint, lines
from tests.scenarios.helpers import ids, job_calls
from tests.support.pipeline import failure, merge

REFUSED = "configuration not reloaded; the old one stays"


def children(parent):
    """The latest process id under each name."""
    return {line["process"]: line["pid"] for line in lines(parent, "process started")}


def is_gone(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    return True


def counts(endpoint):
    names = ("_total", "_bucket", "_count", "_sum")
    return {(s.name, *s.labels.values()): s.value for s in endpoint.samples() if s.name.endswith(names)}


def test_one_set_of_metrics_through_a_reload_a_killed_worker_and_ctrl_c(pipeline, sandbox):
    pipeline.configure(metrics=ANY_PORT, ledger={}, providers={"default": {"concurrency": 4}})
    parent = pipeline.start(arguments=["--workers", "2"])
    endpoint, file = Endpoint.of(pipeline, parent), parent.log.with_suffix(".toml")

    def await_both_working():
        def has_settled():
            members = pipeline.admin.describe_consumer_groups([group])[group].result().members
            return [len(each.assignment.topic_partitions) for each in members] == [1, 1]

        group = pipeline.topic("worker")
        pipeline.wait_for(lambda: endpoint.get("/readyz").is_success and has_settled())
        pipeline.wait_for(lambda: endpoint.value("partitions_owned") == 2)

    await_both_working()
    assert list(children(parent)) == ["classifier-0", "worker-0", "worker-1", "ledger-0"]
    pipeline.send(*(failure(f"a{n}") for n in range(20)))
    pipeline.wait_for(lambda: endpoint.value("jobs_finished_total", outcome="success") == 20)
    assert [endpoint.value(name) for name in ("failures_total", "partitions", "build_info")] == [20, 2, 1]
    assert (endpoint.value("calls_in_flight_limit"), endpoint.value("provider_state")) == (8, 1)

    file.write_text(tomli_w.dumps(merge(pipeline.config, {"providers": {"default": {"concurrency": 10}}})))
    os.kill(parent.pid, signal.SIGHUP)
    pipeline.wait_for(lambda: len(lines(parent, "configuration reloaded")) == 3)
    unusable = {"providers": {"other": {"kind": "http", "url": sandbox.url, "api_key_file": str(file / "none")}}}
    file.write_text(tomli_w.dumps(merge(pipeline.config, unusable)))
    os.kill(parent.pid, signal.SIGHUP)  # only a worker reads that key
    pipeline.wait_for(lambda: len(lines(parent, REFUSED)) == 2)
    file.write_text("half an [edit")
    os.kill(parent.pid, signal.SIGHUP)
    pipeline.wait_for(lambda: len(lines(parent, REFUSED)) == 3)

    # The replacement has the reloaded settings, not the first ones or the broken file, and the same folder.
    before = counts(endpoint)
    os.kill(children(parent)["worker-1"], signal.SIGKILL)
    pipeline.wait_for(lambda: endpoint.value("process_restarts_total", process="worker-1") == 1)
    assert endpoint.get("/healthz").is_success
    assert all(value >= before.get(series, 0) for series, value in counts(endpoint).items())
    await_both_working()
    assert not [series for series, value in counts(endpoint).items() if value < before.get(series, 0)]
    assert (endpoint.value("jobs_finished_total"), endpoint.value("calls_in_flight_limit")) == (20, 20)
    assert sorted(folder.name for folder in parent.state.glob("*/worker-*")) == ["worker-0", "worker-1"]

    sandbox.fail(match="job b", delay=1)
    pipeline.send(*(failure(f"b{n}") for n in range(8)))
    pipeline.wait_for(lambda: len(sandbox.calls("job b")) == 8)
    for pid in (parent.pid, *children(parent).values()):  # as a terminal sends it
        os.kill(pid, signal.SIGINT)
    assert parent.wait() == 0
    assert all(map(is_gone, children(parent).values()))
    assert len(set(ids(pipeline.expect("success", 28)))) == len(job_calls(sandbox)) == 28
    assert len(lines(parent, "a process ended, and is restarted")) == 1
    assert len(lines(parent, "configuration reloaded")) == 3


def test_a_wrong_set_up_ends_the_run_with_its_sentence(pipeline):
    done = pipeline.cli("run", "--workers", "2", status=None)  # there are no topics
    assert (done.returncode, done.stderr.count("Error: ")) == (pipeline.cli("run", status=None).returncode, 1)
    assert "retranslate setup" in done.stderr.splitlines()[-1]
    assert "restarted" not in done.stderr


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_no_child_outlives_the_parent(pipeline, number):
    parent = pipeline.start("worker", arguments=["--workers", "2"])
    if number == signal.SIGKILL:
        pipeline.wait_for(lambda: len(lines(parent, "started")) == 2)
        os.kill(children(parent)["worker-0"], signal.SIGSTOP)
    else:
        pipeline.wait_for(lambda: len(children(parent)) == 2)  # Python is still starting in both
    parent.may_exit = True
    os.kill(parent.pid, number)
    assert parent.wait() == (0 if number == signal.SIGTERM else -number)
    pipeline.wait_for(lambda: all(map(is_gone, children(parent).values())))
