"""From SIGTERM or Ctrl-C to the event that stops a process's roles."""

import signal
import threading
from queue import SimpleQueue


def stop_on_signals() -> threading.Event:
    """A thread sets the event. In a handler that could wait for ever, for a lock that the interrupted code holds."""
    stop, received = threading.Event(), SimpleQueue[int]()

    def set_once_received() -> None:
        received.get()
        stop.set()

    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda number, _: received.put(number))
    threading.Thread(target=set_once_received, name="signals", daemon=True).start()
    return stop
