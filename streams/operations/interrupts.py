"""Ctrl-C while records are sent. Stopping between two of them is what lets a command say exactly what has gone."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


class StopRequest:
    """Not a `threading.Event`, whose lock a second signal would wait for in the handler of the first."""

    is_made = False


@contextmanager
def stop_requests() -> Iterator[StopRequest]:
    """The first SIGINT or SIGTERM makes the request. A second interrupts at once."""
    stop = StopRequest()
    if threading.current_thread() is not threading.main_thread():  # only that thread gets signals
        yield stop
        return

    def on_signal(*_: object) -> None:
        if stop.is_made:
            raise KeyboardInterrupt
        stop.is_made = True

    before = {number: signal.signal(number, on_signal) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield stop
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
