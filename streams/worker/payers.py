"""The local table's index from a segment to the jobs that have paid for it, so that one read covers all partitions."""

from collections.abc import Iterable
from typing import Any, TypeAlias, cast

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
    entries = [(partition, key.split(b"/"), value) for partition, key, value in changes]
    keys: list[Any] = list({_PREFIX + digest: None for _, (_, _, digest), _ in entries})
    stored = cast("list[bytes | None]", db.get(keys) if keys else [])
    payers = {key: value or b"" for key, value in zip(keys, stored, strict=True)}
    for partition, (_, job_key, digest), value in entries:
        payer, key = partition + job_key, _PREFIX + digest
        if payer in payers[key]:
            payers[key] = b"".join(each for each in _each(payers[key]) if each != payer)
        if value and entry_has_answer(value):
            payers[key] += payer
    for (key, after), before in zip(payers.items(), stored, strict=True):
        if after and after != before:
            batch.put(key, after)
        elif before and not after:
            batch.delete(key)


def _each(value: bytes) -> list[bytes]:
    return [value[at : at + _PAYER_BYTES] for at in range(0, len(value), _PAYER_BYTES)]
