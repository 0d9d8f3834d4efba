"""What a long command is doing, on standard error: a bar on a terminal, and elsewhere a line now and then.

Code names its slow steps with `task` or `track`. Nothing is shown outside `shown`, or until the steps have taken a
while. A thread does the showing, so a step that blocks, as a database does, is shown too.
"""

import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from time import monotonic
from typing import TypeVar

from streams.wording import duration

BAR_AFTER_S, LINE_EVERY_S = 1.0, 5.0
_TICK_S, _BRIEF_S = 0.2, 0.5

T = TypeVar("T")


@dataclass(eq=False)
class Task:
    """The step changes the fields as it goes on."""

    what: str  # never a user's text
    total: int | None = None
    done: int = 0
    unit: str = ""  # with none, a total is shown only as a share: offsets mean nothing to a reader
    began_s: float = field(default_factory=monotonic)

    def __str__(self) -> str:
        if self.unit:
            amount = f"{self.done:,}{f' of {self.total:,}' if self.total else ''} {self.unit}, "
        else:
            amount = f"{min(100, 100 * self.done // self.total)}%, " if self.total else ""
        return f"{self.what}: {amount}{duration(1000 * (monotonic() - self.began_s))}"


class _Display:
    def __init__(self, say: Callable[[str], object] | None) -> None:
        """With nothing to `say` a line with, it draws a bar."""
        self.say, self.is_hidden = say, False
        self.tasks: list[Task] = []
        self.lock, self.stop = threading.RLock(), threading.Event()
        self._bar = ExitStack()
        self._update: Callable[[Task], None] | None = None

    def run(self) -> None:
        busy_s = 0.0  # not the time at a prompt; and of all the tasks, since many short ones make a long wait too
        with suppress(OSError, ValueError):  # standard error is closed, which must not end the command
            while not self.stop.wait(_TICK_S):
                with self.lock:
                    if self.is_hidden or not (step := self._current()):
                        busy_s = 0 if self.say is _log else busy_s  # a service has short tasks without end
                        continue
                    busy_s += _TICK_S
                    if self.say and busy_s >= LINE_EVERY_S:
                        self.say(str(step))
                        busy_s = 0
                    elif not self.say and busy_s >= BAR_AFTER_S:
                        self._update = self._update or self._new_bar()
                        self._update(step)

    def clear(self) -> None:
        with self.lock:
            self._bar.close()
            self._update = None

    def _current(self) -> Task | None:
        """The innermost, unless it has only just begun."""
        tasks, now_s = list(self.tasks), monotonic()
        lasting = [each for each in tasks if now_s - each.began_s > _BRIEF_S] or tasks[:1]
        return lasting[-1] if lasting else None

    def _new_bar(self) -> Callable[[Task], None]:
        from rich.console import Console  # slow to load
        from rich.live import Live
        from rich.progress_bar import ProgressBar
        from rich.table import Table
        from rich.text import Text

        live = Live(console=Console(stderr=True), auto_refresh=False, transient=True, redirect_stdout=False)
        self._bar.enter_context(live)
        live.console.show_cursor()  # else it would stay hidden after a kill

        def update(task: Task) -> None:
            line = Table.grid(padding=(0, 1))
            line.add_row(ProgressBar(task.total or None, task.done, width=20), Text(str(task)))
            live.update(line, refresh=True)

        return update


_display: _Display | None = None


@contextmanager
def shown(*, in_log: bool = False) -> Iterator[None]:
    """For as long as a command runs. `in_log` is for a service, whose standard error is its log."""
    global _display
    is_terminal = sys.stderr is not None and sys.stderr.isatty() and not _is_dumb()
    _display = display = _Display(_log if in_log else None if is_terminal else _print)
    threading.Thread(target=display.run, name="progress", daemon=True).start()
    try:
        yield
    finally:
        _display = None
        with display.lock:
            display.stop.set()
            display.is_hidden = True
            display.clear()


@contextmanager
def beside_output() -> Iterator[None]:
    """While results go to standard output. A bar would be drawn over them, or over the pager that shows them."""
    display = _display
    if display is None or display.say or (sys.stdout.seekable() and not sys.stdout.isatty()):
        yield
        return
    display.is_hidden = True
    display.clear()
    try:
        yield
    finally:
        display.is_hidden = False


@contextmanager
def task(what: str, total: int | None = None, unit: str = "") -> Iterator[Task]:
    display, step = _display, Task(what, total, unit=unit)
    if display is None:
        yield step
        return
    display.tasks.append(step)
    try:
        yield step
    finally:
        with display.lock:
            display.tasks.remove(step)
            if not display.tasks:  # before the command prints or asks anything
                display.clear()


def track(items: Iterable[T], what: str, unit: str, total: int | None = None) -> Iterator[T]:
    with task(what, len(items) if isinstance(items, Sized) else total, unit) as step:
        for item in items:
            yield item
            step.done += 1


def _is_dumb() -> bool:
    return os.environ.get("TERM") in ("dumb", "unknown")  # it cannot draw a line again


def _print(line: str) -> None:
    if sys.stderr:
        print(line, file=sys.stderr, flush=True)


def _log(line: str) -> None:
    from streams.logs import log  # slow to load, and `--help` needs none

    log.info("still working", step=line)
