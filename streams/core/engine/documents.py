"""Document attempts. The shell reads and writes the files; what they cost, and when they stop, is decided here."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import partial

from msgspec.structs import replace

from streams.core.calls import REFUSALS, Delivered, Failure, Translated
from streams.core.engine.attempt import PARALLEL_CALLS, STOPPING, DocumentAttempt, Wait, explain_time_limit, id_prefixes
from streams.core.engine.blame import FailedRequest
from streams.core.engine.budget import Charge, part_of
from streams.core.engine.calls import Call
from streams.core.engine.effects import CancelDocument, PlanSegments, ResumeDocument, StartDocument
from streams.core.engine.events import DocumentEnded, DocumentEvent, DocumentParsed, RemoteJobReported, UploadWanted
from streams.core.engine.holds import PAUSED, Holds
from streams.core.engine.memory import Memory, Recalled, answered_in, sent_in
from streams.core.engine.partition import Phase
from streams.core.engine.planner import planner_for
from streams.core.engine.provider import ProviderScheduler
from streams.core.engine.replies import CallInput, Replies, Reply
from streams.core.engine.routes import Routes
from streams.core.engine.segments import SegmentPlan
from streams.core.engine.settings import EngineSettings
from streams.core.engine.turn import Turn
from streams.core.lifecycle.inputs import Answered, Interrupted, Released, RemoteJobChanged, RiskChanged, SegmentsPaid

_UNMASKED = Failure(
    "permanent",
    "document_unmasked",
    "An uploaded file would get past [masking].",
    advice='Set `route = "local"` under [documents], or remove [masking], then redrive.',
)


class DocumentAttempts:
    def __init__(
        self,
        settings: EngineSettings,
        providers: Mapping[str, ProviderScheduler],
        holds: Mapping[str, Holds],
        routes: Routes,
        replies: Replies,
        memory: Memory,
    ) -> None:
        self.live: dict[str, DocumentAttempt] = {}
        self._settings, self._providers, self._holds, self._replies = settings, providers, holds, replies
        self._routes, self._memory = routes, memory

    def take(self, event: DocumentEvent, turn: Turn) -> None:
        attempt = self.live[event.attempt]
        match event:
            case DocumentParsed():
                attempt.waits_for = Wait.TRANSLATIONS
                self._plan(attempt, event, turn)
            case UploadWanted():
                attempt.waits_for, attempt.upload = Wait.UPLOAD, event.characters
                attempt.losses.stop(_UNMASKED if self._settings.has_masking else None)
            case RemoteJobReported():
                attempt.waits_for, attempt.remote, attempt.commit = Wait.COMMIT, event.remote, None
                self._reply(attempt, RemoteJobChanged(attempt.id, event.remote))
                self._reply(attempt, RiskChanged(attempt.id, attempt.at_risk))
            case DocumentEnded():
                if attempt.only_waits_for_others and isinstance(event.result, Failure) and event.result.timeout:
                    event = replace(event, result=STOPPING)  # it has lost its time to another job's call
                attempt.waits_for, attempt.ended = Wait.NOTHING, event
                attempt.losses.stop(STOPPING)

    def planned(self, attempt: DocumentAttempt, plan: SegmentPlan | Failure) -> None:
        if attempt.waits_for is Wait.PLAN:
            attempt.waits_for = Wait.TRANSLATIONS
            if isinstance(plan, Failure):
                attempt.losses.stop(plan)
            else:
                attempt.plan = plan

    def wanting_a_call(self, provider: str) -> Iterator[DocumentAttempt]:
        for attempt in self.live.values():
            if attempt.provider != provider or attempt.losses.failure:
                continue
            if attempt.waits_for is Wait.UPLOAD:
                wants = not attempt.calls
            else:
                wants = bool(attempt.plan and attempt.plan.left) and attempt.calls < PARALLEL_CALLS
            # A reply that is stepped later would put back an older count of the characters at risk.
            if wants and attempt.partition.may_call and not self._replies.are_waiting(attempt.partition.number):
                yield attempt

    def upload_allowed(self, call: Call, turn: Turn) -> None:
        attempt = self._end_call(call)
        attempt.upload_charges = call.members[0].charges
        self._resume(attempt, None, turn)

    def call_taken_back(self, call: Call) -> None:
        attempt, [member] = self._end_call(call), call.members
        attempt.first_calls.discard(call.id)
        if member.plan:
            member.plan.put_back(member.batch)
        self._reply(attempt, RiskChanged(attempt.id, attempt.at_risk), member.charges).sent = sent_in(member.batch)

    def call_ended(self, call: Call, result: Translated | Failure, turn: Turn) -> bool:
        """Each result is stored as it comes back, so that a later attempt does not pay for it again.

        Returns whether all of it has passed the checks.
        """
        attempt, [member] = self._end_call(call), call.members
        assert member.plan is not None
        part, failure = (None, result) if isinstance(result, Failure) else member.plan.accept(member.batch, result, 0)
        characters, sent = member.batch.billed(result, 0), answered_in(call, member.batch, failure, turn.ms)
        if failure:  # a part that is stored brings the characters of its whole call along
            attempt.failed_s = min(attempt.failed_s, turn.s)
            attempt.losses.note(failure, 0 if part else characters, len(call.items), member.batch.size)
            attempt.has_lost_first_call |= call.id in attempt.first_calls and (
                failure.billed or failure.possibly_billed
            )
        if part:
            attempt.has_stored = True
            unbilled = part_of(member.charges, call.characters - characters)
            self._reply(attempt, SegmentsPaid(attempt.id, part, characters, attempt.at_risk), unbilled).sent = sent
        elif failure and not (failure.billed or failure.possibly_billed):
            self._reply(attempt, RiskChanged(attempt.id, attempt.at_risk), member.charges).sent = sent
        elif sent:
            self._memory.end(sent)
        return failure is None

    def plan_again(self, providers: Collection[str]) -> None:
        """Their settings have changed. The next attempt follows the new ones, and keeps what is paid for."""
        for attempt in self.live.values():
            if attempt.provider in providers and attempt.waits_for in (Wait.PLAN, Wait.TRANSLATIONS, Wait.UPLOAD):
                attempt.losses.stop(STOPPING)

    def advance(self, turn: Turn) -> None:
        for attempt in list(self.live.values()):
            self._advance(attempt, turn)

    def _advance(self, attempt: DocumentAttempt, turn: Turn) -> None:
        partition, losses = attempt.partition, attempt.losses
        is_wanted = partition.is_in_call(attempt.job.key, attempt.id)
        if attempt.waits_for is Wait.START:
            if not is_wanted:
                self._end(attempt, Released(attempt.id))
            elif self._is_committed(attempt):
                self._start(attempt, turn)
            return
        if not is_wanted:
            losses.stop(STOPPING)
        elif attempt.waits_for is Wait.UPLOAD or (
            attempt.plan and self._memory.recall(attempt.plan, turn) is Recalled.TO_A_MISS
        ):
            losses.stop(self._reason_to_wait(attempt, turn))
        if losses.failure and attempt.calls:
            self._providers[attempt.provider].take_back_where(lambda call: call.attempt == attempt.id)
        if attempt.ended:
            if not attempt.calls:  # a call that is paid for is let finish, so that the next attempt does not repeat it
                self._finish(attempt, attempt.ended, turn)
        elif not (is_wanted or attempt.is_cancelled) and (
            partition.phase is Phase.GONE or not attempt.awaits_paid_answer
        ):
            attempt.is_cancelled = True
            turn.emit(CancelDocument(attempt.id))
        else:
            self._resume_if_ready(attempt, turn)

    def _reason_to_wait(self, attempt: DocumentAttempt, turn: Turn) -> Failure | None:
        holds = self._holds[attempt.provider]
        if self._routes.forbids(attempt.row.lane, attempt.provider):
            return PAUSED
        held = holds.stopped() if attempt.calls else holds.held(documents=True)
        if held and held.failure_class in REFUSALS:  # it was a probe's, and must not end the job
            return Failure("rate_limited", held.code)
        is_upload = attempt.waits_for is Wait.UPLOAD
        return held or (self._providers[attempt.provider].upload_quota.refusal(turn.s) if is_upload else None)

    def _resume_if_ready(self, attempt: DocumentAttempt, turn: Turn) -> None:
        if attempt.waits_for is Wait.COMMIT:
            if self._is_committed(attempt):
                self._resume(attempt, None, turn)
        elif attempt.waits_for in (Wait.TRANSLATIONS, Wait.UPLOAD) and not attempt.calls:
            if attempt.losses.failure:
                self._resume(attempt, attempt.losses.failure, turn)
            elif attempt.plan and attempt.plan.is_translated:
                self._resume(attempt, attempt.plan, turn)

    def _is_committed(self, attempt: DocumentAttempt) -> bool:
        partition = attempt.partition
        if partition.phase is Phase.GONE:
            return False
        if attempt.commit is None and not self._replies.are_waiting(partition.number):
            attempt.commit = partition.next_commit()
        return attempt.commit is not None and partition.committed >= attempt.commit

    def _start(self, attempt: DocumentAttempt, turn: Turn) -> None:
        settings, (*interrupted, prefix) = self._settings, id_prefixes(attempt.job, attempt.row)
        budget_left_s = max(1, settings.policy.document_budget_ms - attempt.row.worked_ms) / 1000
        attempt.waits_for, attempt.started_s = Wait.NOTHING, turn.s
        chosen = settings.policy.options_for(attempt.provider, attempt.row.lane, attempt.job)
        start = StartDocument(
            attempt=attempt.id,
            job=attempt.job,
            provider=attempt.provider,
            options=chosen.options,
            remote=attempt.remote,
            artifact_id=prefix + attempt.id,
            interrupted=interrupted,
            deadline_s=min(settings.document_timeout_s, budget_left_s),
        )
        turn.emit(start)

    def _plan(self, attempt: DocumentAttempt, parsed: DocumentParsed, turn: Turn) -> None:
        job, partition = attempt.job, attempt.partition
        if not partition.is_in_call(job.key, attempt.id):
            attempt.losses.stop(STOPPING)
            return
        parts = partition.table.parts(job.key, attempt.row)
        planner = planner_for(attempt.provider, self._settings, self._holds[attempt.provider].allowance())
        attempt.waits_for = Wait.PLAN
        turn.emit(PlanSegments(attempt.id, partial(planner.plan, job, attempt.row, parts, parsed.texts, parsed.format)))

    def _resume(self, attempt: DocumentAttempt, answer: SegmentPlan | Failure | None, turn: Turn) -> None:
        attempt.waits_for = Wait.NOTHING
        turn.emit(ResumeDocument(attempt.id, answer))

    def _end_call(self, call: Call) -> DocumentAttempt:
        attempt = self.live[call.attempt]
        attempt.calls -= 1
        attempt.in_calls -= call.characters
        return attempt

    def _finish(self, attempt: DocumentAttempt, ended: DocumentEnded, turn: Turn) -> None:
        result, losses = ended.result, attempt.losses
        if isinstance(result, Delivered):
            self._deliver(attempt, result, ended.elapsed_s, turn)
        elif result and result.code != STOPPING.code:
            self._fail(attempt, result, ended.elapsed_s, turn)
        elif attempt.awaits_paid_answer or losses.lost or losses.billed:
            self._end(attempt, Interrupted(attempt.id))
        else:
            self._end(attempt, Released(attempt.id))

    def _deliver(self, attempt: DocumentAttempt, result: Delivered, elapsed_s: float, turn: Turn) -> None:
        provider, partition = self._providers[attempt.provider], attempt.partition
        if attempt.remote:
            provider.learn(Translated([]), [attempt.job.key], attempt.started_s, turn.s)
        if attempt.upload_charges is not None:
            provider.upload_quota.reset()
        more = result.unforeseen if attempt.upload_charges is None else result.characters - attempt.upload
        if provider.budget and more > 0 and partition.phase is not Phase.GONE:
            provider.budget.charge(more, partition, (), turn.ms)
        answer = Answered(
            call=attempt.id,
            elapsed_s=elapsed_s,
            characters=result.characters,
            artifact=result.artifact,
            left_out=result.left_out,
            repairs=(*result.repairs, *(attempt.plan.repairs if attempt.plan else ())),
            copied=attempt.plan.copied if attempt.plan else None,
            reused=attempt.plan.reused if attempt.plan else 0,
        )
        reply = self._end(attempt, answer)
        reply.refunds = part_of(attempt.upload_charges or (), -more)
        reply.hits = attempt.plan.hits if attempt.plan else ()

    def _fail(self, attempt: DocumentAttempt, failure: Failure, elapsed_s: float, turn: Turn) -> None:
        provider, losses = self._providers[attempt.provider], attempt.losses
        # A remote job that is slow says nothing of the provider; a request to it that fails does.
        stage = failure.timeout.stage if failure.timeout else None
        is_of_a_request = not failure.code.startswith(("document_", "upload_unknown"))
        progressed = attempt.has_progressed(failure)
        is_only_long = attempt.has_stored and stage is not None and failure != losses.failure
        blames_provider = is_of_a_request and stage in (None, "connect", "translate", "upload") and not is_only_long
        if failure != losses.failure:  # the provider has learnt from the calls for segments already
            if failure.failure_class == "quota":
                provider.upload_quota.refused(failure, turn.s)
            elif blames_provider:
                provider.learn(failure, [attempt.job.key], attempt.started_s, turn.s)
            failure = explain_time_limit(failure, attempt.row, self._settings.document_timeout_s)
        if attempt.remote:
            losses.lost += attempt.upload_in_doubt
        reply = self._end(attempt, losses.report(attempt.id, failure, elapsed_s, progressed=progressed))
        if blames_provider:
            reply.job = attempt.job
            is_again = failure.failure_class == "auth" and provider.times_forbidden(attempt.job.key) > 1
            reply.request = FailedRequest(provider, attempt.started_s, min(attempt.failed_s, turn.s), is_again)

    def _end(self, attempt: DocumentAttempt, input_: CallInput) -> Reply:
        del self.live[attempt.id]
        never_left = attempt.upload_charges if attempt.remote is None else None  # or was refused
        return self._reply(attempt, input_, never_left or ())

    def _reply(self, attempt: DocumentAttempt, input_: CallInput, refunds: Sequence[Charge] = ()) -> Reply:
        self._replies.add(reply := Reply(attempt.partition.number, attempt.job.key, input_, refunds=refunds))
        return reply
