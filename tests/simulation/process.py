"""One worker process: a real engine, and a model of each promise that its effects make."""

from functools import partial

from streams.core.engine import effects as do
from streams.core.engine.engine import Engine
from streams.core.engine.events import (
    CallEnded,
    CommitEnded,
    DamageFound,
    Fetched,
    LogStartFound,
    ProbeEnded,
    RecordsFetched,
    Restored,
    SegmentsPlanned,
)
from streams.core.engine.ports import TableDamaged
from streams.core.engine.turn import Now
from streams.core.table import CommitResult
from tests.simulation.documents import DocumentRun
from tests.simulation.kafka import TRANSACTION_TIMEOUT_S

_POLL_S = 0.2
_FETCHED_RECORDS = 1000


class Process:
    def __init__(self, world, host, name):
        self.name, self.host = name, host
        self.is_running = True
        self.logs = []
        self._world, self._clock, self._random = world, world.clock, world.random
        self.engine = Engine(world.engine_settings(), host.disk, host, name, world.random.random)
        self._boot_s = world.clock.now_s - 100
        self._events, self._turn_s = [], None
        self._frozen = None  # what would have happened meanwhile
        self._silent_since_s, self._cut_until_s = None, 0.0
        self._table_work = []  # restores, wipes and resets, of which the first is under way
        self._cancelled = set()
        self._ends_told = set()  # the inputs whose end has been reported in this assignment
        self._unanswered = None  # a transaction that only connecting again will end
        self._documents = {}
        self._after_hand_over = None
        self.after(world.random.uniform(0.05, 0.5), self.once_connected, world.group.join, self)

    @property
    def now(self):
        return Now(self._clock.now_ms + self.host.ahead_ms, self._clock.now_s - self._boot_s)

    def after(self, delay_s, action, *arguments):
        """Nothing happens in a process that has ended, and nothing in a frozen one until it is thawed."""
        self._clock.after(delay_s, self._run, action, arguments)

    def once_connected(self, action, *arguments):
        if self._is_cut_off():
            self.after(0.1, self.once_connected, action, *arguments)
        else:
            action(*arguments)

    def post(self, event):
        self._events.append(event)
        self._turn_in(self._random.uniform(0, 0.002))

    def revoke(self, event, then):
        self._after_hand_over = then
        self.post(event)

    def forget_revoke(self):
        self._after_hand_over = None

    def silent_s(self, now_s):
        """For how long the group has had no heartbeat."""
        if self.is_running and self._frozen is None and not self._is_cut_off():
            return 0
        return now_s - self._silent_since_s + 1e-6

    def kill(self):
        if self.is_running:
            self._fall_silent()
            self.is_running = False

    def freeze(self, duration_s):
        if self._frozen is None:
            self._fall_silent()
            self._frozen = []
            self._clock.after(duration_s, self._thaw)

    def cut_off(self, duration_s):
        self._fall_silent()
        self._cut_until_s = max(self._cut_until_s, self._clock.now_s + duration_s)

    def _fall_silent(self):
        if not self.silent_s(self._clock.now_s):
            self._silent_since_s = self._clock.now_s
            self._world.group.fell_silent(self)

    def _is_cut_off(self):
        return self._clock.now_s < self._cut_until_s

    def _thaw(self):
        waiting, self._frozen = self._frozen, None
        for action, arguments in waiting:
            self._run(action, arguments)

    def _run(self, action, arguments):
        if self._frozen is not None:
            self._frozen.append((action, arguments))
        elif self.is_running:
            action(*arguments)

    def _turn_in(self, delay_s):
        at_s = self._clock.now_s + delay_s
        if self._turn_s is None or at_s < self._turn_s:
            self._turn_s = at_s
            self.after(delay_s, self._turn, at_s)

    def _turn(self, at_s):
        if at_s != self._turn_s:
            return
        events, self._events, self._turn_s, now = self._events, [], None, self.now
        effects = self.engine.handle(events, now)
        self._turn_in(min(max(self.engine.wake_s - now.s, 0.0005), 3600))
        for effect in effects:
            _CARRY_OUT[type(effect)](self, effect)

    def _fetch(self, fetch):
        answered = []

        def answer():
            if not answered:
                answered.append(True)
                self.post(RecordsFetched([] if self._is_cut_off() else self._read(fetch)))

        def soon():
            self.after(self._random.uniform(0.001, 0.02), answer)

        logs, ends = self._world.logs, self._ends_told
        if not self._is_cut_off() and any(
            len(logs.inputs[at.topic, at.partition]) > at.offset or (at.topic, at.epoch) not in ends
            for at in fetch.inputs
        ):
            soon()
        else:
            logs.readers.append(soon)
            self.after(_POLL_S, answer)

    def _read(self, fetch):
        batches, ends = [], self._ends_told
        for at in fetch.inputs:
            log = self._world.logs.inputs[at.topic, at.partition]
            if len(log) > at.offset or (at.topic, at.epoch) not in ends:
                position = min(len(log), at.offset + 2 * _FETCHED_RECORDS)
                records = [record for record in log[at.offset : position] if record]
                end = position if position == len(log) else None
                batches.append(Fetched(at.topic, at.partition, at.epoch, position, records, end))
                ends.add((at.topic, at.epoch))
        return batches

    def _commit(self, commit):
        self._world.note_sealed(self.host, commit)
        values = [v for part in commit.partitions for v in (*part.writes.values(), *(r.value for r in part.records))]
        size = sum(len(value or b"") for value in values)
        self._world.largest_commit, sending_s = max(self._world.largest_commit, size), size / self.host.bytes_per_s
        if sending_s >= TRANSACTION_TIMEOUT_S:
            self.after(TRANSACTION_TIMEOUT_S, self.post, CommitEnded(CommitResult.ABORTED))
        else:
            fence_s = sending_s + self.host.commit_s * self._random.uniform(0.2, 0.6)
            self.after(fence_s, self._pass_fence, commit, self.now.ms)

    def _pass_fence(self, commit, stamp_ms):
        world = self._world
        if self._is_cut_off() or not world.group.accepts(self, commit.generation):
            self.post(CommitEnded(CommitResult.ABORTED))
            return
        world.logs.open.append(commit)
        self._clock.after(TRANSACTION_TIMEOUT_S, self._end_transaction, commit, None)
        self.after(self.host.commit_s * self._random.uniform(0.2, 0.6), self._ask_to_commit, commit, stamp_ms)

    def _ask_to_commit(self, commit, stamp_ms):
        trouble = "unanswered" if self._is_cut_off() else self.host.next_commit_trouble(self._random)
        if trouble == "unanswered":
            self._unanswered = partial(self._end_transaction, commit, stamp_ms if self._random.random() < 0.5 else None)
            self._clock.after(self._random.uniform(0, 0.5), self._unanswered)
            self.after(self._random.uniform(0, 0.5), self.post, CommitEnded(CommitResult.UNKNOWN))
        elif (ends := self._end_transaction(commit, None if trouble else stamp_ms)) is None:
            self.post(CommitEnded(CommitResult.ABORTED))
        else:
            self.after(self.host.answer_s(self._random), self._store, commit, ends)

    def _end_transaction(self, commit, stamp_ms):
        """It lands if it has a time stamp. Returns the changelog's ends then."""
        open_ = self._world.logs.open
        if not any(each is commit for each in open_):
            return None
        open_[:] = [each for each in open_ if each is not commit]
        return None if stamp_ms is None else self._world.land(commit, stamp_ms)

    def _store(self, commit, ends):
        self.post(CommitEnded(CommitResult.COMMITTED))
        try:
            for part in commit.partitions:
                if part.writes:
                    self.host.disk.write(part.partition, part.writes.items(), ends[part.partition])
        except TableDamaged as damage:
            self.post(DamageFound(str(damage)))

    def _change_table(self, effect):
        self._table_work.append(effect)
        if len(self._table_work) == 1:
            self._next_table_work()

    def _next_table_work(self):
        if not self._table_work:
            return
        effect = self._table_work[0]
        if isinstance(effect, do.Restore):
            self.after(0.005, self.once_connected, self._restore, dict(effect.epochs))
        else:
            self.after(self._random.uniform(0.001, 0.05), self._delete, effect)

    def _delete(self, effect):
        if isinstance(effect, do.ResetTable):
            self.host.disk.reset()
        for number in getattr(effect, "partitions", ()):
            self.host.disk.wipe(number)
        self._table_work_done()

    def _restore(self, epochs):
        """One partition at a time, each once its last owner's transaction has ended."""
        if self._unanswered:
            self._unanswered()
        world, disk = self._world, self.host.disk
        epochs = {number: epoch for number, epoch in epochs.items() if epoch not in self._cancelled}
        number = next(filter(world.logs.is_stable, epochs), None)
        if number is not None:
            log = world.logs.changelog[number]
            try:
                disk.write(number, log[disk.positions[number] :], len(log))
            except TableDamaged as damage:
                self.post(DamageFound(str(damage)))
                epochs.clear()
            else:
                self.post(Restored(number, epochs.pop(number), disk.count_unfinished(number)))
        if epochs:
            self.after(self._random.uniform(0.001, 0.1), self.once_connected, self._restore, epochs)
        else:
            self._table_work_done()

    def _table_work_done(self):
        del self._table_work[0]
        self._next_table_work()

    def _call(self, start):
        def ended(result, elapsed_s):
            self.post(CallEnded(start.provider, start.call, result, elapsed_s))

        members = self.engine._providers[start.provider].calls.in_flight[start.call].members
        ids = (member.plan.job.id for member in members for _ in member.batch.segments)
        self._world.sent_for.update(zip((item.key for item in start.request.items), ids, strict=True))
        self._world.providers.send(self, start.provider, start.request, ended)

    def _probe(self, probe):
        self._world.providers.send(
            self, probe.provider, probe.request, lambda result, _: self.post(ProbeEnded(probe.provider, result))
        )

    def _plan(self, plan):
        self.after(self._random.uniform(0.001, 0.1), lambda: self.post(SegmentsPlanned(plan.id, plan.work())))

    def _start_document(self, start):
        self._documents[start.attempt] = DocumentRun(self._world, self, start)

    def _hand_over(self, _):
        if then := self._after_hand_over:
            self.forget_revoke()
            then()

    def _stop(self, _):
        self.is_running, self._silent_since_s = False, self._clock.now_s
        if self._is_cut_off():
            self._world.group.fell_silent(self)
        else:
            self._world.group.leave(self)


_CARRY_OUT = {
    do.Fetch: Process._fetch,
    do.Commit: Process._commit,
    do.Restore: Process._change_table,
    do.Wipe: Process._change_table,
    do.ResetTable: Process._change_table,
    do.CancelRestore: lambda process, cancel: process._cancelled.add(cancel.epoch),
    do.StartCall: Process._call,
    do.Probe: Process._probe,
    do.PlanSegments: Process._plan,
    do.FindLogStart: lambda process, _: process.post(LogStartFound(process._world.log_start)),
    do.StartDocument: Process._start_document,
    do.ResumeDocument: lambda process, resume: process._documents[resume.attempt].resume(resume.answer),
    do.CancelDocument: lambda process, cancel: process._documents[cancel.attempt].cancel(),
    do.DiscardArtifact: lambda process, discard: process._world.evidence.files.pop(discard.artifact.uri),
    do.Report: lambda process, report: process._world.reported.extend(event.event_id for event in report.events),
    do.Log: lambda process, log: process.logs.append(log),
    do.HandOver: Process._hand_over,
    do.Stop: Process._stop,
}
