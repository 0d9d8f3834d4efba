"""What a rollback needs from the memory: who was given a bad run's answers, and the commands that erase them."""

from collections.abc import Collection, Iterator

from confluent_kafka.admin import AdminClient

from streams.config.settings import Settings
from streams.core.job import Command
from streams.core.table import MEMORY, job_and_digest
from streams.kafka.changelog import Change, Changelog
from streams.kafka.errors import explain_errors
from streams.kafka.topology import CONTROL, Topology
from streams.ledger.filters import JobFilter
from streams.ledger.ledger import Ledger
from streams.operations.commands import plans
from streams.wire.internal import decode_entry

_MOST_DIGESTS = 5000  # in one command
_DIGEST_BYTES = 40


def plan(ledger: Ledger, where: JobFilter, why: str = "") -> plans.CommandPlan:
    """A provider's answers of one night may have gone to jobs that ended later, or that have not ended yet."""
    if not where.provider or where.since_ms is None or where.ids:
        return plans.rollback(ledger, where, why)
    entries, run_ms = set[bytes](), range(where.since_ms, where.until_ms or 2**63)
    for change in _changes(ledger.settings, ledger.admin):
        entry = decode_entry(change.value) if change.value else None
        is_of_the_run = entry and entry.provider == where.provider and entry.paid_ms in run_ms
        (entries.add if is_of_the_run else entries.discard)(change.key)
    return plans.rollback(ledger, where, why, {job_and_digest(key)[0] for key in entries})


def forget_commands(
    settings: Settings, admin: AdminClient, topics: Topology, withdraw: Command, job_keys: Collection[str]
) -> list[Command]:
    """For all the segments that these jobs paid for or reused. Each goes to every partition, since any may have one."""
    keys, entries = set(job_keys), set[bytes]()
    for change in _changes(settings, admin, set(map(topics.partition_of, keys))):
        is_theirs = change.value and job_and_digest(change.key)[0] in keys
        (entries.add if is_theirs else entries.discard)(change.key)
    digests = sorted({job_and_digest(key)[1] for key in entries})
    most = min(_MOST_DIGESTS, topics.limits[CONTROL] // _DIGEST_BYTES)
    return [
        Command(id=f"{withdraw.id}-{at}", action="forget", operator=withdraw.operator, segments=digests[at : at + most])
        for at in range(0, len(digests), most)
    ]


def _changes(settings: Settings, admin: AdminClient, partitions: Collection[int] | None = None) -> Iterator[Change]:
    with explain_errors("read the dedupe table"):
        yield from Changelog(settings, admin, partitions).changes(MEMORY)
