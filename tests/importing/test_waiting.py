import threading
from types import SimpleNamespace

import pytest

from streams.operations.importing import waiting


def test_ctrl_c_while_the_ledger_s_thread_starts_stops_that_thread(monkeypatch):
    started, start = [], threading.Thread.start

    def interrupted(thread):
        start(thread)
        started.append(thread)
        raise KeyboardInterrupt

    was_stopped = []
    ledger = SimpleNamespace(follow=lambda stop: was_stopped.append(stop.wait(5)))
    monkeypatch.setattr(threading.Thread, "start", interrupted)

    with pytest.raises(KeyboardInterrupt):
        next(waiting.progress(ledger, SimpleNamespace(entries=list)))

    started[0].join()
    assert was_stopped == [True]
