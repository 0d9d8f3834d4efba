"""Carrying the dedupe table to a pipeline with other partitions, another prefix or another cluster."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import closing, suppress
from datetime import UTC, datetime
from pathlib import Path

from confluent_kafka import KafkaException
from confluent_kafka.admin import AdminClient
from msgspec.structs import replace

from streams import progress
from streams.clock import now_ms
from streams.config.settings import Settings
from streams.core.row import ProviderState
from streams.core.table import JOB, MEMORY, PART, PROVIDER, ROW
from streams.errors import ConfigError, RetranslateError
from streams.kafka import clients, reading, topology, writing
from streams.kafka.changelog import MOVED_HEADER, Changelog
from streams.kafka.errors import explain_errors
from streams.kafka.topology import CHANGELOG
from streams.operations.table import export_file, provider_states
from streams.operations.table.export_file import Entry
from streams.operations.table.view import FailureOffsets, TableView, refuse_while_running
from streams.version import __version__
from streams.wire import internal
from streams.wire.avro import UnknownSchema

_CARRIED = ROW, JOB, PART, MEMORY, PROVIDER  # the inputs' offsets and the partition count belong to the topics
_TRANSACTION_MS = 900_000  # the most that a broker allows by default


def export(settings: Settings, admin: AdminClient, path: Path, *, leave_unread: bool) -> dict[str, object]:
    """Does not inspect the topics: a partition count that no longer matches is the main reason to be here."""
    if path.exists():
        raise ConfigError(f"{path} exists: name a new file.")
    with explain_errors("export the table"), closing(TableView(*_CARRIED)) as table:
        for role in ("classifier", "worker"):
            refuse_while_running(settings, admin, role)
        table.load(settings, admin)
        unread = Counter(topic for topic, _ in table.unread(settings, admin))
        if unread and not leave_unread:
            where = ", ".join(f"{count:,} on {topic}" for topic, count in unread.items())
            raise RetranslateError(
                f"The table lacks records that no worker has read ({where}): run `retranslate run --role worker` "
                "until it has them, or give --leave-unread and replay afterwards."
            )
        if reading.end_offsets(admin, table.ends) != table.ends:
            raise RetranslateError("The table changed while it was read: stop every worker, then try again.")
        failures = FailureOffsets(settings, admin)
        unclassified = sum(1 for _ in reading.read(settings, failures.classified, failures.ends))
        states = Counter[str]()
        time = datetime.now(UTC).isoformat(timespec="seconds")
        header = export_file.Header(
            export_file.KIND, export_file.FORMAT, __version__, time, settings.topics.prefix, len(table.ends)
        )
        export_file.write(path, header, progress.track(_entries(table, states), "Writing the file", "entries"))
    left = {"unread": unread.total(), "unclassified": unclassified}
    return {"file": str(path), "jobs": states.total(), "states": dict(states), **left}


def _entries(table: TableView, states: Counter[str]) -> Iterator[Entry]:
    now, providers = now_ms(), defaultdict[str, dict[int, ProviderState]](dict)
    for key, value, partition in table.entries(PROVIDER):
        providers[key[len(PROVIDER) :].rpartition(b"/")[0].decode()][partition] = internal.decode_provider(value)
    for name, by_partition in providers.items():
        yield PROVIDER.decode() + name, internal.encode_provider(provider_states.merged([*by_partition.values()], now))
    for key, value, partition in table.entries(ROW):
        row = internal.decode_row(value)
        states[row.state] += 1
        moved = provider_states.on_merged_clock(row, providers[row.lane.provider].get(partition), now)
        yield key.decode(), value if moved is row else internal.encode_row(moved)
    for prefix in (JOB, PART, MEMORY):
        yield from ((key.decode(), value) for key, value, _ in table.entries(prefix))


class TableImport:
    """Checks the file and the target when it is made, and writes nothing until `write`."""

    def __init__(self, settings: Settings, admin: AdminClient, path: Path) -> None:
        self._settings, self._admin, self._path = settings, admin, path
        self._changelog = settings.topics.name(CHANGELOG)
        self.header = export_file.header_of(path)
        patient = replace(settings, kafka=settings.kafka | {"transaction.timeout.ms": _TRANSACTION_MS})
        with explain_errors("import the table"):
            refuse_while_running(settings, admin, "worker")
            [config] = topology.topic_configs(admin, [reading.partitions_of(admin, self._changelog)[0][0]]).values()
            self._producer = clients.producer(
                patient, int(config["max.message.bytes"]), settings.topics.name("table-import")
            )
            self._producer.list_topics(self._changelog, timeout=clients.REQUEST_TIMEOUT_S)
            # This also aborts an import that was killed, whose open transaction would hold up every reader.
            self._producer.init_transactions(30)
        self.target = topology.inspect(settings, admin)
        self._require_empty()
        self._count = 0
        self.states = self._checked()

    def write(self) -> None:
        """In one transaction: a worker that found half a table would pay for the other half again."""
        self._require_empty()
        producer, timeout_s = self._producer, _TRANSACTION_MS / 1000
        with explain_errors("import the table"):
            producer.begin_transaction()
            try:
                entries = progress.track(self._records(), "Importing", "entries", self._count)
                records = (writing.Outgoing(*entry) for entry in entries)
                _, problem = writing.write(
                    producer, self._changelog, records, headers={MOVED_HEADER: None}, timeout_s=timeout_s
                )
                if problem:
                    raise KafkaException(problem)
                refuse_while_running(self._settings, self._admin, "worker")
                with progress.task("Committing"):
                    producer.commit_transaction()
            except BaseException:
                with suppress(KafkaException):
                    producer.abort_transaction(clients.REQUEST_TIMEOUT_S)
                raise

    def _records(self) -> Iterator[tuple[str, bytes, int]]:
        for key, value in export_file.entries_of(self._path):
            if key.encode().startswith(PROVIDER):
                shares = provider_states.split_among(internal.decode_provider(value), self.target.partitions)
                for partition, state in enumerate(shares):
                    yield key, internal.encode_provider(state), partition
            else:
                yield key, value, self.target.partition_of(key.split("/")[1])

    def _checked(self) -> Counter[str]:
        states = Counter[str]()
        try:
            for key, value, _ in progress.track(self._records(), "Checking the file", "entries"):
                self._count += 1
                if not key.encode().startswith(_CARRIED):
                    raise ValueError
                if len(value) > self.target.limits[CHANGELOG]:
                    raise ConfigError(
                        f"The table has a record of {len(value):,} bytes: raise the target's max.message.bytes."
                    )
                if key.encode().startswith(ROW):
                    states[internal.decode_row(value).state] += 1
        except UnknownSchema:
            version = self.header.product_version
            raise ConfigError(f"{self._path} is from retranslate {version}: import it with that version.") from None
        except (ValueError, IndexError):
            raise export_file.damaged(self._path) from None
        return states

    def _require_empty(self) -> None:
        with explain_errors("read the target's table"):
            refuse_while_running(self._settings, self._admin, "worker")
            if any(Changelog(self._settings, self._admin).changes(*_CARRIED)):
                raise RetranslateError(
                    f"{self._changelog} holds a table already, which this would overwrite: "
                    "run `retranslate setup` under a new topics.prefix, and import there before any worker starts."
                )
