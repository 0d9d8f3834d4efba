"""Child processes that cannot outlive their parent, even one that is killed with SIGKILL."""

import signal
import socket
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import FrameType
from typing import NoReturn

LOOPBACK = "127.0.0.1"

# Leads the child's process group and reads a pipe that only the parent holds. However the parent ends, the kernel
# closes the pipe. PR_SET_PDEATHSIG would miss grandchildren and macOS, and fires when the spawning *thread* ends.
# A group that is orphaned while a member is stopped gets SIGHUP, which must not take the guard first.
_GUARD = ["/bin/sh", "-c", "trap '' HUP; read _; kill -s KILL 0"]


class Child:
    """A command whose output is appended to `log`. Signals go to the command alone; `close` ends its whole group."""

    def __init__(
        self, command: Sequence[str], log: Path, *, env: Mapping[str, str] | None = None, cwd: Path | None = None
    ) -> None:
        self.log = log
        with log.open("ab") as output:
            self._log_start = output.tell()
            self._guard = subprocess.Popen(_GUARD, stdin=subprocess.PIPE, stdout=output, stderr=output, process_group=0)
            try:
                self._process = subprocess.Popen(
                    command,
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                    env=env,
                    cwd=cwd,
                    process_group=self._guard.pid,
                )
            except OSError:
                self._guard.communicate()
                raise
        self.pid = self._process.pid

    @property
    def returncode(self) -> int | None:
        return self._process.poll()

    @property
    def running(self) -> bool:
        return self.returncode is None

    def output(self) -> str:
        """What this process has written, without what earlier ones left in the same log."""
        with self.log.open("rb") as log:
            log.seek(self._log_start)
            return log.read().decode(errors="replace")

    def last_line(self) -> str:
        return (self.output().strip().splitlines() or ["no output"])[-1][:300]

    def wait(self, timeout_s: float = 30) -> int:
        return self._process.wait(timeout_s)

    def freeze(self) -> None:
        self._process.send_signal(signal.SIGSTOP)

    def thaw(self) -> None:
        self._process.send_signal(signal.SIGCONT)

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()

    def terminate(self, timeout_s: float = 30) -> int:
        """SIGTERM, then SIGKILL once `timeout_s` has passed. Returns the exit status, negative for a signal."""
        self._process.terminate()
        self.thaw()
        try:
            self._process.wait(timeout_s)
        except subprocess.TimeoutExpired:
            self._process.kill()
        return self._process.wait()

    def close(self) -> None:
        self.kill()
        if self._guard.returncode is None:
            self._guard.communicate()


def free_ports(count: int) -> list[int]:
    """Distinct loopback ports that nothing listens on just now."""
    sockets = [socket.create_server((LOOPBACK, 0)) for _ in range(count)]
    ports = [each.getsockname()[1] for each in sockets]
    for each in sockets:
        each.close()
    return ports


def exit_on_signals(status: int) -> None:
    """Make Ctrl-C, SIGTERM and SIGHUP unwind the stack, so that `with` blocks stop what they started."""

    def leave(number: int, frame: FrameType | None) -> NoReturn:
        sys.exit(status)

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, leave)
