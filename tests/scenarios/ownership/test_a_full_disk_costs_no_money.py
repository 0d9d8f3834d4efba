"""A worker whose disk is full commits the answers that it has paid for, and then stops with a sentence."""

import sys

from tests.scenarios.helpers import job_calls
from tests.support.pipeline import failure

# The product, with RocksDB's own error for each write while a file called `full` is beside this one.
LAUNCHER = """
from pathlib import Path
from streams.cli.main import main
from streams.worker import store

class FillsUp:
    def __init__(self, *arguments, real=store.Rdict):
        self.real = real(*arguments)
    def __getattr__(self, name):
        if name == "write" and Path(__file__).with_name("full").exists():
            raise Exception("IO error: No space left on device: While appending to file: 000004.log")
        return getattr(self.real, name)

store.Rdict = FillsUp
main()
"""


def test_the_calls_in_flight_are_drained_first(pipeline, sandbox, tmp_path):
    (tmp_path / "launcher.py").write_text(LAUNCHER)
    pipeline.configure(providers={"default": {"concurrency": 16}})
    sandbox.api.latency_s = 0.2
    run = pipeline.start(command=[sys.executable, tmp_path / "launcher.py"])
    pipeline.send(*map(failure, range(300)))
    pipeline.expect("success", 20)

    (tmp_path / "full").touch()
    assert run.wait() == 1
    assert "is full: make room" in run.output().splitlines()[-1]
    sandbox.api.latency_s = 0
    pipeline.start()

    assert len(pipeline.expect("success", 300)) == len(job_calls(sandbox)) == 300
