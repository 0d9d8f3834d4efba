"""Wherever in its loop a worker is killed, the job ends as one success, and only a lost answer is asked for again."""

import signal
import sys
from pathlib import Path

import pytest

from tests.scenarios.helpers import QUICK_SESSION
from tests.support.pipeline import failure

DYING = [sys.executable, str(Path(__file__).with_name("dying_worker.py"))]

# Where the worker dies, in the transaction that makes the row calling or succeeded: calls made, interruptions audited.
STEPS = {
    "stepped:calling": (1, 0),
    "produced:calling": (1, 0),
    "committed:calling": (1, 1),
    "stored:calling": (1, 1),
    "stepped:succeeded": (2, 1),
    "produced:succeeded": (2, 1),
    "committed:succeeded": (1, 0),
}


@pytest.fixture(scope="module")
def pipeline(shared):
    shared.configure(kafka=QUICK_SESSION)
    shared.sandbox.api.idempotent = True
    shared.start("classifier", state="classifier")
    return shared


@pytest.mark.parametrize("step", STEPS)
def test_one_success_and_one_bill(pipeline, step):
    dying = pipeline.start("worker", state="worker", command=DYING, env={"DIE_AT": step})
    dying.may_exit = True
    pipeline.send(failure(step))
    assert dying.wait() == -signal.SIGKILL

    successor = pipeline.start("worker", state="worker")
    pipeline.send(failure(step))
    pipeline.expect("audit", 1, kind="duplicate", id=step)
    pipeline.expect("success", 1, id=step)
    assert successor.terminate() == 0

    calls, interruptions = pipeline.sandbox.calls(step), pipeline.read("audit", kind="interrupted", id=step)
    [success] = pipeline.read("success", id=step)
    assert (len(calls), len(interruptions)) == STEPS[step]
    assert all(event["possibly_billed"] and not event["spent"] for event in interruptions)
    assert success["attempts"] == 1
    assert sum(bool(call.billed) for call in calls) == 1
