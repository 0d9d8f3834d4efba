"""Every guarantee holds through seeded faults, and the simulation notices when the engine is broken on purpose."""

import pytest

from streams.core.engine import budget, planner, replies, transaction
from streams.core.engine.budget import DailyBudget
from streams.core.engine.documents import DocumentAttempts
from streams.core.engine.memory import Memory
from streams.core.engine.overlay import Overlay
from streams.core.engine.transaction import Committer
from streams.core.lifecycle import calling, commands
from streams.core.text.plan import Prepared
from tests.simulation import checks
from tests.simulation.run import simulate

JOBS, FAULTS = 60, 6
BLOCK = 25


def breaches_in(seeds, only=()):
    for seed in seeds:
        for breach in checks.breaches(simulate(seed, JOBS, FAULTS, only)):
            yield f"make simulate ARGS='--seed {seed} --seeds 1 --jobs {JOBS} --faults {FAULTS}': {breach}"


@pytest.mark.parametrize(
    "first", [pytest.param(first, marks=[pytest.mark.slow] * (first >= BLOCK)) for first in range(0, 300, BLOCK)]
)
def test_no_seed_has_a_breach(first):
    assert list(breaches_in(range(first, first + BLOCK))) == []


def test_a_seed_replays_exactly():
    first, again = (simulate(7, JOBS, FAULTS).evidence for _ in range(2))
    assert first == again != simulate(8, JOBS, FAULTS).evidence


def wipe_under_a_commit(patch):
    patch.setattr(Committer, "may_write", lambda *_: False)


def overshoot_the_budget(patch):
    left = DailyBudget.left
    patch.setattr(DailyBudget, "left", lambda *arguments: (characters := left(*arguments)) and characters + 40)


def never_refund(patch):
    patch.setattr(budget.Charge, "refund", lambda *_: None)


def refund_twice(patch):
    refund = replies._refund
    patch.setattr(replies, "_refund", lambda *arguments, **how: [refund(*arguments, **how) for _ in range(2)])


def count_what_was_not_committed(patch):
    ended = Committer.ended

    def counting(self, result, turn):
        if result is not transaction.CommitResult.COMMITTED:
            turn.emit(transaction.Report([event for part in self._parts() for event in part.changes.events]))
        return ended(self, result, turn)

    patch.setattr(Committer, "ended", counting)


def store_paid_segments_twice(patch):
    replace = replies.replace
    patch.setattr(replies, "replace", lambda what, **fields: what if "number" in fields else replace(what, **fields))


def drop_the_answer_after_a_redrive(patch):
    apply = commands.apply

    def forgetful(row, job, command, at):
        if row and command.action == "redrive" and row.state == "dead":
            row = commands.replace(row, call="", call_characters=None)
        return apply(row, job, command, at)

    patch.setattr(commands, "apply", forgetful)


def audit_an_interrupted_document_as_free(patch):
    audit = calling.interruption_audit
    patch.setattr(
        calling, "interruption_audit", lambda row, *rest: audit(calling.replace(row, call_characters=None), *rest)
    )


def leave_a_segment_untranslated(patch):
    join = Prepared.join
    patch.setattr(Prepared, "join", lambda self, done: join(self, dict(list(done.items())[:2])))


def keep_the_slot_of_a_cancelled_document(patch):
    take = DocumentAttempts.take
    patch.setattr(
        DocumentAttempts, "take", lambda self, event, turn: getattr(event, "result", 1) and take(self, event, turn)
    )


def share_between_tenants(patch):
    scope = planner._scope
    patch.setattr(planner, "_scope", lambda *some: scope(*some[:3], some[3]._replace(tenant=""), some[4]))


def serve_what_was_withdrawn(patch):
    patch.setattr(Memory, "forget", lambda *_: None)


def serve_what_was_purged(patch):
    patch.setattr(Overlay, "erase_entries", lambda *_: 0)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fault", "met_by", "breach"),
    [
        (wipe_under_a_commit, ["commits-outlast-a-drain"], "has 2 successes"),
        (overshoot_the_budget, ["deploy"], "spend: "),
        (never_refund, ["429-storm"], "the audit allows for"),
        (refund_twice, ["429-storm"], "and the budget recorded"),
        (count_what_was_not_committed, ["commits-abort"], "metrics: "),
        (store_paid_segments_twice, ["commits-go-unanswered"], "is audited as billed"),
        (drop_the_answer_after_a_redrive, ["verdict-during-a-call"], "paid once: "),
        (audit_an_interrupted_document_as_free, ["kill-worker", "all-calls-hang"], "characters, and the audit allows"),
        (leave_a_segment_untranslated, ["deploy"], "is not the translation of its text"),
        (keep_the_slot_of_a_cancelled_document, ["deploy", "scale-out"], "all ends: "),
        (share_between_tenants, ["deploy"], "was not of its tenant"),
        (serve_what_was_withdrawn, ["roll-back"], "was withdrawn or purged"),
        (serve_what_was_purged, ["purge"], "was withdrawn or purged"),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_a_fault_that_is_put_in_is_caught(fault, met_by, breach, monkeypatch):
    fault(monkeypatch)
    assert any(breach in found for found in breaches_in(range(100), met_by))
