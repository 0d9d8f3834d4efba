"""Creating the topics that are missing. Existing ones are never changed."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import inf
from time import monotonic, sleep

from confluent_kafka import KafkaError, KafkaException
from confluent_kafka.admin import AdminClient
from confluent_kafka.cimpl import NewTopic

from streams.config.settings import Settings
from streams.core.table import LAYOUT
from streams.errors import ConfigError, RetranslateError
from streams.kafka import clients, reading, rights, topic_settings, topology
from streams.kafka.clients import REQUEST_TIMEOUT_S
from streams.kafka.topology import CHANGELOG
from streams.wire.avro import schema

_DAY_MS = 86_400_000
_CREATE_TIMEOUT_S = 60
# What brokers answer to a setting that they do not know, do not allow, or allow only within bounds.
_REFUSALS = {KafkaError.INVALID_CONFIG, KafkaError.POLICY_VIOLATION, KafkaError.INVALID_REQUEST}


@dataclass(frozen=True)
class Topic:
    name: str
    created: bool
    partitions: int
    replicas: int
    retention: str
    not_applied: dict[str, str]  # overrides that it does not have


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
    wanted = topic_settings.wanted(settings, replicas)
    missing = {topic: config for topic, config in wanted.items() if name(topic) not in cluster.topics}

    def ask(topics: Mapping[str, dict[str, str]], *, dry_run: bool) -> dict[str, KafkaError]:
        """The errors, by topic."""
        new = [NewTopic(name(topic), partitions, replicas, config=config) for topic, config in topics.items()]
        futures = admin.create_topics(new, request_timeout=_CREATE_TIMEOUT_S, validate_only=dry_run) if new else {}
        errors = {topic: error.args[0] for topic in topics if (error := futures[name(topic)].exception())}
        # A topic may exist by now because another `setup` runs beside this one.
        return {topic: error for topic, error in errors.items() if error.code() != KafkaError.TOPIC_ALREADY_EXISTS}

    # After a refusal no topic should exist yet, since a corrected configuration would not change it.
    for dry_run in (True, False):
        for topic, error in ask(missing, dry_run=dry_run).items():
            if error.code() not in _REFUSALS or ask({topic: {}}, dry_run=True):
                raise KafkaException(error)
            # The broker's words name only the first setting at fault, or none, so each is tried alone.
            config = missing[topic]
            refused = {key: value for key, value in config.items() if ask({topic: {key: value}}, dry_run=True)}
            raise _refusal(name(topic), topic, refused or config, error)
    _await_leaders(admin, [(name(topic), number) for topic in missing for number in range(partitions)])
    return set(map(name, missing))


def _refusal(name: str, topic: str, refused: Mapping[str, str], error: KafkaError) -> ConfigError:
    listed = " and ".join(f"{key}={value}" for key, value in refused.items())
    return ConfigError(
        f"Kafka refuses {listed} for {name} ({error.str().rstrip('.')}): give another value under "
        f"{topic_settings.table_of(topic)} or {topic_settings.table_of(topic_settings.ALL)}, or leave a setting out, "
        f'as in "{next(iter(refused))}" = "{topic_settings.LEFT_OUT}".'
    )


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
    names = {settings.topics.name(topic): topic for topic in topology.all_topics(settings)}
    found, configs = admin.list_topics(timeout=REQUEST_TIMEOUT_S).topics, topology.topic_configs(admin, names)
    return [
        Topic(
            name,
            name in created,
            len(found[name].partitions),
            len(found[name].partitions[0].replicas),
            _kept(configs[name]),
            topic_settings.not_applied(settings, topic, configs[name]),
        )
        for name, topic in names.items()
    ]


def _kept(config: dict[str, str]) -> str:
    if config["cleanup.policy"] == "compact":
        return "compacted"
    retention_ms = topology.retention_ms(config)
    return "until deleted" if retention_ms == inf else f"{retention_ms / _DAY_MS:g} days"
