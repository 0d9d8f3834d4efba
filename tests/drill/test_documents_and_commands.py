"""The checkers on documents and operators' commands. Each history is written out by hand: sound, and then spoiled."""

from itertools import count

import pytest
from msgspec.structs import replace

from streams.drill.checks.case import Case, job_key
from streams.drill.checks.judge import judge
from streams.drill.evidence import (
    CommandAnswer,
    Event,
    Evidence,
    File,
    Injected,
    Input,
    Origin,
    Outcome,
    SentCommand,
    Terms,
)
from streams.local.sandbox.meter import Call
from streams.local.sandbox.pseudo import translate

TERMS = Terms(3, 4, {"retry-1s": 1000}, retry_after_s=1, document_timeout_s=20, transit_s=0.1)
TEXT, CORRECTED = "The text of job 1.", "The corrected text of job 1."
PARAGRAPHS = [f"Paragraph {n} of job 1." for n in (1, 2, 3)]
SOURCE, ARTIFACT = File("file:///in/1.txt", "0" * 64), File("file:///out/1.txt")


class History:
    """One job, which is classified at second 1 and due at second 2. Times are in seconds."""

    def __init__(self, **content):
        self.event = Event(id="1", tenant="shop", provider="p", language_to="es", error_code=504, **content)
        self.evidence = Evidence(terms=TERMS, inputs=[Input(Origin(0, 0), self.event)])
        self.round, self._ids = 1, count()
        self.audit("scheduled", 1, tier="retry-1s", due_at=2000)

    def _add(self, topic, at, **fields):
        about = {"job_key": job_key(self.event), "origin": Origin(0, 0), "round": self.round, "provider": "p"}
        topic.append(Outcome(partition=0, occurred_at=round(at * 1000), **about | fields))

    def audit(self, kind, at, **fields):
        self._add(self.evidence.audits, at, kind=kind, **fields)

    def call(self, at, text=TEXT, key="first", status=200):
        about = {"source": None, "target": "es", "format": "text", "idempotency_key": None, "status": status}
        billed = len(text) if status in (200, None) else 0
        times = {"arrived_at": at, "finished_at": at + 0.05}
        self.evidence.calls.append(
            Call(request=next(self._ids), key=f"{key} {text}", text=text, billed=billed, **about, **times)
        )
        self.evidence.calls.sort(key=lambda call: call.arrived_at)

    def answered(self, at, text=TEXT, key="first"):
        self.call(at, text, key)
        self.audit("attempt", at + 0.05, characters=len(text), elapsed_s=0.05)

    def success(self, at, **fields):
        self._add(self.evidence.successes, at, **fields)

    def translated(self, at, text=TEXT, key="first"):
        self.answered(at, text, key)
        self.success(at + 0.05, translated_text=translate(text, "es"))

    def dead(self, at, reason):
        self._add(self.evidence.dead_letters, at, reason=reason)

    def refused(self, at):
        self.call(at, status=400)
        self.audit("attempt", at + 0.05, failure_class="permanent", error_code="400", characters=0)
        self.dead(at + 0.05, "permanent")

    def verdict(self, at):
        """A second event for the job, which a rule sends to review."""
        self.evidence.inputs.append(Input(Origin(0, 1), replace(self.event, error_code=451)))
        self.audit("verdict", at, origin=Origin(0, 1))
        self.audit("duplicate", at, origin=Origin(0, 1))
        self.dead(at, "review")

    def command(self, action, at, *, applied=True, due=None, **fields):
        sent = SentCommand(partition=0, id=str(next(self._ids)), action=action, job_key=job_key(self.event), **fields)
        self.evidence.commands.append(sent)
        self.round += applied and action in ("redrive", "resolve")
        due_at = round((due or at) * 1000) if applied and action == "redrive" else None
        self.audit("command", at, command=CommandAnswer(sent.id, action, applied), due_at=due_at)

    def roll_back(self, at):
        self.command("withdraw", at)
        self.dead(at, "withdrawn")

    def switch(self, action, *answered_at, provider="p"):
        id_ = str(next(self._ids))
        for partition, at in enumerate(answered_at):
            self.evidence.commands.append(SentCommand(partition=partition, id=id_, action=action))
            answer = CommandAnswer(id_, action, True, partition)
            self.audit("command", at, command=answer, job_key=None, origin=None, round=None, provider=provider)

    def breaches(self):
        return " | ".join(f"{name}: {b}" for name, found in judge(Case(self.evidence)).items() for b in found.breaches)

    def assert_breach(self, words):
        """With no words, there must be no breach at all."""
        assert words in self.breaches() if words else self.breaches() == ""


@pytest.fixture
def job():
    return History(source_text=TEXT)


def document(*, lost_characters=42, elapsed_s=10):
    """An attempt stores one answer and is interrupted in two calls. The next is refused once, and the third ends it."""
    job = History(document=SOURCE)
    job.answered(2, PARAGRAPHS[0])
    for text in PARAGRAPHS[1:]:
        job.call(2.1, text, status=None)
    job.audit("interrupted", 3, possibly_billed=True, characters=lost_characters)
    for text in PARAGRAPHS[1:]:
        job.call(4, text, status=503)
    job.audit("attempt", 4.1, failure_class="transient", error_code="503", characters=0, tier="retry-1s", due_at=5100)
    for text in PARAGRAPHS[1:]:
        job.answered(6, text)
    job.audit("attempt", 16, characters=0, elapsed_s=elapsed_s)
    job.success(16, artifact=ARTIFACT)
    text = "\n\n".join(PARAGRAPHS)
    job.evidence.files |= {SOURCE.uri: text, ARTIFACT.uri: translate(text, "es")}
    return job


def test_a_documents_lost_calls_share_one_audit_and_its_refused_calls_need_none():
    document().assert_breach(None)


def test_an_interrupted_document_that_is_audited_as_free_is_caught():
    job = document(lost_characters=0)
    job.assert_breach("paid once: job 1 was billed 105 characters, and the audit allows for 63")
    job.assert_breach("paid once: job 1 had 42 characters billed again, with 0 audited")


def test_a_stored_paragraph_that_is_bought_again_is_caught_though_it_is_audited():
    job = document()
    job.answered(7, PARAGRAPHS[0])
    job.assert_breach("had 63 characters billed again, with 42 audited")


def test_a_text_that_is_audited_as_shorter_than_it_was_billed_is_caught(job):
    job.translated(2)
    job.evidence.audits[-1] = replace(job.evidence.audits[-1], characters=17)
    job.assert_breach("was billed 18 characters, and the audit allows for 17")


def test_a_document_has_a_deadline_of_its_own():
    document(elapsed_s=20).assert_breach("no late success: job 1 used an answer after 20.000 s")


def test_a_documents_late_answer_is_caught():
    job = document()
    job.evidence.calls[-1].finished_at += 3
    job.assert_breach("used 3 answers, and the provider gave 2 in time")


def test_an_artifact_must_be_the_whole_translation_and_exist_until_a_purge():
    job = document()
    job.evidence.files[ARTIFACT.uri] = translate(PARAGRAPHS[0], "es")
    job.assert_breach("accounted: the artifact of job 1 is not the translation of its document")
    del job.evidence.files[ARTIFACT.uri]
    job.assert_breach("accounted: the success of job 1 has no artifact")
    job.command("purge", 17)
    job.assert_breach(None)


@pytest.mark.parametrize(("at", "words"), [(4.15, "before it was due"), (16.01, "after it had finished")])
def test_a_document_is_not_called_while_it_waits_or_after_its_success(at, words):
    job = document()
    job.call(at, PARAGRAPHS[0], status=503)
    job.assert_breach(words)


@pytest.mark.parametrize(
    ("called_at", "words"),
    [(4, "paid once: job 1 was sent 1.950 s after"), (6, "1.000 s before it was due"), (7, None)],
)
def test_a_dead_job_is_called_only_when_its_redrive_is_due(job, called_at, words):
    job.refused(2)
    job.command("redrive", 5, due=7)
    job.translated(called_at)
    job.assert_breach(words)


def test_a_redrive_is_owed_an_outcome(job):
    job.refused(2)
    job.command("redrive", 5)
    job.assert_breach("accounted: record 0 of failures partition 0 has 1 ending too few")


def test_a_refused_redrive_opens_no_round(job):
    job.verdict(1.5)
    job.command("redrive", 5, applied=False)
    job.round += 1
    job.translated(6)
    job.assert_breach("once: job 1 was reopened after it had ended as review")
    job.assert_breach("after it had finished")


def test_a_redrive_ends_the_wait_of_the_round_before(job):
    job.call(2, status=503)
    job.audit("attempt", 2.05, failure_class="transient", error_code="503", characters=0, tier="retry-1s", due_at=9000)
    job.verdict(3)
    job.command("redrive", 4)
    job.translated(5)
    job.assert_breach(None)


@pytest.mark.parametrize("rolled_back", [True, False])
def test_a_second_success_and_a_new_key_need_a_rollback(job, rolled_back):
    job.translated(2)
    if rolled_back:
        job.roll_back(3)
    job.command("redrive", 4)
    job.translated(5, key="second")
    for words in ("once: job 1 has 2 successes", "under a new key", "18 characters billed again"):
        job.assert_breach(None if rolled_back else words)


def test_a_rollback_alone_lets_no_call_through(job):
    job.translated(2)
    job.roll_back(3)
    job.assert_breach(None)
    job.answered(4, key="second")
    job.assert_breach("after it had finished")


def test_a_withdrawal_that_no_one_asked_for_is_caught(job):
    job.translated(2)
    job.dead(3, "withdrawn")
    job.assert_breach("once: job 1 has a withdrawal with no rollback")


@pytest.mark.parametrize(("fresh_key", "words"), [(True, None), (False, "under a new key")])
def test_a_redrive_changes_the_key_only_if_it_says_so(job, fresh_key, words):
    job.refused(2)
    job.command("redrive", 3, fresh_key=fresh_key)
    job.translated(4, key="second")
    job.assert_breach(words)


@pytest.mark.parametrize(("text", "words"), [(CORRECTED, None), (TEXT, "not the translation of its text")])
def test_a_corrected_text_is_what_must_be_translated(job, text, words):
    job.refused(2)
    job.command("redrive", 3, text=CORRECTED)
    job.translated(4, text)
    job.assert_breach(words)


@pytest.mark.parametrize(("text", "words"), [("Hola", None), ("Adiós", "not the text that its operator gave")])
def test_a_resolve_is_a_success_with_the_operators_text_and_no_call(job, text, words):
    job.refused(2)
    job.command("label", 2.5)
    job.command("resolve", 3, text="Hola")
    job.success(3, translated_text=text)
    job.assert_breach(words)


@pytest.mark.parametrize("action", ["discard", "purge"])
def test_nothing_follows_a_discard_or_a_purge(job, action):
    job.refused(2)
    job.command(action, 3)
    job.assert_breach(None)
    job.command("redrive", 4)
    job.translated(5)
    job.assert_breach("once: job 1 has an outcome after it was discarded or purged")


@pytest.mark.parametrize(
    ("called_at", "audited", "words"),
    [(3.05, True, None), (3.05, False, "and the audit has 0"), (3.2, True, "after it had finished")],
)
def test_a_purge_ends_an_open_job_whose_call_may_arrive_just_after(job, called_at, audited, words):
    job.command("purge", 3)
    if audited:
        job.audit("interrupted", 3, possibly_billed=True, characters=len(TEXT))
    job.call(called_at)
    job.assert_breach(words)


@pytest.mark.parametrize(
    ("arrivals", "words"), [([3.05], None), ([3.2], "after it had finished"), ([3.01, 3.08], "after it had finished")]
)
def test_only_the_call_that_had_started_may_arrive_after_a_verdict(job, arrivals, words):
    job.verdict(3)
    for at in arrivals:
        job.answered(at)
    job.assert_breach(words)


@pytest.mark.parametrize("bought_again", [False, True])
def test_an_answer_that_came_after_a_verdict_serves_the_redrive(job, bought_again):
    job.answered(2.99)
    job.verdict(3)
    job.command("redrive", 4)
    if bought_again:
        job.translated(5)
    else:
        job.audit("attempt", 5, characters=0, elapsed_s=0)
        job.success(5, translated_text=translate(TEXT, "es"))
    job.assert_breach("had 1 paid calls repeated" if bought_again else None)


def test_a_redrive_may_keep_the_call_that_is_in_flight(job):
    job.call(2)
    job.verdict(2.01)
    job.command("redrive", 2.02, due=9)
    job.audit("attempt", 2.05, characters=len(TEXT), elapsed_s=0.05)
    job.success(2.05, translated_text=translate(TEXT, "es"))
    job.assert_breach(None)


@pytest.mark.parametrize(("answers", "words"), [(0, "has 1 answer too few"), (2, "has 1 answer too many")])
def test_a_command_has_exactly_one_answer(job, answers, words):
    job.translated(2)
    job.command("label", 3)
    job.evidence.audits[-1:] *= answers
    job.assert_breach(f"accounted: label 1 for key {job_key(job.event)} {words}")


def test_every_partition_must_answer_a_pause(job):
    job.translated(2)
    job.switch("pause", 3, 3)
    del job.evidence.audits[-1]
    job.assert_breach("pause 1 for partition 1 has 1 answer too few")


@pytest.mark.parametrize(
    ("called_at", "provider", "words"),
    [(3.5, "p", None), (4.05, "p", None), (5, "p", "1.000 s into a pause"), (5, "other", None), (8.5, "p", None)],
)
def test_no_call_starts_once_every_partition_has_answered_a_pause(job, called_at, provider, words):
    job.switch("pause", 3, 4, provider=provider)
    job.switch("resume", 9, 8, provider=provider)
    job.translated(called_at)
    job.assert_breach(words)


def test_a_frozen_worker_may_send_its_call_into_a_pause(job):
    job.switch("pause", 3, 3)
    job.evidence.faults.append(Injected("freeze-worker", "worker-1", 2.5, 6))
    job.translated(6.01)
    job.assert_breach(None)
