"""A job's ordinary events, packed into its own row, which costs far less than a row for each.

An event has a row of `ledger_events` instead if something looks for it by itself, as for a dead letter, a timeout or
the answer to a command; if its job has many already; or if it was stored before schema 0007.

The format is a MessagePack list of lists. Changing the order of their values needs a migration.
"""

from datetime import datetime
from operator import attrgetter
from typing import Any, TypeAlias

import msgspec
from msgspec.structs import astuple

from streams.ledger.arrivals import Arrival, JobSummary
from streams.ledger.records import Event, time_of

Packed: TypeAlias = list[Any]  # id, origin, the classifier's summary, and then the values of its kind

MOST = 32  # of one job, since all are written again with each new one

_COMMON = ("kind", "at_ms", "round", "provider", "characters", "cost", "operator")
_OF_SUCCESS = (*_COMMON, "attempts", "reused", "repairs", "left_out", "fallback_from", "copied")
_OF_AUDIT = (
    *(*_COMMON, "state", "failure_class", "error_code", "detail", "tier", "due_ms", "attempt", "spent"),
    *("possibly_billed", "elapsed_s", "model", "parameters", "product_version", "partitions"),
)
_of_success, _of_audit = attrgetter(*_OF_SUCCESS), attrgetter(*_OF_AUDIT)
_ORIGIN = "topic", "partition", "offset"
_AS_THE_FIRST = True  # in place of an origin

encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder().decode


def decode(timeline: bytes | None) -> list[Packed]:
    return _decode(timeline) if timeline else []


def short_id(event_id: str) -> bytes | str:
    """Ours are hexadecimal, and take half the room as bytes."""
    try:
        raw = bytes.fromhex(event_id)
    except ValueError:
        return event_id
    return raw if raw.hex() == event_id else event_id


def full_id(short: bytes | str) -> str:
    return short.hex() if isinstance(short, bytes) else short


def append(timeline: list[Packed], arrival: Arrival) -> None:
    where, job = arrival.origin, arrival.job
    origin = where and [where["topic"], where["partition"], where["offset"]]
    values = _of_success(arrival) if arrival.kind == "success" else _of_audit(arrival)
    is_known = timeline and timeline[0][1] == origin
    timeline.append([short_id(arrival.event_id), _AS_THE_FIRST if is_known else origin, job and astuple(job), *values])


def latest_ms(timeline: list[Packed]) -> int:
    return max((packed[3 + _COMMON.index("at_ms")] for packed in timeline), default=0)


def events(timeline: list[Packed], job_key: str | None) -> list[Event]:
    found = []
    for event_id, origin, job, *values in timeline:
        fields = dict(zip(_OF_SUCCESS if values[0] == "success" else _OF_AUDIT, values, strict=True))
        origin = timeline[0][1] if origin is _AS_THE_FIRST else origin
        job = job and dict(zip(JobSummary.__struct_fields__, job, strict=True))
        fields |= {
            "event_id": full_id(event_id),
            "job_key": job_key,
            "origin": origin and dict(zip(_ORIGIN, origin, strict=True)),
            "occurred_at": time_of(fields["at_ms"]),
            "due_at": _time(fields.get("due_ms")),
            "job": job and job | {"failed_at": _time(job["failed_ms"])},
        }
        found.append(msgspec.convert(fields, Event))
    return found


def body_of(arrival: Arrival) -> str:
    """For a row of its own."""
    if arrival.body:
        return arrival.body
    alone: list[Packed] = []
    append(alone, arrival)
    return msgspec.json.encode(events(alone, arrival.job_key)[0]).decode()


def _time(ms: int | None) -> datetime | None:
    return None if ms is None else time_of(ms)
