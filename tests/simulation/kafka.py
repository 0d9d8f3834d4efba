"""What Kafka promises the engine: logs of committed records, and a group whose generation fences transactions."""

from collections import defaultdict

from streams.core.engine.events import Assigned, InputRecord, Lost, Revoked

SESSION_S = 4.0
TRANSACTION_TIMEOUT_S = 5.0


class Logs:
    def __init__(self, clock):
        self.inputs = defaultdict(list)  # by topic and partition; None is an offset that a transaction marker used up
        self.changelog = defaultdict(list)  # by partition: keys and values
        self.open = []  # the transactions that have passed the fence, and have not ended
        self.readers = []  # are each called once, when something is appended
        self._clock = clock

    def append(self, topic, partition, key, value, timestamp_ms):
        log = self.inputs[topic, partition]
        log += [InputRecord(len(log), timestamp_ms, key, value), None]
        readers, self.readers = self.readers, []
        for reader in readers:
            reader()

    def is_stable(self, partition):
        return not any(part.partition == partition for commit in self.open for part in commit.partitions)


class Group:
    """The cooperative protocol: a partition is given to its next owner only in the rebalance after its revoke."""

    def __init__(self, clock, partitions, random):
        self._clock, self._partitions, self._random = clock, partitions, random
        self._members = {}  # each process with the partitions that it has
        self._ids = {}
        self._busy = set()  # members that have not finished with the last rebalance
        self._generation = 0
        self._is_rebalancing = False

    @property
    def is_stable(self):
        return not self._is_rebalancing and not self._busy

    def accepts(self, process, generation):
        """The broker checks membership, not who owns a partition."""
        return process in self._members and generation == self._token(process)

    def join(self, process):
        self._members[process], self._ids[process] = set(), f"{process.name}@{self._clock.now_s}"
        self._rebalance()

    def leave(self, process):
        if self._members.pop(process, None) is not None:
            self._busy.discard(process)
            self._rebalance()

    def fell_silent(self, process):
        self._clock.after(SESSION_S, self._expire, process)

    def _expire(self, process):
        if process in self._members and process.silent_s(self._clock.now_s) >= SESSION_S - 0.001:
            self.leave(process)
            process.after(self._random.uniform(0, 0.5), self._notice_loss, process)

    def _notice_loss(self, process):
        process.forget_revoke()
        process.post(Lost())
        process.once_connected(self.join, process)

    def _token(self, process):
        return f"{self._ids[process]} {self._generation}".encode()

    def _rebalance(self):
        if not self._is_rebalancing:
            self._is_rebalancing = True
            self._clock.after(self._random.uniform(0.02, 0.4), self._complete)

    def _complete(self):
        if self._busy or any(member.silent_s(self._clock.now_s) for member in self._members):
            self._clock.after(0.1, self._complete)
            return
        self._is_rebalancing = False
        self._generation += 1
        if not self._members:
            return
        owned = {number for numbers in self._members.values() for number in numbers}
        free = [number for number in range(self._partitions) if number not in owned]
        equal, rest = divmod(self._partitions, len(self._members))
        for place, (member, numbers) in enumerate(sorted(self._members.items(), key=lambda each: -len(each[1]))):
            wanted = equal + (place < rest)
            revoked = self._random.sample(sorted(numbers), max(0, len(numbers) - wanted))
            added = [free.pop() for _ in range(min(len(free), wanted - len(numbers)))]
            numbers.update(added)
            self._busy.add(member)
            member.after(self._random.uniform(0, 0.05), self._tell, member, revoked, added, self._token(member))

    def _tell(self, member, revoked, added, token):
        def is_current():
            return member in self._members and token == self._token(member)

        def assign():
            if is_current():
                member.post(Assigned(added, token))
                self._busy.discard(member)
                self._members[member] -= set(revoked)
                if revoked:
                    self._rebalance()

        if revoked and is_current():
            member.revoke(Revoked(revoked, token), then=assign)
        else:
            assign()
