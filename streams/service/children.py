"""The parent's hold on one child process."""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from multiprocessing import Pipe
from pathlib import Path
from time import monotonic

from streams.errors import RetranslateError
from streams.monitoring.combined import Reading
from streams.monitoring.tally import Sample
from streams.service.messages import SIGNALS, Failed, ReloadEnded, Report, ReportWanted, Start, Started, ToChild

_ANSWER_S = 3.0  # a child itself waits up to 2 s for a role that is stuck


class ChildProcess:
    """Made on the main thread: Linux ends the child when the thread that started it ends.

    `tell` is called on another thread, with each ReloadEnded, and last with this object, once the process has ended.
    """

    def __init__(self, name: str, start: Start, tell: Callable[["ReloadEnded | ChildProcess"], None]) -> None:
        self.name, self.role, self.began_s = name, start.role, monotonic()
        self.has_started = False
        self.error: RetranslateError | None = None
        self._samples: list[Sample] = []
        self._asked_s: float | None = None  # while a report is owed
        self._has_ended = False
        self._reported = threading.Condition()
        self._sending = ThreadPoolExecutor(1, name)  # a child that is frozen must not hold up the parent
        self._connection, theirs = Pipe()
        with theirs:
            self.process = _spawn(name, theirs.fileno())
        self.send(start)
        threading.Thread(target=self._listen, args=(tell,), name=name, daemon=True).start()

    def send(self, message: ToChild) -> None:
        with self._reported:
            if not self._has_ended:
                self._sending.submit(self._connection.send, message)  # if that fails, the process is ending

    def ask_for_report(self) -> None:
        with self._reported:
            if self._asked_s is None and self.has_started:
                self._asked_s = monotonic()
                self.send(ReportWanted())

    def reading(self) -> Reading:
        """The report that was asked for, or the last one if that is late."""
        with self._reported:
            if self._asked_s is not None:
                left_s = self._asked_s + _ANSWER_S - monotonic()
                self._reported.wait_for(lambda: self._asked_s is None or self._has_ended, left_s)
            silent_s = 0.0 if self._asked_s is None else monotonic() - self._asked_s
            return Reading(self.role, self._samples, not self._has_ended and silent_s < _ANSWER_S, silent_s)

    def _listen(self, tell: Callable[["ReloadEnded | ChildProcess"], None]) -> None:
        with suppress(EOFError, OSError):
            while True:
                match message := self._connection.recv():
                    case Report():
                        with self._reported:
                            self._samples, self._asked_s = message.samples or self._samples, None
                            self._reported.notify_all()
                    case Started():
                        self.has_started = True
                    case Failed():
                        self.error = message.error
                    case ReloadEnded():
                        tell(message)
        self.process.wait()
        with self._reported:
            self._has_ended = True
            self._reported.notify_all()
        self._sending.shutdown()
        self._connection.close()
        tell(self)


def _spawn(name: str, descriptor: int) -> "subprocess.Popen[bytes]":
    # Not a fork: the parent has threads. The path makes the child run this very copy of the product.
    path = os.pathsep.join(str(Path(entry).absolute()) for entry in sys.path)
    before = signal.pthread_sigmask(signal.SIG_BLOCK, SIGNALS)
    try:
        return subprocess.Popen(
            [sys.executable, "-P", "-m", "streams.service.child", name, str(descriptor)],
            stdin=subprocess.DEVNULL,
            env=os.environ | {"PYTHONPATH": path},
            pass_fds=[descriptor],
        )
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
