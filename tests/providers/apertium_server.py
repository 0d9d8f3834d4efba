"""Debian's real apertium-apy, confined to loopback."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

MODES = Path("/usr/share/apertium/modes")

# APy binds every interface and has no flag for the host, so it is handed a socket that already listens.
_LAUNCHER = """
import socket, sys
listener = socket.socket(fileno=int(sys.argv.pop(1)))
listener.setblocking(False)

import tornado.httpserver
from apertium_apy import apy
tornado.httpserver.HTTPServer.bind = lambda server, *_, **__: server.add_sockets([listener])
apy.main()
"""


@contextmanager
def apertium_server():
    """Yields the URL and the process. Connections wait in the socket's backlog until APy has started."""
    command = shutil.which("apertium-apy")
    if not command or not (MODES / "eng-spa.mode").exists():
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop("needs the Debian packages apertium-apy and apertium-eng-spa")
    python = Path(command).read_text().splitlines()[0].removeprefix("#!").split()
    with socket.create_server(("127.0.0.1", 0)) as listener, tempfile.TemporaryDirectory() as folder:
        process = subprocess.Popen(
            [*python, "-c", _LAUNCHER, str(listener.fileno()), str(MODES)],
            cwd=folder,
            env={"PATH": os.environ["PATH"], "LC_ALL": "C.UTF-8"},
            pass_fds=[listener.fileno()],
            start_new_session=True,
        )
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        listener.close()  # so that callers are refused, not left waiting, if APy dies
        try:
            yield url, process
        finally:
            # Its translation pipelines are children in the same group.
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()
