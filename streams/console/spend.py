"""Spend, as a page and as a file."""

from datetime import UTC, date, datetime, time, timedelta
from io import BytesIO
from urllib.parse import urlencode

from fastapi import APIRouter, Request, Response
from pydantic import AwareDatetime, Field

from streams.clock import now_ms
from streams.console.dependencies import Strict, TheLedger
from streams.console.rendering import render
from streams.ledger import spend
from streams.ledger.ledger import Ledger
from streams.ledger.records import ms_of, time_of
from streams.operations.sheets import write_csv

_SHOWN_LINES = 1000

router = APIRouter()


class Period(Strict):
    by: list[str] = Field(default=["tenant"], description=f"Any of {', '.join(spend.DIMENSIONS)}. Days are UTC.")
    since: date | AwareDatetime | None = Field(default=None, description="A day, UTC, or RFC 3339.")
    until: date | AwareDatetime | None = Field(default=None, description="The same. It is not part of the period.")

    def report(self, ledger: Ledger) -> spend.Report:
        return spend.report(ledger, spend.dimensions(self.by), _ms(self.since), _ms(self.until))

    def link(self, path: str = "/spend", **changes: date | None) -> str:
        fields = {"by": self.by, "since": self.since, "until": self.until} | changes
        return f"{path}?{urlencode({name: value for name, value in fields.items() if value}, doseq=True)}"


def _ms(moment: date | None) -> int | None:
    if moment is None:
        return None
    return ms_of(moment if isinstance(moment, datetime) else datetime.combine(moment, time(), UTC))


def _of_form(request: Request) -> Period:
    """A form sends the fields that were left blank too."""
    given = request.query_params
    fields = {"by": given.getlist("by"), "since": given.get("since"), "until": given.get("until")}
    return Period.model_validate({name: value for name, value in fields.items() if value})


@router.get("/spend")
def spend_page(request: Request, ledger: TheLedger) -> Response:
    asked = _of_form(request)
    this_month = time_of(now_ms()).date().replace(day=1)
    last_month = (this_month - timedelta(days=1)).replace(day=1)
    periods = {"This month": (this_month, None), "Last month": (last_month, this_month), "All time": (None, None)}
    return render(
        request,
        "spend.html",
        asked=asked,
        report=asked.report(ledger),
        periods=periods,
        dimensions=spend.DIMENSIONS,
        shown=_SHOWN_LINES,
    )


@router.get("/spend.csv")
def spend_file(request: Request, ledger: TheLedger) -> Response:
    found, file = _of_form(request).report(ledger), BytesIO()
    write_csv(file, found.columns, found.rows())
    headers = {"content-disposition": 'attachment; filename="spend.csv"'}
    return Response(file.getvalue(), headers=headers, media_type="application/octet-stream")
