"""Every metric, once. The code and docs/operating/monitoring.md both come from this list."""

from dataclasses import dataclass
from typing import Literal

PREFIX = "retranslate_"

Role = Literal["classifier", "worker", "ledger", "sink", "any"]


@dataclass(frozen=True, eq=False)
class Metric:
    name: str  # without the prefix
    kind: Literal["counter", "gauge", "histogram"]
    role: Role  # of the processes that export it
    labels: tuple[str, ...]
    meaning: str
    buckets: tuple[float, ...] = ()

    def __reduce__(self) -> tuple[object, ...]:
        """A metric is equal only to itself, so another process must find its own."""
        return _named, (self.name,)


METRICS: list[Metric] = []


def _named(name: str) -> Metric:
    return next(metric for metric in METRICS if metric.name == name)


def _define(name: str, role: Role, labels: str, meaning: str, buckets: tuple[float, ...] = ()) -> Metric:
    kind: Literal["counter", "gauge"] = "counter" if name.endswith("_total") else "gauge"
    METRICS.append(Metric(name, "histogram" if buckets else kind, role, tuple(labels.split()), meaning, buckets))
    return METRICS[-1]


FAILURES = _define(
    "failures_total", "classifier", "tenant class", "Records read from the failures topic, once for each target."
)
REPORTED_ERRORS = _define("reported_errors_total", "classifier", "code", "Those records, by the producer's error code.")
REGISTRY_DOWN = _define(
    "registry_down_total",
    "classifier",
    "",
    "Grows once a minute while an outage of the schema registry holds a record.",
)

ATTEMPTS = _define(
    "attempts_total", "worker", "provider result", "Finished calls, once for each job in them: ok, or a failure class."
)
CALL_ERRORS = _define("call_errors_total", "worker", "provider code", "Those that failed, by error code.")
CALL_SECONDS = _define(
    "call_duration_seconds",
    "worker",
    "provider",
    "How long those calls took.",
    (0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 300),
)
FINISHED = _define(
    "jobs_finished_total",
    "worker",
    "tenant outcome",
    "Rounds that ended: success, dlq, or discarded by a rule, a cancel or a producer.",
)
ATTEMPTS_PER_SUCCESS = _define(
    "attempts_per_success",
    "worker",
    "",
    "Attempts that a recovered job took. Jobs that took none are left out.",
    (1, 2, 3, 4, 5, 10),
)
RECOVERY_SECONDS = _define(
    "recovery_seconds",
    "worker",
    "",
    "From the event's failed_at to its success. Events without failed_at are left out.",
    (1, 5, 10, 30, 60, 120, 300, 900, 1800, 3600, 6 * 3600, 86400, 3 * 86400),
)
DEAD_LETTERS = _define("dead_letters_total", "worker", "reason", "Dead letters written: the growth of the DLQ.")
TIMEOUTS = _define("timeouts_total", "worker", "stage", "Attempts that passed their deadline.")
UNCONFIRMED_STOPS = _define(
    "unconfirmed_stops_total", "worker", "stage", "Those whose work could not be confirmed to have stopped."
)
DUPLICATES = _define("duplicates_total", "worker", "", "Failure events for a known job, which cost no call.")
REOPENED = _define("reopened_total", "worker", "", "Failure events that gave a dead job a new round, as a replay does.")
POSSIBLY_BILLED = _define(
    "possibly_billed_total",
    "worker",
    "provider cause",
    "Calls that may have been charged for nothing, once for each job in them: answer_lost or interrupted.",
)
CHARACTERS = _define(
    "characters_total", "worker", "tenant provider", "Characters that were billed, or possibly billed."
)
COST = _define("cost_total", "worker", "tenant provider", "Their price, where price_per_million_chars is set.")
REUSED = _define(
    "reused_characters_total",
    "worker",
    "tenant provider",
    "Characters of successes that came from the memory, unbilled.",
)
SAVED = _define("saved_cost_total", "worker", "tenant provider", "What they would have cost at the provider's price.")
OVERDUE = _define(
    "oldest_overdue_seconds", "worker", "", "How long ago the oldest job at the front of a queue or a tier was due."
)
UNFINISHED = _define("unfinished_jobs", "worker", "", "Jobs in the table that are queued, in a call or waiting.")
BACKLOG_LIMIT = _define(
    "unfinished_jobs_limit", "worker", "", "worker.max_backlog, past which jobs wait in the tiers or on disk."
)
PROVIDER_STATE = _define(
    "provider_state",
    "worker",
    "provider state",
    "The breaker: 1 for the state that holds, of working, throttled, outage, auth, quota, budget and paused.",
)
IN_FLIGHT = _define("calls_in_flight", "worker", "provider", "Calls under way.")
IN_FLIGHT_LIMIT = _define("calls_in_flight_limit", "worker", "provider", "The provider's concurrency.")
OWNED = _define("partitions_owned", "worker", "", "Partitions of the table that this worker has restored and works on.")
PARTITIONS = _define("partitions", "worker", "", "Partitions that the table has.")

DLQ_JOBS = _define("dlq_jobs", "ledger", "reason", "Jobs that are dead now: the size of the DLQ.")
HEALTH = _define(
    "health", "ledger", "state", "1 for the state that `status` and the console give, and 0 for the others."
)
LEDGER_AGE = _define("ledger_age_seconds", "ledger", "", "Time since the ledger last had every outcome.")

SINK_STATEMENTS = _define(
    "sink_statements_total", "sink", "statement result", "Runs of deliver and withdraw: written, refused or unmatched."
)
SINK_KEPT = _define("sink_kept_rows", "sink", "cause", "Rows that are kept now, as refused or unmatched.")
SINK_AGE = _define("sink_age_seconds", "sink", "", "Time since this sink last had every outcome, or since it started.")
SINK_LOST = _define(
    "sink_lost_offsets_total", "sink", "", "Offsets that retention has deleted before the sink read them."
)

GAPS = _define("retention_gaps_total", "any", "", "Times that retention was found to have deleted unread records.")
READY = _define("ready", "any", "role", "1 while the role passes /readyz.")
LOOP_AGE = _define("loop_age_seconds", "any", "role", "Time since the role's loop last turned.")
RESTARTS = _define(
    "process_restarts_total", "any", "process", "Child processes that `run --workers` has started again."
)
INFO = _define("build_info", "any", "version", "Always 1.")


def table() -> str:
    """The list as the docs have it."""
    rows = [
        f"| `{PREFIX}{m.name}` | {m.kind} | {m.role} | {', '.join(f'`{label}`' for label in m.labels)} | {m.meaning} |"
        for m in METRICS
    ]
    return "\n".join(["| Metric | Type | Role | Labels | Meaning |", "|---|---|---|---|---|", *rows])
