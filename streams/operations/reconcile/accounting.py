"""Accounting for every offset of `failures` from the topics alone, with no trust in the ledger."""

from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from confluent_kafka import Message
from confluent_kafka.admin import AdminClient

from streams.clock import now_ms
from streams.config.settings import Settings
from streams.core import keys
from streams.core.events import Outcome
from streams.core.job import Command, Job, Origin
from streams.core.table import JOB, ROW
from streams.kafka import reading, topology
from streams.kafka.errors import explain_errors
from streams.operations.reconcile.judge import Evidence, Kind, Status, judge
from streams.operations.replay.dry_run import DryRunClassifier
from streams.operations.scratch import scratch
from streams.operations.table.view import FailureOffsets, TableView
from streams.wire import internal, outcomes
from streams.wire.outcomes import Fields

_TOPICS: tuple[Outcome, ...] = ("success", "dlq", "audit")
_IN_TRANSIT = "in transit"
_CALL_FIELDS = ("occurred_at", "provider", "id", "tenant", "job_key", "kind", "error_code", "characters", "cost")


@dataclass
class Report:
    """The lists hold at most `limit` entries. The counts are whole."""

    limit: int
    records: int = 0
    counts: Counter[Status] = field(default_factory=Counter)  # of the records' targets
    pending_in: Counter[str] = field(default_factory=Counter)
    unverifiable_in: Counter[str] = field(default_factory=Counter)
    missing: list[dict[str, Any]] = field(default_factory=list)
    deleted_offsets: int = 0  # of `failures`, below its log start
    gaps: list[str] = field(default_factory=list)  # records that retention deleted before anything had read them
    billed_calls: list[dict[str, Any]] = field(default_factory=list)
    billed_totals: dict[str, dict[str, float]] = field(default_factory=dict)  # by provider
    kept_since: dict[str, str] = field(default_factory=dict)  # of the outcome topics that retention has trimmed

    @property
    def ok(self) -> bool:
        return not self.counts["missing"] and not self.gaps


def reconcile(settings: Settings, admin: AdminClient, since_ms: int | None, limit: int) -> Report:
    with explain_errors("reconcile"), closing(_Reconciler(settings, admin, since_ms, Report(limit))) as reconciler:
        return reconciler.run()


class _Reconciler:
    def __init__(self, settings: Settings, admin: AdminClient, since_ms: int | None, report: Report) -> None:
        self._settings, self._admin, self._since_ms, self._report = settings, admin, since_ms, report
        self._classifier = DryRunClassifier(settings, topology.inspect(settings, admin))
        self._failures = settings.topics.name("failures")
        self._table = TableView(ROW, JOB)
        self._db = scratch(
            "CREATE TABLE marks (part INT, offset INT, job TEXT, round INT, kind TEXT,"
            " PRIMARY KEY (part, offset, job, round, kind)) WITHOUT ROWID"
        )

    def run(self) -> Report:
        # Each stage is read after the one that feeds it, so a job that moves on meanwhile is found further down.
        failures = FailureOffsets(self._settings, self._admin)
        self._table.load(self._settings, self._admin)
        self._db.executemany("INSERT OR IGNORE INTO marks VALUES (?, ?, ?, ?, ?)", self._marks())
        kept_since_ms = self._kept_since_ms()

        report = self._report
        report.deleted_offsets = sum(failures.starts.values())
        report.gaps += [gap for gap in failures.gaps() if gap not in report.gaps]
        for message in reading.read(self._settings, failures.since(self._since_ms), failures.ends):
            report.records += 1
            classified = (message.offset() or 0) < failures.classified[reading.place_of(message)]
            for decision in self._classifier.decide_about(message):
                self._count(decision.job, *judge(self._evidence(message, decision.job, classified), kept_since_ms))
        return report

    def _count(self, job: Job, status: Status, detail: str) -> None:
        report = self._report
        report.counts[status] += 1
        if status == "pending":
            report.pending_in[detail] += 1
        elif status == "unverifiable":
            report.unverifiable_in[detail] += 1
        elif status == "missing" and len(report.missing) < report.limit:
            named = {"id": job.id, "language_to": job.language_to or None, "job_key": job.key}
            report.missing.append({**job.origin, **named, "cause": detail})

    def close(self) -> None:
        self._table.close()
        self._db.close()

    def _marks(self) -> Iterator[tuple[int, int, str, int, str]]:
        for _, record in self._table.unread(self._settings, self._admin):
            if not isinstance(record, Command) and (job := record.job) and job.origin["topic"] == self._failures:
                yield job.origin["partition"], job.origin["offset"], job.key, 0, _IN_TRANSIT
        for topic in _TOPICS:
            for event in self._events(topic):
                if topic == "audit":
                    self._report_gap_or_billed_call(event)
                origin: Origin | None = event["origin"]
                if (kind := _kind(topic, event)) and origin and origin["topic"] == self._failures:
                    yield origin["partition"], origin["offset"], event["job_key"], event["round"], kind

    def _events(self, topic: Outcome) -> Iterator[Fields]:
        for message in reading.read_topic(self._settings, self._admin, self._settings.topics.name(topic)):
            try:
                event = outcomes.decode(topic, message.value() or b"")
            except (ValueError, TypeError):
                continue  # it proves nothing. If it was an outcome, its record is reported as missing.
            if event.keys() >= {"job_key", "origin", "round", "occurred_at"}:
                yield event

    def _report_gap_or_billed_call(self, event: Fields) -> None:
        is_gap, report = event.get("kind") == "gap", self._report
        if not (is_gap or event.get("possibly_billed")):
            return
        if datetime.fromisoformat(event["occurred_at"]).timestamp() * 1000 < (self._since_ms or 0):
            return
        if is_gap:
            # What a tier lost shows as missing, until a replay has brought it back.
            if event["origin"]["topic"] == self._failures:
                report.gaps.append(event["detail"])
            return
        totals = report.billed_totals.setdefault(event["provider"], {"calls": 0, "characters": 0, "cost": 0})
        totals["calls"] += 1
        totals["characters"] += event["characters"] or 0
        totals["cost"] += event["cost"] or 0
        if len(report.billed_calls) < report.limit:
            report.billed_calls.append({name: event[name] for name in _CALL_FIELDS})

    def _kept_since_ms(self) -> dict[str, int]:
        """By topic, the time before which retention explains a missing outcome. Deleting by hand does not."""
        name, kept = self._settings.topics.name, dict[str, int]()
        configs = topology.topic_configs(self._admin, map(name, _TOPICS))
        for topic in _TOPICS:
            starts = reading.start_offsets(self._admin, reading.partitions_of(self._admin, name(topic)))
            if any(starts.values()) and (retention_ms := int(configs[name(topic)]["retention.ms"])) >= 0:
                kept[topic] = now_ms() - retention_ms
                moment = datetime.fromtimestamp(max(0, kept[topic]) / 1000, UTC)
                self._report.kept_since[name(topic)] = moment.isoformat(timespec="seconds")
        return kept

    def _evidence(self, message: Message, job: Job, classified: bool) -> Evidence:
        partition, offset = job.origin["partition"], job.origin["offset"]
        # The key is compared too, because a re-created topic uses its offsets again. The second is the key that the
        # record had if the configuration of that time could not read it.
        names = job.key, keys.origin_key(job.origin, message.value())
        query = "SELECT round, kind FROM marks WHERE part = ? AND offset = ? AND job IN (?, ?)"
        marks: list[tuple[int, Any]] = self._db.execute(query, (partition, offset, *names)).fetchall()
        row = self._table.row(job.key)
        stored, moved = self._table.get(JOB + job.key.encode())
        return Evidence(
            time_ms=message.timestamp()[1],
            classified=classified,
            in_transit=(0, _IN_TRANSIT) in marks,
            outcomes=[mark for mark in marks if mark[1] != _IN_TRANSIT],
            row=row if row and row.origins.get(str(partition), -1) >= offset else None,
            began_round=stored is not None and internal.decode_job(stored).origin == job.origin,
            moved=moved,
        )


def _kind(topic: Outcome, event: Fields) -> Kind | None:
    if topic != "audit":
        return "success" if topic == "success" else "dead_letter"
    if event.get("kind") == "duplicate":
        return "duplicate"
    # By a rule, by an operator, or by a purge of a job that had not finished.
    return "discarded" if event.get("state") == "discarded" and event["kind"] in ("discarded", "command") else None
