"""One Kafka transaction: records and input offsets together, fenced by the group's generation."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future
from functools import partial
from threading import Thread
from typing import TypeAlias

from confluent_kafka import KafkaError, KafkaException, Message, Producer, TopicPartition

from streams.config.settings import Settings
from streams.core.table import CommitResult
from streams.errors import RetranslateError
from streams.kafka import clients, rights
from streams.kafka.clients import REQUEST_TIMEOUT_S
from streams.logs import log

Headers: TypeAlias = list[tuple[str, str | bytes | None]] | None
# The topic's full name, value, key, partition (ANY_PARTITION: by key) and headers.
Record: TypeAlias = tuple[str, bytes | None, bytes | None, int, Headers]
Delivered: TypeAlias = Callable[[KafkaError | None, Message], None]

ANY_PARTITION = -1

_OFFSETS_TIMEOUT_S = 5.0
_GENERATION_AT = len(b"CGMDv2:")
_WILL_NOT_PASS = {KafkaError.MSG_SIZE_TOO_LARGE, KafkaError.RECORD_LIST_TOO_LARGE, KafkaError.INVALID_RECORD}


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
        self._new = partial(clients.producer, settings, max_bytes, transactional_id, {"error_cb": self._notice})
        self._settings = settings
        self._producer: Producer | None = None
        self._was_cut_off = False

    def connect(self) -> bool:
        """Connect, which ends whatever transaction this id had left open. False if Kafka did not answer."""
        if self._producer is not None:
            self._producer.poll(0)
        if self._producer is None or self._was_cut_off:
            self._producer, self._was_cut_off = None, False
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
    ) -> CommitResult:
        """`watched` records go last, and report their offsets before this returns."""
        # With no concrete offset librdkafka skips the broker, and nothing would fence this transaction.
        assert min(offset.offset for offset in offsets) >= 0
        if not is_member(group) or not self.connect():
            return CommitResult.ABORTED
        producer = self._producer
        assert producer is not None
        try:
            producer.begin_transaction()
            produce = producer.produce
            for topic, value, key, partition, headers in records:
                if headers:
                    produce(topic, value, key, partition, headers=headers)
                else:  # a keyword makes the call half as slow again
                    produce(topic, value, key, partition)
            for (topic, value, key, partition, _), delivered in watched:
                produce(topic, value, key, partition, on_delivery=delivered)
            # The offsets share a connection with the records, and would spend their own short timeout behind them.
            if producer.flush(clients.transaction_timeout_s(self._settings)):
                raise KafkaException(KafkaError(KafkaError._MSG_TIMED_OUT))
            _send_offsets(producer, list(offsets), group)
        except TimeoutError:
            log.warning("the client hangs in a transaction, and is replaced")
            self._producer = None
            return CommitResult.ABORTED  # by its successor, which connects before anything is sent again
        except KafkaException as error:
            self._abort(producer, error.args[0])
            return CommitResult.ABORTED
        try:
            producer.commit_transaction(REQUEST_TIMEOUT_S)
        except KafkaException as error:
            return CommitResult.ABORTED if self._abort(producer, error.args[0]) else CommitResult.UNKNOWN
        return CommitResult.COMMITTED

    def _notice(self, error: KafkaError) -> None:
        # A producer that has lost every broker is the one that hangs, so it is replaced before its next transaction.
        self._was_cut_off |= error.code() == KafkaError._ALL_BROKERS_DOWN

    def _abort(self, producer: Producer, error: KafkaError) -> bool:
        """False if the producer had to be given up, which leaves its transaction to the next one."""
        _stop_if_hopeless(error)
        log.info("transaction failed", code=error.name())
        if error.txn_requires_abort():
            try:
                producer.abort_transaction(REQUEST_TIMEOUT_S)
            except KafkaException as second:
                log.info("abort failed", code=second.args[0].name())
            else:
                return True
        producer.purge(blocking=False)
        self._producer = None
        return False


def _send_offsets(producer: Producer, offsets: list[TopicPartition], group: bytes) -> None:
    """librdkafka does not keep to its timeout here: after a broker's restart this call can wait for ever."""
    sent: Future[None] = Future()

    def send() -> None:
        try:
            producer.send_offsets_to_transaction(offsets, group, _OFFSETS_TIMEOUT_S)
        except Exception as error:
            sent.set_exception(error)
        else:
            sent.set_result(None)

    Thread(target=send, name="offsets", daemon=True).start()
    sent.result(_OFFSETS_TIMEOUT_S + 1)


def _stop_if_hopeless(error: KafkaError) -> None:
    if clients.is_denied(error):
        raise rights.denial(error, "Write")
    if error.code() in _WILL_NOT_PASS:
        raise RetranslateError(f"Kafka refuses the pipeline's writes: {error.str().rstrip('.')}.")
