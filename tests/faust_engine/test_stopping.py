import asyncio
import threading
from contextlib import suppress
from types import SimpleNamespace

from streams.classifier.faust_agent import FaustClassifier


class LeavesATaskThatWillNotEnd(FaustClassifier):
    def __init__(self):
        self._failure, self._router = None, SimpleNamespace(close=lambda: None)

    async def _run(self):
        async def stubborn():
            while True:
                with suppress(asyncio.CancelledError):
                    await asyncio.Event().wait()

        self.task = asyncio.create_task(stubborn())
        await asyncio.sleep(0)


def test_the_engine_stops_though_a_task_ignores_being_cancelled():
    running = threading.Thread(target=LeavesATaskThatWillNotEnd().run, args=(threading.Event(),), daemon=True)
    running.start()
    running.join(20)

    assert not running.is_alive()
