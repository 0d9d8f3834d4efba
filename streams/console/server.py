"""The console's process: a web server, and a thread that keeps the ledger current."""

import socket
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlencode

import uvicorn

from streams.config.settings import Settings
from streams.console.access import Access
from streams.console.app import create_app
from streams.errors import ConfigError
from streams.ledger.ledger import Ledger
from streams.local.process import exit_on_signals

_ANY_ADDRESS = {"0.0.0.0": "127.0.0.1", "[::]": "[::1]"}


def serve(settings: Settings, say: Callable[[str], object]) -> None:
    """Until a signal ends the process. It starts without Kafka, and says so on every page."""
    host, port = settings.console.address()
    access, stop = Access(settings.console), threading.Event()
    with _listen(host, port) as listener, Ledger(settings) as ledger, ThreadPoolExecutor(1, "ledger") as thread:
        server = web_server(ledger, access)
        exit_on_signals(0)  # uvicorn raises the signal again once it has shut down
        try:
            follower = thread.submit(ledger.follow, stop)
            follower.add_done_callback(lambda _: setattr(server, "should_exit", True))
            base = f"http://{_ANY_ADDRESS.get(host, host)}:{listener.getsockname()[1]}/"
            say(f"Console:   {_link(base, access.token, settings.console.token)}")
            say(f"Read-only: {_link(base, access.read_only_token, settings.console.read_only_token)}")
            server.run([listener])
        finally:
            stop.set()
    follower.result()


def web_server(ledger: Ledger, access: Access) -> uvicorn.Server:
    # No access log: an address can hold a token, or a search for a user's text.
    config = uvicorn.Config(
        create_app(ledger, access),
        log_config=None,
        access_log=False,
        server_header=False,
        ws="none",
        lifespan="off",
        timeout_graceful_shutdown=10,
    )
    return uvicorn.Server(config)


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if host.startswith("[") else socket.AF_INET
        return socket.create_server((host.strip("[]"), port), family=family)
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise ConfigError(f"Cannot listen on {host}:{port}: {cause}. Choose another address with --listen.") from None


def _link(base: str, token: str, configured: str | None) -> str:
    """A configured token outlives this process, so it goes to a terminal but not into a log."""
    if configured and not sys.stdout.isatty():
        return f"{base} (sign in with the configured token)"
    return f"{base}?{urlencode({'token': token})}"
