"""For tests that claim that no process is left."""

import contextlib

import psutil


def alive(processes):
    """Those of these `psutil.Process` objects that still run. A zombie has ended, and only waits to be collected."""
    left = []
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                left.append(process)
    return left
