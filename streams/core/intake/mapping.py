"""A record of another team's dead-letter topic, read as a failure event."""

import re
from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from typing import Any, Literal, TypeAlias

from msgspec import Struct

from streams.core.error_text import leading_status
from streams.core.intake.validate import IMPORT_HEADER
from streams.core.job import Header, Original

EVENT_HEADER = "retranslate-event"  # marks a record that is a failure event already, whatever its topic holds besides

FIELDS = (
    *("id", "language_to", "source_text", "document", "language_from", "format", "error_code", "error_message"),
    *("retry_count", "retry_after", "priority", "tenant", "version", "provider", "idempotency_key", "failed_at"),
    *("metadata", "document.uri", "document.sha256", "document.remote_job_id", "document.remote_job_key"),
    *("options", "options.glossary", "options.formality", "options.context", "resolved"),
)

# For each framework: the headers that name the exception, the most telling first, and the one with its message.
_EXCEPTIONS = [
    (("kafka_dlt-exception-cause-fqcn", "kafka_dlt-exception-fqcn"), "kafka_dlt-exception-message"),
    (("kafka_exception-cause-fqcn", "kafka_exception-fqcn"), "kafka_exception-message"),
    (("__connect.errors.exception.class.name",), "__connect.errors.exception.message"),
]
_MAX_HEADER_BYTES = 10_000
_LISTENER = re.compile(r"(?:Listener (?:failed|method '[^']*' threw exception); )+")
_INDEX = re.compile(r"[0-9]{1,9}")

Target: TypeAlias = tuple[str, str]  # a field, and the field within it or ""


class Source(Struct, frozen=True):
    part: Literal["value", "key", "header", "nothing"]
    path: tuple[str, ...] = ()

    def read(self, value: Any, original: Original) -> Any:
        if self.part == "value":
            for step in self.path:
                value = _child(value, step)
            return value
        if self.part == "nothing":
            return None
        raw = original["key"] if self.part == "key" else _latest(original["headers"]).get(self.path[0])
        # Two binary keys must not become one id, as they would with a replacement character.
        return None if raw is None else raw.decode("utf-8", "backslashreplace")


class FieldMapping(Struct, frozen=True):
    sources: dict[Target, Source]
    defaults: dict[Target, Any]

    def apply(self, record: Mapping[str, Any], original: Original) -> Mapping[str, Any]:
        """A field that is not mapped is read under its own name. One that is mapped never is."""
        if any(header["key"] in (EVENT_HEADER, IMPORT_HEADER) for header in original["headers"]):
            return record
        event = dict(record)
        for name, _ in self.sources:
            event[name] = None
        for target, source in sorted(self.sources.items()):  # a whole field before those within it
            value = source.read(record, original)
            _fill(event, target, str(value) if type(value) is int and target[0] in ("tenant", "version") else value)
        for target, value in self.defaults.items():
            _fill(event, target, value)
        return event


def target_of(name: str) -> Target:
    field, _, within = name.partition(".")
    if name not in FIELDS and not (field == "metadata" and within):
        nearest = get_close_matches(name, FIELDS, n=1)
        raise ValueError(f"{name} is not a field of a failure event" + (f" (is it {nearest[0]}?)" if nearest else ""))
    return field, within


def source_of(name: str, path: str) -> Source:
    if not path:
        return Source("nothing")
    if path.startswith("/"):  # JSON Pointer, for names that hold a dot
        return Source("value", tuple(step.replace("~1", "/").replace("~0", "~") for step in path[1:].split("/")))
    if not path.startswith("$"):
        if "[" in path or not all(path.split(".")):
            raise ValueError(f'{name} needs a path such as "request.texts.0", not "{path}"')
        return Source("value", tuple(path.split(".")))
    if name == "document.remote_job_key":
        raise ValueError(f"{name} is a secret, which can be removed from a dead letter's value only")
    if path == "$key":
        return Source("key")
    if path.startswith("$header.") and (header := path.removeprefix("$header.")):
        return Source("header", (header,))
    raise ValueError(f'{name} needs "$key", "$header.NAME" or a path such as "request.texts.0", not "{path}"')


def with_header_error(event: Mapping[str, Any], headers: Sequence[Header]) -> Mapping[str, Any]:
    """If the event names no error, the exception that Spring Kafka or Kafka Connect put in the headers."""
    if event.get("error_code") is not None or event.get("error_message") is not None:
        return event
    latest = _latest(headers)
    for class_names, message_name in _EXCEPTIONS:
        code = next(filter(None, (_text(latest.get(name)) for name in class_names)), "")
        message = _text(latest.get(message_name))
        if code or message:
            if wrapper := _LISTENER.match(message):
                message = message[wrapper.end() :]
            # Spring's HTTP clients begin with the status, and have no class of its own for most statuses.
            status = leading_status(message)
            return {**event, "error_code": str(status) if status else code or None, "error_message": message or None}
    return event


def _latest(headers: Sequence[Header]) -> dict[str, bytes | None]:
    return {header["key"]: header["value"] for header in headers}


def _text(value: bytes | None) -> str:
    return (value or b"")[:_MAX_HEADER_BYTES].decode("utf-8", "replace")


def _child(value: Any, step: str) -> Any:
    if isinstance(value, list):
        return value[int(step)] if _INDEX.fullmatch(step) and int(step) < len(value) else None
    return value.get(step) if isinstance(value, Mapping) else None


def _fill(event: dict[str, Any], target: Target, value: Any) -> None:
    """Set what is absent. An outer field of the wrong type is left for validation to name."""
    name, within = target
    outer = event.get(name)
    if value is None:
        return
    if outer is None:
        event[name] = {within: value} if within else value
    elif within and isinstance(outer, dict) and outer.get(within) is None:
        event[name] = outer | {within: value}
