"""Every row through the classifier and the lifecycle, with nothing sent: what an import would do, and cost."""

import json
from collections import Counter
from collections.abc import Mapping
from contextlib import closing
from typing import Any

import msgspec
from confluent_kafka.admin import AdminClient

from streams import progress
from streams.clock import now_ms
from streams.config.settings import Settings
from streams.core.events import printable
from streams.core.intake import targets
from streams.core.intake.classify import Decision
from streams.core.intake.hints import hints_of
from streams.core.intake.validate import IMPORT_HEADER, Refused
from streams.core.job import ROUND_HEADER, Job, Retry, Verdict
from streams.kafka import reading
from streams.kafka.errors import explain_errors
from streams.operations.cost import Bill
from streams.operations.importing import folder
from streams.operations.importing.estimate import Workload
from streams.operations.importing.fields import Columns, Unusable, event_of
from streams.operations.importing.snapshots import Snapshot, SnapshotRow
from streams.operations.importing.sources import Source
from streams.operations.importing.target import ImportTarget
from streams.operations.replay.dry_run import NO_ORIGIN, DryRunClassifier
from streams.operations.replay.forecast import Forecast
from streams.operations.scratch import scratch
from streams.operations.table.view import FailureOffsets

MAX_LISTED = 1000  # of the rejected rows and the ignored values; the counts are whole
_MAX_GROUPS = 1000
_HEADERS = [(IMPORT_HEADER, b"0" * 22), (ROUND_HEADER, b"9" * 9)]  # at least as long as those that are sent
_REJECTED = ("unreadable", "invalid", "too_large")


class ImportPlan:
    """Only counts and short lists. The rows go to the snapshot."""

    def __init__(self, settings: Settings) -> None:
        self.rows = self.rejected = self.ignored = self.reopened = 0
        self.actions = Counter[str]()  # of the jobs to send: translate, dead_letter or discard
        self.left_out = Counter[str]()
        self.groups = Counter[tuple[str | None, str, int, str]]()  # by error code, class, priority and action
        self.languages, self.tenants = Counter[str](), Counter[str]()
        self.rejected_rows: list[dict[str, Any]] = []
        self.ignored_values: list[dict[str, Any]] = []
        self.differing = 0  # the repeats whose metadata or options are not the earlier row's
        self.differing_rows: list[dict[str, int]] = []
        self.bill, self.workload = Bill(settings), Workload(settings)

    @property
    def jobs(self) -> int:
        return self.actions.total()


class ImportPlanner:
    def __init__(self, settings: Settings, target: ImportTarget, columns: Columns, *, reopen_dead: bool) -> None:
        self._settings, self._target, self._columns, self._reopen_dead = settings, target, columns, reopen_dead
        self._classifier = DryRunClassifier(msgspec.structs.replace(settings, registry=None), target.topology)
        self._forecast = Forecast(settings)
        self._seen = scratch("CREATE TABLE seen (key BLOB PRIMARY KEY, line INT, extras INT) WITHOUT ROWID")
        self.plan = ImportPlan(settings)

    def run(self, source: Source, snapshot: Snapshot) -> ImportPlan:
        with closing(self._forecast), closing(self._seen), closing(self.plan.bill), snapshot.rows.open("wb") as rows:
            if self._target.admin is not None:  # not `if admin`: a client with an empty queue is false
                self._load_known_jobs(self._target.admin)
            for record in progress.track(source.records, "Reading the source", "rows"):
                for entry in self._entries(record.line, record.values, in_folder=source.kind == "folder"):
                    rows.write(msgspec.json.encode(entry) + b"\n")
                self.plan.rows += 1
        return self.plan

    def _load_known_jobs(self, admin: AdminClient) -> None:
        """What is still on `failures` counts too: an earlier run of this import may be waiting there."""
        with explain_errors("read what the pipeline knows"):
            failures = FailureOffsets(self._settings, admin)
            self._forecast.load(admin)
            classifier = DryRunClassifier(self._settings, self._target.topology)
            for message in reading.read(self._settings, failures.classified, failures.ends):
                for decision in classifier.decide_about(message):
                    self._forecast.apply(decision.record)

    def _entries(self, line: int, values: dict[str, Any] | Unusable, *, in_folder: bool) -> list[SnapshotRow]:
        """One for each of the row's targets, which is sent as an event of its own, or left out by itself."""
        if isinstance(values, Unusable):
            return [self._reject(line, values.cause, None)]
        named: Job | None = None  # its id and tenant let a purge find a rejected row

        def checked(event: Mapping[str, Any]) -> tuple[bytes, Decision]:
            nonlocal named
            if isinstance(event.get("language_to"), list):
                raise Refused("invalid", "language_to must be a string, not an array.")
            value = _encoded(event)
            [decision] = self._classifier.decide(NO_ORIGIN, None, value, _HEADERS)
            named = decision.job
            if cause := self._fault(value, decision, in_folder=in_folder):
                raise Refused("invalid", cause)
            return value, decision

        try:
            event = event_of(values, self._columns.defaults)
            results = targets.read_each(event, checked)
        except Refused as refused:
            return [self._reject(line, str(refused), named)]
        entries = [
            self._reject(line, str(each), named) if isinstance(each, Refused) else self._entry(line, *each)
            for each in results.values()
        ]
        if len(entries) > 1:
            for entry, position in zip(entries, results, strict=True):
                entry.target = printable(str(event["language_to"][position - 1]))
        if any(entry.event for entry in entries):
            self._count_ignored(line, event)
        return entries

    def _fault(self, value: bytes, decision: Decision, *, in_folder: bool) -> str | None:
        if isinstance(decision.record, Verdict) and decision.record.reason in _REJECTED:
            return decision.record.message
        if len(value) > self._target.limit:
            return f"The row has {len(value):,} bytes; the failures topic takes {self._target.limit:,}."
        return folder.refusal(decision.job, self._settings.documents) if in_folder else None

    def _entry(self, line: int, value: bytes, decision: Decision) -> SnapshotRow:
        job = decision.job
        if why := self._left_out(line, decision):
            self.plan.left_out[why] += 1
            return SnapshotRow(line, why, job.key, job.tenant, id=job.id)
        self._count(line, decision)
        entry = SnapshotRow(line, "sent", job.key, job.tenant, event=value.decode(), id=job.id)
        if self._reopen_dead and (row := self._forecast.row(job.key)) and row.round > 1:
            entry.round = row.round
        return entry

    def _left_out(self, line: int, decision: Decision) -> str | None:
        record = decision.record
        key, extras = decision.job.key, hash((decision.job.metadata, decision.job.options))
        is_first = self._seen.execute("INSERT OR IGNORE INTO seen VALUES (?, ?, ?)", (key, line, extras)).rowcount
        # A later row that asks for a review still counts: the text must not reach a provider.
        if not is_first and not (isinstance(record, Verdict) and record.reason == "review"):
            earlier, its_extras = self._seen.execute("SELECT line, extras FROM seen WHERE key = ?", (key,)).fetchone()
            self.plan.differing += extras != its_extras
            if extras != its_extras and self.plan.differing <= MAX_LISTED:
                self.plan.differing_rows.append({"line": line, "earlier_line": earlier})
            return "repeated"
        effect = self._forecast.apply(record, reopen=self._reopen_dead)
        if effect == "reopened" and not self._reopen_dead:
            return "dead_reopenable"
        self.plan.reopened += effect == "reopened"
        return None if effect in ("new", "reopened", "dead_letter", "rule") else effect

    def _count(self, line: int, decision: Decision) -> None:
        plan, job, record, audit = self.plan, self._forecast.as_sent(decision.job), decision.record, decision.audit
        if isinstance(record, Retry):
            action = "translate"
            paid = plan.bill.add(job)
            plan.workload.add(job, paid, self._settings.retry.tiers[record.tier].ms)
        else:
            action = "discard" if record.reason == "discard" else "dead_letter"
        plan.actions[action] += 1
        group = audit.error_code, audit.failure_class or "", job.priority, action
        plan.groups[
            group if group in plan.groups or len(plan.groups) < _MAX_GROUPS else ("other", group[1], 0, action)
        ] += 1
        pair = f"{job.language_from or 'auto'}>{job.language_to}"
        plan.languages[pair if pair in plan.languages or len(plan.languages) < _MAX_GROUPS else "other"] += 1
        plan.tenants[job.tenant or ""] += 1

    def _count_ignored(self, line: int, event: dict[str, Any]) -> None:
        for name in hints_of(event, now_ms()).ignored:
            self.plan.ignored += 1
            if self.plan.ignored <= MAX_LISTED:
                self.plan.ignored_values.append({"line": line, "field": name})

    def _reject(self, line: int, cause: str, job: Job | None) -> SnapshotRow:
        self.plan.rejected += 1
        if self.plan.rejected <= MAX_LISTED:
            self.plan.rejected_rows.append({"line": line, "cause": cause})
        tenant, id_ = (job.tenant, job.id) if job else (None, None)
        return SnapshotRow(line, "rejected", tenant=tenant, cause=printable(cause), id=id_)


def _encoded(event: Mapping[str, Any]) -> bytes:
    try:
        return msgspec.json.encode(event)
    except UnicodeEncodeError:  # a lone surrogate can travel only as an escape
        return json.dumps(event, ensure_ascii=False).encode("utf-8", "backslashreplace")
