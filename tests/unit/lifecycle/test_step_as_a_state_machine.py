"""Whatever happens to a job, in whatever order, the guarantees hold after every step."""

import re
from collections import Counter
from itertools import product
from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule
from msgspec.structs import replace

from streams.core.calls import Failure
from streams.core.events import OUTCOMES
from streams.core.job import Retry
from streams.core.lifecycle.inputs import AttemptGivenBack, Interrupted, Released, Reused, Sweep
from streams.core.row import OPEN
from streams.wire import internal
from streams.wire.outcomes import OutcomeEncoder
from tests.unit.lifecycle.world import POLICY, TEXT, World, timeout

CLASSES = ["transient", "rate_limited", "fixable", "auth", "quota", "permanent", "review"]
BLAMES = st.sampled_from(["job", "job", "provider", "language"])
FAILURES = st.just(timeout()) | st.builds(
    Failure, st.sampled_from(CLASSES), st.just("E"), st.just(TEXT), st.sampled_from([None, 0.0, 90.0, 1e12])
)
AVRO = OutcomeEncoder("avro", dict.fromkeys(OUTCOMES, 1_000_000))


def documented_transitions():
    page = (Path(__file__).parents[3] / "docs/internals/architecture.md").read_text()
    rows = [line.split("|")[1:4] for line in page.split("## A job's states")[1].split("##")[0].splitlines()]
    return {each for cells in rows if cells for each in product(*(re.findall(r"\w+", cell) for cell in cells))}


TRANSITIONS = documented_transitions()


class Lifecycle(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.world = World()
        self.calls = []  # every one that was ever recorded: their answers may come at any time, and twice
        self.checked = 0
        self.in_tier = None  # a record whose copy has made the row
        self.was_discarded = False

    @rule(ms=st.sampled_from([1, 5_000, 700_000, 90_000_000]), jitter=st.floats(0, 1, exclude_max=True))
    def time_passes(self, ms, jitter):
        self.world.now_ms += ms
        self.world.jitter = jitter

    @rule(wait_ms=st.sampled_from([0, 5_000]), ago_ms=st.sampled_from([0, 10**7]))
    def a_failure_event_arrives(self, wait_ms, ago_ms):
        before = self.world.row
        result = self.world.arrive(wait_ms, ago_ms)
        is_duplicate = [event.kind for event in result.events] == ["duplicate"]
        assert is_duplicate != (result.row.round == (before.round if before else 0) + 1)
        assert is_duplicate or before is None or before.state == "dead"

    @rule(reason=st.sampled_from(["permanent", "review", "invalid", "discard"]))
    def a_verdict_arrives(self, reason):
        assert self.world.verdict(reason).events  # accounted

    @rule()
    def the_producer_resolves_it(self):
        before = self.world.row
        after = self.world.resolved().row
        assert after.state == ("succeeded" if before and before.state == "succeeded" else "discarded")
        assert after.call == (before.call if before else "")

    @rule()
    def a_command_brings_a_copy_from_the_tier(self):
        before, record = self.world.row, Retry(self.world.event(), 0, self.world.now_ms + 5_000, self.world.now_ms)
        result = self.world.step(replace(record, is_copy=True))
        assert not result.events
        assert before is None or result.row is before
        self.in_tier = self.in_tier if before else record

    @precondition(lambda self: self.in_tier)
    @rule()
    def the_copied_record_falls_due(self):
        before, result = self.world.row, self.world.step(self.in_tier)
        assert before.copied_records
        assert (result.row, result.events) == (replace(before, copied_records=()), ())
        self.in_tier = None

    @rule(action=st.sampled_from(["move"] * 3 + ["hurry", "cancel"]), provider=st.sampled_from(list(POLICY.providers)))
    def an_operator_works_an_unfinished_job(self, action, provider):
        before = self.world.row
        if not self.world.command(action, provider=provider if action == "move" else None):
            assert self.world.row is before
            return
        after = self.world.row
        assert before.state in OPEN
        assert (after.call, after.round, after.attempts) == (before.call, before.round, before.attempts)
        assert action == "cancel" or (after.parts == before.parts and after.state != "waiting")

    @precondition(lambda self: self.world.row and self.world.row.round > 2)  # or few jobs would get any further
    @rule()
    def the_memory_has_its_text(self):
        self.world.step(Reused(text="Hola", characters=5, provider="default"))

    @rule()
    def a_reminder_arrives(self):
        before = self.world.row
        after = self.world.step(Retry(None, 0, 0, 0)).row
        assert after is before or before.due_ms <= self.world.now_ms

    @precondition(lambda self: self.world.row)
    @rule(waits=st.booleans())
    def a_slot_is_free(self, waits):
        before = self.world.row
        call = self.world.call() if waits else self.world.slot()
        if self.world.row.call == call:
            assert before.state in ("queued", "waiting")  # paid once
            assert before.due_ms <= self.world.now_ms  # never early
            self.calls.append(call)

    @precondition(lambda self: self.calls)
    @rule(ago=st.sampled_from([1, 1, 1, 2]), is_last=st.sampled_from([True, True, False]))
    def a_call_is_answered(self, ago, is_last):
        call, before = self.calls[-min(ago, len(self.calls))], self.world.row
        result = self.world.answer(call, is_last)
        assert call == before.call or (result.row is before and not result.events)  # no late success

    @precondition(lambda self: self.calls)
    @rule(failure=FAILURES, jobs=st.sampled_from([1, 1, 8]), blame=BLAMES, size=st.sampled_from([10, 4000]))
    def a_call_fails(self, failure, jobs, blame, size):
        before = self.world.row
        after = self.world.fail(failure, self.calls[-1], jobs=jobs, blame=blame, size=size).row
        if failure.failure_class in ("rate_limited", "auth", "quota") or (jobs > 1 and not failure.possibly_billed):
            assert (after.attempts, after.state in OPEN) == (before.attempts, before.state in OPEN)
        if before.state == "calling" and after.state == "waiting":
            hint_ms = min((failure.retry_after_s or 0) * 1000, POLICY.max_age_ms)
            assert after.due_ms - self.world.now_ms >= max(5_000, hint_ms)

    @precondition(lambda self: self.calls)
    @rule(how=st.sampled_from(["crash", "release", "refund"]))
    def a_call_is_taken_back(self, how):
        call = self.calls[-1]
        inputs = {
            "crash": Interrupted(call),
            "release": Released(call),
            "refund": AttemptGivenBack(f"{call} {self.checked}", 1),
        }
        self.world.step(inputs[how])

    @rule(action=st.sampled_from(["redrive", "redrive", "resolve", "discard", "withdraw", "label", "purge"]))
    def an_operator_acts(self, action):
        before = self.world.row
        assert (
            self.world.command(action, text="Corrected." if action == "resolve" else None) or self.world.row is before
        )

    @rule()
    def the_table_is_swept_while_a_replay_is_possible(self):
        known = self.world.row is not None
        assert (self.world.step(Sweep({"0": 0})).row is not None) == known

    @invariant()
    def every_change_of_state_is_in_the_docs(self):
        assert self.world.transitions <= TRANSITIONS

    @invariant()
    def at_most_one_success_stands_and_the_row_agrees(self):
        withdrawn = {letter["withdrawn_event_id"] for letter in self.world.on("dlq", reason="withdrawn")}
        standing = [success for success in self.world.on("success") if success["event_id"] not in withdrawn]
        assert len(standing) == (self.world.row is not None and self.world.row.state == "succeeded")

    @invariant()
    def a_round_has_at_most_one_dead_letter_and_a_dead_job_has_one(self):
        rounds = Counter(letter["round"] for letter in self.world.on("dlq"))
        assert set(rounds.values()) <= {1}
        assert not self.world.row or self.world.row.state != "dead" or self.world.row.round in rounds

    @invariant()
    def a_discarded_job_stays_so(self):
        is_discarded = self.world.row is not None and self.world.row.state == "discarded"
        assert is_discarded or not self.was_discarded
        self.was_discarded = is_discarded

    @invariant()
    def a_job_waits_for_its_own_provider(self):
        row = self.world.row
        if row and row.state in ("queued", "waiting"):
            assert (row.lane.provider, row.moves_to) == (self.world.job.provider, "")

    @invariant()
    def attempts_are_bounded(self):
        row = self.world.row
        assert not row or 0 <= row.attempts <= POLICY.max_attempts - (row.state in OPEN)

    @invariant()
    def all_that_is_written_can_be_stored_and_only_outcomes_hold_text(self):
        if row := self.world.row:
            stored = internal.encode_row(row)
            assert (internal.decode_row(stored), internal.row_is_unfinished(stored)) == (row, row.is_unfinished)
            assert internal.row_is_purged(stored) == row.purged
        for event in self.world.events[self.checked :]:
            assert event.topic in ("success", "dlq") or TEXT not in str(event)
            AVRO.encode(event)
        self.checked = len(self.world.events)
        assert len({event.event_id for event in self.world.events}) == self.checked


TestLifecycle = Lifecycle.TestCase
TestLifecycle.settings = settings(max_examples=200, stateful_step_count=50)
