"""A child process of `run --workers`. It runs one role, answers the parent, and dies with it."""

import ctypes
import os
import signal
import sys
import threading
from contextlib import suppress
from multiprocessing.connection import Connection
from queue import SimpleQueue

from streams import logs
from streams.errors import ConfigError, Crashed, RetranslateError
from streams.logs import log
from streams.service.messages import SIGNALS, Failed, Reload, ReloadEnded, Report, Start, Started, ToParent
from streams.service.roles import Roles
from streams.service.stopping import stop_on_signals

_PR_SET_PDEATHSIG = 1


class _Child:
    def __init__(self, parent: Connection) -> None:
        self._parent, self._sending = parent, threading.Lock()
        self._reloads = SimpleQueue[Reload]()

    def run(self, start: Start, stop: threading.Event) -> int:
        try:
            self._roles = Roles(start.settings, [start.role], start.reloaded)
            threading.Thread(target=self._listen, name="parent", daemon=True).start()
            self._roles.make(start.engine)
            self._send(Started())
            try:
                self._roles.run(stop, self._reload_if_asked)
            finally:
                self._report()
        except RetranslateError as error:
            # Another subclass may take arguments that pickle cannot give it.
            kind = next(kind for kind in (ConfigError, Crashed, RetranslateError) if isinstance(error, kind))
            self._send(Failed(kind(str(error))))
            return error.exit_status
        return 0

    def _listen(self) -> None:
        try:
            while True:
                if isinstance(message := self._parent.recv(), Reload):
                    self._reloads.put(message)
                else:
                    self._report()
        except (EOFError, OSError):
            # The parent was killed. A drain would keep the state folder from the process that comes next.
            os.kill(os.getpid(), signal.SIGKILL)

    def _reload_if_asked(self) -> None:
        if not self._reloads.empty():
            reload = self._reloads.get()
            self._send(ReloadEnded(reload.number, self._roles.reload(lambda: reload.read)))

    def _report(self) -> None:
        with self._sending:  # from the reading on, so that older counts cannot follow newer ones
            try:
                samples = [sample for source in self._roles.sources for sample in source()]
            except Exception as error:
                log.error("a request for metrics failed", exc_info=error)
                samples = []
            with suppress(OSError):
                self._parent.send(Report(samples))

    def _send(self, message: ToParent) -> None:
        with self._sending, suppress(OSError):
            self._parent.send(message)


def main(name: str, descriptor: str) -> int:
    if sys.platform == "linux":  # this also reaches a child that is frozen, and cannot see its socket close
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)
    stop = stop_on_signals()
    signal.signal(signal.SIGHUP, lambda *_: None)  # the parent reads the file, once for all
    signal.pthread_sigmask(signal.SIG_UNBLOCK, SIGNALS)
    # Closed only as the process ends, which is how the parent learns of that.
    os.set_inheritable(int(descriptor), False)
    parent = Connection(os.dup(int(descriptor)))
    try:
        start: Start = parent.recv()
    except (EOFError, OSError):
        return 1
    logs.configure(start.settings.log.level, process=name)
    logs.guard()
    status = 0 if stop.is_set() else _Child(parent).run(start, stop)
    for number in SIGNALS:  # Python drops the handlers as it exits, and the parent's SIGTERM may follow a Ctrl-C
        signal.signal(number, signal.SIG_IGN)
    return status


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
