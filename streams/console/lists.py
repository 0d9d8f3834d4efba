"""The pages that list jobs, and the export of one."""

from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from tempfile import TemporaryFile
from typing import Any, Literal

from fastapi import APIRouter, Request, Response
from fastapi.responses import StreamingResponse
from msgspec.structs import replace

from streams.console.dependencies import PAGE, Filters, TheLedger
from streams.console.rendering import render
from streams.ledger.ledger import Ledger
from streams.ledger.queries import browsing, dead_letters, discarded, unfinished
from streams.ledger.queries.listing import Listing
from streams.ledger.queries.overview import provider_states
from streams.operations.exporting.dead_letters import WRITERS

router = APIRouter()


def _list(request: Request, ledger: Ledger, listing: Listing) -> dict[str, Any]:
    filters, after = Filters.of_form(request.query_params), request.query_params.get("after")
    where, newest = filters.where(), listing.page(ledger, limit=1).entries
    return {
        "listed_ms": newest[0].changed_ms + 1 if newest else 0,  # "Select all" must take no job that comes later
        "filters": filters,
        "after": after,
        "page": listing.page(ledger, where, PAGE, after),
        "position": browsing.position(ledger, listing, where, PAGE, after),
        "values": browsing.values(ledger, listing),
    }


@router.get("/unfinished")
def unfinished_page(request: Request, ledger: TheLedger) -> Response:
    states = {each.name: each.state for each in provider_states(ledger)}
    return render(request, "unfinished.html", **_list(request, ledger, unfinished.LISTING), states=states)


@router.get("/dead-letters")
def dead_letters_page(request: Request, ledger: TheLedger) -> Response:
    shown = _list(request, ledger, dead_letters.LISTING)
    groups = dead_letters.groups(ledger, replace(shown["filters"].where(), reasons=(), error_codes=()))
    return render(request, "dead_letters.html", **shown, groups=groups, labels=dead_letters.labels(ledger))


@router.get("/discarded")
def discarded_page(request: Request, ledger: TheLedger) -> Response:
    return render(request, "discarded.html", **_list(request, ledger, discarded.LISTING))


@router.get("/dead-letters.{format}")
def export_file(request: Request, ledger: TheLedger, format: Literal["csv", "xlsx", "jsonl"]) -> Response:
    where = Filters.of_form(request.query_params).where()
    with ExitStack() as stack:  # written whole first, so that a failure is an error and not a short file
        file = stack.enter_context(TemporaryFile())
        WRITERS[format](dead_letters.each(ledger, where, full=True), file)
        stack.pop_all()

    def chunks() -> Iterator[bytes]:
        with file:
            file.seek(0)
            yield from iter(partial(file.read, 1 << 16), b"")

    headers = {"content-disposition": f'attachment; filename="dead-letters.{format}"'}
    return StreamingResponse(chunks(), headers=headers, media_type="application/octet-stream")
