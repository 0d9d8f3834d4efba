"""The pipeline that an import goes to, and sending the planned rows to it."""

from collections.abc import Callable
from dataclasses import dataclass

from confluent_kafka import KafkaError, Message
from confluent_kafka.admin import AdminClient

from streams.config.settings import Settings
from streams.core.events import OUTCOMES
from streams.core.intake.validate import IMPORT_HEADER
from streams.errors import RetranslateError
from streams.importing.snapshots import Snapshot
from streams.kafka import clients, topology
from streams.kafka.topology import Topology
from streams.operations.table_view import asking_kafka

_USUAL_LIMIT = 1_040_000  # what fits Kafka's default max.message.bytes
_FLUSH_BYTES = 4 << 20
_FLUSH_S = 60.0


@dataclass(frozen=True)
class Target:
    topology: Topology
    limit: int  # the largest value that `failures` takes
    admin: AdminClient | None


def reach(settings: Settings) -> Target:
    admin, name = clients.admin(settings), settings.topics.name("failures")
    found = topology.inspect(settings, admin)
    with asking_kafka(f"inspect {name}"):
        size = int(topology.topic_configs(admin, [name])[name]["max.message.bytes"])
    return Target(found, size - size // 250 - 400, admin)


def assumed() -> Target:
    """For a plan that is made without Kafka."""
    return Target(Topology(1, {}, dict.fromkeys(OUTCOMES, _USUAL_LIMIT), 0, _USUAL_LIMIT), _USUAL_LIMIT, None)


def send(settings: Settings, target: Target, snapshot: Snapshot, advance: Callable[[], None]) -> None:
    """Returns once the brokers have every row."""
    topic, producer = settings.topics.name("failures"), clients.producer(settings, target.limit)
    headers: list[tuple[str, str | bytes | None]] = [(IMPORT_HEADER, snapshot.id)]
    errors: list[KafkaError] = []
    taken = queued = 0

    def delivered(error: KafkaError | None, _: Message) -> None:
        nonlocal taken
        if error:
            errors.append(error)
        else:
            taken += 1
            advance()

    def flush() -> None:
        if producer.flush(_FLUSH_S) or errors:
            cause = errors[0].str().rstrip(".") if errors else f"no answer for {_FLUSH_S:.0f} s"
            producer.purge(blocking=False)
            raise RetranslateError(
                f"The import {snapshot.id} stopped after {taken:,} jobs ({cause}): run it again to send the rest."
            )

    with asking_kafka(f"write to {topic}"):
        producer.list_topics(topic, timeout=clients.REQUEST_TIMEOUT_S)  # else the first record waits out a timer
        for entry in snapshot.entries():
            if entry.event:
                producer.produce(topic, entry.event, entry.job_key, on_delivery=delivered, headers=headers)
                if (queued := queued + len(entry.event) + 200) > _FLUSH_BYTES:
                    flush()
                    queued = 0
        flush()
