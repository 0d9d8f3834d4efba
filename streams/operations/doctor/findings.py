"""What `doctor` finds, and its judgement of the topics' settings. Pure."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from math import ceil, inf
from typing import Literal

from streams.config.settings import Settings
from streams.core.events import OUTCOMES
from streams.errors import ConfigError
from streams.kafka import topic_settings, topology
from streams.kafka.topology import CHANGELOG, CONTROL, MIN_RECORD_BYTES, keyed_topics

_DAY_MS = 86_400_000
SHUTDOWN_S = 10  # after the drain, to leave the groups and close the table
MAX_SKEW_MS = 2000
_MOVE = "Move the table to a new prefix with `retranslate table export` and `retranslate table import`."


@dataclass(frozen=True)
class Finding:
    level: Literal["ok", "skipped", "warning", "error"]
    check: str
    detail: str
    fix: str | None = None


@dataclass(frozen=True)
class Topic:
    name: str  # in full
    partitions: int
    replicas: int
    in_sync: int  # the fewest of any partition
    config: Mapping[str, str]

    @property
    def retention_ms(self) -> float:
        return topology.retention_ms(self.config)

    @property
    def max_bytes(self) -> int:
        return int(self.config["max.message.bytes"])

    def set(self, setting: str, value: object) -> str:
        return (
            f"kafka-configs.sh --bootstrap-server HOST:PORT --alter --topic {self.name} --add-config {setting}={value}"
        )


Topics = Mapping[str, Topic]  # those that exist, by short name


def overrides(settings: Settings, topics: Topics, brokers: int) -> Iterator[Finding]:
    try:
        topic_settings.wanted(settings, min(3, brokers))
    except ConfigError as error:
        yield Finding("error", "settings", str(error), "Correct it: `setup` refuses it too.")
        return
    for short, topic in topics.items():
        for name, value in topic_settings.not_applied(settings, short, topic.config).items():
            detail = f"{topic.name} has {name}={topic.config[name]}, but topics.settings asks for {value}."
            yield Finding("warning", "settings", detail, topic.set(name, value))


def partitions(settings: Settings, topics: Topics, recorded: int | None) -> Iterator[Finding]:
    if recorded is None:
        yield Finding("error", "partitions", "The table records no partition count.", "Run `retranslate setup`.")
        return
    for topic in (topics[name] for name in keyed_topics(settings) if name in topics):
        if topic.partitions != recorded:
            detail = f"{topic.name} has {topic.partitions} partitions, but the table was set up for {recorded}."
            yield Finding("error", "partitions", detail, _MOVE)


def compaction(settings: Settings, topics: Topics) -> Iterator[Finding]:
    for name, topic in topics.items():
        policy, wanted = topic.config["cleanup.policy"], "compact" if name == CHANGELOG else "delete"
        if policy != wanted:
            detail = f"{topic.name} has cleanup.policy={policy}, which drops records that are still needed."
            level: Literal["error", "warning"] = "error" if name in keyed_topics(settings) else "warning"
            yield Finding(level, "compaction", detail, topic.set("cleanup.policy", wanted))
    if (table := topics.get(CHANGELOG)) and topology.limit_ms(table.config, "max.compaction.lag.ms") > 30 * _DAY_MS:
        detail = f"{table.name} may never be compacted, so purged text would stay in it."
        yield Finding("warning", "compaction", detail, table.set("max.compaction.lag.ms", _DAY_MS))


def retention(settings: Settings, topics: Topics) -> Iterator[Finding]:
    delays = {CONTROL: 0} | dict(
        zip(settings.retry.tier_names, (tier.ms for tier in settings.retry.tiers), strict=True)
    )
    input_ms = topics["failures"].retention_ms if "failures" in topics else 0
    for name, topic in topics.items():
        kept_ms = topic.retention_ms
        said = f"{topic.name} keeps records for {_span(kept_ms)}"
        enough = topic.set("retention.ms", max(14 * _DAY_MS, 2 * delays.get(name, 0)))
        if name in delays and kept_ms <= delays[name]:
            yield Finding("error", "retention", f"{said}: a job can be deleted before it is due.", enough)
        elif name in (*delays, "failures") and kept_ms < delays.get(name, 0) + _DAY_MS:
            yield Finding("warning", "retention", f"{said}: an outage of a day would lose jobs.", enough)
        elif name == "dlq" and kept_ms < inf:
            detail = f"{said}, so a dead letter can go unseen."
            yield Finding("warning", "retention", detail, topic.set("retention.ms", -1))
        elif name in ("success", "audit") and kept_ms < input_ms:
            detail = f"{said}, less than the failures: `reconcile` cannot judge the oldest."
            yield Finding(
                "warning", "retention", detail, topic.set("retention.ms", -1 if input_ms == inf else input_ms)
            )
        if name != CHANGELOG and int(topic.config.get("retention.bytes", -1)) >= 0:
            detail = f"{topic.name} is capped by size, so a backlog deletes records before their time."
            yield Finding("warning", "retention", detail, topic.set("retention.bytes", -1))


def sizes(settings: Settings, topics: Topics) -> Iterator[Finding]:
    largest = topics["failures"].max_bytes if "failures" in topics else 0
    for topic in (topics[name] for name in (*keyed_topics(settings), *OUTCOMES) if name in topics):
        said = f"{topic.name} takes records of {topic.max_bytes:,} bytes"
        fix = topic.set("max.message.bytes", max(largest, MIN_RECORD_BYTES))
        if topic.max_bytes < MIN_RECORD_BYTES:
            yield Finding("error", "sizes", f"{said}; the pipeline needs {MIN_RECORD_BYTES:,}.", fix)
        elif topic.max_bytes < largest and topic not in (topics.get("audit"), topics.get("timeout-evidence")):
            yield Finding("warning", "sizes", f"{said}, and failures {largest:,}: larger jobs die as too_large.", fix)


def replication(topics: Topics, brokers: int) -> Iterator[Finding]:
    for topic in topics.values():
        # A cluster that does not have this setting, such as Redpanda, writes to a majority.
        needed = min(int(topic.config.get("min.insync.replicas", topic.replicas // 2 + 1)), topic.replicas)
        if topic.in_sync < topic.replicas:
            detail = f"A partition of {topic.name} has {topic.in_sync} of {topic.replicas} replicas in sync."
            level: Literal["error", "warning"] = "error" if topic.in_sync < needed else "warning"
            yield Finding(level, "replication", detail, "Bring back the brokers that are down or behind.")
        if topic.replicas < min(3, brokers):
            detail = f"{topic.name} has {topic.replicas} replicas on a cluster of {brokers} brokers."
            yield Finding("warning", "replication", detail, "Add replicas with kafka-reassign-partitions.sh.")
        elif topic.replicas >= 3 and needed < 2:
            detail = f"{topic.name} accepts a write that only one broker has."
            yield Finding("warning", "replication", detail, topic.set("min.insync.replicas", 2))
        if topic.config.get("unclean.leader.election.enable") == "true":
            detail = f"{topic.name} allows unclean leader election, which loses committed records."
            yield Finding("error", "replication", detail, topic.set("unclean.leader.election.enable", "false"))


def shutdown(settings: Settings) -> Iterator[Finding]:
    needed_s, grace_s = ceil(settings.drain_s()) + SHUTDOWN_S, settings.worker.grace_period
    if needed_s > grace_s:
        detail = (
            f"A worker may take {needed_s} s to drain and stop, but worker.grace_period is {grace_s:g} s. "
            "Calls that a deploy cuts off may be billed twice."
        )
        fix = (
            f"Raise terminationGracePeriodSeconds, stop_grace_period or TimeoutStopSec to {needed_s} s or more, "
            "and set worker.grace_period to the same."
        )
        yield Finding("warning", "shutdown", detail, fix)
    if settings.drain_s() < (timeout_s := max(provider.timeout for provider in settings.providers.values())):
        detail = (
            f"worker.drain is {settings.drain_s():g} s, but a call may take {timeout_s:g} s. "
            "Calls that a deploy cuts off may be billed twice."
        )
        yield Finding("warning", "shutdown", detail, "Leave worker.drain out, so that it follows the timeouts.")


def skew(sent_ms: int, stamped_ms: int, answered_ms: int) -> Iterator[Finding]:
    """The broker stamped a record at some moment between the other two, which are of this host's clock."""
    ahead_ms = max(0, stamped_ms - answered_ms) or min(0, stamped_ms - sent_ms)
    if abs(ahead_ms) > MAX_SKEW_MS:
        detail = (
            f"This host's clock is {abs(ahead_ms) / 1000:.1f} s {'behind' if ahead_ms > 0 else 'ahead of'} a broker's, "
            "so retries can be early or late by as much."
        )
        yield Finding("warning", "clock", detail, "Synchronise the clocks of all hosts with NTP.")


def _span(ms: float) -> str:
    return f"{ms / _DAY_MS:g} days" if ms >= _DAY_MS else f"{ms / 1000:g} s"
