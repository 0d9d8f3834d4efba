"""Templates, and the filters that they use. Everything is escaped unless it is `Markup`."""

import re
from http import HTTPStatus
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response

from streams import wording
from streams.clock import now_ms
from streams.console import texts
from streams.ledger import descriptions, sent_commands
from streams.ledger.queries import dead_letters, json_views
from streams.ledger.records import time_of

# Advice is written for the command line.
_AS_IN_THE_FORMS = {
    "--fresh-key": "“Ask for a new answer”",
    "--to-provider": "“Provider”",
    "--upload-again": "“Upload documents again”",
}


def _in_console_words(text: str) -> str:
    return re.sub("|".join(_AS_IN_THE_FORMS), lambda option: _AS_IN_THE_FORMS[option[0]], text)


def _number(value: float) -> str:
    return f"{value:,.0f}" if value == round(value) else wording.money(value)


def _ago(ms: int) -> Markup:
    element = Markup('<time datetime="{}" title="{} UTC">{} ago</time>')
    return element.format(json_views.time(ms), wording.when(ms), wording.duration(now_ms() - ms))


def _prose(text: str) -> Markup:
    """Our own sentences, in which backticks mark code."""
    parts = text.split("`")
    return Markup().join(Markup("<code>{}</code>").format(p) if at % 2 else escape(p) for at, p in enumerate(parts))


_templates = Environment(
    loader=PackageLoader("streams.console"),
    autoescape=True,
    undefined=StrictUndefined,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.globals.update(
    doubt_about_answer=descriptions.doubt_about_answer,
    now_ms=now_ms,
    standing=descriptions.standing,
    SHOWN_CHARS=texts.SHOWN_CHARS,
)
_templates.filters.update(
    ago=_ago,
    clock=lambda ms, form: time_of(ms).strftime(form),
    counted=wording.counted,
    duration=wording.duration,
    in_console_words=_in_console_words,
    money=wording.money,
    number=_number,
    prose=_prose,
    reason=lambda reason: descriptions.reason_words(reason).capitalize(),
    reveal=texts.reveal,
    when=wording.when,
    worth=wording.worth,
)


def render(request: Request, template: str, status: int = 200, /, **context: Any) -> Response:
    context.update(session=request.state.session, path=request.scope["path"], freshness=None, dead=0, waiting=[])
    context["back"] = local_address(request.query_params.get("back", ""))
    if context["session"] and status == 200:  # an error page must not need the database
        ledger = request.app.state.ledger
        context.update(settings=ledger.settings, freshness=ledger.freshness(), dead=dead_letters.count(ledger))
        context["waiting"] = sent_commands.waiting(ledger)
    return HTMLResponse(_templates.get_template(template).render(context).encode(errors="backslashreplace"), status)


def local_address(address: str) -> str:
    """An address on this console, whatever was given."""
    return address if re.fullmatch(r"/(?![/\\])[!-~]*", address) else "/"


def is_api(request: Request) -> bool:
    return bool(request.scope["path"].startswith("/api/"))


def refusal(request: Request, status: int, sentence: str) -> Response:
    if is_api(request):
        return JSONResponse({"error": sentence.encode(errors="backslashreplace").decode()}, status)
    if sentence == HTTPStatus(status).phrase:
        sentence = "The console has no such page."
    return render(request, "refusal.html", status, sentence=sentence, missing=status == 404)
