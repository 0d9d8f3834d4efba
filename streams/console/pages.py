"""The pages that only read."""

from functools import partial
from typing import Annotated, Literal, get_args

from fastapi import APIRouter, HTTPException, Query, Request, Response
from fastapi.responses import RedirectResponse

from streams.config.values import Duration
from streams.console import charts, reference
from streams.console.dependencies import PAGE, TheLedger, TheReceipt, one_job
from streams.console.rendering import render
from streams.console.texts import texts_of, trimmed
from streams.ledger import sent_commands
from streams.ledger.queries import jobs, timeouts
from streams.ledger.queries.health import health
from streams.ledger.queries.overview import overview, series
from streams.ledger.queries.timeline import timeline_of

Window = Literal["1h", "24h", "7d", "30d"]
router = APIRouter()


@router.get("/")
def overview_page(request: Request, ledger: TheLedger, receipt: TheReceipt, window: Window = "1h") -> Response:
    now, over = overview(ledger), partial(series, ledger, window_ms=Duration(window).ms)
    # Costs are summed only if every provider has a price: a partial sum would look like the total.
    billed = [each for each in now.spend.values() if each.characters]
    priced = bool(billed) and all(each.cost is not None for each in billed)
    return render(
        request,
        "overview.html",
        now=now,
        health=health(ledger),
        receipt=receipt,
        window=window,
        windows=get_args(Window),
        outcomes=charts.columns(over("events"), ["success", "dlq"]),
        errors={
            "Of our calls": charts.ranking(over("call_errors")),
            "Reported by producers": charts.ranking(over("reported_errors")),
        },
        recovery=charts.recovery(over("recovery")),
        spend=charts.columns(over("cost" if priced else "characters")),
        priced=priced,
    )


@router.get("/banner")
def banner(request: Request) -> Response:
    """The banner alone, for a page that must not refresh whole, such as a list in which someone is selecting."""
    return render(request, "base.html")


@router.get("/jobs")
def find_page(request: Request, ledger: TheLedger, id: str = "") -> Response:
    found = jobs.find(ledger, id) or jobs.find(ledger, trimmed(id)) or jobs.find_in_any_case(ledger, trimmed(id))
    if len(found) == 1:
        return RedirectResponse(f"/jobs/{found[0].job_key}", 303)
    return render(request, "find.html", id=id, entries=found)


@router.get("/jobs/{job_key}")
def job_page(request: Request, ledger: TheLedger, receipt: TheReceipt, job_key: str) -> Response:
    timeline = timeline_of(ledger, one_job(ledger, job_key))
    return render(
        request, "job.html", timeline=timeline, job=timeline.entry, texts=texts_of(timeline.entry), receipt=receipt
    )


@router.get("/receipt")
def receipt_page(request: Request, receipt: TheReceipt) -> Response:
    if receipt is None:
        raise HTTPException(404, "This command is no longer remembered. Each job's page shows what was done to it.")
    return render(request, "receipt.html", receipt=receipt, again=False)


@router.get("/commands")
def commands_page(request: Request, ledger: TheLedger) -> Response:
    return render(request, "commands.html", commands=sent_commands.newest(ledger, PAGE))


@router.get("/timeouts")
def timeouts_page(
    request: Request, ledger: TheLedger, stage: str | None = None, offset: Annotated[int, Query(ge=0)] = 0
) -> Response:
    stages = timeouts.stages(ledger)
    return render(
        request,
        "timeouts.html",
        stages=stages,
        stage=stage,
        timeouts=timeouts.timeouts(ledger, stage, PAGE, offset),
        total=sum(each.timeouts for each in stages if stage in (None, each.name)),
        offset=offset,
        size=PAGE,
    )


@router.get("/docs")
def reference_page(request: Request) -> Response:
    document = request.app.openapi()
    return render(request, "reference.html", info=document["info"], operations=reference.operations(document))
