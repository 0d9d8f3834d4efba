"""The worker's one entry point: `handle(events, now) -> effects`. It records first and acts second."""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import count
from math import inf

from msgspec.structs import replace

from streams.core.calls import Failure, Translated
from streams.core.engine import events as e
from streams.core.engine.attempt_builder import AttemptBuilder
from streams.core.engine.call_builder import CallBuilder
from streams.core.engine.calls import Call
from streams.core.engine.documents import DocumentAttempts
from streams.core.engine.effects import Effect, StartCall
from streams.core.engine.holds import Holds
from streams.core.engine.intake import Intake
from streams.core.engine.job_index import JobIndex
from streams.core.engine.look_ahead import LookAhead
from streams.core.engine.memory import Memory
from streams.core.engine.ownership import Ownership
from streams.core.engine.partition import Partition, Phase
from streams.core.engine.ports import Codec, Table, TableDamaged
from streams.core.engine.provider import ProviderScheduler
from streams.core.engine.replies import Replies
from streams.core.engine.routes import Routes
from streams.core.engine.settings import EngineSettings
from streams.core.engine.status import ProviderStatus, Status, condition_of
from streams.core.engine.sweep import Sweeper
from streams.core.engine.transaction import Committer
from streams.core.engine.turn import Now, Turn
from streams.core.lifecycle.clock_steps import SKEW_MS
from streams.core.lifecycle.inputs import Interrupted

_TICK_S = 0.25
_GATHER_S = 0.01  # between two rounds of work while no commit can be sent


class Engine:
    """`name` starts every call's id, so no two engines may share it. `random` gives jitter in [0, 1)."""

    def __init__(
        self, settings: EngineSettings, table: Table, codec: Codec, name: str, random: Callable[[], float]
    ) -> None:
        self.wake_s = -inf  # when `handle` is to be called again, at the latest
        numbers = count()

        def new_id() -> str:
            return f"{name}{next(numbers):x}"

        self._new_id = new_id
        self._settings = settings = replace(settings)  # its own, since a reload changes it
        self._ownership = ownership = Ownership(settings, table, codec, random)
        self._partitions = partitions = ownership.partitions
        self._committer = Committer(settings.lease_s, settings.transaction_timeout_s)
        self._providers = providers = dict[str, ProviderScheduler]()
        self._holds = holds = dict[str, Holds]()
        self._call_builders: list[CallBuilder] = []
        self._look_aheads: list[LookAhead] = []
        self._memory = memory = Memory(partitions, table)
        self._routes = routes = Routes(providers, holds)
        self._intake = Intake(partitions, providers, memory, codec)
        self._index = index = JobIndex(settings, partitions, providers, routes)
        self._replies = Replies(partitions, settings, routes, memory)
        self._documents = documents = DocumentAttempts(settings, providers, holds, routes, self._replies, memory)
        self._attempt_builder = AttemptBuilder(settings.document_concurrency, holds, index, documents, new_id)
        for provider in settings.providers:
            self._add_provider(provider)
        self._sweeper = Sweeper(settings, partitions)
        self._next_tick_s = self._next_work_s = self._clock_offset_ms = -inf

    @property
    def is_ready(self) -> bool:
        return self._ownership.is_ready

    def handle(self, events: Iterable[e.EngineEvent], now: Now) -> list[Effect]:
        turn = Turn(now)
        self._notice_clock_set_back(turn)
        for event in events:
            try:
                self._take(event, turn)
            except TableDamaged as damage:
                self._rebuild_table(str(damage), turn)
        try:
            self._work_if_due(turn)
            self._start_calls(turn)
        except TableDamaged as damage:
            self._rebuild_table(str(damage), turn)
        self._tell_jobs_of_taken_back_calls(turn)
        self._end_drains(turn)
        self._hurry_commit(turn)
        if self._committer.send(self._partitions.values(), self._ownership.generation, turn) and turn.bytes_left <= 0:
            turn.again()
        self._ownership.advance(self._committer, turn)
        self._intake.fetch(turn)
        self.wake_s = turn.wake_s
        return turn.effects

    def status(self, now: Now) -> Status:
        partitions = self._partitions.values()
        first_due_s = min((feed.records[0][0] for p in partitions for feed in p.feeds if feed.records), default=inf)
        recorded_s = [call.recorded_s for each in self._providers.values() for call in each.calls.unstarted()]
        return Status(
            partitions=len(partitions),
            unfinished=sum(partition.unfinished for partition in partitions),
            indexed=len(self._index),
            overdue_s=max(
                0, now.s - min([first_due_s, *recorded_s]), (now.ms - self._index.first_due_ms(self._is_held)) / 1000
            ),
            document_attempts=len(self._documents.live),
            segments_in_flight=len(self._memory.in_flight),
            providers={
                name: ProviderStatus(
                    condition_of(self._holds[name].reported(now.s), is_throttled=provider.throttle.rate is not None),
                    len(provider.calls.in_flight),
                    len(provider.calls) - len(provider.calls.in_flight),
                    provider.rules.concurrency,
                )
                for name, provider in self._providers.items()
            },
        )

    def _take(self, event: e.EngineEvent, turn: Turn) -> None:
        match event:
            case e.CallEnded():
                provider = self._providers[event.provider]
                call = provider.call_ended(event.call, event.result, event.elapsed_s, turn.s)
                self._answer(call, event.result, event.elapsed_s, turn)
            case e.RecordsFetched():
                self._intake.fetched(event, turn)
            case e.CommitEnded():
                if not self._committer.ended(event.result, turn):
                    self._let_go(self._ownership.start_over(turn), turn)
            case e.ProbeEnded():
                self._providers[event.provider].probe_ended(event.result, turn.s)
            case e.SegmentsPlanned():
                if attempt := self._documents.live.get(event.id):
                    self._documents.planned(attempt, event.plan)
                for builder in self._call_builders:
                    if event.id in builder.planning:
                        builder.planned(event.id, event.plan, turn)
                for look_ahead in self._look_aheads:
                    if event.id == look_ahead.planning:
                        look_ahead.planned(event.plan)
            case e.LogStartFound():
                self._sweeper.log_start_found(event.offsets, turn)
            case e.Assigned():
                self._ownership.assigned(event, turn)
            case e.Restored():
                self._ownership.restored(event)
            case e.Revoked():
                self._stop_calling(self._ownership.revoked(event, turn), turn)
            case e.Stopping():
                self._stop_calling(self._ownership.stopping(turn), turn)
            case e.Reconfigured():
                self._reconfigure(event.settings, turn)
            case e.Lost():
                self._let_go(self._ownership.lost(turn), turn)
            case e.DamageFound():
                self._rebuild_table(event.why, turn)
            case e.EraseWanted():
                self._ownership.want_erase()
            case _:
                self._documents.take(event, turn)

    def _add_provider(self, name: str) -> None:
        settings, ownership, new_id = self._settings, self._ownership, self._new_id
        self._providers[name] = provider = ProviderScheduler(name, settings, new_id)
        self._holds[name] = holds = Holds(provider, ownership, new_id)
        index, memory = self._index, self._memory
        self._call_builders.append(
            CallBuilder(provider, holds, settings, ownership, index, self._routes, self._documents, memory, new_id)
        )
        self._look_aheads.append(LookAhead(name, holds, settings, self._partitions, index, memory, new_id))

    def _reconfigure(self, new: EngineSettings, turn: Turn) -> None:
        """Nothing that was planned under the old settings is sent any more. What is in flight ends as usual."""
        changed = [name for name, provider in self._providers.items() if provider.rules != new.providers[name]]
        to_plan_again = changed if new.masker is self._settings.masker else list(self._providers)
        self._settings.reload(new)
        for name in changed:
            self._providers[name].reconfigure(new, turn.s)
        for name in to_plan_again:
            self._providers[name].take_back(self._providers[name].calls.unstarted())
        self._documents.plan_again(to_plan_again)
        for name in new.providers:
            if name not in self._providers:
                self._add_provider(name)
        self._next_tick_s = self._next_work_s = turn.s

    def _work_if_due(self, turn: Turn) -> None:
        turn.bytes_left = self._committer.limit.bytes - sum(
            partition.changes.size for partition in self._partitions.values()
        )
        if (self._committer.is_in_flight or turn.s < self._committer.next_s) and turn.s < self._next_work_s:
            turn.wake_at(self._next_work_s)
            return
        if is_tick := turn.s >= self._next_tick_s:
            self._tick(turn)
        turn.wake_at(self._next_tick_s)
        self._step_inputs(turn)
        self._record(turn)
        for holds in self._holds.values():
            holds.set_age_clocks(turn)
            if is_tick:
                holds.announce(turn)
        self._next_work_s = turn.s if turn.wake_s <= turn.s else turn.s + _GATHER_S

    def _step_inputs(self, turn: Turn) -> None:
        """Commands come first, and new jobs last."""
        self._intake.take_commands(turn)
        self._follow_routes(turn)
        self._replies.step(turn)
        for provider in self._providers.values():
            self._replies.give_back_attempts(provider, turn)
        for partition in self._intake.caught_up(len(self._ownership.restoring), self._settings.has_memory, turn):
            self._index.begin(partition)
        for partition, key, call in self._index.scan(self._is_held, turn) if turn.bytes_left > 0 else ():
            if not self._is_known(partition, call):  # it was cut off with the partition's last owner
                partition.apply(key, Interrupted(call), turn)
        self._sweeper.advance(turn)
        self._intake.take_retries(turn, wanted=self._index.wants_more(self._is_held, turn.ms))
        self._index.put_each(self._memory.in_flight.woken, turn)
        self._index.take_new_jobs(turn)
        self._index.move_due_jobs(turn)

    def _follow_routes(self, turn: Turn) -> None:
        if self._routes.update(turn):
            self._index.follow_routes(turn)
            for provider in self._providers.values():
                provider.take_back_where(lambda call: self._routes.forbids(call.lane, call.provider))

    def _record(self, turn: Turn) -> None:
        for builder, look_ahead in zip(self._call_builders, self._look_aheads, strict=True):
            looked_at = builder.record_calls(self._committer.commit_s, turn)
            if self._settings.has_memory:
                look_ahead.advance(looked_at, turn)
            turn.renew_recall()  # or one provider's hits could keep the next from calling
        self._documents.advance(turn)
        self._attempt_builder.record_attempts(turn)

    def _hurry_commit(self, turn: Turn) -> None:
        """Waiting is of no use once the transaction is full, or no more calls can join it."""
        committer = self._committer
        if turn.s < committer.next_s and (
            turn.bytes_left <= 0
            or any(each.needs_commit(committer.commit_s, turn.s) for each in self._providers.values())
        ):
            committer.next_s = turn.s

    def _start_calls(self, turn: Turn) -> None:
        for name, provider in self._providers.items():
            if self._partitions:
                provider.probes.send_if_due(
                    self._settings.policy.providers[name], partial(self._index.lanes, name), turn
                )
            if (first := provider.calls.first_committed()) is None or self._holds[name].stopped():
                continue
            if turn.s >= self._committer.leased_until_s:
                # This process may have been frozen and replaced. A commit finds that out before anything is paid for.
                if not self._committer.is_in_flight:
                    first.members[0].partition.next_commit()
                continue
            for call in provider.start_calls(self._index.backlog(name).tenants, self._ownership.share, turn):
                if call.items:
                    turn.emit(StartCall(name, call.id, call.request()))
                    continue
                provider.calls.end(call.id)
                if call.attempt:
                    self._documents.upload_allowed(call, turn)
                else:  # every segment was paid for earlier
                    self._answer(call, Translated([]), 0.0, turn)
                    turn.again()

    def _answer(self, call: Call, result: Translated | Failure, elapsed_s: float, turn: Turn) -> None:
        provider = self._providers[call.provider]
        if call.items and isinstance(result, Translated):
            result = provider.same_answers.checked(call.items, result)
        if call.attempt:
            has_passed = self._documents.call_ended(call, result, turn)
        else:
            has_passed = self._replies.call_ended(call, provider, result, elapsed_s, turn)
        if call.items and isinstance(result, Translated):
            # A name may rightly come back as it went, but that says nothing for a provider that only echoes.
            is_sound = has_passed and result.texts[0] != call.items[0].text
            provider.probes.answered(call.lane, call.started_s, is_sound=is_sound)
        elif call.items:
            provider.probes.failed(call.lane)

    def _tell_jobs_of_taken_back_calls(self, turn: Turn) -> None:
        for provider in self._providers.values():
            while provider.taken_back:
                call = provider.taken_back.pop()
                (self._documents if call.attempt else self._replies).call_taken_back(call)
                turn.again()

    def _notice_clock_set_back(self, turn: Turn) -> None:
        offset_ms = turn.ms - turn.s * 1000
        if offset_ms < self._clock_offset_ms - SKEW_MS:
            turn.log("warning", "the clock was set back", seconds=round((self._clock_offset_ms - offset_ms) / 1000))
            self._index.clock_set_back()
        self._clock_offset_ms = offset_ms

    def _tick(self, turn: Turn) -> None:
        self._next_tick_s = turn.s + _TICK_S
        self._replies.forget_old(turn.s)
        self._memory.in_flight.tick()
        self._index.drop_outdated(self._is_held, turn)
        for name, provider in self._providers.items():
            provider.tick(turn.s)
            if provider.budget:
                provider.budget.follow_clock(self._partitions.values(), turn.ms)
            self._holds[name].forget_old_shortages(turn)
            if self._holds[name].stopped():
                provider.take_back(provider.calls.unstarted())
            else:
                provider.take_back_unwanted(self._index.backlog(name).tenants)

    def _end_drains(self, turn: Turn) -> None:
        for partition in [each for each in self._partitions.values() if each.phase is Phase.DRAINING]:
            if turn.s >= partition.drain_until_s or not self._is_busy(partition):
                self._ownership.drop([partition])
                self._replies.partition_gone(partition, turn.s)
                turn.again()
            else:
                turn.wake_at(partition.drain_until_s)

    def _is_busy(self, partition: Partition) -> bool:
        return bool(
            partition.has_changes
            or partition.committed < partition.sealed
            or self._replies.concern(partition)
            or any(partition in call.partitions for each in self._providers.values() for call in each.calls)
            or any(attempt.partition is partition for attempt in self._documents.live.values())
        )

    def _is_known(self, partition: Partition, call_id: str) -> bool:
        return (
            call_id in self._documents.live
            or any(call.id == call_id for each in self._providers.values() for call in (*each.calls, *each.taken_back))
            or any(reply.input.call == call_id for reply in self._replies.unstepped(partition.number))
        )

    def _is_held(self, provider: str, documents: bool) -> bool:
        return provider in self._holds and self._holds[provider].held(documents=documents) is not None

    def _rebuild_table(self, why: str, turn: Turn) -> None:
        turn.log("warning", "the local store is rebuilt", why=f"it is damaged: {why}")
        self._let_go(self._ownership.start_over(turn, reset_table=True), turn)
        # The damage may have been met while a call was filled. Nothing would end the wait for that call's segments.
        members = (member for each in self._providers.values() for call in each.calls for member in call.members)
        in_calls = [digest for member in members for digest in member.batch.digests()]
        self._memory.in_flight.count_anew([*in_calls, *self._replies.digests_in_flight()])

    def _let_go(self, gone: list[Partition], turn: Turn) -> None:
        """Calls in flight go on, since they are paid for, and their replies wait for the partition to come back."""
        for partition in gone:
            self._replies.partition_gone(partition, turn.s)
        self._stop_calling(gone, turn)

    def _stop_calling(self, partitions: list[Partition], turn: Turn) -> None:
        self._index.drop({partition.number for partition in partitions})
        for provider in self._providers.values():
            provider.take_back_where(lambda call: not call.partitions.keys().isdisjoint(partitions))
        self._tell_jobs_of_taken_back_calls(turn)
        turn.again()
