"""The application: its routes, and a sentence for whatever goes wrong."""

from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.staticfiles import StaticFiles
from pydantic import ValidationError
from starlette.exceptions import HTTPException

from streams.console import api, forms, lists, pages, spend
from streams.console.access import Access
from streams.console.guard import Guard
from streams.console.pending_plans import PendingPlans
from streams.console.rendering import is_api, refusal
from streams.errors import ConfigError, RetranslateError, with_nothing_sent
from streams.ledger.ledger import Ledger
from streams.operations.commands.sending import AfterSending
from streams.version import __version__


def create_app(ledger: Ledger, access: Access) -> FastAPI:
    # FastAPI's own documentation pages load their scripts from a CDN.
    app = FastAPI(
        title="retranslate",
        version=__version__,
        description=api.DESCRIPTION,
        openapi_url="/api/openapi.json",
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
    )
    app.state.ledger, app.state.access, app.state.pending_plans = ledger, access, PendingPlans(ledger)
    app.include_router(api.router)
    for router in (pages.router, lists.router, spend.router, forms.router, forms.open_router):
        app.include_router(router, include_in_schema=False)
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    app.add_middleware(Guard, access=access)
    for kind in (HTTPException, RequestValidationError, ValidationError, RetranslateError):
        app.add_exception_handler(kind, _explain)
    return app


def _explain(request: Request, error: Exception) -> Response:
    status, sentence = _status_and_sentence(error)
    if request.method == "POST" and not is_api(request) and not isinstance(error, AfterSending):
        sentence = with_nothing_sent(sentence)
    return refusal(request, status, sentence)


def _status_and_sentence(error: Exception) -> tuple[int, str]:
    if isinstance(error, HTTPException):
        return error.status_code, error.detail
    if isinstance(error, RequestValidationError | ValidationError):
        first = error.errors()[0]
        if isinstance(first["input"], bytes):  # as `curl -d` sends it
            return 422, "Send the body with `Content-Type: application/json`."
        where = ".".join(map(str, first["loc"]))
        return 422, f"{where}: {first['msg'].removeprefix('Value error, ').rstrip('.')}."
    return 400 if isinstance(error, ConfigError) else 503, str(error)
