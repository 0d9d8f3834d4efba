"""Nothing that is started locally outlives what started it."""

import sys

import psutil
import pytest

from streams.local.process import Child
from tests.support.processes import alive
from tests.support.waiting import wait_for

# What it starts is in another process group, out of the reach of the test's own guard.
PARENT = """
import pathlib, sys, time
from streams.local.process import Child
child = Child(["sh", "-c", "sleep 600 & echo started; wait"], pathlib.Path(sys.argv[1]))
while "started" not in child.output():
    time.sleep(0.01)
if sys.argv[2] == "frozen":
    child.freeze()
print("ready", flush=True)
time.sleep(600)
"""


@pytest.mark.parametrize("state", ["running", "frozen"])
def test_children_and_grandchildren_end_when_the_parent_is_killed(tmp_path, state):
    parent = Child([sys.executable, "-c", PARENT, str(tmp_path / "inner.log"), state], tmp_path / "outer.log")
    wait_for(lambda: "ready" in parent.output())
    family = psutil.Process(parent.pid).children(recursive=True)
    assert "sleep" in [each.name() for each in family]
    parent.close()
    wait_for(lambda: not alive(family), timeout_s=10)


def test_a_child_that_ignores_sigterm_is_killed(tmp_path):
    child = Child(["sh", "-c", "trap '' TERM; echo ready; sleep 600"], tmp_path / "log")
    wait_for(child.output)
    assert child.terminate(0.1) == -9
    child.close()
