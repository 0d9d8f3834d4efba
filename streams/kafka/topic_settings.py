"""The settings that `setup` asks for: the defaults, with the overrides of `[topics.settings]`. Pure."""

import re
from collections.abc import Mapping
from contextlib import suppress

from streams.config.kafka import text
from streams.config.settings import Settings
from streams.config.values import Duration
from streams.core.events import OUTCOMES
from streams.errors import ConfigError
from streams.kafka.topology import CHANGELOG, CONTROL, MIN_RECORD_BYTES, all_topics, keyed_topics

ALL = "all"  # in place of a topic's name
LEFT_OUT = "default"  # in place of a value: the cluster's own applies

_HOUR_MS = 3_600_000
_DAY_MS = 24 * _HOUR_MS
_FOREVER = -1
# `audit` has what was billed, and someone who closes a month may be the first to read it.
_RETENTION_DAYS = {"failures": 7, "success": 30, "timeout-evidence": 30, "audit": 45}


def wanted(settings: Settings, replicas: int) -> dict[str, dict[str, str]]:
    """By the topics' short names. Raises one sentence for an override that would break a guarantee."""
    topics = all_topics(settings)
    if unknown := settings.topics.settings.keys() - {ALL, *topics}:
        raise ConfigError(
            f"Unknown configuration key topics.settings.{min(unknown)}: the keys there are {ALL}, {', '.join(topics)}."
        )
    found = {}
    for topic in topics:
        changes = overrides(settings, topic)
        for name, value in changes.items():
            if why := _why_refused(settings, topic, replicas, name, value):
                table = topic if name in settings.topics.settings.get(topic, {}) else ALL
                raise ConfigError(
                    f"Invalid configuration at topics.settings.{table}: {name} of {settings.topics.name(topic)} "
                    f"cannot be {'left out' if value == LEFT_OUT else value}, because {why}."
                )
        merged = _defaults(settings, topic) | {"min.insync.replicas": str(max(1, replicas - 1))} | changes
        found[topic] = {name: value for name, value in merged.items() if value != LEFT_OUT}
    return found


def overrides(settings: Settings, topic: str) -> dict[str, str]:
    """As Kafka spells them."""
    tables = settings.topics.settings
    return {name: _spelled(name, value) for name, value in (tables.get(ALL, {}) | tables.get(topic, {})).items()}


def not_applied(settings: Settings, topic: str, config: Mapping[str, str]) -> dict[str, str]:
    """The overrides that a topic with this `config` does not have, mostly because it is older than they are."""
    return {
        name: value
        for name, value in overrides(settings, topic).items()
        if value != LEFT_OUT and config.get(name, value).lower() != value.lower()
    }


def table_of(topic: str) -> str:
    """The TOML table for one topic's overrides. The name of a tier may hold a dot."""
    return f'[topics.settings."{topic}"]' if "." in topic else f"[topics.settings.{topic}]"


def _defaults(settings: Settings, topic: str) -> dict[str, str]:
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


def _spelled(name: str, value: object) -> str:
    written = text(value).strip()
    with suppress(ValueError):
        return str(Duration(written).ms) if name.endswith(".ms") else written
    return written


def _why_refused(settings: Settings, topic: str, replicas: int, name: str, value: str) -> str | None:
    """A value that Kafka cannot parse is left for it to refuse."""
    number = int(value) if re.fullmatch(r"\+?\d{1,40}", value) else None  # none if negative, which is no limit
    delay_ms = dict(zip(settings.retry.tier_names, (tier.ms for tier in settings.retry.tiers), strict=True))
    match name:
        case "cleanup.policy" if topic == CHANGELOG and value != "compact":
            return "only compact keeps every job's row, and a forgotten job would be paid for again"
        case "cleanup.policy" if topic != CHANGELOG and "compact" in value:
            return "compaction drops records that share a key before they are read"
        case "unclean.leader.election.enable" if value.lower() == "true":
            return "an unclean election loses committed records"
        case _ if number is None:
            return None
        case "retention.ms" if topic != CHANGELOG and number <= delay_ms.get(topic, 0):
            return f"a record could be deleted before it is {'due' if topic in delay_ms else 'read'}"
        case "retention.bytes" if topic in (*delay_ms, CONTROL):
            return "a backlog would delete jobs before they are due"
        case "delete.retention.ms" if topic == CHANGELOG and number < _HOUR_MS:
            return "with less than an hour, a worker that is reading the table could miss a deletion"
        case "max.message.bytes" if topic in (*keyed_topics(settings), *OUTCOMES) and number < MIN_RECORD_BYTES:
            return f"the pipeline writes records of {MIN_RECORD_BYTES} bytes"
        case "min.insync.replicas" if number > replicas:
            return f"no write would succeed with a replication factor of {replicas}"
        case "min.insync.replicas" if number < 2 < replicas:
            return "a record that only the leader has can be lost"
    return None
