"""The records of jobs that are still in their first tier. A worker knows such a job only once it is given a copy."""

from collections.abc import Iterable, Iterator
from contextlib import closing

from confluent_kafka.admin import AdminClient, OffsetSpec

from streams.config.settings import Settings
from streams.core.job import Retry
from streams.kafka import reading
from streams.kafka.errors import explain_errors
from streams.kafka.topology import Topology
from streams.kafka.writing import Outgoing
from streams.operations.commands.targets import Target
from streams.wire.internal import decode_input

_SKEW_MS = 60_000  # in case the brokers stamp records with their own clock


def copies(settings: Settings, admin: AdminClient, topics: Topology, targets: Iterable[Target]) -> Iterator[Outgoing]:
    """One for each job that no worker has reported on. A worker that has the job by now ignores it."""
    classified_ms, places = dict[bytes | None, int](), set[reading.Place]()
    for target in targets:
        if target.round == 0 and target.tier and target.tier in settings.retry.tier_names:
            classified_ms[target.job_key.encode()] = target.first_seen_ms or 0
            places.add((settings.topics.name(target.tier), topics.partition_of(target.job_key)))
    if not places:
        return
    with explain_errors("read the tiers"):
        since = OffsetSpec.for_timestamp(max(0, min(classified_ms.values()) - _SKEW_MS))
        starts = {place: at for place, at in reading.offsets(admin, places, since).items() if at >= 0}
        with closing(reading.read(settings, starts, reading.end_offsets(admin, starts))) as messages:
            for message in messages:
                key, value = message.key(), message.value() or b""
                if key and key in classified_ms and _brings_job(value, classified_ms[key]):
                    yield Outgoing(key.decode(), value, reading.place_of(message)[1])
                    del classified_ms[key]
                    if not classified_ms:
                        return


def _brings_job(value: bytes, since_ms: int) -> bool:
    try:
        record, _ = decode_input(value)
    except ValueError:
        return False
    return isinstance(record, Retry) and record.job is not None and record.classified_ms >= since_ms
