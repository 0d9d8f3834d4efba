"""The four outcomes as types. Each field means what its schema says; `fields` has the rest too."""

from datetime import datetime
from typing import Any, TypeVar

from msgspec import Struct, convert

from streams.core.delivery.fields import value
from streams.core.job import Origin
from streams.core.left_out import LeftOut


class Artifact(Struct, frozen=True):
    uri: str
    sha256: str


class Outcome(Struct, frozen=True, kw_only=True):
    event_id: str
    job_key: str | None
    id: str | None
    tenant: str | None
    version: str | None
    round: int | None
    occurred_at: datetime
    origin: Origin | None
    metadata: dict[str, Any] | None
    provider: str | None
    fields: dict[str, Any]  # the whole record, as `retranslate tail` prints it


class Success(Outcome, frozen=True, kw_only=True):
    translated_text: str | None
    artifact: Artifact | None
    language_from: str | None
    language_to: str | None
    attempts: int
    repairs: list[str]
    characters: int
    cost: float | None
    failed_at: datetime | None
    source_text: str | None = None  # as it was reported, also if a redrive corrected it
    locale: str | None = None
    copied: str | None = None
    fallback_from: str | None = None
    left_out: list[LeftOut] = []  # msgspec copies an empty default


class DeadLetter(Outcome, frozen=True, kw_only=True):
    reason: str
    failure_class: str | None
    error_code: str | None
    error_message: str | None
    advice: str
    attempts: int
    withdrawn_event_id: str | None
    locale: str | None = None


class TimeoutEvidence(Outcome, frozen=True, kw_only=True):
    attempt: int
    stage: str
    deadline_s: float
    elapsed_s: float
    stop_requested: bool
    stop_confirmed: bool
    next: str


class Audit(Outcome, frozen=True, kw_only=True):
    kind: str
    failure_class: str | None
    error_code: str | None
    detail: str | None
    characters: int | None
    cost: float | None
    possibly_billed: bool | None


OutcomeT = TypeVar("OutcomeT", bound=Outcome)


def typed(fields: dict[str, Any], kind: type[OutcomeT]) -> OutcomeT:
    derived = {name: value(fields, name) for name in ("source_text", "locale")}
    return convert(fields | derived | {"fields": fields}, kind)
