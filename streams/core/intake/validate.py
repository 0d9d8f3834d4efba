"""A decoded failure event becomes a job, or is refused with the cause."""

import json
import re
from collections.abc import Container, Mapping
from typing import Any, Literal, cast, get_args

from streams.core import keys
from streams.core.calls import Document, JobFormat, Options
from streams.core.events import printable
from streams.core.job import Job, Origin, Original
from streams.core.languages import tag_problem

MAX_NAME_CHARS = 512
MAX_URI_CHARS = 4096
MAX_METADATA_BYTES = 65_536

_SHA256 = re.compile(r"[0-9a-fA-F]{64}")
_HEADER_SAFE = re.compile(r"[ !#-\[\]-~]{1,255}")
_TRACEPARENT = re.compile(rb"00-(?!0{32})[0-9a-f]{32}-(?!0{16})[0-9a-f]{16}-[0-9a-f]{2}")
_LIKE_A_TAG = re.compile(r"[a-z]{2,8}(?:-[a-z0-9]{1,8}){0,6}")
_IMPORT_ID = re.compile(rb"[\w.-]{1,100}")
IMPORT_HEADER = "retranslate-import"

_JSON_TYPES = {bool: "a boolean", int: "a number", float: "a number", list: "an array", dict: "an object"}
_dump = json.JSONEncoder(allow_nan=False, separators=(",", ":")).encode


class Refused(Exception):
    """The record cannot be a job. The message names the cause and quotes nothing of the record."""

    def __init__(self, reason: Literal["unreadable", "invalid", "too_large"], message: str) -> None:
        super().__init__(message)
        self.reason = reason


def string(
    fields: Mapping[str, Any], name: str, limit: int | None = MAX_NAME_CHARS, *, integer: bool = False
) -> str | None:
    value = fields.get(name)
    if value is None:
        return None
    if integer and type(value) is int:
        value = str(value)
    if type(value) is not str:
        wanted = "a string or an integer" if integer else "a string"
        raise Refused("invalid", f"{name} must be {wanted}, not {_JSON_TYPES.get(type(value), 'that type')}.")
    if limit and len(value) > limit:
        raise Refused("too_large", f"{name} has {len(value):,} characters; the limit is {limit:,}.")
    return value


def _language(event: Mapping[str, Any], name: str, mapped_tags: Container[str]) -> tuple[str, str | None]:
    """The tag, and why it names no language."""
    tag = keys.language(string(event, name))
    problem = tag_problem(tag) if tag and tag not in mapped_tags else None
    if problem and not _LIKE_A_TAG.fullmatch(tag):
        raise Refused("invalid", f"{name} {problem}")
    return tag, problem and f"{name} {problem}"


def _metadata(event: Mapping[str, Any]) -> str | None:
    value = event.get("metadata")
    if value is None:
        return None
    if not isinstance(value, dict):
        raise Refused("invalid", "metadata must be a JSON object.")
    try:
        text = _dump(value)
    except (ValueError, TypeError):
        raise Refused("invalid", "metadata holds a value that JSON cannot carry.") from None
    if len(text) > MAX_METADATA_BYTES:
        raise Refused("too_large", f"metadata has {len(text):,} bytes; the limit is {MAX_METADATA_BYTES:,}.")
    return text


def _document(value: object, version: str | None) -> Document:
    if not isinstance(value, dict):
        raise Refused("invalid", "document must be an object with a uri.")
    fields = {f"document.{name}": field for name, field in value.items()}
    uri, sha256 = string(fields, "document.uri", MAX_URI_CHARS), string(fields, "document.sha256")
    remote = string(fields, "document.remote_job_id"), string(fields, "document.remote_job_key")
    if not uri:
        raise Refused("invalid", "document.uri is missing.")
    if sha256 is not None and not _SHA256.fullmatch(sha256):
        raise Refused("invalid", "document.sha256 must be 64 hexadecimal digits.")
    if not sha256 and not version:
        raise Refused("invalid", "A document needs document.sha256 or version, so that a corrected file is a new job.")
    if any(text and printable(text) != text for text in (uri, *remote)):
        raise Refused("invalid", "document holds a lone surrogate.")
    return Document(uri, sha256, *remote)


def _header(original: Original, name: str, shape: re.Pattern[bytes]) -> str:
    for header in original["headers"]:
        if header["key"] == name and (value := header["value"]) and shape.fullmatch(value):
            return value.decode()
    return ""


def job_of(
    event: Mapping[str, Any],
    origin: Origin,
    original: Original,
    *,
    provider: str = "",
    priority: int = 0,
    failed_ms: int | None = None,
    reported_ms: int | None = None,
    options: Options | None = None,
    mapped_tags: Container[str] = (),
) -> tuple[Job, str | None]:
    """The job, and why one of its languages is unknown. Such a job has its key, so that a redrive can correct it."""
    id_, tenant, version = string(event, "id", integer=True), string(event, "tenant"), string(event, "version")
    if not id_:
        raise Refused("invalid", "id is missing.")
    language_from, unknown_source = _language(event, "language_from", mapped_tags)
    language_to, unknown_target = _language(event, "language_to", mapped_tags)
    if not language_to:
        raise Refused("invalid", "language_to is missing.")
    format_ = string(event, "format") or "text"
    if format_ not in get_args(JobFormat):
        raise Refused("invalid", "format must be text, html or markdown.")
    text, document = string(event, "source_text", None), event.get("document")
    if (text is None) == (document is None):
        problem = "source_text is missing" if text is None else "There is both source_text and document"
        raise Refused("invalid", f"{problem}: give either source_text or document.")
    if document is not None:
        document = _document(document, version)
    producer_key = string(event, "idempotency_key", None) or ""
    job = Job(
        key=keys.job_key(
            id=id_,
            tenant=tenant,
            version=version,
            language_from=language_from,
            language_to=language_to,
            format=format_,
            text=(document.sha256 or document.uri) if document else text or "",
        ),
        origin=origin,
        original=original,
        id=printable(id_),
        tenant=tenant and printable(tenant),
        version=version and printable(version),
        metadata=_metadata(event),
        language_from=language_from,
        language_to=language_to,
        format=cast("JobFormat", format_),
        text=text or "",
        document=document,
        provider=provider,
        priority=priority,
        idempotency_key=producer_key if producer_key and _HEADER_SAFE.fullmatch(producer_key) else "",
        failed_ms=failed_ms,
        traceparent=_header(original, "traceparent", _TRACEPARENT),
        import_id=_header(original, IMPORT_HEADER, _IMPORT_ID),
        locale="" if event["language_to"] == language_to else event["language_to"],
        options=options,
        reported_ms=reported_ms,
    )
    return job, unknown_source or unknown_target


def partial_job_of(event: Mapping[str, Any], origin: Origin, original: Original, key: str) -> Job:
    """What can be known of a refused event, so that its sender can find the dead letter."""
    known: dict[str, Any] = {}
    for name in ("id", "tenant", "version", "metadata"):
        try:
            value = _metadata(event) if name == "metadata" else string(event, name, integer=name == "id")
        except Refused:
            continue
        known[name] = value and printable(value)
    traceparent, import_id = (
        _header(original, "traceparent", _TRACEPARENT),
        _header(original, IMPORT_HEADER, _IMPORT_ID),
    )
    return Job(key=key, origin=origin, original=original, traceparent=traceparent, import_id=import_id, **known)
