"""Sending failure events, so that the caller always learns whether Kafka has them."""

import asyncio
import json
import os
import sched
import threading
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial
from time import monotonic
from typing import Self, Unpack

from confluent_kafka import KafkaError, KafkaException, Message

from streams.api.config import Config, settings_for
from streams.api.events import FailureFields, InvalidFailure, Response, checked
from streams.core.intake.mapping import EVENT_HEADER
from streams.core.intake.validate import Refused
from streams.errors import RetranslateError
from streams.kafka import clients, rights

_TAKEN_BACK = KafkaError._PURGE_QUEUE, KafkaError._PURGE_INFLIGHT


class DeliveryError(RetranslateError):
    """Kafka did not confirm the event. Reporting it again is safe, even if it did arrive."""


@dataclass(frozen=True)
class Receipt:
    job_key: str  # the first of `job_keys`
    topic: str
    partition: int
    offset: int
    job_keys: tuple[str, ...] = ()  # one for each target, in their order, without repeats
    refused: tuple[str, ...] = ()  # what is wrong with each target that becomes a dead letter instead


class Reporter:
    """One producer, for any number of threads and event loops. Make it once in each process."""

    def __init__(self, config: Config = None, *, timeout_s: float = 30.0) -> None:
        settings = settings_for(config)
        self._topic = settings.topics.name("failures")
        self._mapped_tags = settings.policy().mapped_tags if settings.providers else frozenset()
        self._pid = os.getpid()
        self._last_error = ""
        own = {
            "message.timeout.ms": max(10, round(timeout_s * 1000)),
            "error_cb": self._note_error,
            # An idempotent producer can fail for good, as it does for a user who may write nowhere, and would take
            # the caller's later reports with it. The pipeline needs no order, and a repeat costs nothing.
            "enable.idempotence": False,
            "acks": "all",
        }
        self._new_producer = partial(clients.producer, settings, fixed=own)
        self._producer = self._new_producer()
        self._timeout_s = timeout_s
        self._deadlines = sched.scheduler()  # of events that were sent again, since a new producer counts afresh
        self._closed = threading.Event()
        self._sending = threading.Lock()
        self._poller = threading.Thread(target=self._poll, name="retranslate-reporter", daemon=True)
        self._poller.start()

    def report(
        self,
        error: Response | BaseException | None = None,
        /,
        *,
        traceparent: str | None = None,
        **fields: Unpack[FailureFields],
    ) -> Receipt:
        """Returns once the in-sync replicas have the event. Raises InvalidFailure or DeliveryError."""
        return self._send(error, traceparent, fields).result()

    async def report_async(
        self,
        error: Response | BaseException | None = None,
        /,
        *,
        traceparent: str | None = None,
        **fields: Unpack[FailureFields],
    ) -> Receipt:
        """`report` for asyncio and Faust. Cancelling it does not take the event back."""
        return await asyncio.wrap_future(self._send(error, traceparent, fields))

    def close(self) -> None:
        """Waits until every event under way is confirmed or has failed."""
        with self._sending:
            self._closed.set()
        self._poller.join()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _send(
        self, error: Response | BaseException | None, traceparent: str | None, fields: FailureFields
    ) -> Future[Receipt]:
        if os.getpid() != self._pid:  # the client's threads are not copied, so the call would wait for ever
            raise DeliveryError("A Reporter does not survive a fork: make one in each process.")
        event, targets = checked(error, fields, self._mapped_tags)
        keys = tuple(target.key for target in targets if not isinstance(target, Refused))
        refusals = tuple(str(target) for target in targets if isinstance(target, Refused))
        try:
            # A lone surrogate, the very reason that some jobs fail, comes out as its JSON escape.
            value = json.dumps(event, ensure_ascii=False).encode("utf-8", "backslashreplace")
        except TypeError as problem:
            raise InvalidFailure(f"{problem}.") from None
        receipt: Future[Receipt] = Future()
        receipt.set_running_or_notify_cancel()

        deadline_s = monotonic() + self._timeout_s

        def produce() -> None:
            self._producer.produce(self._topic, value, keys[0], headers=headers, on_delivery=delivered)

        def delivered(problem: KafkaError | None, message: Message) -> None:
            if receipt.done():
                return
            if problem and problem.code() in _TAKEN_BACK:
                self._deadlines.enterabs(deadline_s, 0, delivered, (KafkaError(KafkaError._MSG_TIMED_OUT), message))
                produce()
            elif problem:
                receipt.set_exception(self._undelivered(problem))
            else:
                self._last_error = ""
                partition, offset = message.partition() or 0, message.offset() or 0
                receipt.set_result(Receipt(keys[0], self._topic, partition, offset, keys, refusals))

        headers: dict[str, str | bytes | None] = {EVENT_HEADER: "1"}
        if traceparent:
            headers["traceparent"] = traceparent
        with self._sending:
            if self._closed.is_set():
                raise DeliveryError("This Reporter is closed.")
            try:
                produce()
            except KafkaException as refused:
                raise self._undelivered(refused.args[0]) from None
            except BufferError:
                raise self._undelivered("too many events are under way") from None
        return receipt

    def _poll(self) -> None:
        while not self._closed.is_set() or len(self._producer):
            self._producer.poll(0.1)
            self._deadlines.run(blocking=False)
            if len(self._producer) and self._producer.has_lost_brokers(self._topic):
                with self._sending:  # so the new one has room for all that the old one gives back
                    old, self._producer = self._producer, self._new_producer()
                    old.purge()
                    old.flush()

    def _note_error(self, error: KafkaError) -> None:
        if error.code() != KafkaError._ALL_BROKERS_DOWN:
            self._last_error = f" The client's last error: {error.str()}"

    def _undelivered(self, cause: KafkaError | str) -> DeliveryError:
        if isinstance(cause, KafkaError):
            if clients.is_denied(cause):
                return DeliveryError(str(rights.denial(cause, "Write", self._topic)))
            cause = cause.str().rstrip(".")
        return DeliveryError(f"Kafka did not confirm the event for {self._topic}: {cause}.{self._last_error}")
