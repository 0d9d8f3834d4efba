"""The pipeline that an import goes to, and sending the planned rows to it."""

from collections.abc import Callable
from dataclasses import dataclass

from confluent_kafka.admin import AdminClient

from streams.config.settings import Settings
from streams.core.intake.validate import IMPORT_HEADER
from streams.errors import RetranslateError
from streams.kafka import clients, topology, writing
from streams.kafka.errors import explain_errors
from streams.kafka.topology import Topology
from streams.operations.importing.snapshots import Snapshot
from streams.operations.replay.dry_run import USUAL_LIMIT, usual_topology
from streams.wording import counted


@dataclass(frozen=True)
class ImportTarget:
    topology: Topology
    limit: int  # the largest value that `failures` takes
    admin: AdminClient | None


def connect(settings: Settings, *, to_send: bool) -> ImportTarget:
    admin, name = clients.admin(settings), settings.topics.name("failures")
    found = topology.inspect(settings, admin)
    if to_send:
        writing.require_right(admin, name)
    with explain_errors(f"inspect {name}"):
        size = int(topology.topic_configs(admin, [name])[name]["max.message.bytes"])
    return ImportTarget(found, topology.largest_value(size), admin)


def without_kafka() -> ImportTarget:
    """For a plan that is made without Kafka."""
    return ImportTarget(usual_topology(), USUAL_LIMIT, None)


def send(settings: Settings, target: ImportTarget, snapshot: Snapshot, advance: Callable[[], None]) -> None:
    """Returns once the brokers have every row."""
    rows = (writing.Outgoing(entry.job_key, entry.event) for entry in snapshot.entries() if entry.event)
    producer, topic = clients.producer(settings, target.limit), settings.topics.name("failures")
    taken, problem = writing.write(
        producer, topic, rows, headers={IMPORT_HEADER: snapshot.id}, on_confirmed=lambda _: advance()
    )
    if problem:
        raise RetranslateError(
            f"The import {snapshot.id} stopped after {counted(taken, 'job')} ({problem}): "
            "run it again to send the rest."
        )
    snapshot.finish()
