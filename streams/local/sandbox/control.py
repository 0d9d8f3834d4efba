"""The routes under /sandbox, by which another process scripts faults and reads the meter."""

import time

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler

from streams.errors import ConfigError
from streams.local.sandbox.api import Api, refuse
from streams.local.sandbox.faults import parse_faults


def control_app(api: Api) -> web.Application:
    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        if not api.admits(request):
            return refuse(401, "The API key is missing or wrong.")
        if "Origin" in request.headers:  # any web page that the developer has open can post to loopback
            return refuse(403, "The sandbox takes no orders from a web page.")
        return await handler(request)

    async def list_faults(request: web.Request) -> web.Response:
        return _json([{**msgspec.to_builtins(each.fault), "used": each.used} for each in api.script.armed])

    async def add_faults(request: web.Request) -> web.Response:
        try:
            api.script.add(parse_faults(msgspec.json.decode(await request.read())))
        except (ConfigError, msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            return refuse(400, str(error))
        return await list_faults(request)

    async def clear_faults(request: web.Request) -> web.Response:
        api.script.clear(request.query.get("match"))
        return await list_faults(request)

    async def read_meter(request: web.Request) -> web.Response:
        return _json(api.meter.read(time.monotonic()))

    async def list_calls(request: web.Request) -> web.Response:
        match = request.query.get("match", "")
        return _json([call for call in api.meter.calls if match in call.text])

    app = web.Application(middlewares=[guard])
    app.router.add_get("/faults", list_faults)
    app.router.add_post("/faults", add_faults)
    app.router.add_delete("/faults", clear_faults)
    app.router.add_get("/meter", read_meter)
    app.router.add_get("/calls", list_calls)
    return app


def _json(value: object) -> web.Response:
    return web.Response(body=msgspec.json.encode(value), content_type="application/json")
