"""Every Kafka client is made here, with the properties that the guarantees rest on."""

import logging
import re
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, TypeVar, cast

from confluent_kafka import KafkaError, KafkaException
from confluent_kafka.admin import AdminClient

from streams.config.settings import Settings
from streams.errors import ConfigError, RetranslateError
from streams.kafka.lost_brokers import RenewedAdmin, WatchedConsumer, WatchedProducer
from streams.logs import log

REQUEST_TIMEOUT_S = 10.0
_CONNECT_TIMEOUT_S = 5.0

# librdkafka's own are made for throughput at rest: they stall a busy consumer, and a transaction's every step.
_COMMON = {
    "client.id": "retranslate",
    "retry.backoff.ms": "10",
    "reconnect.backoff.ms": "20",
    "reconnect.backoff.max.ms": "1000",
    "socket.nagle.disable": "true",
}
_CONSUMER = {
    "fetch.queue.backoff.ms": "10",
    "fetch.wait.max.ms": "200",
    "fetch.error.backoff.ms": "100",
    "fetch.max.bytes": "4000000",
    "queued.min.messages": "20000",
    "queued.max.messages.kbytes": "16384",
    "session.timeout.ms": "10000",
    "heartbeat.interval.ms": "1000",
}
_PRODUCER = {"linger.ms": "5", "compression.type": "lz4", "queue.buffering.max.messages": "1000000"}
_TRANSACTIONS = {"transaction.timeout.ms": "10000", "linger.ms": "100"}  # a commit flushes at once

_QUIET = logging.getLogger("librdkafka")
_QUIET.addHandler(logging.NullHandler())
_QUIET.propagate = False

C = TypeVar("C")


def session_timeout_s(settings: Settings) -> float:
    return float((_CONSUMER | settings.kafka_properties())["session.timeout.ms"]) / 1000


def rebalance_timeout_s(settings: Settings) -> float:
    return float(settings.kafka_properties().get("max.poll.interval.ms", 300_000)) / 1000


def transaction_timeout_s(settings: Settings) -> float:
    return float((_TRANSACTIONS | settings.kafka_properties())["transaction.timeout.ms"]) / 1000


def consumer(
    settings: Settings, group: str, fixed: Mapping[str, Any] | None = None, defaults: Mapping[str, str] | None = None
) -> WatchedConsumer:
    """A `read_committed` consumer that commits nothing by itself and reports the end of each partition.

    `[kafka]` overrides `defaults`, but not `fixed`.
    """
    always = {
        "group.id": settings.topics.name(group),
        "group.protocol": "classic",
        "partition.assignment.strategy": "cooperative-sticky",
        "enable.auto.commit": False,
        "enable.partition.eof": True,
        "auto.offset.reset": "earliest",
        "isolation.level": "read_committed",
    }
    properties = _CONSUMER | dict(defaults or {}) | settings.kafka_properties()
    return _make(WatchedConsumer, properties | always | dict(fixed or {}))


def producer(
    settings: Settings,
    max_bytes: int = 1_000_000,
    transactional_id: str | None = None,
    fixed: Mapping[str, Any] | None = None,
) -> WatchedProducer:
    """`max_bytes` is the smallest limit among the topics that it writes: no batch of records grows past that."""
    always: dict[str, Any] = {"enable.idempotence": True, "partitioner": "murmur2_random"}
    properties = _PRODUCER | (_TRANSACTIONS if transactional_id else {}) | settings.kafka_properties()
    always["batch.size"] = min(int(properties.get("batch.size", max_bytes)), max_bytes)
    always["message.max.bytes"] = 100_000_000  # each record is checked against its own topic's limit instead
    if transactional_id:
        always["transactional.id"] = transactional_id
    return _make(WatchedProducer, properties | always | dict(fixed or {}))


def admin(settings: Settings) -> AdminClient:
    """An admin client that has reached the cluster. Raises one sentence within seconds if it cannot."""
    errors: list[KafkaError] = []
    new = partial(_make, AdminClient, settings.kafka_properties() | {"error_cb": errors.append})
    client = new()
    try:
        client.list_topics(timeout=_CONNECT_TIMEOUT_S)
    except KafkaException as error:
        client.poll(0)
        telling = [e for e in errors if e.code() != KafkaError._ALL_BROKERS_DOWN] or [error.args[0]]
        cause = re.sub(r"^\S+/bootstrap: | \(after \d+ms.*", "", sentence(telling[-1])).rstrip(".")
        raise RetranslateError(
            f"Cannot reach Kafka at {settings.kafka_properties()['bootstrap.servers']}: {cause}."
        ) from None
    return cast(AdminClient, RenewedAdmin(client, new))


_IN_PLAIN_WORDS = {
    "Local: Broker transport failure": "the connection to Kafka failed",
    "Local: All broker connections are down": "no broker can be reached",
    "Local: Host resolution failure": "a broker's host name is not known",
    "Local: Timed out in queue": "Kafka did not answer in time",
    "Local: Timed out": "Kafka did not answer in time",
    "Local: Message timed out": "Kafka did not answer in time",
    "Local: ": "",
    "Broker: ": "",
}


def sentence(error: KafkaException | KafkaError) -> str:
    """The client's own text, without its inner words and its full stop."""
    cause = error.args[0] if isinstance(error, KafkaException) else error
    text = cause.str() if isinstance(cause, KafkaError) else str(cause)
    return re.sub("|".join(_IN_PLAIN_WORDS), lambda found: _IN_PLAIN_WORDS[found[0]], text).rstrip(".")


def is_denied(error: KafkaError) -> bool:
    return error.name().endswith("AUTHORIZATION_FAILED")


def _report(error: KafkaError) -> None:
    if error.code() == KafkaError._ALL_BROKERS_DOWN:
        log.warning("Kafka is unreachable; waiting for it")
    else:
        log.debug("Kafka client error", code=error.name(), error=error.str())


def _make(kind: Callable[[dict[str, Any]], C], properties: Mapping[str, Any]) -> C:
    try:
        return kind(_COMMON | {"error_cb": _report, "logger": _QUIET} | dict(properties))
    except (KafkaException, ValueError, TypeError) as error:
        cause = sentence(error) if isinstance(error, KafkaException) else str(error)
        raise ConfigError(f"Invalid configuration at kafka: {cause}.") from None
