"""One Kafka transaction: records and input offsets together, fenced by the group's generation."""

from collections.abc import Callable, Iterable, Sequence
from enum import Enum, auto
from functools import partial
from typing import TypeAlias

from confluent_kafka import KafkaError, KafkaException, Message, Producer, TopicPartition

from streams.config.settings import Settings
from streams.errors import RetranslateError
from streams.kafka import clients, rights
from streams.kafka.clients import REQUEST_TIMEOUT_S
from streams.monitoring.logs import log

Headers: TypeAlias = list[tuple[str, str | bytes | None]] | None
# The topic's full name, value, key, partition (ANY_PARTITION: by key) and headers.
Record: TypeAlias = tuple[str, bytes | None, bytes | None, int, Headers]
Delivered: TypeAlias = Callable[[KafkaError | None, Message], None]

ANY_PARTITION = -1

_GENERATION_AT = len(b"CGMDv2:")
_WILL_NOT_PASS = {KafkaError.MSG_SIZE_TOO_LARGE, KafkaError.RECORD_LIST_TOO_LARGE, KafkaError.INVALID_RECORD}


class Result(Enum):
    COMMITTED = auto()
    ABORTED = auto()  # nothing of it is visible, so it can be sent again
    UNKNOWN = auto()  # only Kafka can tell: read the state again


def is_member(group: bytes) -> bool:
    """Whether group metadata has a generation. The broker checks nothing for one below 0."""
    if not group.startswith(b"CGMDv"):
        raise RetranslateError("This version of librdkafka has a form of group metadata that retranslate cannot check.")
    return group[_GENERATION_AT : _GENERATION_AT + 4] != b"\xff\xff\xff\xff"


def trace_headers(traceparent: str) -> Headers:
    return [("traceparent", traceparent)] if traceparent else None


class Transactions:
    """Blocks, for a bounded time, and is used by one thread at a time."""

    def __init__(self, settings: Settings, transactional_id: str, max_bytes: int) -> None:
        self._new = partial(clients.producer, settings, max_bytes, transactional_id)
        self._producer: Producer | None = None

    def settle(self) -> bool:
        """Connect, which ends whatever transaction this id had left open. False if Kafka did not answer."""
        if self._producer is None:
            producer = self._new()
            try:
                producer.list_topics(timeout=REQUEST_TIMEOUT_S)  # else the first steps each wait out a timer
                producer.init_transactions(REQUEST_TIMEOUT_S)
            except KafkaException as error:
                _stop_if_hopeless(error.args[0])
                if error.args[0].code() == KafkaError.INVALID_TRANSACTION_TIMEOUT:
                    raise RetranslateError("The brokers refuse kafka.transaction.timeout.ms: lower it.") from None
                log.warning("cannot start transactions yet", code=error.args[0].name())
                return False
            self._producer = producer
        return True

    def commit(
        self,
        records: Iterable[Record],
        offsets: Sequence[TopicPartition],
        group: bytes,
        watched: Iterable[tuple[Record, Delivered]] = (),
    ) -> Result:
        """`watched` records go last, and report their offsets before this returns."""
        # With no concrete offset librdkafka skips the broker, and nothing would fence this transaction.
        assert min(offset.offset for offset in offsets) >= 0
        if not is_member(group) or not self.settle():
            return Result.ABORTED
        producer = self._producer
        assert producer is not None
        try:
            producer.begin_transaction()
            produce = producer.produce
            for topic, value, key, partition, headers in records:
                produce(topic, value, key, partition, headers=headers)
            for (topic, value, key, partition, _), delivered in watched:
                produce(topic, value, key, partition, on_delivery=delivered)
            producer.send_offsets_to_transaction(list(offsets), group, REQUEST_TIMEOUT_S)
            producer.commit_transaction(REQUEST_TIMEOUT_S)
        except KafkaException as error:
            return self._recover(producer, error.args[0])
        return Result.COMMITTED

    def _recover(self, producer: Producer, error: KafkaError) -> Result:
        _stop_if_hopeless(error)
        log.info("transaction failed", code=error.name())
        if error.txn_requires_abort():
            try:
                producer.abort_transaction(REQUEST_TIMEOUT_S)
            except KafkaException as second:
                log.info("abort failed", code=second.args[0].name())
            else:
                return Result.ABORTED
        producer.purge(blocking=False)
        self._producer = None
        return Result.UNKNOWN


def _stop_if_hopeless(error: KafkaError) -> None:
    if clients.is_denied(error):
        raise rights.denial(error, "Write")
    if error.code() in _WILL_NOT_PASS:
        raise RetranslateError(f"Kafka refuses the pipeline's writes: {error.str().rstrip('.')}.")
