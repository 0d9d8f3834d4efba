"""A schema registry: the ids of the outcome schemas, and the schemas that producers write with."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from functools import cache
from time import monotonic
from typing import Any, Literal, TypeAlias

from streams.config.registry import RegistrySettings
from streams.config.settings import Settings
from streams.core.events import OUTCOMES
from streams.core.intake.validate import Refused
from streams.errors import ConfigError, RetranslateError
from streams.wire.avro import CONFLUENT_MARKER, schema
from streams.wire.foreign import ForeignSchema, UnusableSchema

MAX_REFERENCES = 32
_MAX_REMEMBERED = 1000
_UNKNOWN_FOR_S = 5.0  # spares the registry a flood of one bad id, which may yet be registered
_FIRST_PAUSE_S, _LONGEST_PAUSE_S = 0.25, 10.0

Writer: TypeAlias = ForeignSchema | Literal["json"]


class Held(Exception):
    """The record cannot be judged yet. `outage` says what is wrong, and is None while an answer is merely awaited."""

    def __init__(self, outage: str | None, answer: "Future[_Answer] | None" = None) -> None:
        self.outage = outage
        self._answer = answer

    def wait(self, timeout_s: float) -> bool:
        """Whether the registry has answered, so that the record is worth another try at once."""
        return self._answer is not None and bool(wait([self._answer], timeout_s).done)


def outcome_headers(settings: Settings) -> dict[str, bytes]:
    """The Confluent header of each outcome topic, if they are framed so. Asks the registry once in a process."""
    if settings.registry is None or settings.topics.format != "avro":
        return {}
    return _registered(settings.registry, settings.topics.prefix)


@cache
def _registered(settings: RegistrySettings, prefix: str) -> dict[str, bytes]:
    headers: dict[str, bytes] = {}
    with _client(settings) as client:
        from confluent_kafka.schema_registry import Schema

        for topic in OUTCOMES:
            subject, ours = f"{prefix}{topic}-value", Schema(schema(topic).text, "AVRO")
            try:
                found = (
                    client.register_schema(subject, ours)
                    if settings.register
                    else client.lookup_schema(subject, ours).schema_id
                )
                headers[topic] = CONFLUENT_MARKER + found.to_bytes(4)
            except Exception as error:  # the client lets every failure of HTTP and of parsing through
                raise _refusal(settings, subject, error) from None
    return headers


def _refusal(settings: RegistrySettings, subject: str, error: Exception) -> RetranslateError:
    if _is_absent(error):
        return ConfigError(f"{subject} does not hold this version's schema: register it, or set registry.register.")
    if getattr(error, "http_status_code", None) == 409:
        return ConfigError(f"The schema registry refuses this version's schema as incompatible with {subject}.")
    return RetranslateError(f"Cannot use the schema registry at {settings.url} for {subject}: {_cause(error)}.")


@dataclass(frozen=True)
class _Answer:
    """A writer, or why there is none, and the monotonic time at which to ask again."""

    until_s: float
    writer: Writer | None = None
    refusal: str = ""


class Registry:
    """Finds writers' schemas in a thread of its own, so that a registry that hangs never stops the caller's loop."""

    def __init__(self, settings: RegistrySettings, clock: Callable[[], float] = monotonic) -> None:
        self._client = _client(settings)
        self._clock = clock
        self._thread = ThreadPoolExecutor(1, "registry")
        self._answers: dict[int, _Answer] = {}
        self._asked: dict[int, Future[_Answer]] = {}
        self._pause_s = _FIRST_PAUSE_S
        self.outage: str | None = None

    def writer(self, schema_id: int) -> Writer:
        """Never blocks. Raises Refused if the registry's own word is that there is none, and Held until it speaks."""
        answer = self._answers.get(schema_id)
        if answer is None or answer.until_s <= self._clock():
            answer = self._ask(schema_id)
        if answer.writer:
            return answer.writer
        raise Refused("unreadable", answer.refusal) if answer.refusal else Held(self.outage)

    def close(self) -> None:
        self._thread.shutdown(wait=False, cancel_futures=True)

    def _ask(self, schema_id: int) -> _Answer:
        asked = self._asked.get(schema_id)
        if asked is None or (asked.done() and asked.result().until_s <= self._clock()):
            asked = self._asked[schema_id] = self._thread.submit(self._look_up, schema_id)
            raise Held(self.outage, asked)
        if not asked.done():
            raise Held(self.outage, asked)
        if len(self._answers) >= _MAX_REMEMBERED:
            self._answers.clear()
        self._answers[schema_id] = answer = self._asked.pop(schema_id).result()
        return answer

    def _look_up(self, schema_id: int) -> _Answer:
        try:
            answer = _Answer(float("inf"), self._fetch(schema_id))
        except UnusableSchema as problem:
            answer = _Answer(float("inf"), refusal=f"The record's schema, id {schema_id} in the registry, {problem}.")
        except Exception as error:
            if not _is_absent(error):
                self._client.clear_caches()  # it keeps whatever came with a 200
                self.outage, pause_s = _cause(error), self._pause_s
                self._pause_s = min(2 * pause_s, _LONGEST_PAUSE_S)
                return _Answer(self._clock() + pause_s)
            refusal = f"The registry does not have the record's schema, id {schema_id}, or one that it refers to."
            answer = _Answer(self._clock() + _UNKNOWN_FOR_S, refusal=refusal)
        self.outage, self._pause_s = None, _FIRST_PAUSE_S
        return answer

    def _fetch(self, schema_id: int) -> Writer:
        found = self._client.get_schema(schema_id)
        if found.schema_type == "JSON":
            return "json"
        if found.schema_type not in (None, "AVRO"):
            raise UnusableSchema("is neither Avro nor JSON")
        return ForeignSchema(self._texts(found, set()))

    def _texts(self, found: Any, seen: set[tuple[str, int]]) -> list[str]:
        if not isinstance(found.schema_str, str):
            raise TypeError  # a gateway's answer, not the registry's
        texts: list[str] = []
        for reference in found.references or ():
            if (place := (reference.subject, reference.version)) not in seen:
                seen.add(place)
                if len(seen) > MAX_REFERENCES:
                    raise UnusableSchema(f"refers to more than {MAX_REFERENCES} others")
                texts += self._texts(self._client.get_version(*place, deleted=True).schema, seen)
        return [*texts, found.schema_str]


def _is_absent(error: Exception) -> bool:
    """Only the registry's own codes, 40401 to 40403, say so. A bare 404 is a wrong URL or a gateway."""
    return getattr(error, "http_status_code", None) == 404 and getattr(error, "error_code", 0) in (40401, 40402, 40403)


def _cause(error: Exception) -> str:
    status = getattr(error, "http_status_code", None)
    if status:
        return f"it answers HTTP {status}"
    is_garbled = isinstance(error, ValueError | TypeError | AttributeError | KeyError)
    return "its answer is not that of a registry" if is_garbled else f"it cannot be reached ({type(error).__name__})"


def _client(settings: RegistrySettings) -> Any:
    try:
        from confluent_kafka.schema_registry import SchemaRegistryClient
    except ImportError:
        raise ConfigError("[registry] needs the registry extra: pip install 'retranslate[registry]'.") from None
    properties = {
        "url": settings.url,
        "timeout": float(settings.timeout),
        "max.retries": 0,
        "basic.auth.user.info": settings.username and f"{settings.username}:{settings.password}",
        "ssl.ca.location": settings.ca,
        "ssl.certificate.location": settings.certificate,
        "ssl.key.location": settings.key,
    }
    try:
        return SchemaRegistryClient({name: value for name, value in properties.items() if value is not None})
    except OSError as error:
        raise ConfigError(f"Cannot load registry.ca, certificate or key: {error.strerror}.") from None
