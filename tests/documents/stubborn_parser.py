"""A parser at its worst: stubborn_parser.py INPUT PIDS. It adds three process ids to PIDS."""

import os
import signal
import sys
import time

signal.signal(signal.SIGTERM, signal.SIG_IGN)
print("Half of the", flush=True)
if os.fork() == 0 and os.fork() == 0:
    os.setsid()
    if os.fork():
        os._exit(0)
with open(sys.argv[2], "a") as pids:  # noqa: PTH123
    pids.write(f"{os.getpid()}\n")
time.sleep(120)
