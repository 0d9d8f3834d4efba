"""The probes, the gauges and the log of a process that waits, hangs or crashes."""

import sys

from tests.monitoring.support import ANY_PORT, Endpoint, lines
from tests.operations.commands import run
from tests.support.pipeline import failure

# The product, with faults that a file in the test's folder switches on.
LAUNCHER = """
import time
from pathlib import Path
from streams.cli.main import main
from streams.monitoring import health
from streams.worker.restore import Restorer
from streams.core.engine.engine import Engine

def fault(owner, method, name):
    real, switch = getattr(owner, method), Path(__file__).with_name(name)
    def faulty(*arguments):
        while switch.exists():
            time.sleep(0.02)
        if switch.with_suffix(".crash").exists():
            raise KeyError("Dear Mrs Private")
        return real(*arguments)
    setattr(owner, method, faulty)

health.STALLED_AFTER_S["worker"] = 1
fault(Restorer, "restore", "restore")
fault(Engine, "handle", "loop")
main()
"""


def test_readyz_waits_for_the_restore_healthz_follows_the_loop_and_a_crash_quotes_nothing(pipeline, tmp_path):
    (tmp_path / "launcher.py").write_text(LAUNCHER)
    (tmp_path / "restore").touch()
    process = pipeline.start("worker", config={"metrics": ANY_PORT}, command=[sys.executable, tmp_path / "launcher.py"])
    endpoint = Endpoint.of(pipeline, process)

    def await_statuses(healthz, readyz):
        paths = ("/healthz", "/readyz")
        pipeline.wait_for(lambda: [endpoint.get(path).status_code for path in paths] == [healthz, readyz])

    pipeline.wait_for(lambda: lines(process, "assigned"))
    await_statuses(200, 503)
    (tmp_path / "restore").unlink()
    await_statuses(200, 200)
    (tmp_path / "loop").touch()
    await_statuses(503, 503)
    (tmp_path / "loop").unlink()
    await_statuses(200, 200)

    (tmp_path / "loop.crash").touch()
    assert process.wait() == 1
    assert "Private" not in process.output()
    assert process.output().endswith("The worker stopped on an unexpected error (KeyError); the log says where.\n")
    [crash] = lines(process, "crashed")
    assert any(frame.startswith("streams.worker.loop:") for frame in crash["exceptions"][0]["frames"])


def test_a_job_is_overdue_only_once_it_is_due_and_the_dlq_size_outlasts_a_restart(pipeline, sandbox):
    pipeline.configure(
        metrics=ANY_PORT, ledger={}, retry={"tiers": ["200ms", "1h"]}, providers={"default": {"concurrency": 1}}
    )
    first = pipeline.start()
    endpoint = Endpoint.of(pipeline, first)
    pipeline.send(failure("waits", retry_count=1), failure("dead", error_code="unsupported_language"), b"junk")
    pipeline.wait_for(lambda: endpoint.value("dlq_jobs") == 2)
    assert endpoint.value("oldest_overdue_seconds") == 0

    sandbox.fail(action="hang")
    pipeline.send(failure("hangs"), failure("queues"))
    pipeline.wait_for(lambda: endpoint.value("oldest_overdue_seconds") > 0.2)
    assert (endpoint.value("calls_in_flight"), endpoint.value("unfinished_jobs")) == (1, 2)
    sandbox.clear()
    run(pipeline, "dlq", "redrive", "--id", "dead", "--yes")
    pipeline.expect("success", 3)
    assert first.terminate() == 0

    endpoint = Endpoint.of(pipeline, pipeline.start("ledger"))
    pipeline.wait_for(lambda: endpoint.value("dlq_jobs") == endpoint.value("dlq_jobs", reason="unreadable") == 1)
