"""A worker's local table. It outlives a process, unless a fault takes it."""

from collections import defaultdict

from streams.core.engine.ports import TableDamaged
from streams.core.table import MEMORY, ROW, job_and_digest
from streams.wire.internal import entry_has_answer, row_is_unfinished


class Disk:
    def __init__(self):
        self.reset()

    def reset(self):
        self.entries = defaultdict(dict)  # by partition
        self.positions = defaultdict(int)  # in the changelog
        self.uses_until_damage = None  # 0 once the damage has been met
        self._unfinished = defaultdict(set)
        self._payers = defaultdict(dict)  # by digest: partitions and jobs, in order

    def get(self, partition, key):
        self._use()
        return self.entries[partition].get(key)

    def scan(self, partition, prefix, after, most):
        self._use()
        entries = self.entries[partition]
        keys = sorted(key for key in entries if key.startswith(prefix) and key > prefix + after)
        return [(key[len(prefix) :], entries[key]) for key in keys[:most]]

    def unfinished(self, partition, after, most):
        self._use()
        return sorted(key for key in self._unfinished[partition] if key > after)[:most]

    def payers(self, digest):
        self._use()
        return list(self._payers.get(digest, ()))

    def count_unfinished(self, partition):
        return len(self._unfinished[partition])

    def write(self, partition, writes, position):
        self._use()
        entries, unfinished = self.entries[partition], self._unfinished[partition]
        for key, value in writes:
            if value is None:
                entries.pop(key, None)
            else:
                entries[key] = value
            if key.startswith(ROW):
                (unfinished.add if value and row_is_unfinished(value) else unfinished.discard)(key[len(ROW) :].decode())
            elif key.startswith(MEMORY):
                self._note_payer(partition, key, value)
        self.positions[partition] = position

    def _note_payer(self, partition, key, value):
        job_key, digest = job_and_digest(key)
        if value and entry_has_answer(value):
            self._payers[digest][partition, job_key] = None
        else:
            self._payers[digest].pop((partition, job_key), None)

    def wipe(self, partition):
        for key in [key for key in self.entries[partition] if key.startswith(MEMORY)]:
            self._note_payer(partition, key, None)
        for by_partition in (self.entries, self.positions, self._unfinished):
            by_partition.pop(partition, None)

    def _use(self):
        if self.uses_until_damage == 0:
            raise TableDamaged("a block's checksum is wrong")
        if self.uses_until_damage:
            self.uses_until_damage -= 1
