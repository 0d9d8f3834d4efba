"""The `[kafka]` table: librdkafka's own properties, less those that a guarantee rests on."""

from collections.abc import Mapping

DEFAULTS = {"bootstrap.servers": "127.0.0.1:9092"}

# Property: the only value that is allowed (None if the pipeline sets it itself), and why.
_FIXED: dict[str, tuple[str | None, str]] = {
    "acks": ("all", "a record that only the leader has can be lost"),
    "request.required.acks": ("all", "a record that only the leader has can be lost"),
    "allow.auto.create.topics": ("false", "a topic made that way has the wrong partitions and retention"),
    "auto.offset.reset": ("earliest", "records would be skipped"),
    "delivery.report.only.error": (None, "the worker needs the offsets of what it writes"),
    "enable.auto.commit": ("false", "offsets are committed with the work, in one transaction"),
    "auto.commit.enable": ("false", "offsets are committed with the work, in one transaction"),
    "enable.idempotence": ("true", "records would be repeated"),
    "enable.partition.eof": (None, "the end of a partition is found that way"),
    "group.id": (None, "group ids come from topics.prefix"),
    "group.instance.id": (None, "each process makes its own, from its state folder"),
    "group.protocol": ("classic", "fencing rests on the group's generation"),
    "isolation.level": ("read_committed", "aborted records would be processed"),
    "message.max.bytes": (None, "the limit is read from the topics"),
    "partition.assignment.strategy": ("cooperative-sticky", "a rebalance would stop every partition"),
    "partitioner": ("murmur2_random", "a job's records would not stay together"),
    "transactional.id": (None, "each process needs its own"),
}


def text(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def passed_through(table: Mapping[str, object]) -> dict[str, str]:
    """The properties to hand to every client. Raises ValueError for one that would break a guarantee."""
    properties = DEFAULTS | {name: text(value) for name, value in table.items()}
    for name, value in properties.items():
        allowed, why = _FIXED.get(name.removeprefix("topic."), (value, ""))
        if value != allowed and (allowed, value) != ("all", "-1"):
            raise ValueError(f'kafka."{name}" cannot be {"set" if allowed is None else value}: {why}')
    return {name: value for name, value in properties.items() if name.removeprefix("topic.") not in _FIXED}
