"""Progress as a real process shows it: on a pipe, on a terminal, and not at all."""

import os
import pty
import re
import subprocess
import sys

import pytest

from streams.progress import Task

# The step lasts until the test has seen what it waits for, and closes standard input.
STEP = """
import sys
from streams import progress
progress.BAR_AFTER_S = progress.LINE_EVERY_S = float(sys.argv[1])
with progress.shown():
    for number in progress.track(range(4000), "Reading [all]", "rows"):
        if number == 1500:
            sys.stdin.read()
    print("{}")
"""


def step(after_s, stderr, term="xterm"):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": stderr}
    return subprocess.Popen([sys.executable, "-c", STEP, str(after_s)], env=os.environ | {"TERM": term}, **pipes)


def test_a_step_that_blocks_gives_plain_lines_on_a_pipe_and_nothing_on_standard_output():
    with step(0, subprocess.PIPE) as process:
        for _ in range(2):
            assert re.fullmatch(rb"Reading \[all]: [\d,]+ of 4,000 rows, \d+ s\n", process.stderr.readline())
        assert process.communicate()[0] == b"{}\n"


@pytest.mark.parametrize("term", ["xterm", "dumb"])
def test_a_terminal_gets_a_bar_that_is_erased_afterwards_if_it_can_draw_one(term):
    screen, terminal = pty.openpty()
    with step(0, terminal, term) as process:
        shown = b""
        while b"Reading [all]: 1,500 of 4,000 rows" not in shown:
            shown += os.read(screen, 10_000)
        assert process.communicate()[0] == b"{}\n"
    os.write(terminal, b"$")
    while not shown.endswith(b"$"):
        shown += os.read(screen, 10_000)
    os.close(screen), os.close(terminal)
    assert shown.endswith(b"\x1b[2K$") if term == "xterm" else b"\x1b" not in shown


def test_a_quick_command_is_silent():
    with step(100, subprocess.PIPE) as process:
        assert process.communicate() == (b"{}\n", b"")


def test_offsets_are_shown_as_a_share():
    assert [str(Task("Reading", *numbers)).rpartition(" ")[0][:-1] for numbers in ((200, 51), (200, 300), (0, 5))] == [
        "Reading: 25%, ",
        "Reading: 100%, ",
        "Reading: ",
    ]
