"""Iterating over committed outcomes."""

import warnings
from collections.abc import Generator
from contextlib import closing
from typing import Literal, TypeAlias, overload

import msgspec
from confluent_kafka import Message

from streams.api.config import Config, settings_for
from streams.api.records import Audit, DeadLetter, Success, TimeoutEvidence, typed
from streams.config.settings import Settings
from streams.core.events import Outcome as Topic
from streams.errors import ConfigError, RetranslateError
from streams.kafka import clients, reading
from streams.wire.avro import UnknownSchema
from streams.wire.outcomes import decode

AnyOutcome: TypeAlias = Success | DeadLetter | TimeoutEvidence | Audit

_TYPES: dict[Topic, type[AnyOutcome]] = {
    "success": Success,
    "dlq": DeadLetter,
    "timeout-evidence": TimeoutEvidence,
    "audit": Audit,
}


@overload
def outcomes(
    topic: Literal["success"], config: Config = None, *, follow: bool = False, group: str | None = None
) -> Generator[Success, None, None]: ...
@overload
def outcomes(
    topic: Literal["dlq"], config: Config = None, *, follow: bool = False, group: str | None = None
) -> Generator[DeadLetter, None, None]: ...
@overload
def outcomes(
    topic: Literal["timeout-evidence"], config: Config = None, *, follow: bool = False, group: str | None = None
) -> Generator[TimeoutEvidence, None, None]: ...
@overload
def outcomes(
    topic: Literal["audit"], config: Config = None, *, follow: bool = False, group: str | None = None
) -> Generator[Audit, None, None]: ...
def outcomes(
    topic: Topic, config: Config = None, *, follow: bool = False, group: str | None = None
) -> Generator[AnyOutcome, None, None]:
    """The committed outcomes of a topic from its start to its present end, or with `follow` for ever.

    With `group` it follows as a member of that consumer group. An outcome counts as done once the next is asked for.
    """
    if topic not in _TYPES:
        raise ConfigError(f"{topic} is not an outcome topic: choose one of {', '.join(_TYPES)}.")
    settings = settings_for(config)
    name, admin = settings.topics.name(topic), clients.admin(settings)
    # This checks that the topic can be read, also for a group. It fetches nothing until it is iterated.
    messages = reading.read_topic(settings, admin, name, follow=follow or bool(group))
    if group in (settings.topics.name("classifier"), settings.topics.name("worker")):
        raise ConfigError(f"{group} is the pipeline's own consumer group: choose another.")
    return _typed(topic, _as_member(settings, name, group) if group else messages)


def _typed(topic: Topic, messages: Generator[Message, None, None]) -> Generator[AnyOutcome, None, None]:
    with closing(messages):
        for message in messages:
            try:
                outcome = typed(decode(topic, message.value() or b""), _TYPES[topic])
            except UnknownSchema:  # skipping it would lose an outcome
                raise RetranslateError(f"{_place(message)} has a schema that this version lacks: upgrade.") from None
            except (ValueError, TypeError, msgspec.ValidationError):
                warnings.warn(f"{_place(message)} is not an outcome, and was skipped.", stacklevel=2)
            else:
                yield outcome


def _as_member(settings: Settings, topic: str, group: str) -> Generator[Message, None, None]:
    own = {"group.id": group, "enable.auto.commit": True, "enable.auto.offset.store": False}
    while True:
        with closing(clients.consumer(settings, "reader", own)) as consumer:
            consumer.subscribe([topic])
            while not consumer.has_lost_brokers(topic):
                message = consumer.poll(0.2)
                if message is not None and reading.position_after(message) is not None and not message.error():
                    yield message
                    consumer.store_offsets(message)


def _place(message: Message) -> str:
    return f"Offset {message.offset()} of {message.topic()} partition {message.partition()}"
