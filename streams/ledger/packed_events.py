"""A job's ordinary events, packed into its own row, which costs far less than a row for each.

An event has a row of `ledger_events` instead if something looks for it by itself, as for a dead letter, a timeout or
the answer to a command; if its job has many already; or if it was stored before schema 0007.

The format is a MessagePack list: the first event's origin, and then a list of values for each event. Changing the
order of the values needs a migration.
"""

from datetime import datetime
from operator import attrgetter, itemgetter
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import astuple

from streams.ledger.projecting.arrivals import Arrival, JobSummary
from streams.ledger.records import Event, time_of

MOST = 32  # of one job, since all are written again with each new one

_COMMON = ("at_ms", "round", "provider", "characters", "cost", "operator")
_OF_SUCCESS = (*_COMMON, "attempts", "reused", "repairs", "left_out", "fallback_from", "copied")
_OF_AUDIT = (
    *(*_COMMON, "error_code", "detail", "tier", "due_ms", "attempt", "spent"),
    *("possibly_billed", "elapsed_s", "model", "parameters", "product_version", "partitions"),
)
_ORIGIN = "topic", "partition", "offset"
_of_success, _of_audit, _of_origin = attrgetter(*_OF_SUCCESS), attrgetter(*_OF_AUDIT), itemgetter(*_ORIGIN)
# The commonest kinds, states and classes of failure are stored as their places here, so add only at the end.
_WORDS = ("scheduled", "attempt", "success", "duplicate", "succeeded", "waiting", "queued", "transient", "rate_limited")
_NUMBERS: dict[str | None, int] = {word: number for number, word in enumerate(_WORDS)}
_AS_THE_FIRST = True  # in place of an origin
# How a list of each length begins. Always three bytes, so that one is made longer without being decoded.
_STARTS = [b"\xdc\0%c" % length for length in range(MOST + 2)]
_START_BYTES = 3


class _Head(Struct, array_like=True, gc=False):
    """Reads only the first value of a list."""

    event_id: Any


_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder().decode
_heads = msgspec.msgpack.Decoder(list[_Head]).decode


def short_id(event_id: str) -> bytes | str:
    """Ours are hexadecimal, and take half the room as bytes."""
    try:
        raw = bytes.fromhex(event_id)
    except ValueError:
        return event_id
    return raw if raw.hex() == event_id else event_id


def full_id(short: bytes | str) -> str:
    return short.hex() if isinstance(short, bytes) else short


def count(timeline: bytes | None) -> int:
    return timeline[_START_BYTES - 1] - 1 if timeline else 0


def with_event(timeline: bytes | None, event: Arrival) -> bytes:
    """The timeline must have fewer than MOST."""
    origin: Any = event.origin and _of_origin(event.origin)
    timeline = timeline or _STARTS[1] + _encode(origin)
    if timeline.startswith(_encode(origin), _START_BYTES):
        origin = _AS_THE_FIRST
    kind, state, class_, number = event.kind, event.state, event.failure_class, _NUMBERS.get
    words = number(kind, kind), number(state, state), number(class_, class_)
    values = _of_success(event) if kind == "success" else _of_audit(event)
    packed = _encode((short_id(event.event_id), origin, event.job and astuple(event.job), words, *values))
    return _STARTS[timeline[_START_BYTES - 1] + 1] + timeline[_START_BYTES:] + packed


def ids(timeline: bytes | None) -> list[str]:
    return [full_id(head.event_id) for head in _heads(timeline)[1:]] if timeline else []


def latest_ms(timeline: bytes | None) -> int:
    return max(at_ms for _, _, _, _, at_ms, *_ in _decode(timeline)[1:]) if timeline else 0


def events(timeline: bytes | None, job_key: str | None) -> list[Event]:
    if not timeline:
        return []
    first_origin, *packed = _decode(timeline)
    found = []
    for event_id, origin, job, words, *values in packed:
        kind, state, class_ = (_WORDS[word] if isinstance(word, int) else word for word in words)
        fields = dict(zip(_OF_SUCCESS if kind == "success" else _OF_AUDIT, values, strict=True))
        fields |= {"kind": kind, "state": state, "failure_class": class_}
        origin = first_origin if origin is _AS_THE_FIRST else origin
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
    return arrival.body or msgspec.json.encode(events(with_event(None, arrival), arrival.job_key)[0]).decode()


def _time(ms: int | None) -> datetime | None:
    return None if ms is None else time_of(ms)
