"""Ctrl-C on `run --workers` gives each child two signals at once: the terminal's, and then the parent's."""

import subprocess
import sys

import pytest

SECOND_SIGNAL_AT_EVERY_STEP = """
import signal, sys

def signal_twice():
    sys.setprofile(lambda frame, event, _: event == "c_return" and signal.raise_signal(signal.SIGTERM))
    signal.raise_signal(signal.SIGINT)
    sys.setprofile(None)
"""
THE_SERVICE = """
from streams.service.stopping import stop_on_signals
stop = stop_on_signals()
signal_twice()
print("stopped", stop.wait(10))
"""
A_COMMAND = """
from streams.operations.interrupts import stop_requests
try:
    with stop_requests():
        signal_twice()
        signal.raise_signal(signal.SIGINT)
except KeyboardInterrupt:
    print("stopped", True)
"""


@pytest.mark.parametrize("program", [THE_SERVICE, A_COMMAND], ids=["the service", "a command"])
def test_a_signal_that_comes_while_the_last_is_handled_stops_the_process(program):
    ran = subprocess.run([sys.executable, "-c", SECOND_SIGNAL_AT_EVERY_STEP + program], capture_output=True, timeout=20)
    assert (ran.stdout, ran.returncode) == (b"stopped True\n", 0)
