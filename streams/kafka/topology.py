"""The topics as they are, checked against what the guarantees need."""

from collections.abc import Iterable, Mapping
from contextlib import closing
from dataclasses import dataclass
from math import inf

from confluent_kafka import (
    KafkaException,
    TopicCollection,
    TopicPartition,
    Uuid,
    murmur2,
)
from confluent_kafka.admin import AdminClient, ConfigResource, ResourceType

from streams.config.settings import Settings
from streams.core.events import OUTCOMES
from streams.core.table import INPUTS, LAYOUT
from streams.errors import ConfigError, RetranslateError
from streams.kafka import clients, reading, rights
from streams.kafka.clients import REQUEST_TIMEOUT_S
from streams.wire.avro import schema

CONTROL, CHANGELOG = "control", "dedupe-changelog"

_SETTLED_S = 30.0  # long enough for the broker to abort what a killed member left open
_NO_ID = str(Uuid(0, 0))
MIN_RECORD_BYTES = 32_768
_KAFKA_TOMBSTONE_LIFE_MS = 86_400_000  # Kafka's default
_NO_LIMIT_MS = 100 * 365 * 86_400_000
_FRAMING_BYTES = 400  # a batch's header, and a record's key and headers


@dataclass(frozen=True)
class Topology:
    """Topics are given by their short names, without the prefix."""

    partitions: int
    ids: dict[str, str]  # differ between clusters, and once a topic is re-created
    limits: dict[str, int]  # the largest value that fits
    tombstone_life_ms: float
    job_limit: int  # the least limit among the topics that carry a job

    def partition_of(self, job_key: str) -> int:
        return murmur2(job_key.encode(), self.partitions)


def keyed_topics(settings: Settings) -> list[str]:
    """Partition N of each of these belongs to one worker."""
    return [*settings.retry.tier_names, CONTROL, CHANGELOG]


def all_topics(settings: Settings) -> list[str]:
    return ["failures", *keyed_topics(settings), *OUTCOMES]


def largest_value(max_message_bytes: int) -> int:
    # Compression adds a little to what it cannot shrink.
    return max_message_bytes - max_message_bytes // 250 - _FRAMING_BYTES


def topic_configs(admin: AdminClient, topics: Iterable[str]) -> dict[str, dict[str, str]]:
    """A hosted cluster may not tell every setting."""
    futures = admin.describe_configs(
        [ConfigResource(ResourceType.TOPIC, t) for t in topics], request_timeout=REQUEST_TIMEOUT_S
    )
    return {
        topic.name: {key: entry.value for key, entry in future.result().items() if entry.value is not None}
        for topic, future in futures.items()
    }


def limit_ms(config: Mapping[str, str], name: str, untold: float = inf) -> float:
    """A setting that limits a time. Brokers say "no limit" with -1 in some, and with a huge number in others."""
    value = int(config[name]) if name in config else untold
    return value if 0 <= value < _NO_LIMIT_MS else inf


def retention_ms(config: Mapping[str, str]) -> float:
    return limit_ms(config, "retention.ms") if "delete" in config["cleanup.policy"] else inf


def tombstone_life_ms(config: Mapping[str, str]) -> float:
    """Apache Kafka refuses -1 here. Redpanda takes it, and then removes no tombstone."""
    return limit_ms(config, "delete.retention.ms", untold=_KAFKA_TOMBSTONE_LIFE_MS)


def record_life_ms(config: Mapping[str, str]) -> float:
    """How long a record can stay on a broker, once it is written or, in a compacted topic, replaced.

    Kafka deletes and compacts only closed segments, so the time that one stays open counts too.
    """
    open_ms = limit_ms(config, "segment.ms")
    if "delete" in config["cleanup.policy"]:
        return retention_ms(config) + open_ms
    lag_ms = limit_ms(config, "max.compaction.lag.ms")  # which also closes a segment
    return max(lag_ms, min(lag_ms, open_ms) + limit_ms(config, "min.compaction.lag.ms", untold=0))


def topic_ids(admin: AdminClient, topics: Iterable[str]) -> dict[str, str]:
    """By the topics' full names. Raises one sentence if the cluster has no ids."""
    futures = admin.describe_topics(TopicCollection([*topics]), request_timeout=REQUEST_TIMEOUT_S)
    ids = {topic: str(future.result().topic_id) for topic, future in futures.items()}
    require_ids(ids)
    return ids


def require_ids(ids: Mapping[str, str]) -> None:
    """The table keeps each input's offset under the topic's id, so topics without one would share an offset."""
    for topic, topic_id in ids.items():
        if topic_id == _NO_ID:
            raise ConfigError(
                f"Kafka gives {topic} no topic id, without which jobs would be skipped after a restart: "
                "use Kafka 2.8 or later, with an inter.broker.protocol.version of 2.8 or later."
            )


def recorded_partitions(settings: Settings, admin: AdminClient) -> int | None:
    """The count that `setup` wrote as the changelog's first record, where compaction leaves it."""
    place = (settings.topics.name(CHANGELOG), 0)
    with closing(reading.read(settings, {place: 0}, reading.end_offsets(admin, [place]))) as records:
        value = next((record.value() for record in records if record.key() == LAYOUT), None)
    return int(schema("layout").decode(value)["partitions"]) if value else None


def inspect(settings: Settings, admin: AdminClient) -> Topology:
    """Raises one sentence if the pipeline must not run on these topics."""
    try:
        return _inspect(settings, admin)
    except KafkaException as error:
        if clients.is_denied(error.args[0]):
            raise rights.denial(error.args[0], "DescribeConfigs") from None
        raise RetranslateError(f"Cannot inspect the topics: {clients.sentence(error)}.") from None


def _inspect(settings: Settings, admin: AdminClient) -> Topology:
    name = settings.topics.name
    cluster = admin.list_topics(timeout=REQUEST_TIMEOUT_S)
    if missing := [name(topic) for topic in all_topics(settings) if name(topic) not in cluster.topics]:
        more = f" and {len(missing) - 1} more are" if missing[1:] else " is"
        raise ConfigError(f"The topic {missing[0]}{more} missing, or hidden from this user: run `retranslate setup`.")
    partitions = recorded_partitions(settings, admin)
    if partitions is None:
        raise ConfigError(f"{name(CHANGELOG)} does not record a partition count: run `retranslate setup`.")
    keyed = keyed_topics(settings)
    for topic in keyed:
        if (count := len(cluster.topics[name(topic)].partitions)) != partitions:
            raise partition_mismatch(name(topic), count, partitions)

    written = [*keyed, *OUTCOMES]
    configs = topic_configs(admin, map(name, written))
    for topic in keyed:
        policy, wanted = configs[name(topic)]["cleanup.policy"], "compact" if topic == CHANGELOG else "delete"
        if policy != wanted:
            raise ConfigError(f"{name(topic)} has cleanup.policy={policy}, which loses jobs: set it to {wanted}.")
    sizes = {topic: int(configs[name(topic)]["max.message.bytes"]) for topic in written}
    if sizes[smallest := min(sizes, key=sizes.__getitem__)] < MIN_RECORD_BYTES:
        raise ConfigError(f"{name(smallest)} needs max.message.bytes of at least {MIN_RECORD_BYTES}.")
    limits = {topic: largest_value(size) for topic, size in sizes.items()}

    retired = [t for t in cluster.topics if t.startswith(name("retry-")) and t not in map(name, all_topics(settings))]
    _refuse_unread(settings, admin, [place for topic in retired for place in reading.partitions_of(admin, topic)])
    ids = topic_ids(admin, map(name, keyed))
    return Topology(
        partitions=partitions,
        ids={topic: ids[name(topic)] for topic in keyed},
        limits=limits,
        tombstone_life_ms=tombstone_life_ms(configs[name(CHANGELOG)]),
        job_limit=min(limits[topic] for topic in keyed),
    )


def partition_mismatch(topic: str, count: int, recorded: int) -> ConfigError:
    return ConfigError(
        f"{topic} has {count} partitions, but the table was set up for {recorded}, so old jobs would be paid again: "
        "move the table to a new prefix with `retranslate table export` and `retranslate table import`."
    )


def group_offsets(settings: Settings, group: str, places: Iterable[reading.Place]) -> dict[reading.Place, int]:
    """What a group has committed; 0 where it has not. The admin client's call for this crashes if a broker is lost."""
    with closing(clients.consumer(settings, group)) as consumer:  # which does not join the group
        found = consumer.committed([TopicPartition(*place) for place in places], _SETTLED_S)
    if error := next((partition.error for partition in found if partition.error), None):
        raise KafkaException(error)
    return {(partition.topic, partition.partition): max(0, partition.offset) for partition in found}


def _refuse_unread(settings: Settings, admin: AdminClient, places: list[reading.Place]) -> None:
    if not places:
        return
    ends = reading.end_offsets(admin, places)
    for place, start in group_offsets(settings, "worker", places).items():
        # The group's offsets are quick to ask for, but they expire and can be reset. The changelog has the truth.
        if _has_records(settings, place, start, ends) and _has_records(
            settings, place, _applied(settings, admin, place), ends
        ):
            raise ConfigError(
                f"{place[0]} is not in retry.tiers but has unread jobs: put the tier back until they are done."
            )


def _has_records(settings: Settings, place: reading.Place, start: int, ends: dict[reading.Place, int]) -> bool:
    with closing(reading.read(settings, {place: start}, ends)) as records:
        return next(records, None) is not None


def _applied(settings: Settings, admin: AdminClient, place: reading.Place) -> int:
    topic, table, inputs = place[0], (settings.topics.name(CHANGELOG), place[1]), None
    topic_id = topic_ids(admin, [topic])[topic]
    for record in reading.read(settings, {table: 0}, reading.end_offsets(admin, [table])):
        if record.key() == INPUTS:
            inputs = record.value()
    return int(schema("inputs").decode(inputs)["offsets"].get(topic_id, 0)) if inputs else 0
