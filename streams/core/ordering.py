"""Which translation of a thing is current, whatever order its successes and withdrawals are read in.

A *thing* is what has one row in a team's table, such as one product's title in Spanish. The sink, the API's feed and
the ledger all use the word. Its versions are separate jobs, and finish in any order. The current translation is the
`newest` outcome, if that is a success. If it is a withdrawal there is none: an older version does not come back.
"""

import re
from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import replace

DEFAULT_KEY = ("tenant", "id", "language_to")  # jobs that agree on these are versions of one thing

_INTEGER = re.compile(r"-?[0-9]{1,4000}")  # `int` refuses longer ones


class Stamp(Struct, frozen=True, kw_only=True, gc=False):
    """What places a success, or the dead letter that withdraws one, among the others of its thing."""

    event_id: str
    job_key: str
    version: str | None
    failed_ms: int | None
    reported_ms: int | None  # outcomes of version 1 have none, and were reported before any that has
    partition: int  # of the failure event
    offset: int
    round: int
    occurred_ms: int
    withdrawn: bool = False


def newest(stamps: Iterable[Stamp]) -> Stamp:
    """Newer is a higher version if both are integers, else a later `failed_at` if both have one, else reported later.

    Compared in pairs, three stamps can each be newer than the next when only some have a version or a time. So each
    rule in turn removes those that it shows to be older, which gives the same answer wherever pairs give one.
    """
    left = _last_of_each_job(stamps)
    for measure in (_number, _failed_ms):
        highest = max((value for stamp in left if (value := measure(stamp)) is not None), default=None)
        left = [stamp for stamp in left if measure(stamp) in (None, highest)]
    return max(left, key=_report_order)


def worth_keeping(stamps: Iterable[Stamp]) -> list[Stamp]:
    """The stamps that can still be the newest, whatever is read later: at most four, and as a rule one."""
    alike: dict[tuple[bool, bool], list[Stamp]] = {}
    for stamp in _last_of_each_job(stamps):
        alike.setdefault((_number(stamp) is None, stamp.failed_ms is None), []).append(stamp)
    return [newest(group) for group in alike.values()]


def follows(stamp: Stamp, other: Stamp) -> bool:
    """Whether `stamp` came after `other`, which is of the same job."""
    if _report_order(stamp) == _report_order(other):
        return (stamp.round, stamp.withdrawn) > (other.round, other.withdrawn)
    # Another failure event opened the round. Rounds start again at 1 once a job is forgotten, so they cannot tell.
    return (stamp.occurred_ms, stamp.event_id) > (other.occurred_ms, other.event_id)


def _last_of_each_job(stamps: Iterable[Stamp]) -> list[Stamp]:
    last: dict[str, Stamp] = {}
    for stamp in stamps:
        if other := last.get(stamp.job_key):
            # A replay can reopen a job with an earlier event of its own, which must not make the job older.
            stamp = replace(
                stamp if follows(stamp, other) else other,
                failed_ms=_later(stamp.failed_ms, other.failed_ms),
                reported_ms=_later(stamp.reported_ms, other.reported_ms),
            )
        last[stamp.job_key] = stamp
    return list(last.values())


def _later(one: int | None, other: int | None) -> int | None:
    return max((ms for ms in (one, other) if ms is not None), default=None)


def _number(stamp: Stamp) -> int | None:
    return int(stamp.version) if stamp.version and _INTEGER.fullmatch(stamp.version) else None


def _failed_ms(stamp: Stamp) -> int | None:
    return stamp.failed_ms


def _report_order(stamp: Stamp) -> tuple[int, int, int, str]:
    return stamp.reported_ms or 0, stamp.offset, stamp.partition, stamp.job_key
