"""A failure event, made from what went wrong and checked as the classifier will check it."""

import re
from collections.abc import Container, Mapping, Sequence
from contextlib import suppress
from typing import Any, Protocol, Required, TypedDict, Unpack
from urllib.parse import parse_qsl, urlsplit

from streams.clock import now_ms
from streams.core.calls import Failure, JobFormat
from streams.core.intake import options, targets
from streams.core.intake.validate import Refused, job_of
from streams.core.job import Job, Origin, Original
from streams.errors import RetranslateError
from streams.providers.scrub import scrubbed

_SECRET_NAME = re.compile(r"authorization|cookie|key|token|secret|passw|signature", re.I)
_SHORTEST_SECRET = 8
_QUERY = re.compile(r"\?[\w.%-]{1,100}=[^\s'\"]*")
_USERINFO = re.compile(r"(?<=://)[^\s/@]{1,500}@")
_MAX_READ_CHARS = 10_000


class InvalidFailure(RetranslateError, ValueError):
    """The event could only become a dead letter. Nothing was sent."""


class Response(Protocol):
    """What httpx and requests answer with."""

    @property
    def status_code(self) -> int: ...
    @property
    def headers(self) -> Mapping[str, str]: ...
    @property
    def text(self) -> str: ...


class FailureFields(TypedDict, total=False):
    """The fields of schemas/failure.v2.avsc. Give `source_text` or `document`."""

    id: Required[str | int]
    language_to: Required[str | Sequence[str]]
    source_text: str | None
    document: Mapping[str, str] | None
    language_from: str | None
    format: JobFormat | None
    error_code: str | int | None
    error_message: str | None
    retry_count: int | None
    retry_after: str | float | None
    priority: int | None
    tenant: str | None
    version: str | None
    provider: str | None
    idempotency_key: str | None
    failed_at: str | float | None
    metadata: Mapping[str, Any] | None
    options: Mapping[str, str] | None
    resolved: bool | None


def failure(error: Response | BaseException | None = None, /, **fields: Unpack[FailureFields]) -> dict[str, Any]:
    """A failure event, ready for JSON. `error` gives the error's code, its message and the provider's hint."""
    return checked(error, fields)[0]


def checked(
    error: Response | BaseException | None, fields: FailureFields, mapped_tags: Container[str] = ()
) -> tuple[dict[str, Any], list[Job | Refused]]:
    """The event, and what each of its targets will be. At least one is a job."""
    if unknown := fields.keys() - FailureFields.__annotations__.keys():
        raise InvalidFailure(f"{min(unknown)} is not a field of a failure event: your own go in metadata.")
    given = {name: _as_json(value) for name, value in fields.items()}
    layers = {"failed_at": now_ms()}, {} if error is None else _described(error), given
    event = {name: value for layer in layers for name, value in layer.items() if value is not None}
    if not_options := options.unknown_options(event):
        raise InvalidFailure(f"{not_options[0]} cannot be used: options maps {', '.join(options.NAMES)} to strings.")
    try:
        results = list(targets.read_each(event, lambda single: _job(single, mapped_tags)).values())
    except Refused as refused:
        raise InvalidFailure(str(refused)) from None
    if all(isinstance(result, Refused) for result in results):
        raise InvalidFailure(" ".join(map(str, results)))
    return event, results


def _job(event: Mapping[str, Any], mapped_tags: Container[str]) -> Job:
    nowhere, nothing = Origin(topic="", partition=0, offset=0), Original(key=None, value=None, headers=[])
    job, language_problem = job_of(event, nowhere, nothing, options=options.options_of(event), mapped_tags=mapped_tags)
    if language_problem:
        raise Refused("invalid", language_problem)
    return job


def _as_json(value: object) -> object:
    if isinstance(value, Mapping):
        return dict(value)
    return list(value) if isinstance(value, Sequence) and not isinstance(value, str | bytes) else value


def _described(error: Response | BaseException) -> dict[str, Any]:
    response: Any = getattr(error, "response", None) if isinstance(error, BaseException) else error
    if not hasattr(response, "status_code"):
        if not isinstance(error, BaseException):
            raise InvalidFailure(f"The error must be an HTTP response or an exception, not {type(error).__name__}.")
        status, headers = getattr(error, "status", None), getattr(error, "headers", None)  # of aiohttp and urllib
        message = _USERINFO.sub("", _QUERY.sub("", str(error)[:_MAX_READ_CHARS]))
        code = status if type(status) is int else type(error).__name__
        hint = headers.get("Retry-After") if headers and hasattr(headers, "get") else None
        return {"error_code": code, "error_message": _safe(message, error), "retry_after": hint}
    text = ""
    with suppress(RuntimeError):  # a streamed body that was never read
        text = response.text[:_MAX_READ_CHARS]
    return {
        "error_code": response.status_code,
        "error_message": _safe(text, response),
        "retry_after": response.headers.get("retry-after"),
    }


def _safe(message: str, error: Any) -> str | None:
    """Providers quote a key that they refuse, and the message is kept in a dead letter."""
    secrets: list[str] = []
    with suppress(AttributeError, RuntimeError):  # httpx raises the latter where there was no request
        sent = [*error.request.headers.items(), *parse_qsl(urlsplit(str(error.request.url)).query)]
        secrets = [value.rpartition(" ")[2] for name, value in sent if _SECRET_NAME.search(name)]
    long_enough = [secret for secret in secrets if len(secret) >= _SHORTEST_SECRET]
    return scrubbed(Failure("transient", "", message), long_enough).message or None
