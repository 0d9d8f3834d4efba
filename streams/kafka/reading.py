"""Reading partitions outside any group, up to an end that is found by position."""

from collections.abc import Generator, Iterable, Mapping
from contextlib import closing, nullcontext, suppress
from time import monotonic

from confluent_kafka import (
    OFFSET_INVALID,
    Consumer,
    IsolationLevel,
    KafkaError,
    KafkaException,
    Message,
    TopicPartition,
)
from confluent_kafka.admin import AdminClient, OffsetSpec

from streams import progress
from streams.config.settings import Settings
from streams.errors import RetranslateError
from streams.kafka import clients, rights
from streams.kafka.clients import REQUEST_TIMEOUT_S
from streams.kafka.errors import explain_errors

Place = tuple[str, int]  # a topic's full name and a partition

STALL_S = 60.0
_LEADERS_S = 1.0


def find_leaders(consumer: Consumer, topics: Iterable[str]) -> None:
    """For before a consumer is first assigned these topics. By itself, librdkafka looks only once a second."""
    with suppress(KafkaException):
        for topic in set(topics):
            consumer.list_topics(topic, timeout=_LEADERS_S)


def fetch(consumer: Consumer, timeout_s: float, most: int = 1000) -> list[Message]:
    """What has arrived, as soon as anything has. `consume` alone would wait for a full batch."""
    first = consumer.poll(timeout_s)
    return [first, *consumer.consume(most - 1, 0)] if first is not None else []


def place_of(message: Message) -> Place:
    return message.topic(), message.partition()  # type: ignore[return-value]  # only an unsent message has none


def headers_of(message: Message) -> list[tuple[str, bytes | None]]:
    try:
        return list(message.headers() or ())  # type: ignore[arg-type]  # what was read is a list of bytes
    except (UnicodeDecodeError, SystemError):  # the client cannot give out headers if one's name is not UTF-8
        return []


def position_after(message: Message) -> int | None:
    """The next offset to read after a record or an end-of-partition event; None for an error that will pass.

    Transaction markers use up offsets, so the last record does not tell where a partition ends.
    """
    error, offset = message.error(), message.offset() or 0
    if error is None:
        return offset + 1
    if error.code() == KafkaError._PARTITION_EOF:
        return offset
    if clients.is_denied(error):
        raise rights.denial(error, "Read", message.topic())
    if error.fatal():
        raise RetranslateError(f"Cannot read from Kafka: {clients.sentence(error)}.")
    return None


def partitions_of(admin: AdminClient, topic: str) -> list[Place]:
    found = admin.list_topics(topic, timeout=REQUEST_TIMEOUT_S).topics[topic]
    if found.error and clients.is_denied(found.error):
        raise rights.denial(found.error, "any right", topic)
    if found.error:
        raise RetranslateError(
            f"Cannot use the topic {topic} ({clients.sentence(found.error)}): has `retranslate setup` run?"
        )
    return [(topic, number) for number in sorted(found.partitions)]


def start_offsets(admin: AdminClient, places: Iterable[Place]) -> dict[Place, int]:
    return offsets(admin, places, OffsetSpec.earliest())  # type: ignore[no-untyped-call]


def end_offsets(admin: AdminClient, places: Iterable[Place]) -> dict[Place, int]:
    """Past the records of open transactions too, so that a reader who gets there has waited those out."""
    return offsets(admin, places, OffsetSpec.latest())  # type: ignore[no-untyped-call]


def offsets(
    admin: AdminClient,
    places: Iterable[Place],
    spec: OffsetSpec,
    isolation: IsolationLevel = IsolationLevel.READ_UNCOMMITTED,
) -> dict[Place, int]:
    asked = {TopicPartition(*place): spec for place in places}
    if not asked:
        return {}
    for topic in {place.topic for place in asked}:
        # librdkafka looks for leaders in its cache, where a topic that was unknown a moment ago stays unknown.
        if error := admin.list_topics(topic, timeout=REQUEST_TIMEOUT_S).topics[topic].error:
            raise KafkaException(error)
    futures = admin.list_offsets(asked, isolation_level=isolation, request_timeout=REQUEST_TIMEOUT_S)
    found = {(asked.topic, asked.partition): future.result().offset for asked, future in futures.items()}
    # librdkafka gives no error if a leader does not answer. Taken for an end, this would restore an empty table.
    if OFFSET_INVALID in found.values():
        raise KafkaException(KafkaError(KafkaError._TIMED_OUT, "A partition's leader did not answer"))
    return found


def first_times_ms(admin: AdminClient, places: Iterable[Place]) -> list[int | None]:
    """The time of each partition's first record; None for one that is empty."""
    asked = {TopicPartition(*place): OffsetSpec.for_timestamp(0) for place in places}
    found = [future.result() for future in admin.list_offsets(asked, request_timeout=REQUEST_TIMEOUT_S).values()]
    return [each.timestamp if each.offset >= 0 else None for each in found]


def read(
    settings: Settings, starts: Mapping[Place, int], ends: Mapping[Place, int] | None, verb: str = "Reading"
) -> Generator[Message, None, None]:
    """The committed records from `starts`, or the first that are left, up to `ends`; without those, for ever."""
    left = {place: start for place, start in starts.items() if ends is None or start < ends[place]}
    if not left:
        return
    total = sum(ends[place] - max(0, start) for place, start in left.items()) if ends else None
    topics, heard = sorted({topic for topic, _ in left}), monotonic()
    with progress.task(f"{verb} {', '.join(topics)}", total) if ends else nullcontext(progress.Task("")) as task:
        while left:
            with closing(clients.consumer(settings, "reader")) as consumer:
                find_leaders(consumer, topics)
                consumer.assign([TopicPartition(*place, start) for place, start in left.items()])
                while left and not consumer.has_lost_brokers(topics[0]):
                    for message in fetch(consumer, 0.2):
                        place, position = place_of(message), position_after(message)
                        if position is None or place not in left:
                            continue
                        task.done += position - max(0, left[place])
                        left[place] = position
                        if not message.error() and (ends is None or position <= ends[place]):
                            yield message
                        if ends is not None and position >= ends[place]:
                            del left[place]
                        heard = monotonic()
                    if ends is not None and monotonic() - heard > STALL_S:
                        raise RetranslateError(f"Kafka sent nothing of {min(left)[0]} for {STALL_S:.0f} s.")


def read_topic(
    settings: Settings, admin: AdminClient, topic: str, *, follow: bool = False
) -> Generator[Message, None, None]:
    """A whole topic, by its full name, as it is now; or with `follow`, for ever."""
    with explain_errors(f"read {topic}"):
        places = partitions_of(admin, topic)
        ends = None if follow else end_offsets(admin, places)
    return read(settings, dict.fromkeys(places, 0), ends)


def lost_to_retention(consumer: Consumer, place: Place, expected: int, found: int) -> int | None:
    """The partition's first offset, if retention has passed `expected` on the way to the offset that was `found`."""
    if not 0 <= expected < found:
        return None
    start, _ = consumer.get_watermark_offsets(TopicPartition(*place), cached=True)  # as of the last fetch
    return min(start, found) if start > expected else None
