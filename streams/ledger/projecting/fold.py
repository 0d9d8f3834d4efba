"""What an event does to a job's entry. Pure.

Each topic keeps a job's events in order, but the four arrive in any order among themselves. So an event is placed by
its mark, the round and then how far the state is into that round, and changes only what is not further on already.
"""

from streams.core.events import printable
from streams.core.job import Job
from streams.core.lifecycle.provider_change import next_provider
from streams.core.row import OPEN, Row, State
from streams.ledger.filters import Status
from streams.ledger.projecting.arrivals import Arrival, JobSummary
from streams.ledger.records import TEXT_FIELDS, Entry

# A round may go from a success to a withdrawn dead letter, and from a dead letter to discarded, but never back.
_ENDS: dict[State, tuple[int, Status]] = {
    "succeeded": (1, "success"),
    "dead": (2, "dlq"),
    "discarded": (3, "discarded"),
}
_STATE_OF: dict[str, State] = {"success": "succeeded", "dlq": "dead"}
CALLS = ("attempt", "interrupted")


def fold(entry: Entry, event: Arrival, forgets_after_ms: int) -> Entry:
    """The entry with the event in it; the one given is used up. An event must not be folded twice.

    A job that the table has forgotten starts again at round 1. Where marks and clocks disagree by more than
    `forgets_after_ms`, that is what happened, and the clocks decide.
    """
    at_ms = event.at_ms
    state = _STATE_OF.get(event.kind, event.state)
    if state and event.round:
        mark = _mark(event.round, state)
        if mark > entry.state_mark > 0 and at_ms < entry.heard_ms - forgets_after_ms:
            return entry
        if mark < entry.state_mark and at_ms > entry.heard_ms + forgets_after_ms:
            entry = Entry(job_key=entry.job_key, timeline=entry.timeline)
        if _advance_state(entry, event.round, state, at_ms) and event.kind != "duplicate":
            if entry.provider is None or _names_provider(event, state):
                entry.provider = event.provider
            if state in OPEN:
                _apply_wait(entry, event, at_ms)
            if event.command and event.language_to not in (None, entry.language_to):  # a redrive has changed it
                entry.language_to, entry.locale = event.language_to, None
        if event.kind in _STATE_OF:
            _apply_outcome(entry, event, mark)
    elif event.kind in ("scheduled", "verdict"):
        _apply_classification(entry, event)
    if event.kind in CALLS:
        _apply_call(entry, event, at_ms)
    elif event.kind == "discarded":
        entry.note = event.detail
    elif event.command:
        _apply_command(entry, event)
    if entry.id is None:
        entry.id, entry.tenant, entry.version = event.id, event.tenant, event.version
    if entry.purged:
        erase(entry)
    return entry


def seed(entry: Entry, row: Row, job: Job, tiers: list[str], now_ms: int) -> Entry:
    """The entry as the dedupe table has the job, which is right whatever events retention has deleted."""
    mark = _mark(row.round, row.state)
    if mark < entry.state_mark:  # forgotten, and sent again
        entry = Entry(job_key=entry.job_key, timeline=entry.timeline)
    is_open = row.state in OPEN
    _advance_state(entry, row.round, row.state, min(row.due_ms or now_ms, now_ms) if is_open else row.ended_ms)
    if is_open and entry.changed_ms == now_ms:  # a list would have to sort all that are not yet due, for each page
        entry.changed_ms = min(row.started_ms or now_ms, now_ms)
    entry.id, entry.tenant, entry.version = job.id, job.tenant, job.version
    if entry.outcome_mark != mark:  # else its outcome has said it, and a success may name a fallback
        entry.provider, entry.fallback_from, entry.copied = next_provider(row, job) or None, None, None
        if row.state == "succeeded" and row.called != job.provider:
            entry.provider, entry.fallback_from = row.called, job.provider
    entry.language_from = job.language_from or entry.language_from
    entry.language_to, entry.format = job.language_to or None, job.format if job.language_to else None
    entry.locale, entry.reported_text = job.locale or None, job.reported_text or None
    entry.priority, entry.import_id, entry.metadata = job.priority, job.import_id or None, job.metadata
    entry.characters = len(job.text) or entry.characters
    entry.labels, entry.note, entry.purged = (
        row.labels,
        None if is_open else row.note or None,
        entry.purged or row.purged,
    )
    if is_open:
        entry.status = "retrying" if row.attempts or row.deferrals or row.interruptions else "pending"
        entry.tier, entry.due_ms = tiers[min(row.tier, len(tiers) - 1)], row.due_ms or now_ms
    elif row.state == "succeeded":
        entry.reason, entry.first_success_ms = None, entry.first_success_ms or row.ended_ms
    elif row.state == "dead" and entry.outcome_mark < mark:  # in case someone has deleted its dead letter
        entry.reason, entry.attempts, entry.source_text = row.reason, row.attempts, printable(job.text) or None
        entry.document_uri = job.document.uri if job.document else None
        if row.history:
            entry.failure_class, entry.error_code = row.history[-1]["failure_class"], row.history[-1]["error_code"]
    if entry.purged:
        erase(entry)
    return entry


def erase(entry: Entry) -> None:
    entry.purged = True
    for name in TEXT_FIELDS:
        setattr(entry, name, None)


def _mark(round_: int, state: State) -> int:
    return 4 * round_ + (_ENDS[state][0] if state in _ENDS else 0)


def _names_provider(event: Arrival, state: State) -> bool:
    """Whether the entry is to have the event's provider. An event about a call has the one that was called."""
    if state == "succeeded":
        return event.kind == "success"
    return event.kind in ("dlq", "reopened", "discarded", "command")


def _advance_state(entry: Entry, round_: int, state: State, at_ms: int) -> bool:
    """Move the entry on to this state. False if it is past it."""
    mark = _mark(round_, state)
    if mark < entry.state_mark:
        return False
    if mark == entry.state_mark:
        entry.heard_ms = max(entry.heard_ms, at_ms)
        if state in _ENDS:
            entry.changed_ms = min(entry.changed_ms, at_ms)
        return True
    if state in _ENDS:
        entry.status, entry.changed_ms, entry.tier, entry.due_ms = _ENDS[state][1], at_ms, None, None
    elif entry.round or round_ > 1 or entry.due_ms is None:  # else it still waits where the classifier put it
        entry.status, entry.changed_ms, entry.tier, entry.due_ms = "pending", at_ms, None, at_ms
    entry.round, entry.state_mark, entry.heard_ms = round_, mark, at_ms
    return True


def _apply_wait(entry: Entry, event: Arrival, at_ms: int) -> None:
    if event.due_ms is not None or event.kind in CALLS:
        entry.tier, entry.due_ms = event.tier, at_ms if event.due_ms is None else event.due_ms
    if entry.status == "pending" and (event.failure_class or event.kind == "interrupted"):
        entry.status, entry.changed_ms = "retrying", at_ms


def _apply_classification(entry: Entry, event: Arrival) -> None:
    """Only the first event that names a job describes it: the others are its duplicates."""
    details = event.job or JobSummary()
    if entry.first_seen_ms is not None:
        return
    entry.first_seen_ms, entry.reported_code = event.at_ms, event.error_code
    entry.producer_retries = details.retry_count
    if not entry.error_mark and entry.error_code is None:
        entry.failure_class, entry.error_code = event.failure_class, event.error_code
    if not entry.outcome_mark and entry.language_to is None:
        _describe(entry, details, event.metadata)
    entry.characters = entry.characters or details.characters or 0
    if not entry.round:
        entry.provider, entry.changed_ms, entry.tier = event.provider, event.at_ms, event.tier
        entry.due_ms = event.at_ms if event.due_ms is None else event.due_ms


def _describe(entry: Entry, details: JobSummary | Arrival, metadata: str | None) -> None:
    entry.language_from, entry.language_to, entry.format = details.language_from, details.language_to, details.format
    entry.priority, entry.import_id = details.priority or 0, details.import_id
    entry.metadata = metadata


def _apply_outcome(entry: Entry, event: Arrival, mark: int) -> None:
    if event.kind == "success":
        entry.first_success_ms = min(entry.first_success_ms or event.at_ms, event.at_ms)
        entry.success_cost = event.cost
    elif mark >= entry.error_mark:
        entry.failure_class, entry.error_code = event.failure_class, event.error_code
        entry.error_message, entry.error_mark = event.error_message, mark
    entry.document_uri = event.document_uri or entry.document_uri
    entry.reported_text = event.reported_text or entry.reported_text
    if mark < entry.outcome_mark:
        return
    if entry.reported_text is None and event.source_text not in (None, entry.source_text):
        entry.reported_text = entry.source_text  # a dead letter does not carry it
    later_language = entry.language_to if mark < entry.state_mark else None
    _describe(entry, event, event.metadata)
    entry.outcome_mark, entry.reason, entry.letter = mark, event.reason, event.letter
    entry.attempts, entry.resolved_by, entry.locale = event.attempts, event.operator, event.locale
    if later_language not in (None, event.language_to):
        entry.language_to, entry.locale = later_language, None
    entry.fallback_from, entry.copied = event.fallback_from, event.copied
    entry.source_text, entry.translated_text = event.source_text, event.translated_text
    entry.artifact_uri = event.artifact.get("uri") if event.artifact else None
    entry.characters = len(event.source_text or "") or entry.characters


def _apply_call(entry: Entry, event: Arrival, at_ms: int) -> None:
    entry.calls += event.state != "calling"  # a document reports its segments while its one attempt goes on
    entry.last_call_ms = max(entry.last_call_ms or 0, at_ms)
    if event.cost is not None and not event.possibly_billed:
        entry.calls_cost = (entry.calls_cost or 0) + event.cost
    if event.failure_class and (mark := _mark(event.round or 0, "queued")) >= entry.error_mark:
        entry.failure_class, entry.error_code = event.failure_class, event.error_code
        entry.error_message, entry.error_mark = None, mark


def _apply_command(entry: Entry, event: Arrival) -> None:
    assert event.command
    action = event.command.action
    if event.state:
        entry.labels = event.command.labels
    if action == "purge":  # it is refused only where the table has nothing to erase
        entry.purged = True
        if event.state == "discarded":
            entry.note = entry.note or "Purged."
    elif action == "discard" and event.command.applied:
        entry.note = event.detail
