"""However an exception reaches standard error, the log says what and where, and not the exception's own words."""

import json
import subprocess
import sys

SCRIPT = """
import asyncio, logging, threading, warnings
from streams import logs

logs.configure("debug")
logs.guard()
TEXT = "Dear Mrs Private"

def fail(local=TEXT):
    try:
        {}[local]
    except KeyError as error:
        raise ExceptionGroup(local, [OSError(28, local, local)]) from error

async def forget_a_task():
    async def task():
        fail()
    asyncio.create_task(task())
    await asyncio.sleep(0)

class Dying:
    def __del__(self):
        fail()

thread = threading.Thread(target=fail)
thread.start()
thread.join()
asyncio.run(forget_a_task())
Dying()
logging.getLogger("library").error("Cannot send %r", TEXT)
logging.getLogger("library").error(f"Cannot send {TEXT}")
warnings.warn(TEXT)
fail()
"""


def test_no_way_of_crashing_prints_an_exceptions_text_or_a_local():
    done = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True)
    assert done.returncode == 1
    assert "Private" not in done.stderr
    written = [json.loads(line) for line in done.stderr.splitlines()]
    assert [line.get("logger", line["event"]) for line in written] == [
        *("a thread crashed", "asyncio", "an exception was ignored"),
        *("library", "library", "py.warnings", "crashed"),
    ]
    assert written[3]["template"] == "Cannot send %r"
    crash = written[-1]["exceptions"]
    assert [each["type"] for each in crash] == ["ExceptionGroup", "OSError: No space left on device", "KeyError"]
    assert crash[0]["frames"][-1] == "__main__:13 in fail"
