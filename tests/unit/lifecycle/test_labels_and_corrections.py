"""What operators have changed stays changed, and the audit says what it was."""

import pytest
from msgspec.structs import replace

from streams.core.calls import Failure
from streams.core.job import Document, Retry
from tests.unit.lifecycle.world import TEXT, World

REFUSED = Failure("permanent", "400")


def dead(**fields):
    world = World(**fields)
    world.verdict("permanent")
    return world


def test_labels_that_two_people_add_at_once_are_both_kept():
    world = dead()
    world.command("label", labels=["old", "stays"])  # as release 0.1.0 sent it
    world.command("label", add_labels=["legal", "stays"])
    world.command("label", add_labels=["urgent"], remove_labels=["old", "absent"])
    assert world.row.labels == ("stays", "legal", "urgent")
    changes = [(each.command["labels_added"], each.command["labels_removed"]) for each in world.events[-2:]]
    assert changes == [(["legal"], []), (["urgent"], ["old"])]
    assert not world.command("label", add_labels=[str(number) for number in range(18)])
    assert len(world.row.labels) == 3


def test_the_audit_names_the_fields_that_a_redrive_changed_and_not_the_text():
    world = dead()
    world.command("redrive", text="Mended.", language_to="ES", language_from="en", provider="other")
    assert world.events[-1].command["changed"] == ["source_text", "language_from", "provider"]
    assert "Mended" not in repr(world.events[-1])


@pytest.mark.parametrize(
    "correction", [{"text": "Mended."}, {"language_to": "fr"}, {"language_from": "de"}, {"provider": "other"}]
)
def test_a_failure_that_is_reported_again_does_not_undo_a_correction(correction):
    world = dead(idempotency_key="the producer's")
    world.command("redrive", **correction)
    world.fail(REFUSED)
    corrected = world.job
    world.verdict("invalid")  # about the event as it was
    assert (world.row.state, world.row.round, world.job) == ("dead", 2, corrected)
    world.arrive()
    assert (world.row.state, world.row.round) == ("queued", 3)
    assert world.job == replace(corrected, origin=world.job.origin)
    assert world.row.lane.languages == (corrected.language_from, corrected.language_to)


def test_a_new_event_still_brings_its_own_provider_and_metadata():
    world = dead()
    world.command("redrive", text="Mended.")
    world.fail(REFUSED)
    world.now_ms += 1
    world.step(Retry(replace(world.event(), provider="other", metadata="{}"), 0, world.now_ms, world.now_ms))
    job = world.job
    assert (job.text, job.reported_text, job.provider, job.metadata) == ("Mended.", TEXT, "other", "{}")


def test_a_corrected_document_is_read_from_where_the_new_event_says_and_not_resumed_in_its_old_language():
    world = dead(text="", document=Document("file:///old.docx", "a" * 64, "remote", "its key"))
    world.command("redrive", language_to="fr")
    world.fail(REFUSED)
    world.now_ms += 1
    moved = Document("file:///new.docx", "a" * 64, "remote", "its key")
    world.step(Retry(replace(world.event(), document=moved), 0, world.now_ms, world.now_ms))
    assert (world.job.language_to, world.job.document.uri, world.row.remote) == ("fr", moved.uri, None)
