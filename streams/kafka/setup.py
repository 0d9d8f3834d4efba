"""Creating the topics that are missing. Existing ones are never changed."""

from dataclasses import dataclass
from time import monotonic, sleep

from confluent_kafka import KafkaError, KafkaException
from confluent_kafka.admin import AdminClient
from confluent_kafka.cimpl import NewTopic

from streams.config.settings import Settings
from streams.core.table import LAYOUT
from streams.errors import RetranslateError
from streams.kafka import clients, reading, rights, topology
from streams.kafka.clients import REQUEST_TIMEOUT_S
from streams.kafka.topology import CHANGELOG
from streams.wire.avro import schema

_DAY_MS = 86_400_000
_FOREVER = -1
_RETENTION_DAYS = {"failures": 7, "success": 30, "timeout-evidence": 30, "audit": 14}


@dataclass(frozen=True)
class Topic:
    name: str
    created: bool
    partitions: int
    replicas: int
    retention: str


def wanted_config(settings: Settings, topic: str) -> dict[str, str]:
    if topic == CHANGELOG:
        # Old versions of a row hold text that a purge must reach, so compaction may not wait for ever.
        return {
            "cleanup.policy": "compact",
            "delete.retention.ms": str(7 * _DAY_MS),
            "max.compaction.lag.ms": str(_DAY_MS),
            "segment.bytes": str(128 << 20),
        }
    # A tier or `control` holds the only copy of a job that no worker has read yet.
    unread_ms = max(14 * _DAY_MS, 2 * settings.retry.tiers[-1].ms)
    retention_ms = _FOREVER if topic == "dlq" else _RETENTION_DAYS.get(topic, 0) * _DAY_MS or unread_ms
    return {"cleanup.policy": "delete", "retention.ms": str(retention_ms), "retention.bytes": str(_FOREVER)}


def create_missing(settings: Settings, admin: AdminClient) -> list[Topic]:
    try:
        created = _create(settings, admin)
        if topology.recorded_partitions(settings, admin) is None:
            _record_partitions(settings, admin)
        topology.inspect(settings, admin)
        return _describe(settings, admin, created)
    except KafkaException as error:
        if isinstance(cause := error.args[0], KafkaError) and clients.is_denied(cause):
            raise rights.denial(cause, "Create, Describe or Write") from None
        raise RetranslateError(f"Cannot set up the topics: {clients.sentence(error)}.") from None


def _create(settings: Settings, admin: AdminClient) -> set[str]:
    name = settings.topics.name
    cluster = admin.list_topics(timeout=REQUEST_TIMEOUT_S)
    replicas = min(3, len(cluster.brokers))
    table = cluster.topics.get(name(CHANGELOG))
    partitions = len(table.partitions) if table else settings.topics.partitions  # a new tier must match the table
    durable = {"min.insync.replicas": str(max(1, replicas - 1))}
    missing = [
        NewTopic(name(topic), partitions, replicas, config=wanted_config(settings, topic) | durable)
        for topic in topology.all_topics(settings)
        if name(topic) not in cluster.topics
    ]
    for future in admin.create_topics(missing, request_timeout=60).values() if missing else ():
        try:
            future.result()
        except KafkaException as error:
            if error.args[0].code() != KafkaError.TOPIC_ALREADY_EXISTS:  # another `setup` runs beside this one
                raise
    _await_leaders(admin, [(topic.topic, number) for topic in missing for number in range(partitions)])
    return {topic.topic for topic in missing}


def _await_leaders(admin: AdminClient, places: list[reading.Place]) -> None:
    """The controller answers before the brokers serve a new topic."""
    deadline = monotonic() + 30
    while True:
        try:
            reading.end_offsets(admin, places)
        except KafkaException as error:
            if monotonic() > deadline or clients.is_denied(error.args[0]):
                raise
            sleep(0.05)
        else:
            return


def _record_partitions(settings: Settings, admin: AdminClient) -> None:
    changelog = settings.topics.name(CHANGELOG)
    layout = schema("layout").encode({"partitions": len(reading.partitions_of(admin, changelog))})
    errors: list[KafkaError | None] = []
    # A repeat of this record is harmless, and an idempotent producer that is denied dies without saying so.
    producer = clients.producer(settings, fixed={"enable.idempotence": False})
    producer.list_topics(changelog, timeout=REQUEST_TIMEOUT_S)  # else the record waits out a timer
    producer.produce(changelog, layout, LAYOUT, partition=0, on_delivery=lambda error, _: errors.append(error))
    if producer.flush(30) or errors[0]:
        raise KafkaException(errors[0] if errors else f"the write to {changelog} timed out")


def _describe(settings: Settings, admin: AdminClient, created: set[str]) -> list[Topic]:
    names = [settings.topics.name(topic) for topic in topology.all_topics(settings)]
    found, configs = admin.list_topics(timeout=REQUEST_TIMEOUT_S).topics, topology.topic_configs(admin, names)
    return [
        Topic(
            name,
            name in created,
            len(found[name].partitions),
            len(found[name].partitions[0].replicas),
            _kept(configs[name]),
        )
        for name in names
    ]


def _kept(config: dict[str, str]) -> str:
    if config["cleanup.policy"] == "compact":
        return "compacted"
    retention_ms = int(config["retention.ms"])
    return "until deleted" if retention_ms == _FOREVER else f"{retention_ms / _DAY_MS:g} days"
