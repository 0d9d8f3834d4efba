"""The forms. Each makes a plan, which changes nothing until it is confirmed under someone's name."""

import re
from typing import Annotated, get_args
from urllib.parse import urlencode

from fastapi import APIRouter, Depends, HTTPException, Request, Response
from fastapi.responses import RedirectResponse
from msgspec.structs import replace
from pydantic import Field, TypeAdapter
from starlette.datastructures import FormData

from streams.console.access import same_secret
from streams.console.dependencies import Filters, TheLedger, ThePendingPlans, TheSession, one_job
from streams.console.guard import MAX_BODY_BYTES
from streams.console.receipts import receipt_of
from streams.console.rendering import local_address, render
from streams.console.texts import corrected, with_original_line_ends
from streams.core.job import Reason
from streams.errors import ConfigError
from streams.ledger.descriptions import reason_words
from streams.ledger.filters import UNFINISHED, JobFilter
from streams.ledger.ledger import Ledger
from streams.ledger.queries import jobs
from streams.operations.commands import job_plans, plans
from streams.operations.commands.plans import CommandPlan, Correction
from streams.operations.review import plans as review_plans


async def _form(request: Request) -> FormData:
    return await request.form(max_files=0, max_fields=2 * jobs.MAX_FILTER_VALUES, max_part_size=MAX_BODY_BYTES)


TheForm = Annotated[FormData, Depends(_form)]


async def _check_csrf(request: Request, session: TheSession, form: TheForm) -> None:
    if request.method != "GET" and not same_secret(_field(form, "csrf"), session.csrf):
        raise HTTPException(403, "This form is from before you last signed in. Reload it and try again.")


router = APIRouter(dependencies=[Depends(_check_csrf)])
open_router = APIRouter()


@open_router.get("/sign-in")
def signed_in_or_asked() -> Response:
    return RedirectResponse("/", 303)


@open_router.post("/sign-in")
def sign_in(request: Request, form: TheForm) -> Response:
    access, then = request.app.state.access, local_address(_field(form, "then"))
    session = access.sign_in(request, _field(form, "token"))
    if session is None:
        return render(request, "sign_in.html", 401, problem="That is not a token of this console.", then=then)
    response = RedirectResponse(then, 303)
    access.remember(request, response, session)
    return response


@router.post("/sign-out")
def sign_out(request: Request) -> Response:
    response = RedirectResponse("/", 303)
    request.app.state.access.forget(request, response)
    return response


@router.post("/dead-letters")
@router.post("/unfinished")
def plan_for_many(ledger: TheLedger, pending: ThePendingPlans, session: TheSession, form: TheForm) -> Response:
    if "all" in form:
        unticked, listed_ms = tuple(map(str, form.getlist("except"))), _time_ms(form.get("listed_ms"))
        where = replace(Filters.of_form(form).where(), except_keys=unticked, listed_ms=listed_ms)
    elif keys := form.getlist("key"):
        where = JobFilter(ids=tuple(map(str, keys)))
    else:
        raise ConfigError("Select at least one job first.")
    return _review(pending.keep(_plan(ledger, where, form), session.csrf), _field(form, "back"))


@router.post("/jobs/{job_key}")
def plan_for_one(
    request: Request, ledger: TheLedger, pending: ThePendingPlans, session: TheSession, form: TheForm, job_key: str
) -> Response:
    entry, where = one_job(ledger, job_key), JobFilter(ids=(job_key,))
    statuses = UNFINISHED if _field(form, "action") in ("move", "hurry", "cancel") else ("dlq",)
    if _field(form, "round") != str(entry.round or 1) or entry.status not in statuses:
        raise HTTPException(409, "The job has changed since this page was shown. Look at it again.")
    if _field(form, "action") == "resolve":
        typed = with_original_line_ends(entry, _field(form, "translation"))
        try:
            plan = plans.resolve(ledger, where, typed, skip_checks="skip_checks" in form)
        except plans.DamagedTranslation as damage:
            return render(request, "damaged.html", 400, job=entry, typed=typed, problem=str(damage))
    else:
        plan = _plan(ledger, where, form, corrected(entry, _field(form, "text")) if "text" in form else None)
    return _review(pending.keep(plan, session.csrf), f"/jobs/{job_key}")


@router.post("/providers")
def plan_for_provider(ledger: TheLedger, pending: ThePendingPlans, session: TheSession, form: TheForm) -> Response:
    planner = {"pause": plans.pause, "resume": plans.resume}.get(_field(form, "action"))
    if planner is None:
        raise ConfigError("A provider can be paused or resumed.")
    plan = planner(ledger.settings, _field(form, "provider"), _field(form, "why"))
    return _review(pending.keep(plan, session.csrf), "/")


@router.get("/plans/{plan_id}")
def review(
    request: Request, ledger: TheLedger, pending: ThePendingPlans, session: TheSession, plan_id: str
) -> Response:
    if sent := pending.sent(plan_id):
        return render(request, "receipt.html", receipt=receipt_of(ledger, sent), again=True)
    plan, partly_sent = pending.plan(plan_id, session.csrf), pending.partly_sent(plan_id, session.csrf)
    return render(request, "plan.html", plan=plan, summary=_as_listed(ledger, plan.summary), partly_sent=partly_sent)


@router.post("/plans/{plan_id}")
def confirm(
    request: Request, pending: ThePendingPlans, session: TheSession, form: TheForm, plan_id: str, back: str = "/"
) -> Response:
    name = _field(form, "name").strip()
    targets = [] if pending.sent(plan_id) else pending.plan(plan_id, session.csrf).targets
    _, is_sent_now = pending.confirm(plan_id, session.csrf, name)
    if not is_sent_now:
        return _review(plan_id, back)
    page = "/receipt" if targets[1:] else f"/jobs/{targets[0].job_key}" if targets else "/"
    response = RedirectResponse(f"{page}?{urlencode({'sent': plan_id, 'back': back})}", 303)
    request.app.state.access.remember(request, response, replace(session, name=name))
    return response


def _plan(ledger: Ledger, where: JobFilter, form: FormData, text: str | None = None) -> CommandPlan:
    match _field(form, "action"):
        case "redrive":
            changes = {name: _field(form, f"new_{name}").strip() or None for name in _CHANGES}
            correction = Correction(text=text, fresh_key="fresh_key" in form, **changes)
            return plans.redrive(ledger, where, correction, rate=_rate(_field(form, "rate")))
        case "accept":
            return review_plans.accept(ledger, where)
        case "discard":
            return plans.discard(ledger, where, _field(form, "why"))
        case "label":
            return plans.label(ledger, where, _labels(form, "add"), _labels(form, "remove"))
        case "move":
            if not (provider := _field(form, "new_provider")):
                raise ConfigError("Choose the provider to move them to.")
            return job_plans.move(ledger, where, provider, upload_again="upload_again" in form)
        case "hurry":
            return job_plans.hurry(ledger, where)
        case "cancel":
            return job_plans.cancel(ledger, where, _field(form, "why"))
    raise ConfigError("Choose what to do with them.")


_CHANGES = ("language_from", "language_to", "provider")
_JOB_KEY = re.compile(r"\b[0-9a-f]{64}\b")
_REASON = re.compile(rf"(?:(?<=reason )|(?<= or ))(?:{'|'.join(get_args(Reason))})(?=[,.]| or | and )")
_time_ms = TypeAdapter[int | None](Annotated[int, Field(ge=0, le=2**47)] | None).validate_python


def _as_listed(ledger: Ledger, summary: str) -> str:
    """The forms choose jobs by their keys and their reasons' codes, but the lists show ids and words."""
    summary = _REASON.sub(lambda code: f"“{reason_words(code[0])}”", summary)
    names = {job.job_key: job.id or job.job_key[:12] for job in jobs.previews_of(ledger, _JOB_KEY.findall(summary))}
    return _JOB_KEY.sub(lambda key: names.get(key[0], key[0])[:80], summary)


def _review(plan_id: str, back: str) -> Response:
    """`back` is the page on which the plan was made, with its filter."""
    return RedirectResponse(f"/plans/{plan_id}?{urlencode({'back': back})}", 303)


def _field(form: FormData, name: str) -> str:
    return str(form.get(name, ""))


def _labels(form: FormData, name: str) -> list[str]:
    return [label.strip() for label in _field(form, name).split(",") if label.strip()]


def _rate(text: str) -> float | None:
    try:
        return float(text) if text else None
    except ValueError:
        raise ConfigError("The rate is a number of jobs a second.") from None
