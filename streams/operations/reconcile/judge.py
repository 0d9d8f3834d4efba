"""The verdict on one record of `failures`, given what the topics show of it. Pure."""

from collections.abc import Collection, Mapping
from typing import Literal, TypeAlias

from msgspec import Struct

from streams.core.row import OPEN, Row

Kind: TypeAlias = Literal["success", "dead_letter", "discarded", "duplicate"]
Status: TypeAlias = Literal[Kind, "pending", "unverifiable", "missing"]

# Within a round a withdrawal follows the success, and a discard the dead letter.
_ORDER: tuple[Kind, ...] = ("success", "dead_letter", "discarded")
_OUTCOME_OF: dict[str, Kind] = {"succeeded": "success", "dead": "dead_letter", "discarded": "discarded"}
TOPIC_OF: dict[Kind, str] = {"success": "success", "dead_letter": "dlq", "discarded": "audit", "duplicate": "audit"}


class Evidence(Struct, frozen=True, kw_only=True, gc=False):
    time_ms: int  # of the record
    classified: bool  # the classifier's committed offset is past it
    in_transit: bool = False  # a tier or `control` holds it, past what the table has applied
    outcomes: Collection[tuple[int, Kind]] = ()  # that give it as their origin, each with its round
    row: Row | None = None  # of its job, if that row has seen this offset or a later one
    began_round: bool = False  # the row's present round is this record's
    moved: bool = False  # the job came with `table import`, so it may have ended in other topics


def judge(seen: Evidence, kept_since_ms: Mapping[str, int]) -> tuple[Status, str]:
    """The status, and where a pending record waits or why one is not accounted for.

    `kept_since_ms` names the outcome topics that retention has trimmed, each with the time from which it is whole.
    """
    row = seen.row
    endings = sorted((round_, _ORDER.index(kind)) for round_, kind in seen.outcomes if kind != "duplicate")
    if row and seen.began_round:
        if row.state in OPEN and not any(round_ >= row.round for round_, _ in endings):
            return "pending", "table"
        # A replay's duplicate must not hide that the job's own outcome is gone.
        if (
            row.state not in OPEN
            and not seen.moved
            and (row.round, owed := _OUTCOME_OF[row.state]) not in seen.outcomes
        ):
            topic = TOPIC_OF[owed]
            if row.ended_ms < kept_since_ms.get(topic, 0):
                return "unverifiable", topic
            return "missing", f"The table has the job as {row.state}, but {topic} does not."
    if endings:
        return _ORDER[endings[-1][1]], ""
    if seen.outcomes:
        return "duplicate", ""
    if seen.in_transit:
        return "pending", "tiers"
    if not seen.classified:
        return "pending", "failures"
    if row is None:
        return "missing", "The classifier is past it, but no outcome, tier or table row names it."
    if expired := [topic for topic in ("audit", "success", "dlq") if seen.time_ms < kept_since_ms.get(topic, 0)]:
        return "unverifiable", expired[0]
    return "missing", "The table knows the job, but no outcome or audited duplicate names this record."
