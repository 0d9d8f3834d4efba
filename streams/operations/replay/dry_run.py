"""The classifier's own decisions, made here with nothing written."""

from collections.abc import Iterable
from typing import Any

from confluent_kafka import Message
from msgspec.structs import replace

from streams.classifier.router import Router
from streams.config.settings import Settings
from streams.core.events import OUTCOMES
from streams.core.intake.classify import Decision
from streams.core.job import Origin
from streams.errors import RetranslateError
from streams.kafka import reading
from streams.kafka.topology import Topology
from streams.wire.registry import Held

USUAL_LIMIT = 1_040_000  # what fits Kafka's default max.message.bytes
NO_ORIGIN = Origin(topic="import", partition=0, offset=0)  # for an event that is not read from a topic


def usual_topology() -> Topology:
    """For a plan that is made without Kafka."""
    return Topology(1, {}, dict.fromkeys(OUTCOMES, USUAL_LIMIT), 0, USUAL_LIMIT)


class DryRunClassifier:
    def __init__(self, settings: Settings, topology: Topology) -> None:
        # With outcomes in JSON the router registers no schema.
        self._router = Router(replace(settings, topics=replace(settings.topics, format="json")), topology)

    def decide(self, origin: Origin, key: bytes | None, value: bytes | None, headers: Iterable[Any]) -> list[Decision]:
        while True:
            try:
                return [routed.decision for routed in self._router.route(origin, key, value, headers)]
            except Held as held:
                if held.outage:
                    raise RetranslateError(f"Cannot use the schema registry: {held.outage}.") from None
                held.wait(1.0)

    def decide_about(self, message: Message) -> list[Decision]:
        """One decision for each of the record's targets."""
        topic, partition = reading.place_of(message)
        origin = Origin(topic=topic, partition=partition, offset=message.offset() or 0)
        return self.decide(origin, message.key(), message.value(), reading.headers_of(message))
