"""The local table's index from a segment to the jobs that have paid for it, so that one read covers all partitions."""

from collections.abc import Iterable
from typing import TypeAlias

from rocksdict import Rdict, WriteBatch

from streams.wire.internal import entry_has_answer

_PREFIX = b"\xff\xfe"  # in place of a partition's number
_PAYER_BYTES = 66  # the partition's number and the job's key

# The partition's two bytes, the entry's key in the changelog, and its value.
EntryChange: TypeAlias = tuple[bytes, bytes, bytes | None]


def read(db: Rdict, digest: str) -> list[tuple[int, str]]:
    value = db.get(_PREFIX + digest.encode())
    return [(int.from_bytes(payer[:2]), payer[2:].decode()) for payer in _each(value)] if value else []


def update(db: Rdict, batch: WriteBatch, changes: Iterable[EntryChange]) -> None:
    """Add to `batch` what follows from the changes. No other write to the index may come between this and it."""
    changed: dict[bytes, bytes] = {}
    for partition, key, value in changes:
        _, job_key, digest = key.split(b"/")
        payer, index_key = partition + job_key, _PREFIX + digest
        before = changed[index_key] if index_key in changed else db.get(index_key) or b""
        after = b"".join(each for each in _each(before) if each != payer) if payer in before else before
        if value and entry_has_answer(value):
            after += payer
        if after != before:
            changed[index_key] = after
    for index_key, payers in changed.items():
        if payers:
            batch.put(index_key, payers)
        else:
            batch.delete(index_key)


def _each(value: bytes) -> list[bytes]:
    return [value[at : at + _PAYER_BYTES] for at in range(0, len(value), _PAYER_BYTES)]
