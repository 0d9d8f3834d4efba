"""Whether a classifier and a worker are running, how much of `failures` is unread, and who may join a group.

The admin client's calls about one group can crash the process when the group's coordinator goes away. So this lists
all groups, which asks no coordinator, and asks the rest through a consumer that joins none.
"""

import uuid
from collections.abc import Collection
from contextlib import closing

from confluent_kafka import Consumer, ConsumerGroupState, IsolationLevel, KafkaError, KafkaException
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
_READS = {"classifier": "failures", "worker": CONTROL}
_ABOUT_THE_TOPIC = KafkaError.UNKNOWN_TOPIC_OR_PART, KafkaError.TOPIC_AUTHORIZATION_FAILED


class Groups(Struct, frozen=True, kw_only=True):
    seen_ms: int
    has_classifier: bool
    has_worker: bool
    unread: int  # offsets of `failures`, a few of which may be transaction markers
    unread_for_long: int = 0  # of those


class GroupWatcher:
    """For one thread. It needs only the right to describe."""

    def __init__(self, settings: Settings, admin: AdminClient) -> None:
        self._settings, self._admin = settings, admin
        self._consumers: dict[str, Consumer] = {}

    def look(self) -> Groups:
        now = now_ms()
        with explain_errors("ask Kafka which roles are running"):
            running = self.running("classifier", "worker")
            unread, unread_for_long = self._unread(now - UNREAD_FOR_LONG_MS)
        return Groups(
            seen_ms=now,
            has_classifier="classifier" in running,
            has_worker="worker" in running,
            unread=unread,
            unread_for_long=unread_for_long,
        )

    def running(self, *roles: str) -> set[str]:
        """Those of the roles whose group has a member."""
        name, states = self._settings.topics.name, self._states(roles)
        if unlisted := [role for role in roles if role not in states]:
            # Kafka also leaves out a group that this user may not see, or that its coordinator has yet to load.
            for role in unlisted:
                self._committed(role, [(name(_READS[role]), 0)])
            states = self._states(roles)
        return {role for role, state in states.items() if state not in _WITHOUT_MEMBERS}

    def close(self) -> None:
        while self._consumers:
            self._consumers.popitem()[1].close()

    def _states(self, roles: Collection[str]) -> dict[str, ConsumerGroupState]:
        listed = self._admin.list_consumer_groups(request_timeout=_TIMEOUT_S).result()
        role_of = {self._settings.topics.name(role): role for role in roles}
        states = {role_of[group.group_id]: group.state for group in listed.valid if group.group_id in role_of}
        if listed.errors and len(states) < len(roles):
            raise KafkaException(listed.errors[0])
        return states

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
            self._consumers[group] = _outside(self._settings, group)
        consumer = self._consumers[group]
        try:
            return offsets.committed(consumer, places, _TIMEOUT_S)
        except KafkaException as error:
            denials = _denials(consumer, error)
            self._consumers.pop(group).close()  # a consumer reports a denial only once
            if not denials:
                raise
            raise RetranslateError(
                "The Kafka user lacks Describe on the groups `classifier` and `worker`, or on the topics `failures` "
                f"and `control`: {rights.LISTED}."
            ) from None


def has_right(settings: Settings, group: str, right: str) -> bool:
    """Read or Describe. It names a topic that does not exist: Kafka checks the group first, and then stores nothing."""
    place = settings.topics.name(f"no-topic-{uuid.uuid4().hex}"), 0
    with closing(_outside(settings, group)) as consumer:
        try:
            offsets.committed(consumer, [place], _TIMEOUT_S)
            if right == "Read":
                offsets.reset(consumer, {place: 0})
        except KafkaException as error:
            if KafkaError.GROUP_AUTHORIZATION_FAILED in _denials(consumer, error):
                return False
            if error.args[0].code() not in _ABOUT_THE_TOPIC:
                raise
    return True


def _outside(settings: Settings, group: str) -> Consumer:
    # With `read_committed` it would wait for the open transaction of a classifier that was killed.
    return clients.consumer(settings, group, {"isolation.level": "read_uncommitted", "error_cb": lambda _: None})


def _denials(consumer: Consumer, error: KafkaException) -> list[int]:
    """If the search for the coordinator is denied, a call only times out, and the denial comes as a message."""
    causes = [error.args[0], *(message.error() for message in consumer.consume(1000, 0))]
    return [cause.code() for cause in causes if cause and clients.is_denied(cause)]
