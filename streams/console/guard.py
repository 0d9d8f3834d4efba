"""What every request passes before a route sees it. A new route is closed until it is listed as open here."""

import re
from urllib.parse import quote, urlencode

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from streams.console.access import Access, Session
from streams.console.rendering import is_api, local_address, refusal, render

MAX_BODY_BYTES = 16_000_000

_READS = ("GET", "HEAD")
_HOST = re.compile(r"([\w.-]+|\[[0-9a-f:]+\])(?::([0-9]{1,5}))?", re.ASCII)
_HEADERS = {
    "content-security-policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "x-content-type-options": "nosniff",
    "referrer-policy": "no-referrer",
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
}


class Guard:
    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_static = scope["path"].startswith("/static/")

        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                caching = {"cache-control": "no-cache" if is_static else "no-store"}
                MutableHeaders(scope=message).update(_HEADERS | caching)
            await send(message)

        request = Request(scope)
        request.state.session = None
        answer = self._check_host(request) or (None if is_static else self._check(request))
        await (answer or self._app)(scope, receive, with_headers)

    def _check_host(self, request: Request) -> Response | None:
        host = _HOST.fullmatch(request.headers.get("host", "").lower())
        if host and host[1] in self._access.hosts and int(host[2] or 0) <= 65535:
            return None
        return PlainTextResponse("The console does not answer to this name: add it to [console] hosts.\n", 400)

    def _check(self, request: Request) -> Response | None:
        path, reads = request.scope["path"], request.method in _READS
        if reads and "token" in request.query_params and not is_api(request):
            return self._follow_link(request)
        session = request.state.session = self._session(request)
        if session is None and path != "/sign-in":
            return _not_signed_in(request)
        if reads:
            return None
        # Another port of this host is the same site to a cookie, but not the same origin.
        if request.headers.get("sec-fetch-site", "same-origin") not in ("same-origin", "none"):
            return refusal(request, 403, "Another site sent this request, so nothing was done.")
        if session and not session.may_change and path not in ("/sign-in", "/sign-out"):
            return refusal(request, 403, "The read-only token cannot change anything.")
        if "transfer-encoding" in request.headers:
            return refusal(request, 411, "Send the request with a Content-Length.")
        if int(request.headers.get("content-length", 0)) > (limit := MAX_BODY_BYTES if session else 10_000):
            return refusal(request, 413, f"A request can have at most {limit:,} bytes.")
        return None

    def _session(self, request: Request) -> Session | None:
        if not is_api(request):
            return self._access.of_cookie(request)
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            return self._access.of_token(token.strip())
        # A browser may read the API. It has no CSRF token, so a command there needs the bearer token.
        return self._access.of_cookie(request) if request.method in _READS else None

    def _follow_link(self, request: Request) -> Response:
        """Trade the token for a cookie, and take it out of the address bar."""
        session = self._access.sign_in(request, request.query_params["token"])
        if session is None:
            return _not_signed_in(request, "That link's token is wrong, or from before the console was restarted.")
        response = RedirectResponse(_address(request), 303)
        self._access.remember(request, response, session)
        return response


def _address(request: Request) -> str:
    query = urlencode([pair for pair in request.query_params.multi_items() if pair[0] != "token"])
    return local_address(quote(request.scope["path"]) + (query and f"?{query}"))


def _not_signed_in(request: Request, problem: str | None = None) -> Response:
    if is_api(request):
        response = refusal(request, 401, "Send a token of this console as `Authorization: Bearer TOKEN`.")
    else:
        then = _address(request) if request.method in _READS else "/"
        if request.method not in _READS:
            problem = "You were signed out, so nothing was sent."
        response = render(request, "sign_in.html", 401, problem=problem, then=then)
    response.headers["www-authenticate"] = "Bearer"
    return response
