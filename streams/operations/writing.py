"""Writing an operator's records to one topic, and knowing how many of them Kafka has."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from confluent_kafka import KafkaError, KafkaException, Message, TopicCollection
from confluent_kafka.admin import AclOperation, AdminClient

from streams.config.settings import Settings
from streams.kafka import clients, rights
from streams.kafka.clients import REQUEST_TIMEOUT_S
from streams.kafka.errors import explain_errors

_FLUSH_BYTES, _RECORD_BYTES = 4 << 20, 200
_FLUSH_S = 30.0


class Outgoing(NamedTuple):
    key: str | None
    value: str | bytes
    partition: int = -1  # by its key


class Written(NamedTuple):
    confirmed: int
    problem: str | None  # why the rest were not


def require_right(admin: AdminClient, topic: str) -> None:
    """A user with no Write at all is refused a producer id, with an error that names neither right nor topic."""
    asked = TopicCollection([topic])
    with explain_errors(f"inspect {topic}"):
        futures = admin.describe_topics(asked, include_authorized_operations=True, request_timeout=REQUEST_TIMEOUT_S)
        granted = futures[topic].result().authorized_operations
    if granted is not None and AclOperation.WRITE not in granted:
        raise rights.denial(KafkaError(KafkaError.TOPIC_AUTHORIZATION_FAILED), "Write", topic)


def write(
    settings: Settings,
    topic: str,
    max_bytes: int,
    records: Iterable[Outgoing],
    headers: dict[str, str | bytes | None] | None = None,
    advance: Callable[[], None] = lambda: None,
) -> Written:
    """Stops at the first failure, and sends nothing after it has returned."""
    producer, problems = clients.producer(settings, max_bytes), list[str]()
    confirmed = queued = 0

    def delivered(error: KafkaError | None, _: Message) -> None:
        nonlocal confirmed
        if error:
            problems.append(error.str().rstrip("."))
        else:
            confirmed += 1
            advance()

    def flush() -> None:
        if producer.flush(_FLUSH_S):
            problems.append(f"no answer for {_FLUSH_S:.0f} s")

    try:
        producer.list_topics(topic, timeout=REQUEST_TIMEOUT_S)  # else the first record waits out a timer
        for key, value, partition in records:
            producer.produce(topic, value, key, partition, on_delivery=delivered, headers=headers or {})
            if (queued := queued + len(value) + _RECORD_BYTES) > _FLUSH_BYTES:
                flush()
                queued = 0
                if problems:
                    break
        else:
            flush()
    except (KafkaException, SystemError) as error:
        # The client wraps a fatal error in a SystemError if a delivery report follows it.
        cause = error.__cause__ if isinstance(error, SystemError) else error
        if not isinstance(cause, KafkaException):
            raise
        problems.insert(0, clients.sentence(cause))
    finally:
        producer.purge(blocking=False)
    return Written(confirmed, problems[0] if problems else None)
