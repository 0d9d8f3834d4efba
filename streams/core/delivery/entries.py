"""What is remembered of one thing, and what must be done to bring the team's table into line with it."""

from collections.abc import Sequence
from typing import Any, Literal, TypeAlias

from msgspec import Struct
from msgspec.structs import replace

from streams.core.delivery.fields import digests, without_text
from streams.core.ordering import Stamp, follows, newest, worth_keeping

Action: TypeAlias = Literal["deliver", "withdraw"]
Cause: TypeAlias = Literal["refused", "unmatched"]

ACTIONS: tuple[Action, ...] = ("withdraw", "deliver")  # in the order that they run
CAUSES: tuple[Cause, ...] = ("refused", "unmatched")


class Problem(Struct, frozen=True, omit_defaults=True):
    """Why a statement changed nothing. It is not run again until someone asks."""

    cause: Cause
    code: str
    message: str  # the database's, which may quote the text
    at_ms: int = 0
    dismissed: bool = False


class Entry(Struct, frozen=True, omit_defaults=True):
    """A success or a withdrawal. A thing has an entry for what is in the table, and for what is or may be newest."""

    stamp: Stamp
    fields: dict[str, Any] = {}  # of a success, without those that are null
    written_ms: int | None = None  # set while the team's table holds it
    taken_back: bool = False  # a rollback has withdrawn it since it was written
    purged: bool = False
    digests: dict[str, str] = {}  # of the values that were purged while the team's table held them
    problem: Problem | None = None

    @property
    def is_written(self) -> bool:
        return self.written_ms is not None

    @property
    def action(self) -> Action:
        return "withdraw" if self.is_written else "deliver"


Thing: TypeAlias = Sequence[Entry]  # all that is remembered of one row of the team's table: see core/ordering.py


def receive(thing: Thing, arrival: Entry) -> Thing:
    """An outcome that has been read before changes nothing."""
    if any(_same(entry.stamp, arrival.stamp) for entry in thing):
        return thing
    marked = [replace(entry, taken_back=True) if _takes_back(arrival.stamp, entry) else entry for entry in thing]
    return _pruned([*marked, arrival])


def due(thing: Thing, action: Action) -> Entry | None:
    """The entry to run this statement for now."""
    entry = _wanted(thing, action)
    return entry if entry and entry.problem is None else None


def after(thing: Thing, entry: Entry, problem: Problem | None, now_ms: int) -> Thing:
    """The thing once the statement that was due for `entry` has run."""
    others = [other for other in thing if other is not entry]
    if problem:
        return [*others, replace(entry, problem=replace(problem, at_ms=now_ms))]
    if entry.is_written:
        return _pruned(others if entry.taken_back else [*others, replace(entry, written_ms=None)])
    replaced = [replace(other, written_ms=None) for other in others if not other.taken_back]
    return _pruned([*replaced, replace(entry, written_ms=now_ms)])


def purged(entry: Entry, key: Sequence[str]) -> Entry:
    """It keeps its place in the order, and is never delivered. If it has been, it can still be withdrawn."""
    erased = replace(entry, fields=without_text(entry.fields), purged=True, problem=None)
    if not entry.is_written:
        return erased
    problem = entry.problem and replace(entry.problem, message="Its text was purged.")
    return replace(erased, digests=digests(entry.fields, key), problem=problem)


def is_purged(thing: Thing) -> bool:
    """Whether what was written, or the newest version, has been purged."""
    return any(e.purged and (e.is_written or _same(e.stamp, newest(each.stamp for each in thing))) for e in thing)


def _wanted(thing: Thing, action: Action) -> Entry | None:
    if not thing:
        return None
    top = thing[0].stamp if len(thing) == 1 else newest(entry.stamp for entry in thing)
    if action == "withdraw":  # also an older version: had the withdrawal been read first, it would not be there
        return next((e for e in thing if e.is_written and (e.taken_back or top.withdrawn)), None)
    entry = next(entry for entry in thing if _same(entry.stamp, top))
    return None if top.withdrawn or entry.is_written or entry.purged else entry


def _pruned(thing: Thing) -> Thing:
    if len(thing) == 1 and thing[0].problem is None:
        return thing
    contenders, kept = worth_keeping(entry.stamp for entry in thing), []
    for entry in thing:
        if stamp := next((stamp for stamp in contenders if _same(stamp, entry.stamp)), None):
            kept.append(replace(entry, stamp=stamp))
        elif entry.is_written:
            kept.append(entry)
    return [entry if entry is _wanted(kept, entry.action) else replace(entry, problem=None) for entry in kept]


def _takes_back(stamp: Stamp, entry: Entry) -> bool:
    """A success of a later round shows that there is a withdrawal, which may not have been read yet."""
    if not entry.is_written or stamp.job_key != entry.stamp.job_key:
        return False
    return follows(stamp, entry.stamp) and (stamp.withdrawn or stamp.round > entry.stamp.round)


def _same(stamp: Stamp, other: Stamp) -> bool:
    """An event id is made from offsets, which start again when the topics are re-created."""
    return (stamp.event_id, stamp.occurred_ms) == (other.event_id, other.occurred_ms)
