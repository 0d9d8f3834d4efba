"""Running one step of an attempt in a child process, under a keeper."""

import asyncio
import contextlib
import json
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path
from typing import Literal

import msgspec

from streams.config.documents import DocumentSettings
from streams.core.calls import Failure
from streams.documents import refusals
from streams.documents.attempt import AttemptFailed
from streams.documents.cancelling import blocking
from streams.documents.progress import Progress
from streams.documents.refusals import MB
from streams.documents.steps import FAILURE, OPTIONS, Step, StepOptions

# Everything else is withheld: keys and passwords reach the worker through its environment.
_PASSED_ON = ("PATH", "LANG", "LC_ALL", "LC_CTYPE", "TZ", "LD_LIBRARY_PATH")
# The worker asks for the stop at the deadline. The keeper acts alone this much later.
_KEEPER_PATIENCE_S = 0.5


class _Report(msgspec.Struct):
    cause: Literal["exited", "stopped", "memory"]
    status: int | None
    confirmed: bool


async def run_step(
    step: Step, options: StepOptions, folder: Path, settings: DocumentSettings, progress: Progress
) -> None:
    """Return, raise or pass a cancellation on only when the keeper has ended."""
    await blocking(lambda: (folder / OPTIONS).write_bytes(msgspec.json.encode(options)))
    ours, theirs = socket.socketpair()
    with ours:
        with theirs:
            keeper = _start(step, folder, settings, progress.deadline, theirs)
        ours.setblocking(False)
        earlier, progress.unconfirmed = progress.unconfirmed, True
        ending = asyncio.create_task(_ending(keeper, ours))
        try:
            await asyncio.wait([ending])
        finally:
            with contextlib.suppress(OSError):
                ours.shutdown(socket.SHUT_WR)
            report = await ending
            progress.unconfirmed = earlier or not (report and report.confirmed)
            progress.stop_sent = report is not None and report.cause == "stopped"
    await blocking(lambda: _raise_failure(report, folder, settings))


def _start(
    step: Step, folder: Path, settings: DocumentSettings, deadline: float, line: socket.socket
) -> subprocess.Popen[bytes]:
    environment = {name: os.environ[name] for name in _PASSED_ON if name in os.environ}
    environment |= {"HOME": str(folder), "TMPDIR": str(folder)}
    environment["PYTHONPATH"] = os.pathsep.join(str(Path(entry).absolute()) for entry in sys.path)
    limits = [settings.parser_memory_mb * MB, settings.max_file_mb * MB]
    terms = json.dumps([step, deadline + _KEEPER_PATIENCE_S, float(settings.stop_grace), *limits])
    # Popen uses vfork, which costs the same however large the worker is; uvloop's subprocesses copy its page tables.
    # In a session of its own the keeper survives a signal to the worker's group, and so can clean up after it.
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "streams.documents.keeper", terms],
        stdin=line.fileno(),
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        cwd=folder,
        env=environment,
        start_new_session=True,
    )


async def _ending(keeper: subprocess.Popen[bytes], line: socket.socket) -> _Report | None:
    said = b""
    while part := await asyncio.get_running_loop().sock_recv(line, 1024):
        said += part
    if not said:
        # The keeper was killed. Its id is still ours, since it has not been waited for.
        with contextlib.suppress(OSError):
            os.killpg(keeper.pid, signal.SIGKILL)
    await asyncio.to_thread(keeper.wait)
    return msgspec.json.decode(said, type=_Report) if said else None


def _raise_failure(report: _Report | None, folder: Path, settings: DocumentSettings) -> None:
    if report and report.cause == "memory":
        raise refusals.too_large(f"The parser needed more than {settings.parser_memory_mb} MB.", "parser_memory_mb")
    if report is None or report.cause == "stopped" or report.status is None or report.status > 0:
        raise refusals.interrupted()
    if report.status < 0:
        raise refusals.ended_by(-report.status)
    if (folder / FAILURE).exists():
        raise AttemptFailed(msgspec.json.decode((folder / FAILURE).read_bytes(), type=Failure))
