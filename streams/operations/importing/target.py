"""The pipeline that an import goes to, and sending the planned rows to it."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile

from confluent_kafka.admin import AdminClient

from streams import progress
from streams.config.settings import Settings
from streams.core.intake.validate import IMPORT_HEADER
from streams.core.job import ROUND_HEADER
from streams.errors import Interrupted, RetranslateError
from streams.kafka import clients, topology, writing
from streams.kafka.errors import explain_errors
from streams.kafka.topology import Topology
from streams.operations.importing.snapshots import Snapshot
from streams.operations.interrupts import stop_requests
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


def send(settings: Settings, target: ImportTarget, snapshot: Snapshot, jobs: int) -> None:
    """Returns once the brokers have every row. Ctrl-C stops it at a row, so that it can say exactly what has gone."""
    producer, topic = clients.producer(settings, target.limit), settings.topics.name("failures")

    def confirmed(_: object) -> None:
        task.done += 1

    try:
        with progress.task("Sending", jobs, "jobs") as task, stop_requests() as stop:
            rows = takewhile(lambda _: not stop.is_made, _records(snapshot))
            _, problem = writing.write(
                producer, topic, rows, headers={IMPORT_HEADER: snapshot.id}, on_confirmed=confirmed
            )
    except KeyboardInterrupt:
        raise Interrupted(_stopped(snapshot, f"at least {task.done:,}", jobs)) from None
    if problem:
        raise RetranslateError(
            f"The import {snapshot.id} stopped after {counted(task.done, 'job')} ({problem}): "
            "run it again to send the rest."
        )
    if task.done == jobs:
        snapshot.finish()
    if stop.is_made:
        raise Interrupted(_stopped(snapshot, f"{task.done:,}", jobs))


def _records(snapshot: Snapshot) -> Iterator[writing.Outgoing]:
    """Each names its round, so that a job which has died since the plan, as another import's may, is not reopened."""
    for entry in snapshot.entries():
        if entry.event:
            yield writing.Outgoing(entry.job_key, entry.event, headers=((ROUND_HEADER, str(entry.round or 1)),))


def _stopped(snapshot: Snapshot, taken: str, jobs: int) -> str:
    return (
        f"The import {snapshot.id} was interrupted: {taken} of its {counted(jobs, 'job')} were sent, and will be "
        f"translated and billed. Run it again to send the rest, or stop them: retranslate jobs cancel --import "
        f"{snapshot.id} --note WHY"
    )
