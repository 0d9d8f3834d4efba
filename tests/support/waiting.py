"""Tests wait on conditions, never for a length of time."""

import inspect
import time


def wait_for(condition, timeout_s=30, check=lambda: None):
    """Return the first true value of `condition()`. `check` runs between tries, and raises to give up early."""
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        check()
        if time.monotonic() > deadline:
            raise AssertionError(f"Not true after {timeout_s} s: {_describe(condition)}")
        time.sleep(0.03)
    return value


def _describe(condition):
    try:
        return inspect.getsource(condition).strip()
    except (OSError, TypeError):
        return repr(condition)
