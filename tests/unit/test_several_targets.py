"""One record with a list of languages becomes one job for each."""

import json
from itertools import product
from string import ascii_lowercase

import pytest

import streams
from streams.core.job import Retry
from streams.wire.avro import schema
from tests.support.pipeline import failure
from tests.unit.test_classification import ORIGIN, ROUTER, decide, router

TAGS = [f"en-x-{a}{b}" for a, b in product(ascii_lowercase, repeat=2)]


def decisions(event, by=ROUTER, encode=lambda event: json.dumps(event).encode()):
    return [routed.decision for routed in by.route(ORIGIN, None, encode(event), None)]


@pytest.mark.parametrize("encode", [lambda event: json.dumps(event).encode(), schema("failure").encode])
def test_each_target_is_the_job_that_a_single_event_would_be_and_repeats_are_folded(encode):
    found = decisions(failure("a", language_to=["de", "pt_BR", "DE", "pt-br"]), encode=encode)

    assert [each.job.key for each in found] == [decide(failure("a", language_to=to)).job.key for to in ("de", "pt-BR")]
    assert [each.job.locale for each in found] == ["", "pt_BR"]


def test_a_bad_target_is_a_dead_letter_of_its_own():
    found = decisions(failure("a", language_to=["?", "de", 7, None, ["fr"], "??", "it"]))
    letters = [each.record for each in found if not isinstance(each.record, Retry)]

    assert [each.job.language_to for each in found if isinstance(each.record, Retry)] == ["de", "it"]
    assert [(each.job.id, each.message[:21]) for each in letters] == [
        ("a", f"Target {n}: language_to") for n in (1, 3, 4, 5, 6)
    ]
    assert len({each.job.key for each in found}) == len({each.audit.event_id for each in found}) == 7


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"language_to": []}, "language_to is missing."),
        ({"language_to": ["de", "fr"], "metadata": 1}, "metadata must be a JSON object."),
        ({"language_to": TAGS[:101]}, "language_to has more than 100 targets: send several events."),
    ],
)
def test_a_fault_of_the_whole_event_is_one_dead_letter(fields, message):
    [only] = decisions(failure("a", **fields))

    assert (only.job.id, only.record.message) == ("a", message)


def test_the_limit_counts_targets_and_not_repeats():
    assert len(decisions(failure("a", language_to=TAGS[:100] * 2))) == 100


def test_targets_share_neither_the_producer_s_key_nor_its_remote_job():
    document = {"uri": "file:///a.pdf", "remote_job_id": "D1", "remote_job_key": "s3cret"}
    event = failure("a", source_text=None, version="1", document=document, idempotency_key="k1")

    for job in [each.job for each in decisions(event | {"language_to": ["de", "fr"]})]:
        assert (job.idempotency_key, job.document.remote_job_id, job.document.remote_job_key) == ("", None, None)
        assert b"s3cret" not in job.original["value"]
    [alone] = decisions(event | {"language_to": ["de"]})
    assert (alone.job.idempotency_key, alone.job.document.remote_job_id) == ("k1", "D1")


def test_a_rule_applies_to_every_target():
    ruled = router({"match": {"error_message": "blocked"}, "class": "review"})
    found = decisions(failure("a", language_to=["de", "fr"], error_message="blocked"), ruled)

    assert [each.record.reason for each in found] == ["review", "review"]


def test_the_api_refuses_a_list_only_if_no_target_is_a_job():
    assert streams.failure(id=1, source_text="Hi", language_to=("de", "?"))["language_to"] == ["de", "?"]
    with pytest.raises(streams.InvalidFailure, match=r"Target 1: .* Target 2: "):
        streams.failure(id=1, source_text="Hi", language_to=["?", 7])
