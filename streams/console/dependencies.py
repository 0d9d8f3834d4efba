"""What pages, forms and the API are given: the ledger, the session, and a filter."""

from typing import Annotated, Self
from urllib.parse import urlencode

from fastapi import Depends, HTTPException, Request
from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, field_validator
from starlette.datastructures import FormData, QueryParams

from streams.clock import now_ms
from streams.config.values import Duration
from streams.console.access import Session
from streams.console.pending_plans import PendingPlans
from streams.console.receipts import Receipt, receipt_of
from streams.console.texts import trimmed
from streams.core.job import Reason
from streams.ledger import sent_commands
from streams.ledger.filters import JobFilter
from streams.ledger.ledger import Ledger
from streams.ledger.queries import jobs
from streams.ledger.records import Entry, ms_of

PAGE = 50


async def _ledger(request: Request) -> object:
    return request.app.state.ledger


async def _pending_plans(request: Request) -> object:
    return request.app.state.pending_plans


async def _session(request: Request) -> object:
    return request.state.session


TheLedger = Annotated[Ledger, Depends(_ledger)]
ThePendingPlans = Annotated[PendingPlans, Depends(_pending_plans)]
TheSession = Annotated[Session, Depends(_session)]


def _receipt(ledger: TheLedger, sent: str | None = None) -> Receipt | None:
    command = sent_commands.find(ledger, sent) if sent else None
    return receipt_of(ledger, command) if command else None


# The page that follows a command shows what becomes of it.
TheReceipt = Annotated[Receipt | None, Depends(_receipt)]

_LISTS = ("id", "reason", "error_code")


class Strict(BaseModel):
    """A misspelt field is refused: ignoring one would widen a command."""

    model_config = ConfigDict(extra="forbid")


class Filters(Strict):
    """Every condition that is given must hold. Of several values, any one may."""

    id: list[str] = Field(default=[], description="Business ids or job keys.")
    reason: list[Reason] = Field(default=[], description="Why the job is dead.")
    error_code: list[str] = Field(default=[], description="Empty stands for none.")
    tenant: str | None = Field(default=None, description="Empty stands for none.")
    provider: str | None = None
    language: str | None = Field(default=None, description="The target language.")
    label: str | None = None
    import_id: str | None = None
    search: str | None = Field(default=None, description="Within the id, the text, the document's URI or the error.")
    since: AwareDatetime | None = Field(default=None, description="RFC 3339.")
    until: AwareDatetime | None = Field(default=None, description="RFC 3339.")
    within: str | None = Field(default=None, max_length=8, description="Since a time ago, such as 2h.")

    @field_validator("within")
    @classmethod
    def _is_duration(cls, text: str | None) -> str | None:
        return text if text is None else Duration(text).text

    @classmethod
    def of_form(cls, given: QueryParams | FormData) -> Self:
        """A form sends the fields that were left blank too, and the spaces that came with a pasted search."""
        fields = {name: given.getlist(name) if name in _LISTS else given.get(name) for name in cls.model_fields}
        fields["search"] = trimmed(str(fields["search"] or ""))
        return cls.model_validate({name: value for name, value in fields.items() if value})

    def where(self) -> JobFilter:
        starts_ms = [ms_of(self.since)] if self.since else []
        starts_ms += [now_ms() - Duration(self.within).ms] if self.within else []
        return JobFilter(
            ids=tuple(self.id),
            reasons=tuple(self.reason),
            error_codes=tuple(self.error_code),
            tenant=self.tenant,
            provider=self.provider,
            language_to=self.language,
            label=self.label,
            import_id=self.import_id,
            search=self.search or None,
            since_ms=max(starts_ms, default=None),
            until_ms=ms_of(self.until) if self.until else None,
        )

    def pairs(self, **changes: object) -> list[tuple[str, object]]:
        fields = self.model_dump(mode="json") | changes
        listed = {name: value if isinstance(value, list) else [value] for name, value in fields.items()}
        return [(name, value) for name, values in listed.items() for value in values if value is not None]

    def link(self, path: str = "/dead-letters", **changes: object) -> str:
        return f"{path}?{urlencode(self.pairs(**changes))}".rstrip("?")


def one_job(ledger: Ledger, job_key: str) -> Entry:
    """A business id may look like a key, and must not stand in for the job that has it."""
    for entry in jobs.find(ledger, job_key):
        if entry.job_key == job_key:
            return entry
    raise HTTPException(404, "There is no such job. If it ended long ago, it is no longer kept.")
