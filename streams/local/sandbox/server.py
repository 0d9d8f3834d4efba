"""The sandbox as an object: it serves from a thread of its own, so that plain code can drive it."""

import asyncio
import threading
import time
from collections.abc import Callable
from typing import Self, TypeVar

import uvloop
from aiohttp import web
from msgspec import structs

from streams.errors import ConfigError
from streams.local.process import LOOPBACK
from streams.local.sandbox.api import Api
from streams.local.sandbox.control import control_app
from streams.local.sandbox.deepl_documents import DocumentDesk, add_routes
from streams.local.sandbox.faults import parse_faults
from streams.local.sandbox.meter import Call, Reading
from streams.local.sandbox.pseudo import NOTICE, translate

MAX_REQUEST_BYTES = 32 * 1024 * 1024

T = TypeVar("T")


class Sandbox:
    """Use it in a `with` block. `latency_s`, `api_key` and `idempotent` on `api` may be changed while it runs."""

    def __init__(
        self,
        host: str = LOOPBACK,
        port: int = 0,
        *,
        latency_s: float = 0,
        api_key: str | None = None,
        idempotent: bool = False,
    ) -> None:
        self.host = host
        self.port = port
        self.api = Api(latency_s, api_key, idempotent)
        self.documents: DocumentDesk | None = None  # the jobs and faults of DeepL's document API, once started

    @property
    def url(self) -> str:
        return f"http://[{self.host}]:{self.port}" if ":" in self.host else f"http://{self.host}:{self.port}"

    def start(self) -> None:
        """Listen. After `stop` it comes back on the same port, with its meter, its keys and its documents."""
        self._loop = uvloop.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="sandbox", daemon=True)
        self._thread.start()
        try:
            asyncio.run_coroutine_threadsafe(self._listen(), self._loop).result()
        except OSError as error:
            self.stop()
            raise ConfigError(f"The sandbox cannot listen on {self.host}:{self.port}: {error.strerror}.") from None

    def stop(self) -> None:
        """Drop every connection and refuse new ones. Faults are cleared."""
        if self._loop.is_closed():
            return
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
        self.clear()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()

    def fail(self, **fault: object) -> None:
        """Add a fault, given as the fields of `Fault`."""
        faults = parse_faults(fault)
        self._on_loop(lambda: self.api.script.add(faults))

    def clear(self, match: str | None = None) -> None:
        self._on_loop(lambda: self.api.script.clear(match))

    def calls(self, match: str = "") -> list[Call]:
        """The items received so far whose text contains `match`, in order of arrival."""
        return self._on_loop(lambda: [structs.replace(call) for call in self.api.meter.calls if match in call.text])

    def meter(self) -> Reading:
        return self._on_loop(lambda: self.api.meter.read(time.monotonic()))

    def _on_loop(self, function: Callable[[], T]) -> T:
        async def call() -> T:
            return function()

        return function() if self._loop.is_closed() else asyncio.run_coroutine_threadsafe(call(), self._loop).result()

    async def _listen(self) -> None:
        async def describe(request: web.Request) -> web.Response:
            return web.Response(text=f"{NOTICE}\nPOST here to translate; see /sandbox/faults, /meter and /calls.\n")

        app = web.Application(client_max_size=MAX_REQUEST_BYTES)
        app.router.add_get("/", describe)
        app.router.add_post("/", self.api.handle)
        app.router.add_post("/translate", self.api.handle)
        app.add_subapp("/sandbox", control_app(self.api))
        desk = add_routes(app, translate, self.api.meter.bill, lambda: self.api.api_key)
        if self.documents:
            desk.jobs = self.documents.jobs
        self.documents = desk
        # Cancelling a handler whose caller has gone is what keeps the count of calls in flight true.
        self._runner = web.AppRunner(app, handler_cancellation=True, shutdown_timeout=0.01, access_log=None)
        await self._runner.setup()
        await web.TCPSite(self._runner, self.host, self.port, backlog=2048).start()
        self.port = self._runner.addresses[0][1]
