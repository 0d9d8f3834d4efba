"""The JSON API. Its documents are those that the CLI's `--json` prints; its docstrings are its reference."""

from typing import Annotated, Any
from urllib.parse import urlencode

import msgspec
from fastapi import APIRouter, Depends, Query
from fastapi.security import HTTPBearer
from pydantic import BaseModel, Field

from streams.console.dependencies import Filters, Strict, TheLedger, ThePendingPlans, one_job
from streams.console.pending_plans import KEPT_S, PendingPlans
from streams.console.spend import Period
from streams.errors import ConfigError
from streams.ledger.filters import JobFilter
from streams.ledger.queries import dead_letters, discarded, jobs, json_views, listing, overview, timeouts, unfinished
from streams.ledger.queries.health import health
from streams.ledger.queries.timeline import timeline_of
from streams.ledger.tallies import Metric
from streams.operations import rules
from streams.operations.commands import job_plans, plans, rollback, sending
from streams.operations.review import plans as review_plans

DESCRIPTION = (
    "Send a token as `Authorization: Bearer TOKEN`. A command takes two requests: make a plan, which changes nothing "
    'and states its cost, then confirm it. An error is `{"error": "a sentence"}`.'
)

_OWNER = ""  # no browser session has it
_Limit = Annotated[int, Field(ge=1, le=listing.MAX_PAGE)]


class Problem(BaseModel):
    error: str


# The guard has checked the token already: this dependency only puts it in the OpenAPI document.
router = APIRouter(
    prefix="/api/v1", dependencies=[Depends(HTTPBearer(auto_error=False))], responses={"4XX": {"model": Problem}}
)


class Paged(Filters):
    limit: _Limit = 50
    after: str | None = Field(default=None, description="The `next` of the page before.")


class Selection(Strict):
    where: Filters = Field(default=Filters(), description="The filters of `GET /api/v1/dead-letters`.")
    all: bool = Field(default=False, description="Needed if there is no filter.")

    def chosen(self) -> JobFilter:
        # A script that found no ids means no jobs, and not every job that its other filters match.
        for name, value in self.where.model_dump(exclude_unset=True).items():
            if value == [] or (name, value) == ("search", ""):
                raise ConfigError(f"where.{name} is empty: give it a value, or leave it out.")
        if (where := self.where.where()) == JobFilter() and not self.all:
            raise ConfigError('Say which jobs: give a filter in "where", or "all": true.')
        return where


class Redrive(Selection):
    text: str | None = Field(default=None, description="A corrected text, for one job.")
    language_from: str | None = None
    language_to: str | None = None
    provider: str | None = None
    fresh_key: bool = Field(default=False, description="Use new idempotency keys, and so pay again.")
    limit: int | None = Field(default=None, description="At most this many, oldest first.")
    rate: float | None = Field(default=None, description="Jobs a second.")
    why: str = ""


class Resolve(Selection):
    translation: str
    skip_checks: bool = Field(default=False, description="Send it even if its placeholders or tags differ.")
    why: str = ""


class Accept(Selection):
    why: str = ""


class Reasoned(Selection):
    why: str


class Hurry(Selection):
    limit: int | None = Field(default=None, description="At most this many, oldest first.")
    why: str = ""


class Move(Hurry):
    provider: str = Field(description="Their provider from now on.")
    upload_again: bool = Field(default=False, description="Also move documents that their provider has, and pay again.")


class Cancel(Hurry):
    why: str


class Label(Selection):
    add: list[str] = Field(default=[], max_length=100)
    remove: list[str] = Field(default=[], max_length=100)


class Switch(Strict):
    provider: str | None = None
    why: str = ""


class Confirmation(Strict):
    operator: str = Field(description="Who is acting, for the audit.")


class Planned(BaseModel):
    summary: str
    jobs: int
    characters: int
    cost: float | None
    confirm: str = Field(description=f"Where to POST the confirmation, within {KEPT_S // 60} minutes.")


class Confirmed(BaseModel):
    command_id: str
    receipt: str = Field(description="Where to GET the workers' answers.")


@router.get("/status")
def status(ledger: TheLedger) -> Any:
    """`healthy` and `health`; jobs, tiers, providers, spend and top errors; `stale` while the ledger is behind."""
    return json_views.status(overview.overview(ledger), ledger.freshness(), health(ledger))


@router.get("/series")
def series(ledger: TheLedger, metric: Metric, minutes: Annotated[int, Query(ge=1, le=576_000)] = 60) -> Any:
    """One metric over the last minutes, in about 60 steps: `step_ms`, `starts_ms`, and `values` by key."""
    return msgspec.to_builtins(overview.series(ledger, metric, minutes * 60_000))


@router.get("/spend")
def spend(ledger: TheLedger, asked: Annotated[Period, Query()]) -> Any:
    """What was billed, possibly billed and reused: `lines` as `spend --json` has them, and `notes` on any gap."""
    found = asked.report(ledger)
    return {"lines": found.documents(), "notes": found.notes}


@router.get("/dead-letters")
def list_dead_letters(ledger: TheLedger, asked: Annotated[Paged, Query()]) -> Any:
    """The jobs that are dead now, newest first: `entries`, `total` and `next`."""
    page = dead_letters.page(ledger, asked.where(), asked.limit, asked.after)
    return {"entries": [json_views.brief(entry) for entry in page.entries], "total": page.total, "next": page.next}


@router.get("/unfinished")
def list_unfinished(ledger: TheLedger, asked: Annotated[Paged, Query()]) -> Any:
    """The jobs that have not ended, newest first: `entries`, `total` and `next`."""
    page = unfinished.page(ledger, asked.where(), asked.limit, asked.after)
    return {"entries": [json_views.unfinished(each) for each in page.entries], "total": page.total, "next": page.next}


@router.get("/discarded")
def list_discarded(ledger: TheLedger, asked: Annotated[Paged, Query()]) -> Any:
    """The jobs that were discarded or cancelled, newest first, each with its `note`: `entries`, `total` and `next`."""
    page = discarded.page(ledger, asked.where(), asked.limit, asked.after)
    entries = [json_views.brief(entry) | {"note": entry.note} for entry in page.entries]
    return {"entries": entries, "total": page.total, "next": page.next}


@router.get("/causes")
def causes(ledger: TheLedger, asked: Annotated[Filters, Query()]) -> Any:
    """Dead letters by reason and error code, each with advice and the rule that would catch it."""
    return msgspec.to_builtins(rules.summary(ledger, asked.where()))


@router.get("/labels")
def labels(ledger: TheLedger) -> dict[str, int]:
    """How many dead letters have each label."""
    return dead_letters.labels(ledger)


@router.get("/jobs")
def find_jobs(ledger: TheLedger, id: str, tenant: str | None = None) -> Any:
    """The jobs with this business id or job key, in any state."""
    return [json_views.brief(entry) for entry in jobs.find(ledger, id, tenant)]


@router.get("/jobs/{job_key}")
def job(ledger: TheLedger, job_key: str) -> Any:
    """One job in full, with `standing`, `dead_letter` and `timeline`."""
    return json_views.with_timeline(timeline_of(ledger, one_job(ledger, job_key)))


@router.get("/timeouts")
def list_timeouts(ledger: TheLedger, stage: str | None = None, limit: _Limit = 50, offset: int = 0) -> Any:
    """Counts in `stages`, and the evidence in `timeouts`, most urgent first."""
    found = timeouts.timeouts(ledger, stage, limit, offset)
    listed = [msgspec.to_builtins(each.event) | {"job": json_views.brief(each.entry)} for each in found]
    return {"stages": msgspec.to_builtins(timeouts.stages(ledger)), "timeouts": listed}


@router.post("/plans/redrive")
def plan_redrive(ledger: TheLedger, pending: ThePendingPlans, asked: Redrive) -> Planned:
    """Plan to have dead letters translated again."""
    correction = plans.Correction(**asked.model_dump(include=set(plans.Correction.__struct_fields__)))
    plan = plans.redrive(ledger, asked.chosen(), correction, limit=asked.limit, rate=asked.rate, note=asked.why)
    return _kept(pending, plan)


@router.post("/plans/resolve")
def plan_resolve(ledger: TheLedger, pending: ThePendingPlans, asked: Resolve) -> Planned:
    """Plan to end one dead letter with your own translation."""
    plan = plans.resolve(ledger, asked.chosen(), asked.translation, asked.why, skip_checks=asked.skip_checks)
    return _kept(pending, plan)


@router.post("/plans/accept")
def plan_accept(ledger: TheLedger, pending: ThePendingPlans, asked: Accept) -> Planned:
    """Plan to end dead letters with their suspect answers, where those are whole."""
    return _kept(pending, review_plans.accept(ledger, asked.chosen(), asked.why))


@router.post("/plans/discard")
def plan_discard(ledger: TheLedger, pending: ThePendingPlans, asked: Reasoned) -> Planned:
    """Plan to give dead letters up for good."""
    return _kept(pending, plans.discard(ledger, asked.chosen(), asked.why))


@router.post("/plans/label")
def plan_label(ledger: TheLedger, pending: ThePendingPlans, asked: Label) -> Planned:
    """Plan to add labels to dead letters, or remove some."""
    return _kept(pending, plans.label(ledger, asked.chosen(), asked.add, asked.remove))


@router.post("/plans/move")
def plan_move(ledger: TheLedger, pending: ThePendingPlans, asked: Move) -> Planned:
    """Plan to give unfinished jobs to another provider."""
    where, again = asked.chosen(), asked.upload_again
    plan = job_plans.move(ledger, where, asked.provider, upload_again=again, limit=asked.limit, note=asked.why)
    return _kept(pending, plan)


@router.post("/plans/hurry")
def plan_hurry(ledger: TheLedger, pending: ThePendingPlans, asked: Hurry) -> Planned:
    """Plan to make unfinished jobs due now."""
    return _kept(pending, job_plans.hurry(ledger, asked.chosen(), limit=asked.limit, note=asked.why))


@router.post("/plans/cancel")
def plan_cancel(ledger: TheLedger, pending: ThePendingPlans, asked: Cancel) -> Planned:
    """Plan to end unfinished jobs for good."""
    return _kept(pending, job_plans.cancel(ledger, asked.chosen(), asked.why, limit=asked.limit))


@router.post("/plans/rollback")
def plan_rollback(ledger: TheLedger, pending: ThePendingPlans, asked: Reasoned) -> Planned:
    """Plan to withdraw translations: by `id`, by `import_id`, or by `provider` with `since`."""
    return _kept(pending, rollback.plan(ledger, asked.chosen(), asked.why))


@router.post("/plans/pause")
def plan_pause(ledger: TheLedger, pending: ThePendingPlans, asked: Switch) -> Planned:
    """Plan to stop calling a provider."""
    return _kept(pending, plans.pause(ledger.settings, asked.provider, asked.why))


@router.post("/plans/resume")
def plan_resume(ledger: TheLedger, pending: ThePendingPlans, asked: Switch) -> Planned:
    """Plan to call a paused provider again."""
    return _kept(pending, plans.resume(ledger.settings, asked.provider, asked.why))


@router.post("/plans/{plan_id}/confirm", status_code=202)
def confirm(pending: ThePendingPlans, plan_id: str, asked: Confirmation) -> Confirmed:
    """Send a plan to the workers. Repeating the request sends nothing more."""
    sent, _ = pending.confirm(plan_id, _OWNER, asked.operator)
    query = urlencode({"command": sent.command_id, "action": sent.action, "count": sent.count})
    return Confirmed(command_id=sent.command_id, receipt=f"{router.prefix}/receipt?{query}")


@router.get("/receipt")
def receipt(ledger: TheLedger, command: str, action: str, count: int) -> Any:
    """The workers' answers so far: `applied`, `refused` and `unanswered`."""
    return msgspec.to_builtins(sending.receipt(ledger, command, action, count))


def _kept(pending: PendingPlans, plan: plans.CommandPlan) -> Planned:
    path = f"{router.prefix}/plans/{pending.keep(plan, _OWNER)}/confirm"
    jobs_ = len(plan.targets)
    return Planned(summary=plan.summary, jobs=jobs_, characters=plan.characters, cost=plan.cost, confirm=path)
