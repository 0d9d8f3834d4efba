"""A record of another team's dead-letter topic, read as a failure event."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from difflib import get_close_matches
from typing import Any, Literal, TypeAlias

from msgspec import Struct

from streams.core.error_text import leading_status
from streams.core.intake import targets
from streams.core.intake.json_text import parse_json
from streams.core.intake.validate import IMPORT_HEADER, Refused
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
_JSON_START = re.compile(r"\s*[{[]")
# Without one of these the record would be another job. The rest can be missed: "[E1] Down" is no broken JSON.
_IN_JOB_KEY = ("id", "tenant", "version", "language_from", "language_to", "format", "source_text", "document")
_TRUTHS = dict.fromkeys(("true", "t", "yes", "1"), True) | dict.fromkeys(("false", "f", "no", "0"), False)
_INDEX = re.compile(r"[0-9]{1,9}")

Target: TypeAlias = tuple[str, str]  # a field, and the field within it or ""


class Source(Struct, frozen=True):
    part: Literal["value", "key", "header", "nothing"]
    path: tuple[str, ...] = ()


class _Reader:
    """Reads the sources of one record. JSON inside a string is parsed when a path goes into it, and only once."""

    def __init__(self, record: Mapping[str, Any], original: Original) -> None:
        self._record, self._original = record, original
        self._parsed: dict[str, Any] = {}

    def read(self, source: Source) -> Any:
        """Raises Refused if the path goes into a string that begins like JSON and is not."""
        if source.part == "nothing":
            return None
        if source.part == "header":
            return _decoded(_latest(self._original["headers"]).get(source.path[0]))
        value = self._record if source.part == "value" else _decoded(self._original["key"])
        name = "The key"
        for step in source.path:
            value, name = _child(self.opened(value, name), step), step
        return value

    def opened(self, value: Any, name: str) -> Any:
        if not isinstance(value, str) or not _JSON_START.match(value):
            return value
        if value not in self._parsed:
            self._parsed[value] = parse_json(value, name)
        return self._parsed[value]


class FieldMapping(Struct, frozen=True):
    sources: dict[Target, Source]
    defaults: dict[Target, Any]
    payload: Source | None = None

    def apply(self, record: Mapping[str, Any], original: Original) -> Mapping[str, Any]:
        """A field that is not mapped is read under its own name. One that is mapped never is. Raises Refused."""
        if any(header["key"] in (EVENT_HEADER, IMPORT_HEADER) for header in original["headers"]):
            return record
        reader = _Reader(record, original)
        event = dict(record if self.payload is None else _payload(reader, self.payload))
        for name, _ in self.sources:
            event[name] = None
        for target, source in sorted(self.sources.items()):  # a whole field before those within it
            try:
                _fill(event, target, _typed(target, reader.read(source), reader))
            except Refused:
                if target[0] in _IN_JOB_KEY:
                    raise
        for target, value in self.defaults.items():
            _fill(event, target, _typed(target, value, reader))
        return event


def _payload(reader: _Reader, source: Source) -> Mapping[str, Any]:
    payload = reader.opened(reader.read(source), source.path[-1])
    if not isinstance(payload, Mapping):
        raise Refused(
            "invalid", f"The record has no JSON object at {'.'.join(source.path)}, which input.payload names."
        )
    return payload


def _typed(target: Target, value: Any, reader: _Reader) -> Any:
    """A header, a key or a database column gives as a string or a number what the event has in another type."""
    name, within = target
    if within:
        return value
    if name in ("tenant", "version") and type(value) is int:
        return str(value)
    if name == "resolved":
        return truth(value)
    if name in ("metadata", "options", "document"):
        with suppress(Refused):  # validation names it
            return reader.opened(value, name)
    return targets.listed(value) if name == "language_to" and isinstance(value, str) else value


def truth(value: Any) -> Any:
    """A boolean as spreadsheets and databases write it. Anything else is left for validation to name."""
    return _TRUTHS.get(str(value).lower(), value) if isinstance(value, str | int) else value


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
    if path.startswith("$key.") and all(steps := path.split(".")[1:]):
        return Source("key", tuple(steps))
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


def _decoded(raw: bytes | None) -> str | None:
    # Two binary keys must not become one id, as they would with a replacement character.
    return None if raw is None else raw.decode("utf-8", "backslashreplace")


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
