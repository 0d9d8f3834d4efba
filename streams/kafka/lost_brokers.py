"""Noticing a client that has forgotten every broker, and so must be replaced.

A broker that starts or stops can answer with topics and no brokers, and librdkafka then drops all that it knows. If the
connection closes while it reads that answer, it also cancels its return to the bootstrap servers, for good
(confluentinc/librdkafka#5301). No setting prevents that.
"""

from collections.abc import Callable, Mapping
from concurrent.futures import Future
from functools import partial
from threading import Lock, Timer
from time import monotonic
from typing import Any

from confluent_kafka import Consumer, KafkaError, KafkaException, Producer
from confluent_kafka.admin import AdminClient

from streams.logs import log

_LOOK_EVERY_S, _SILENT_LOOKS = 1.0, 5
_LONGEST_CALL_S = 120.0
_UNANSWERED = {KafkaError._TRANSPORT, KafkaError._TIMED_OUT}


class _Silence:
    """A client that only cannot reach its brokers reports an error for each try. One that has none reports nothing.

    librdkafka's statistics would say so outright, but they pile up without limit while a client is not polled.
    """

    def __init__(self) -> None:
        self.looks, self.looked_s = 0, monotonic()

    def end(self, report: Callable[[KafkaError], None], error: KafkaError) -> None:
        self.looks = 0
        report(error)


class _Watched:
    list_topics: Callable[..., Any]

    def __init__(self, properties: Mapping[str, Any]) -> None:
        self._silence = _Silence()  # apart from the client, which its own callback must not keep alive
        watched = {**properties, "error_cb": partial(self._silence.end, properties["error_cb"])}
        super().__init__(watched)  # type: ignore[call-arg]  # the client's

    def has_lost_brokers(self, topic: str) -> bool:
        """Call it between polls, with a topic that the client uses. It never waits."""
        silence = self._silence
        if monotonic() - silence.looked_s < _LOOK_EVERY_S:
            return False
        silence.looked_s, silence.looks = monotonic(), silence.looks + 1
        try:
            self.list_topics(topic, timeout=0)
        except KafkaException as error:
            if error.args[0].code() == KafkaError._TRANSPORT:  # it has no connection to ask on
                if is_lost := silence.looks > _SILENT_LOOKS:
                    log.warning("a Kafka client has lost its brokers, and is replaced", topic=topic)
                return is_lost
        silence.looks = 0
        return False


class WatchedConsumer(_Watched, Consumer):
    pass


class WatchedProducer(_Watched, Producer):
    pass


class RenewedAdmin:
    """Has an admin client's methods, for any thread. After a call that got no answer, the next has a new client."""

    def __init__(self, first: AdminClient, new: Callable[[], AdminClient]) -> None:
        self._client, self._new = first, new
        self._failures: list[KafkaError] = []  # of this client's calls
        self._lock = Lock()

    def __getattr__(self, name: str) -> Callable[..., Any]:
        return partial(self._call, name)

    def _call(self, name: str, /, *arguments: Any, **options: Any) -> Any:
        with self._lock:
            if self._failures:
                # If the old one were destroyed now, the calls that other threads wait for would never end.
                keeper = Timer(_LONGEST_CALL_S, id, [self._client])
                keeper.daemon = True
                keeper.start()
                self._client, self._failures = self._new(), []
            client, note = self._client, partial(_note, self._failures)
        try:
            result = getattr(client, name)(*arguments, **options)
        except KafkaException as error:
            note(error)
            raise
        for each in result.values() if isinstance(result, dict) else [result]:
            if isinstance(each, Future):
                each.add_done_callback(lambda done: note(done.exception()))
        return result


def _note(failures: list[KafkaError], error: BaseException | None) -> None:
    if isinstance(error, KafkaException) and error.args[0].code() in _UNANSWERED:
        failures.append(error.args[0])
