"""A feed of what to set and unset, in the sink's order, for a team that writes translations back by itself."""

import warnings
from collections.abc import Generator, Sequence
from contextlib import closing, suppress
from os import PathLike
from pathlib import Path
from time import monotonic
from typing import Literal

from confluent_kafka import KafkaException
from msgspec import Struct, ValidationError
from sqlalchemy import URL

from streams.api.config import Config, settings_for
from streams.api.records import Success, typed
from streams.clock import now_ms
from streams.config.settings import Settings
from streams.core.delivery import entries, fields
from streams.core.delivery.entries import ACTIONS, Entry, Thing
from streams.core.events import SuccessEvent
from streams.core.ordering import DEFAULT_KEY
from streams.errors import ConfigError, RetranslateError
from streams.kafka import clients
from streams.kafka.errors import explain_errors
from streams.sink import tables
from streams.sink.arrivals import Arrival
from streams.sink.database import Database
from streams.sink.reader import Reader, unread
from streams.sink.store import Store
from streams.sink.writer import Writer
from streams.state import try_lock

_NAME = "changes"
_READ_AT_A_TIME, _YIELDED_AT_A_TIME = 1000, 100
_CHECK_EVERY_S = 2.0


class Change(Struct, frozen=True):
    action: Literal["set", "unset"]
    success: Success  # the translation to write, or the one that was set and must go
    _purged_sha256: str | None = None

    def is_translation(self, text: str | None) -> bool:
        """Whether `text` is this translation. It can tell even after a purge has erased `success.translated_text`."""
        if text is None:
            return False
        return text == self.success.translated_text or fields.text_sha256(text) == self._purged_sha256


def changes(
    state: str | PathLike[str], config: Config = None, *, follow: bool = False, key: Sequence[str] = DEFAULT_KEY
) -> Generator[Change, None, None]:
    """What has changed since the last run with this `state` folder, or with `follow` for ever.

    A change counts as done once the next is asked for. An older version is never set after a newer one.
    """
    try:
        fields.check_key(key)
    except ValueError as error:
        raise ConfigError(f"The {error}.") from None
    return _locked(Path(state).expanduser(), settings_for(config), key, follow)


def _locked(folder: Path, settings: Settings, key: Sequence[str], follow: bool) -> Generator[Change, None, None]:
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock = try_lock(folder)
    except OSError as error:
        raise ConfigError(f"Cannot use the state folder {folder}: {error.strerror}.") from None
    if lock is None:
        raise RetranslateError(f"Another reader is using {folder}: two at once could not keep the order.")
    with lock, Database(URL.create("sqlite", database=str(folder / "changes.db"))) as database:
        database.create_file()
        with database.write() as connection:
            Store(connection, _NAME).create(key, own_table=False)
        # Before more is read: one that was applied just before a crash must be known as set, if it is withdrawn next.
        yield from _due(database)
        with explain_errors("read the outcomes"):
            admin = clients.admin(settings)
        while True:
            with explain_errors("read the outcomes"), closing(Reader(settings, admin)) as reader:
                yield from _read(database, reader, key, follow)
            if not follow:
                return


def _read(database: Database, reader: Reader, key: Sequence[str], follow: bool) -> Generator[Change, None, None]:
    """With `follow`, it returns only if the topics have been re-created."""
    with database.write() as connection:
        reader.start(Store(connection, _NAME))
    check_at = 0.0
    while True:
        if records := reader.fetch(0.2, _READ_AT_A_TIME):
            with database.write() as connection:
                arrivals, lost = unread(store := Store(connection, _NAME), records)
                Writer(store, key, None).take([each for each in arrivals if _can_be_given(each)])
            if lost:
                warnings.warn(f"Retention deleted {lost} offsets of outcomes before they were read.", stacklevel=3)
        if reader.behind:  # what is superseded or withdrawn within the backlog is never set
            continue
        yield from _due(database)
        if not follow:
            return
        if monotonic() >= check_at:
            with suppress(KafkaException):  # the consumer waits out an outage by itself
                if reader.topics_have_changed():
                    return
            check_at = monotonic() + _CHECK_EVERY_S


def _due(database: Database) -> Generator[Change, None, None]:
    while True:
        with database.read() as connection:
            store = Store(connection, _NAME)
            before = store.things(store.keys_where(tables.IS_OPEN, limit=_YIELDED_AT_A_TIME))
        if not before:
            return
        things: dict[str, Thing] = {}
        try:
            for key, thing in before.items():
                for action in ACTIONS:
                    if entry := entries.due(thing, action):
                        digest = entry.digests.get("translated_text")
                        yield Change("set" if action == "deliver" else "unset", _success(entry), digest)
                        things[key] = thing = entries.after(thing, entry, None, now_ms())
        finally:
            with database.write() as connection:
                Store(connection, _NAME).save(before, things)


def _can_be_given(arrival: Arrival) -> bool:
    """Anyone may have written to the topic, and a stored success that cannot be typed would stop every later run."""
    try:
        if isinstance(arrival, Entry) and not arrival.stamp.withdrawn:
            _success(arrival)
    except ValidationError:
        warnings.warn("A record among the successes is not an outcome, and was skipped.", stacklevel=2)
        return False
    return True


def _success(entry: Entry) -> Success:
    found = {name: entry.fields.get(name) for name in SuccessEvent.__struct_fields__}
    return typed(found | {"left_out": found["left_out"] or []}, Success)  # a purge erases it, and version 1 has none
