"""Whether a classifier and a worker are running, and how much of `failures` is unread."""

from confluent_kafka import Consumer, ConsumerGroupState, IsolationLevel, KafkaException
from confluent_kafka.admin import AdminClient, OffsetSpec
from msgspec import Struct

from streams.clock import now_ms
from streams.config.settings import Settings
from streams.errors import RetranslateError
from streams.kafka import clients, offsets, reading, rights
from streams.kafka.errors import explain_errors
from streams.kafka.reading import Place
from streams.kafka.topology import CONTROL

UNREAD_FOR_LONG_MS = 60_000

_TIMEOUT_S = 5.0
_WITHOUT_MEMBERS = ConsumerGroupState.EMPTY, ConsumerGroupState.DEAD


class Groups(Struct, frozen=True, kw_only=True):
    seen_ms: int
    has_classifier: bool
    has_worker: bool
    unread: int  # offsets of `failures`, a few of which may be transaction markers
    unread_for_long: int = 0  # of those


class GroupWatcher:
    """For one thread. It joins no group, and needs only the right to describe.

    The admin client's calls about one group can crash the process when the group's coordinator goes away. So it lists
    all groups, which asks no coordinator, and gets offsets through a consumer.
    """

    def __init__(self, settings: Settings, admin: AdminClient) -> None:
        self._settings, self._admin = settings, admin
        self._consumers: dict[str, Consumer] = {}

    def look(self) -> Groups:
        name, now = self._settings.topics.name, now_ms()
        with explain_errors("ask Kafka which roles are running"):
            listed = self._admin.list_consumer_groups(request_timeout=_TIMEOUT_S).result()
            states = {group.group_id: group.state for group in listed.valid}
            if listed.errors and not {name("classifier"), name("worker")} <= states.keys():
                raise KafkaException(listed.errors[0])
            if name("worker") not in states:  # Kafka also leaves out a group that this user may not see
                self._committed("worker", [(name(CONTROL), 0)])
            unread, unread_for_long = self._unread(now - UNREAD_FOR_LONG_MS)
        running = {group for group, state in states.items() if state not in _WITHOUT_MEMBERS}
        return Groups(
            seen_ms=now,
            has_classifier=name("classifier") in running,
            has_worker=name("worker") in running,
            unread=unread,
            unread_for_long=unread_for_long,
        )

    def close(self) -> None:
        while self._consumers:
            self._consumers.popitem()[1].close()

    def _unread(self, old_ms: int) -> tuple[int, int]:
        admin, places = self._admin, reading.partitions_of(self._admin, self._settings.topics.name("failures"))
        read = self._committed("classifier", places)
        ends = reading.offsets(admin, places, OffsetSpec.latest(), IsolationLevel.READ_COMMITTED)  # type: ignore[no-untyped-call]
        starts = reading.start_offsets(admin, [place for place in places if read[place] < ends[place]])
        recent = reading.offsets(admin, starts, OffsetSpec.for_timestamp(old_ms))
        unread = old = 0
        for place, start in starts.items():
            position = max(start, read[place])
            unread += max(0, ends[place] - position)
            # One offset may be a transaction's marker, which the Faust engine does not commit past.
            if (older := (ends[place] if recent[place] < 0 else min(recent[place], ends[place])) - position) > 1:
                old += older
        return unread, old

    def _committed(self, group: str, places: list[Place]) -> dict[Place, int]:
        if group not in self._consumers:
            # With `read_committed` it would wait for the open transaction of a classifier that was killed.
            fixed = {"isolation.level": "read_uncommitted", "error_cb": lambda _: None}
            self._consumers[group] = clients.consumer(self._settings, group, fixed)
        consumer = self._consumers[group]
        try:
            return offsets.committed(consumer, places, _TIMEOUT_S)
        except KafkaException as error:
            # If the search for the coordinator is denied, the call only times out, and the denial comes as a message.
            causes = [error.args[0], *(message.error() for message in consumer.consume(1000, 0))]
            self._consumers.pop(group).close()  # a consumer reports a denial only once
            if not any(cause and clients.is_denied(cause) for cause in causes):
                raise
            raise RetranslateError(
                "The Kafka user lacks Describe on the groups `classifier` and `worker`, or on the topics `failures` "
                f"and `control`: {rights.LISTED}."
            ) from None
