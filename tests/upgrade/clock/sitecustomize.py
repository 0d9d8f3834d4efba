"""Moves the wall clock of each Python process that has this folder on its path, so that a recording does not age."""

import os
import time

_SHIFT_NS, _real_ns = int(os.environ["CLOCK_SHIFT_MS"]) * 1_000_000, time.time_ns
time.time_ns = lambda: _real_ns() + _SHIFT_NS
time.time = lambda: time.time_ns() / 1e9
