"""What `doctor` asks the cluster. Each question stands alone, so that one refusal does not hide the rest."""

import uuid
from collections.abc import Iterator
from concurrent.futures import wait
from contextlib import closing
from functools import cached_property

from confluent_kafka import KafkaException, Message, TopicCollection
from confluent_kafka.admin import AclOperation, AdminClient
from confluent_kafka.cimpl import NewTopic

from streams.clock import now_ms
from streams.config.settings import Settings
from streams.core.events import OUTCOMES
from streams.errors import ConfigError
from streams.kafka import clients, groups, reading, topology, writing
from streams.kafka.clients import REQUEST_TIMEOUT_S
from streams.kafka.topology import CHANGELOG
from streams.operations.doctor import findings
from streams.operations.doctor.findings import Finding, Topic
from streams.operations.table.view import FailureOffsets

_NEEDED = {AclOperation.READ: "Read", AclOperation.WRITE: "Write", AclOperation.DESCRIBE_CONFIGS: "DescribeConfigs"}
_NOT_FOR_THE_PIPELINE = {("failures", "Write"): "`import`"} | {
    (str(topic), "Read"): "the ledger and the commands" for topic in OUTCOMES
}


class Cluster:
    def __init__(self, settings: Settings, admin: AdminClient) -> None:
        self._settings, self._admin, self._name = settings, admin, settings.topics.name
        self._metadata = admin.list_topics(timeout=REQUEST_TIMEOUT_S)
        self.brokers = len(self._metadata.brokers)
        self.present = [short for short in topology.all_topics(settings) if self._name(short) in self._metadata.topics]

    @cached_property
    def topics(self) -> dict[str, Topic]:
        configs = topology.topic_configs(self._admin, map(self._name, self.present))
        found = {}
        for short in self.present:
            name = self._name(short)
            parts = self._metadata.topics[name].partitions.values()
            replicas = min(len(part.replicas) for part in parts)
            in_sync = min(len(part.isrs) if part.leader >= 0 else 0 for part in parts)
            found[short] = Topic(name, len(parts), replicas, in_sync, configs[name])
        return found

    def existence(self) -> Iterator[Finding]:
        wanted = [self._name(short) for short in topology.all_topics(self._settings)]
        if missing := [name for name in wanted if name not in self._metadata.topics]:
            detail = f"Missing, or hidden from this user: {', '.join(missing)}."
            yield Finding("error", "topics", detail, "Run `retranslate setup`, or check topics.prefix.")
        try:
            if self.present:
                topology.topic_ids(self._admin, map(self._name, self.present))
        except ConfigError as error:
            detail, _, fix = str(error).partition(": ")
            yield Finding("error", "topics", f"{detail}.", fix[0].upper() + fix[1:])
        for name in self._metadata.topics:
            if name.startswith(self._name("retry-")) and name not in wanted and self._has_unread(name):
                detail = f"{name} is not in retry.tiers, but has unread jobs."
                yield Finding("error", "topics", detail, "Put the tier back into retry.tiers until they are done.")

    def partitions(self) -> Iterator[Finding]:
        if CHANGELOG not in self.present:
            return iter([Finding("skipped", "partitions", "The table's topic is missing.")])
        return findings.partitions(
            self._settings, self.topics, topology.recorded_partitions(self._settings, self._admin)
        )

    def retention(self) -> Iterator[Finding]:
        yield from findings.retention(self._settings, self.topics)
        for gap in FailureOffsets(self._settings, self._admin).gaps() if "failures" in self.present else ():
            fix = "Ask the producers to send them again, raise retention.ms, and keep a classifier running."
            yield Finding("error", "retention", gap, fix)

    def rights(self) -> Iterator[Finding]:
        asked = {"include_authorized_operations": True, "request_timeout": REQUEST_TIMEOUT_S}
        shorts = {self._name(short): short for short in self.present}
        for name, future in self._admin.describe_topics(TopicCollection([*shorts]), **asked).items():
            granted = future.result().authorized_operations
            for operation, right in _NEEDED.items():
                if granted is not None and operation not in granted:
                    only_for = _NOT_FOR_THE_PIPELINE.get((shorts[name], right))
                    yield _lacks(right, "topic", name, only_for)
        for group, right in (("classifier", "Read"), ("worker", "Read"), ("reader", "Describe")):
            if not groups.has_right(self._settings, group, right):
                yield _lacks(right, "group", self._name(group))
        for role in ("classifier", "worker"):
            yield from self._transactions(self._name(f"{role}-"))

    def clock(self) -> Iterator[Finding]:
        """Only a topic that the broker stamps shows its time, and none of the pipeline's does."""
        name = self._name(f"doctor-{uuid.uuid4().hex[:8]}")
        config = {"message.timestamp.type": "LogAppendTime", "min.insync.replicas": "1", "retention.ms": "60000"}
        try:
            [created] = self._admin.create_topics([NewTopic(name, 1, config=config)], request_timeout=30).values()
            created.result()
        except KafkaException as error:
            detail = f"Reading a broker's clock takes a temporary topic: {clients.sentence(error)}."
            yield Finding("skipped", "clock", detail, "Run `doctor` as a user who may create and delete topics.")
            return
        try:
            times = self._timed_write(name)
        finally:
            [deleted] = wait(self._admin.delete_topics([name], request_timeout=30).values()).done
        yield from findings.skew(*times)
        if deleted.exception():
            yield Finding("warning", "clock", f"The temporary topic {name} could not be deleted.", "Delete it.")

    def _timed_write(self, topic: str) -> tuple[int, int, int]:
        """This host's time before a write, the broker's time on the record, and this host's time after."""
        producer, written = clients.producer(self._settings), list[Message]()
        empty = [writing.Outgoing(None, b"", 0)]
        for _ in range(2):  # the first waits for the new topic's leader, which would blur the measurement
            sent_ms = now_ms()
            result = writing.write(producer, topic, empty, on_confirmed=written.append, timeout_s=REQUEST_TIMEOUT_S)
            if result.problem:
                raise KafkaException(result.problem)
        return sent_ms, written[-1].timestamp()[1], now_ms()

    def _transactions(self, prefix: str) -> Iterator[Finding]:
        producer = clients.producer(self._settings, transactional_id=f"{prefix}doctor")
        try:
            producer.list_topics(timeout=REQUEST_TIMEOUT_S)
            producer.init_transactions(REQUEST_TIMEOUT_S)
        except KafkaException as error:
            prefixed = f"--resource-pattern-type prefixed --transactional-id {prefix}"
            fix = (
                _grant("Write", prefixed)
                if clients.is_denied(error.args[0])
                else "Keep kafka.transaction.timeout.ms within the brokers' transaction.max.timeout.ms, and their "
                "transaction.state.log.replication.factor within the number of brokers."
            )
            yield Finding("error", "rights", f"No transaction as {prefix}*: {clients.sentence(error)}.", fix)

    def _has_unread(self, topic: str) -> bool:
        places = reading.partitions_of(self._admin, topic)
        starts = topology.group_offsets(self._settings, "worker", places)
        with closing(reading.read(self._settings, starts, reading.end_offsets(self._admin, places))) as records:
            return next(records, None) is not None


def _lacks(right: str, kind: str, name: str, only_for: str | None = None) -> Finding:
    detail = f"This user lacks {right} on the {kind} {name}{f', which is only for {only_for}' if only_for else ''}."
    return Finding("warning" if only_for else "error", "rights", detail, _grant(right, f"--{kind} {name}"))


def _grant(right: str, resource: str) -> str:
    return (
        f"kafka-acls.sh --bootstrap-server HOST:PORT --add --allow-principal User:NAME --operation {right} {resource}"
    )
