"""Ctrl-C while records are sent. Stopping between two of them is what lets a command say exactly what has gone."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def stop_requests() -> Iterator[threading.Event]:
    """The first SIGINT or SIGTERM sets the event. A second interrupts at once."""
    stop = threading.Event()
    if threading.current_thread() is not threading.main_thread():  # only that thread gets signals
        yield stop
        return

    def on_signal(*_: object) -> None:
        if stop.is_set():
            raise KeyboardInterrupt
        stop.set()

    before = {number: signal.signal(number, on_signal) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield stop
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
