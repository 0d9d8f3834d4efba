"""Writing records to one topic, and knowing how many of them Kafka has."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from confluent_kafka import KafkaError, KafkaException, Message, Producer, TopicCollection
from confluent_kafka.admin import AclOperation, AdminClient

from streams.kafka import clients, rights
from streams.kafka.clients import REQUEST_TIMEOUT_S
from streams.kafka.errors import explain_errors

_FLUSH_BYTES, _RECORD_BYTES = 4 << 20, 200


class Outgoing(NamedTuple):
    key: str | None
    value: str | bytes
    partition: int = -1  # by its key
    headers: tuple[tuple[str, str], ...] = ()  # besides those that all have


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
    producer: Producer,
    topic: str,
    records: Iterable[Outgoing],
    *,
    headers: dict[str, str | bytes | None] | None = None,
    on_confirmed: Callable[[Message], object] = lambda _: None,
    timeout_s: float = 30.0,
) -> Written:
    """Stops at the first failure, and sends nothing after it has returned.

    It waits up to `timeout_s` for the brokers after every few megabytes, so memory stays bounded.
    """
    problems: list[KafkaError | KafkaException | str] = []
    confirmed = queued = 0

    def delivered(error: KafkaError | None, message: Message) -> None:
        nonlocal confirmed
        if error:
            problems.append(error)  # and no more: a fatal error may be pending, which other calls would erase
        else:
            confirmed += 1
            on_confirmed(message)

    def flush() -> None:
        if producer.flush(timeout_s):
            problems.append(f"no answer for {timeout_s:.0f} s")

    try:
        producer.list_topics(topic, timeout=REQUEST_TIMEOUT_S)  # else the first record waits out a timer
        for key, value, partition, own in records:
            producer.produce(
                topic, value, key, partition, on_delivery=delivered, headers={**dict(own), **(headers or {})}
            )
            if (queued := queued + len(value) + _RECORD_BYTES) > _FLUSH_BYTES:
                flush()
                queued = 0
                if problems:
                    break
        else:
            flush()
    except (KafkaException, SystemError) as error:
        problems.insert(0, _with_its_cause(error, producer))
    finally:
        if len(producer):
            producer.purge(blocking=False)
    first = problems[0] if problems else None
    return Written(confirmed, first if isinstance(first, str | None) else clients.sentence(first))


def _with_its_cause(error: Exception, producer: Producer) -> KafkaException:
    """`produce` says only that there was a fatal error, and the next poll says which."""
    try:
        producer.poll(0)
    except (KafkaException, SystemError) as fatal:
        error = fatal
    cause: BaseException | None = error
    while isinstance(cause, SystemError):  # the client wraps a fatal error in one for each delivery report after it
        cause = cause.__cause__ or cause.__context__
    if not isinstance(cause, KafkaException):
        raise error
    return cause
