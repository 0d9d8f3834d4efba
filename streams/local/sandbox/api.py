"""The translation endpoint."""

import asyncio
import hashlib
import hmac
import json
import socket
import struct
import time
from typing import Annotated, Literal

import msgspec
from aiohttp import web
from msgspec import Meta, Struct

from streams.local.sandbox.faults import Armed, Fault, Script
from streams.local.sandbox.meter import Call, Meter
from streams.local.sandbox.pseudo import NOTICE, translate

_TRICKLE_INTERVAL_S = 0.1
_PORTAL = "<!DOCTYPE html><html><head><title>Sign in</title></head><body>Sign in to use this network.</body></html>"


class _Item(Struct):
    key: Annotated[str, Meta(min_length=1)]
    text: str


class _Order(Struct):
    target: Annotated[str, Meta(min_length=1)]
    items: Annotated[list[_Item], Meta(min_length=1, max_length=10_000)]
    source: str | None = None
    format: Literal["text", "html"] = "text"


def refuse(status: int, message: str) -> web.Response:
    return web.json_response({"error": message}, status=status)


class Api:
    """Work is billed when it is accepted, as a vendor does: a caller that hangs up during the latency has paid."""

    def __init__(self, latency_s: float, api_key: str | None, idempotent: bool) -> None:
        self.latency_s = latency_s
        self.api_key = api_key
        self.idempotent = idempotent
        self.script = Script()
        self.meter = Meter()
        self._accepted: dict[str, bytes] = {}

    def admits(self, request: web.Request) -> bool:
        given = request.headers.get("Authorization", "").encode(errors="replace")
        return not self.api_key or hmac.compare_digest(given, f"Bearer {self.api_key}".encode())

    async def handle(self, request: web.Request) -> web.StreamResponse:
        try:
            order = msgspec.json.decode(await request.read(), type=_Order)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            return refuse(400, f"Not a translation request: {error}.")
        number = self.meter.begin(len(order.items), time.monotonic())
        calls = [
            Call(
                request=number,
                key=item.key,
                text=item.text,
                source=order.source,
                target=order.target,
                format=order.format,
                idempotency_key=request.headers.get("Idempotency-Key"),
                arrived_at=time.time(),
            )
            for item in order.items
        ]
        self.meter.calls += calls
        try:
            response = await self._answer(request, calls)
            if response is None:
                return _reset(request)
            for call in calls:
                call.status = response.status
            return response
        finally:
            self.meter.end(time.monotonic())
            for call in calls:
                call.finished_at = time.time()

    async def _answer(self, request: web.Request, calls: list[Call]) -> web.StreamResponse | None:
        """None stands for a reset connection."""
        if not self.admits(request):
            return refuse(401, "The API key is missing or wrong.")
        armed = self.script.take([call.text for call in calls])
        if armed is None:
            return await self._work(calls, 0) or _render(calls, None)
        fault = armed.fault
        for call in calls:
            call.fault = fault.action or ("status" if fault.refusal else "delay")
        if fault.refusal or fault.action == "reset":
            await asyncio.sleep(fault.delay)
            return _scripted(fault, fault.refusal) if fault.refusal else None
        if fault.action == "hang":
            await armed.cleared.wait()
        if conflict := await self._work(calls, fault.delay):
            return conflict
        match fault.action:
            case "bill_then_drop":
                return None
            case "bill_then_hang":
                await armed.cleared.wait()
            case "trickle":
                return await _trickle(request, calls, armed)
        return _render(calls, fault)

    async def _work(self, calls: list[Call], delay_s: float) -> web.Response | None:
        """Bill and take the time that translating takes, or return the refusal of a reused key."""
        seen: dict[str, bytes] = {}
        for call in calls if self.idempotent else ():
            digest = hashlib.sha256(msgspec.json.encode([call.target, call.text])).digest()
            if seen.setdefault(call.key, self._accepted.get(call.key, digest)) != digest:
                return refuse(422, "An item's key was used before with other text.")
        for call in calls:
            if self.idempotent:
                if call.key in self._accepted:
                    continue
                self._accepted[call.key] = seen[call.key]
            call.billed = len(call.text)
            self.meter.bill(call.key, call.billed)
        await asyncio.sleep(self.latency_s + delay_s)
        return None


def _scripted(fault: Fault, status: int) -> web.Response:
    body = json.dumps({"error": f"The sandbox was told to answer {status}."}) if fault.body is None else fault.body
    response = web.Response(status=status, text=body, content_type="application/json")
    response.headers.update(fault.response_headers(time.time()))
    return response


def _body(calls: list[Call], fault: Fault | None) -> bytes:
    items = [_Item(call.key, translate(call.text, call.target)) for call in calls]
    if fault:
        items = [_Item(item.key, fault.spoil(call.text, item.text)) for call, item in zip(calls, items, strict=True)]
        if fault.action == "wrong_count":
            items.pop()
    return msgspec.json.encode({"items": items, "notice": NOTICE})


def _render(calls: list[Call], fault: Fault | None) -> web.Response:
    body = _body(calls, fault)
    match fault and fault.action:
        case "html":
            return web.Response(text=_PORTAL, content_type="text/html")
        case "empty_body":
            body = b""
        case "cut_json":
            body = body[: len(body) // 2]
    return web.Response(body=body, content_type="application/json")


async def _trickle(request: web.Request, calls: list[Call], armed: Armed) -> web.StreamResponse:
    """Send a byte at a time until the fault is cleared, which no per-read timeout notices."""
    response = web.StreamResponse(headers={"Content-Type": "application/json"})
    for call in calls:
        call.status = response.status
    await response.prepare(request)
    while not armed.cleared.is_set():
        await response.write(b" ")
        await asyncio.sleep(_TRICKLE_INTERVAL_S)
    await response.write(_body(calls, None))
    return response


def _reset(request: web.Request) -> web.Response:
    if transport := request.transport:
        # With no linger, closing sends RST in place of FIN.
        transport.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        transport.abort()
    return web.Response()  # aiohttp wants one, though it has nowhere to send it
