"""What `move`, `hurry`, `cancel` and a producer's `resolved` do to one job."""

import pytest

from streams.core.calls import Document, Failure
from streams.core.job import Retry
from streams.core.lifecycle.inputs import CallRecorded, Interrupted, Released, RemoteJobChanged, Sweep
from tests.unit.lifecycle.world import POLICY, TEXT, World

QUOTA = Failure("quota", "456", retry_after_s=600)
REMOTE = {"phase": "uploaded", "job_id": "d1", "job_key": "secret"}


@pytest.fixture
def world():
    world = World()
    world.arrive()
    return world


def test_a_moved_job_keeps_its_paid_segments_and_is_due_at_once(world):
    world.answer(world.call(), is_last=False)
    world.fail(QUOTA)

    assert world.command("move", provider="other")
    row = world.row
    assert (row.state, row.due_ms, row.parts, row.characters) == ("queued", world.now_ms, 1, len(TEXT))
    assert row.lane.provider == world.job.provider == world.events[-1].provider == "other"
    assert not world.command("move", provider="other")
    assert not world.command("move", provider="unknown")


@pytest.mark.parametrize("end", ["quota", "segment", "crash", "release"])
def test_a_job_in_a_call_is_moved_when_that_ends_and_the_call_is_the_old_providers(world, end):
    call = world.call()
    assert world.command("move", provider="other")
    assert (world.row.call, world.job.provider) == (call, "default")

    result = {
        "quota": lambda: world.fail(QUOTA, call),
        "segment": lambda: world.answer(call, is_last=False),
        "crash": lambda: world.step(Interrupted(call)),
        "release": lambda: world.step(Released(call)),
    }[end]()

    assert (world.row.state, world.job.provider, result.retry) == ("queued", "other", None)
    audited = [(event.provider, event.state, event.due_at) for event in result.events]
    assert audited == [("default", "queued", None)] * (end != "release")


def test_a_call_that_succeeds_ends_a_job_that_was_to_be_moved(world):
    call = world.call()
    world.command("move", provider="other")
    world.answer(call)

    assert [each["provider"] for each in world.on("success")] == ["default"]


def test_a_job_that_is_moved_back_during_its_call_waits_as_its_provider_asks(world):
    call = world.call()
    assert world.command("move", provider="other")
    assert world.command("move", provider="default")
    world.fail(QUOTA, call)

    assert (world.row.state, world.job.provider) == ("waiting", "default")


def uploaded():
    world = World(text="", document=Document("file:///a.docx", "0" * 64, None, None))
    world.arrive()
    world.step(RemoteJobChanged(world.call(), REMOTE))
    return world


def test_a_document_that_its_provider_has_is_moved_only_to_be_uploaded_again():
    world = uploaded()
    assert not world.command("move", provider="other", fresh_key=True)  # the attempt is under way
    world.fail(QUOTA, world.row.call)
    assert not world.command("move", provider="other")

    assert world.command("move", provider="other", fresh_key=True)
    assert world.row.remote is None


def test_a_document_that_a_fallback_has_is_moved_there_with_no_second_upload():
    world = World(text="", document=Document("file:///a.docx", "0" * 64, None, None))
    world.arrive()
    world.step(CallRecorded("attempt", 0, "other"))
    world.step(RemoteJobChanged("attempt", REMOTE))
    world.fail(QUOTA, "attempt")

    assert world.command("move", provider="other")
    assert (world.row.remote, world.row.called) == (REMOTE, "other")


def test_a_redrive_gives_no_provider_the_document_job_of_another():
    world = uploaded()
    world.fail(Failure("permanent", "400"), world.row.call)

    assert world.command("redrive", provider="other")
    assert world.row.remote is None


@pytest.mark.parametrize("how", ["cancel", "resolved"])
def test_the_call_of_a_job_that_was_ended_is_audited_and_gives_no_success(world, how):
    call = world.call()
    world.command("cancel", note="Not wanted.") if how == "cancel" else world.resolved()
    world.answer(call)
    world.arrive(offset=1)

    assert (world.row.state, world.row.is_unfinished, world.on("success")) == ("discarded", False, [])
    assert [each["characters"] for each in world.on("audit", kind="attempt")] == [len(TEXT)]


def test_a_job_is_remembered_until_the_record_that_was_copied_has_come():
    world = World()
    record = Retry(world.event(), 2, world.now_ms + 600_000, world.now_ms)
    world.step(Retry(record.job, 2, record.due_ms, record.classified_ms, is_copy=True))
    world.command("cancel")
    world.now_ms += POLICY.dedupe_window_ms

    assert world.step(Sweep({"0": 99})).row.state == "discarded"
    assert not world.step(record).events
    assert world.step(Sweep({"0": 99})).row is None


def test_the_replay_of_a_resolved_event_does_not_end_a_job_that_was_rolled_back_since(world):
    world.answer(world.call())
    world.resolved()
    world.command("withdraw")

    assert world.resolved(offset=world.offset).row.state == "dead"
    assert world.resolved().row.state == "discarded"
