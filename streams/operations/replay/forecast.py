"""What failure events would do to the table, worked out by the worker's own lifecycle on a copy of its rows."""

from typing import Literal, TypeAlias

from confluent_kafka.admin import AdminClient

from streams.clock import now_ms
from streams.config.settings import Settings
from streams.core.job import Command, Job, Retry, Verdict
from streams.core.lifecycle import arrivals
from streams.core.lifecycle.moves import StepContext
from streams.core.row import OPEN, Row
from streams.core.table import JOB, ROW
from streams.operations.table.view import TableView

# The first two lead to calls and the next two to an outcome with no call. The rest are duplicates, by the job's state.
Effect: TypeAlias = Literal["new", "reopened", "dead_letter", "rule", "succeeded", "unfinished", "dead", "discarded"]


class Forecast:
    """Each event is stepped against the rows as the earlier ones left them. Until `load`, no job is known."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._table = TableView(ROW, JOB)
        # Just before any event is classified, so that one which might reopen a job is counted as doing so.
        before_ms = now_ms() - 1
        self._at = StepContext(settings.policy(), before_ms, before_ms, 0.0)

    def load(self, admin: AdminClient) -> None:
        self._table.load(self._settings, admin)
        for _, record in self._table.unread(self._settings, admin):
            if not isinstance(record, Command):
                self.apply(record)

    def apply(self, record: Retry | Verdict, *, reopen: bool = True) -> Effect:
        """Without `reopen`, the event is taken as held back if it would give a dead job another round."""
        job = record.job
        assert job is not None
        row = self._table.row(job.key)
        stored = self._table.job(job.key) if row and row.state == "dead" else None
        if isinstance(record, Retry):
            after = arrivals.retry(row, record, self._at, stored).row
        else:
            after = arrivals.verdict(row, stored or job, record, self._at).row
        assert after is not None
        if row and (after.round, after.state) == (row.round, row.state):
            return "unfinished" if row.state in OPEN else row.state  # type: ignore[return-value]
        if row and row.state == "dead" and not reopen:
            return "reopened" if after.state in OPEN else "dead"
        self._table.put_row(job.key, after)
        if after.state in OPEN:
            return "reopened" if row else "new"
        return "dead_letter" if after.state == "dead" else "rule"

    def as_sent(self, job: Job) -> Job:
        """An event that reopens a job does not undo what an operator has corrected in it."""
        return arrivals.with_corrections(job, self._table.job(job.key), self._at)

    def row(self, job_key: str) -> Row | None:
        return self._table.row(job_key)

    def close(self) -> None:
        self._table.close()
