"""The pages that only read."""

from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from tempfile import TemporaryFile
from typing import Annotated, Literal, get_args

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.responses import RedirectResponse, StreamingResponse
from msgspec.structs import replace

from streams.clock import now_ms
from streams.config.values import Duration
from streams.console import charts, reference
from streams.console.dependencies import Filters, TheLedger, one_job
from streams.console.headline import RECENT_MS, headline
from streams.console.rendering import render
from streams.console.texts import texts_of
from streams.ledger import dead_letters, jobs, timeouts, unfinished
from streams.ledger.overview import overview, provider_states, series
from streams.ledger.timeline import timeline_of
from streams.operations import export, sending
from streams.operations.sending import Receipt, Sent

PAGE = 50

Window = Literal["1h", "24h", "7d", "30d"]
router = APIRouter()


def _receipt(ledger: TheLedger, command: str | None = None, action: str = "", count: int = 0) -> Receipt | None:
    return sending.receipt(ledger, Sent(command, action, count)) if command else None


# The page that follows a command shows the workers' answers to it as they come.
TheReceipt = Annotated[Receipt | None, Depends(_receipt)]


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
        headline=headline(now, series(ledger, "events", RECENT_MS), ledger.freshness(), ledger.settings, now_ms()),
        receipt=receipt,
        window=window,
        windows=get_args(Window),
        outcomes=charts.columns(over("events"), ["success", "dlq"]),
        errors=charts.ranking(over("errors")),
        recovery=charts.recovery(over("recovery")),
        spend=charts.columns(over("cost" if priced else "characters")),
        priced=priced,
    )


@router.get("/banner")
def banner(request: Request) -> Response:
    """The banner alone, for a page that must not refresh whole, such as a list in which someone is selecting."""
    return render(request, "base.html")


@router.get("/unfinished")
def unfinished_page(request: Request, ledger: TheLedger, after: str | None = None) -> Response:
    filters = Filters.of_form(request.query_params)
    return render(
        request,
        "unfinished.html",
        filters=filters,
        after=after,
        page=unfinished.page(ledger, filters.where(), PAGE, after),
        states={each.name: each.state for each in provider_states(ledger)},
    )


@router.get("/dead-letters")
def dead_letters_page(request: Request, ledger: TheLedger, after: str | None = None) -> Response:
    filters = Filters.of_form(request.query_params)
    where = filters.where()
    return render(
        request,
        "dead_letters.html",
        filters=filters,
        after=after,
        page=dead_letters.page(ledger, where, PAGE, after),
        groups=dead_letters.groups(ledger, replace(where, reasons=(), error_codes=())),
        labels=dead_letters.labels(ledger),
    )


@router.get("/dead-letters.{format}")
def export_file(request: Request, ledger: TheLedger, format: Literal["csv", "xlsx", "jsonl"]) -> Response:
    where = Filters.of_form(request.query_params).where()
    with ExitStack() as stack:  # written whole first, so that a failure is an error and not a short file
        file = stack.enter_context(TemporaryFile())
        export.WRITERS[format](dead_letters.each(ledger, where, full=True), file)
        stack.pop_all()

    def chunks() -> Iterator[bytes]:
        with file:
            file.seek(0)
            yield from iter(partial(file.read, 1 << 16), b"")

    headers = {"content-disposition": f'attachment; filename="dead-letters.{format}"'}
    return StreamingResponse(chunks(), headers=headers, media_type="application/octet-stream")


@router.get("/jobs")
def find_page(request: Request, ledger: TheLedger, id: str = "") -> Response:
    found = jobs.find(ledger, id) or jobs.find(ledger, id.strip())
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
    return render(request, "receipt.html", receipt=receipt) if receipt else RedirectResponse("/dead-letters", 303)


@router.get("/timeouts")
def timeouts_page(
    request: Request, ledger: TheLedger, stage: str | None = None, offset: Annotated[int, Query(ge=0)] = 0
) -> Response:
    found = timeouts.timeouts(ledger, stage, PAGE + 1, offset)
    return render(
        request,
        "timeouts.html",
        stages=timeouts.stages(ledger),
        stage=stage,
        timeouts=found[:PAGE],
        offset=offset,
        next=offset + PAGE if found[PAGE:] else None,
    )


@router.get("/docs")
def reference_page(request: Request) -> Response:
    document = request.app.openapi()
    return render(request, "reference.html", info=document["info"], operations=reference.operations(document))
