"""A member of the group `worker` or `classifier` that removes its killed predecessor, instead of waiting it out.

Kafka lets a consumer take the place of a member that has its `group.instance.id`. That is all we use the id for. The
consumer also inherits that member's assignment with no rebalance, which is unsafe: if the member died while it gave up
partitions, nobody would get those. So whoever takes a place leaves at once, and the real member joins under a new id.
"""

import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from secrets import token_hex
from time import monotonic, time
from typing import NamedTuple, TypeAlias

from confluent_kafka import Consumer, KafkaError, Message, TopicPartition

from streams.config.settings import Settings
from streams.kafka import clients, reading
from streams.kafka.lost_brokers import WatchedConsumer
from streams.logs import log
from streams.state import LockedStateDir

Callback: TypeAlias = Callable[[Consumer, list[TopicPartition]], None]

_POLL_S = 0.01
_LEAVE_S = 5.0  # a join that is under way has to end first, and brokers hold a group's first one for 3 s
_TOUCH_S = 0.5


class Callbacks(NamedTuple):
    assigned: Callback
    revoked: Callback
    lost: Callable[[], None]  # every partition: by then the consumer may not know any more which it had


class GroupMember:
    """For one thread. `consumer` is a new one after each join.

    Commit with `generation`, never with the consumer's own metadata, which can be that of a member who owns nothing.
    """

    _must_rejoin: bool
    _is_fenced: bool

    def __init__(
        self,
        settings: Settings,
        group: str,
        topic: str,
        state_dir: LockedStateDir,
        callbacks: Callbacks,
        defaults: Mapping[str, str] | None = None,
    ) -> None:
        self._settings, self._group, self._defaults = settings, group, defaults
        self._topic, self._callbacks = topic, callbacks
        self._note = _Note(state_dir, clients.session_timeout_s(settings))
        self._renew()

    def join(self, stop: threading.Event) -> None:
        self._stop = stop
        if (predecessor := self._note.read()) is not None:
            self._remove(predecessor)
        if stop.is_set():
            return
        self._note.keep(self._id)
        self._is_joining = True
        self.consumer.subscribe(
            [self._topic],
            on_assign=partial(self._rebalanced, self._callbacks.assigned),
            on_revoke=partial(self._rebalanced, self._callbacks.revoked),
            on_lost=lambda *_: self._callbacks.lost(),
        )

    def fetch(self, timeout_s: float, most: int) -> list[Message]:
        """Polls, so it runs the callbacks."""
        messages = reading.fetch(self.consumer, timeout_s, most)
        for error in filter(None, map(Message.error, messages)):
            self._is_fenced |= _is_fatal(error)
            self._is_joining &= not clients.is_denied(error)
        self._is_cut_off = self.consumer.has_lost_brokers(self._topic)
        if self._is_fenced or self._is_cut_off or self._must_rejoin:
            self.rejoin()
            return []
        return messages

    def rejoin(self) -> None:
        self._must_rejoin = True
        self._callbacks.lost()
        self.leave()
        self._renew()
        self.join(self._stop)

    def leave(self) -> None:
        try:
            # One that is cut off cannot leave. Its note stays, so the next join removes it.
            has_left = self._is_fenced or (not self._is_cut_off and _leave(self.consumer, lambda: not self._is_joining))
        finally:
            self._note.stop()
            self.consumer.close()
        if has_left and self._member_id is not None:
            self._note.delete()

    def _renew(self) -> None:
        self._id = self._note.new_id()
        self.consumer = self._consumer(self._id)
        self.generation: bytes = self.consumer.consumer_group_metadata()
        self._member_id: str | None = None
        self._is_joining = self._must_rejoin = self._is_fenced = self._is_cut_off = False

    def _consumer(self, instance_id: str) -> WatchedConsumer:
        return clients.consumer(self._settings, self._group, {"group.instance.id": instance_id}, self._defaults)

    def _rebalanced(self, callback: Callback, consumer: Consumer, partitions: list[TopicPartition]) -> None:
        """A consumer with an instance id can fall out of the group and be back in, with no loss reported.

        It then has a new member id, and still holds partitions that others may have written meanwhile.
        """
        generation, member_id = consumer.consumer_group_metadata(), consumer.memberid() or ""
        self._must_rejoin |= not member_id or self._member_id not in (None, member_id)
        self._member_id, self._is_joining = member_id, not member_id
        if self._must_rejoin:
            return
        self.generation, began_s = generation, monotonic()
        callback(consumer, partitions)
        # A rebalance that has waited this long goes on without the member, and its instance id keeps it in the group.
        self._must_rejoin |= monotonic() - began_s > 0.9 * clients.rebalance_timeout_s(self._settings)

    def _remove(self, instance_id: str) -> None:
        """If this fails, the group waits for the end of that member's session, as it does after a lost host."""
        consumer, joined = self._consumer(instance_id), threading.Event()

        def take_nothing(consumer: Consumer, _: object) -> None:
            consumer.incremental_assign([])
            joined.set()

        def give_nothing(consumer: Consumer, _: object) -> None:
            consumer.incremental_unassign([])

        try:
            consumer.subscribe([self._topic], on_assign=take_nothing, on_revoke=give_nothing)
            _poll_until(consumer, lambda: joined.is_set() or self._stop.is_set(), self._note.session_s)
            if _leave(consumer, joined.is_set):
                log.info("removed the member that the last process left behind", group=self._group)
        finally:
            consumer.close()


class _Note:
    """A file in the state folder with the id of its member. It is touched for as long as that member lives."""

    def __init__(self, state_dir: LockedStateDir, session_s: float) -> None:
        self.session_s = session_s
        self._path, self._prefix = state_dir.path / "member", f"{state_dir.identity}-"
        self._stopped = threading.Event()

    def new_id(self) -> str:
        return self._prefix + token_hex(4)

    def read(self) -> str | None:
        """None if the group has dropped that member by now, or if the folder is a copy, whose original may be alive."""
        with suppress(OSError, ValueError):
            instance_id = self._path.read_text()
            if instance_id.startswith(self._prefix) and time() - self._path.stat().st_mtime < self.session_s:
                return instance_id
        return None

    def keep(self, instance_id: str) -> None:
        with suppress(OSError):  # on a full disk the next start is only slower
            self._path.write_text(instance_id)
        self._stopped = threading.Event()
        threading.Thread(target=self._touch, args=(self._stopped,), name="member note", daemon=True).start()

    def stop(self) -> None:
        self._stopped.set()

    def delete(self) -> None:
        with suppress(OSError):
            self._path.unlink()

    def _touch(self, stopped: threading.Event) -> None:
        while not stopped.wait(_TOUCH_S):
            with suppress(OSError):
                self._path.touch()


def _leave(consumer: Consumer, has_joined: Callable[[], bool]) -> bool:
    """With an instance id, `close` alone stays in the group. The member id is cleared as the request to leave goes."""
    if not _poll_until(consumer, has_joined, _LEAVE_S):
        return False
    consumer.unsubscribe()
    return _poll_until(consumer, lambda: not consumer.memberid(), _LEAVE_S)


def _poll_until(consumer: Consumer, is_done: Callable[[], bool], timeout_s: float) -> bool:
    deadline_s = monotonic() + timeout_s
    while not is_done():
        message = consumer.poll(_POLL_S)
        error = message.error() if message is not None else None
        if monotonic() > deadline_s or (error and (_is_fatal(error) or clients.is_denied(error))):
            return False
    return True


def _is_fatal(error: KafkaError) -> bool:
    """A consumer's one fatal error is that its instance id was taken, which a repeated request of its own can do."""
    return error.code() == KafkaError._FATAL
