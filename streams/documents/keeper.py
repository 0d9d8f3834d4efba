"""The process that stands between the worker and a parser, and outlasts everything that the parser starts.

Standard input is a socket to the worker. It ends when the worker wants a stop, and also when the worker is killed.
On Linux the keeper is a subreaper: a descendant that calls `setsid` or loses its parent becomes its child. So once
`waitpid` says that there are no children, the whole tree is gone. That is the only ground for `confirmed`.
"""

import contextlib
import ctypes
import json
import os
import resource
import select
import signal
import sys
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from psutil import Process

_PR_SET_CHILD_SUBREAPER = 36
_WATCH_S = 0.25
_WORKER = 0


class Keeper:
    def __init__(self, child: int, wakeup: int) -> None:
        self._child = child
        self._wakeup = wakeup
        self.status: int | None = None

    def watch(self, deadline: float, memory_bytes: int) -> str:
        """Wait for a reason to end."""
        while self._reap() and self.status is None:
            ready, _, _ = select.select([_WORKER, self._wakeup], [], [], _WATCH_S)
            signals = os.read(self._wakeup, 1024) if self._wakeup in ready else b""
            # The keeper has a deadline of its own because a frozen worker cannot ask for the stop.
            if _WORKER in ready or signal.SIGTERM in signals or time.monotonic() >= deadline:
                return "stopped"
            if not ready and _resident_bytes() > memory_bytes:
                return "memory"
        return "exited"

    def stop(self, grace_s: float) -> None:
        """Return once no descendant is left."""
        kill_at = time.monotonic() + grace_s
        if self._reap():
            self._signal(signal.SIGTERM)
        while self._reap():
            if time.monotonic() >= kill_at:
                self._signal(signal.SIGKILL)  # again and again: a process may have forked since the last listing
            time.sleep(0.01)

    def _reap(self) -> bool:
        """Collect the children that have ended, and say whether any is left."""
        try:
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if ended[0] == self._child:
                    self.status = os.waitstatus_to_exitcode(ended[1])
        except ChildProcessError:
            return False
        return True

    def _signal(self, number: int) -> None:
        _for_descendants(lambda process: process.send_signal(number))


def _resident_bytes() -> int:
    sizes: list[int] = []
    _for_descendants(lambda process: sizes.append(process.memory_info().rss))
    return sum(sizes)


def _for_descendants(act: "Callable[[Process], None]") -> None:
    import psutil  # imported late: that takes a third of a short step's time, and such a step never needs it

    for process in psutil.Process().children(recursive=True):
        with contextlib.suppress(psutil.Error):
            act(process)


def _work(step: str, memory_bytes: int, file_bytes: int) -> None:
    signal.set_wakeup_fd(-1)
    for number in (signal.SIGCHLD, signal.SIGTERM):
        signal.signal(number, signal.SIG_DFL)
    os.dup2(os.open(os.devnull, os.O_RDONLY), _WORKER)
    # The watch on resident memory is the real cap. This one catches an allocation too quick for it.
    caps = {resource.RLIMIT_DATA: 2 * memory_bytes, resource.RLIMIT_FSIZE: file_bytes + 1, resource.RLIMIT_CORE: 0}
    for kind, cap in caps.items():
        with contextlib.suppress(ValueError):  # the worker's own limit is lower already
            resource.setrlimit(kind, (cap, cap))
    from streams.documents.steps import perform

    perform(step)


def main(step: str, deadline: float, grace_s: float, memory_bytes: int, file_bytes: int) -> None:
    adopts = sys.platform == "linux" and ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0
    wakeup, wake = os.pipe()
    os.set_blocking(wake, False)
    signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
    for number in (signal.SIGCHLD, signal.SIGTERM):
        signal.signal(number, lambda *_: None)
    child = os.fork()
    if child == 0:
        _work(step, memory_bytes, file_bytes)
        os._exit(0)
    keeper = Keeper(child, wakeup)
    try:
        cause = keeper.watch(deadline, memory_bytes)
    finally:
        keeper.stop(grace_s)
    with contextlib.suppress(OSError):  # the worker may be dead
        os.write(_WORKER, json.dumps({"cause": cause, "status": keeper.status, "confirmed": adopts}).encode())
    # The keeper leads the group. This ends it, and on a system without subreapers the orphans that stayed in it.
    os.killpg(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    main(*json.loads(sys.argv[1]))
