"""From the bytes of a failure event to its tier or verdict."""

import json
from concurrent.futures import ThreadPoolExecutor
from hashlib import sha256
from itertools import cycle

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streams.classifier.router import Router
from streams.config.load import settings_of
from streams.core.calls import Options
from streams.core.job import Retry, Verdict
from streams.core.keys import job_key
from streams.kafka.topology import Topology, all_topics
from streams.wire import internal
from streams.wire.avro import schema
from tests.support.pipeline import failure
from tests.unit.lifecycle.world import POLICY

ORIGIN = {"topic": "failures", "partition": 1, "offset": 2}
LIMIT = 100_000


def router(*rules):
    settings = settings_of({"providers": {"default": {"kind": "http"}}, "rules": list(rules)})
    return Router(settings, Topology(12, {}, dict.fromkeys(all_topics(settings), LIMIT), 0, LIMIT))


ROUTER = router()


def decide(event, by=ROUTER):
    value = event if isinstance(event, bytes) else json.dumps(event).encode()
    (decision, records), *_ = by.route(ORIGIN, None, value, None)
    assert all(len(record[1]) <= LIMIT for record in records)
    assert internal.decode_input(records[0][1])[0] == decision.record
    return decision.record


def test_the_job_key_is_the_documented_hash():
    assert decide({"id": "a1", "language_to": "ES", "source_text": "Hi"}).job.key == (
        sha256(b"0:,2:a1,0:,0:,2:es,4:text,2:Hi,").hexdigest()
    )
    same = {"id": 7, "language_from": "AUTO", "language_to": "pt_BR", "format": None, "source_text": "\ud83d"}
    assert decide(same).job.key == sha256(b"0:,1:7,0:,0:,5:pt-br,4:text,3:\xed\xa0\xbd,").hexdigest()


def test_ids_that_differ_in_a_lone_surrogate_stay_different():
    assert len({job_key(id=id_, language_to="es", text="Hi") for id_ in ("a\ud83d", "a\ud83e", "a\ufffd")}) == 3


@pytest.mark.parametrize(
    ("fields", "tier"),
    [
        ({"error_code": "ETIMEDOUT"}, 0),
        ({"error_code": "never seen", "retry_count": 1}, 1),
        ({"retry_count": 99}, 2),
        ({"error_code": "429", "retry_after": 5}, 0),
        ({"error_code": 429, "retry_after": "30"}, 1),
        ({"error_code": 429, "retry_after": 7200}, 2),
        ({"error_code": 400, "retry_count": 2}, 0),
        ({"error_code": 401}, 2),
        ({"error_code": 456}, 2),
        ({"retry_count": "many", "retry_after": [], "priority": 1.5, "failed_at": "yesterday"}, 0),
    ],
)
def test_the_tier(fields, tier):
    assert decide(failure("a1", **fields)).tier == tier


@pytest.mark.parametrize("failed_at", ["2026-01-02T04:04:05+01:00", "2026-01-02t03:04:05z", 1767323045, 1767323045000])
def test_failed_at_in_each_form(failed_at):
    assert decide(failure("a1", failed_at=failed_at)).job.failed_ms == 1767323045000


@given(st.integers(0, 9), st.none() | st.floats(0, 80_000), st.floats(0, 1, exclude_max=True))
def test_jitter_only_adds_and_at_most_a_fifth(first, hint_s, jitter):
    tier, due_ms = POLICY.wait(first, hint_s, 0, jitter)
    delay_ms, hint_ms = POLICY.tiers[tier].delay_ms, (hint_s or 0) * 1000

    assert max(delay_ms, hint_ms) <= due_ms <= max(delay_ms * 1.2, hint_ms + 1)
    assert tier >= min(first, 2)


def test_a_language_reported_as_unsupported_reaches_the_worker_only_if_there_is_a_fallback():
    settings = settings_of({"providers": {"a": {"kind": "http", "fallback": ["b"]}, "b": {"kind": "http"}}})
    (by := router()).reconfigure(settings)

    assert decide(failure("x", provider="a", error_code="unsupported_language"), by).tier == 0
    assert decide(failure("x", provider="b", error_code="unsupported_language"), by).reason == "permanent"


def test_the_first_rule_that_matches_overrides_the_built_in_class():
    ruled = router(
        {"match": {"error_code": 504, "tenant": "shop"}, "tier": "10m", "priority": 3},
        {"match": {"error_message": "(?i)blocked"}, "class": "review"},
        {"match": {"metadata": {"env": "test"}}, "discard": "Test traffic."},
    )

    shop = decide(failure("a", tenant="shop", error_message="Blocked"), ruled)
    assert (shop.tier, shop.job.priority) == (2, 3)
    assert decide(failure("a", error_message="It was BLOCKED."), ruled).reason == "review"
    assert decide(failure("a", metadata={"env": "test", "x": 1}), ruled).reason == "discard"
    assert decide(failure("a", metadata={"env": "live"}), ruled).tier == 0


@pytest.mark.parametrize(("action", "record"), [({"discard": "Noise."}, Retry), ({"class": "review"}, Verdict)])
def test_a_pattern_that_runs_out_of_time_is_audited_and_matches_only_to_hold_a_text_back(action, record):
    ruled = router({"match": {"error_message": "^(a|aa)+$"}, **action})
    [(decision, _)] = ruled.route(ORIGIN, None, json.dumps(failure("a", error_message="a" * 99 + "!")).encode(), None)

    assert isinstance(decision.record, record)
    assert decision.audit.detail.endswith("The pattern of rule 1 ran out of time.")


def test_a_record_is_decided_by_the_old_settings_or_the_new_and_never_by_a_mix():
    def settings(name):
        rules = [{"match": {"provider": name}, "priority": 7}]
        return settings_of({"providers": {name: {"kind": "http"}}, "rules": rules})

    changing, choices, seen = router(), cycle([settings("first"), settings("second")]), []
    changing.reconfigure(next(choices))
    with ThreadPoolExecutor(1) as thread:
        routing = thread.submit(lambda: seen.extend(decide(failure("a"), changing).job for _ in range(500)))
        while not routing.done():
            changing.reconfigure(next(choices))
    routing.result()
    changing.reconfigure(settings("last"))

    assert {(job.provider, job.priority) for job in seen} <= {("first", 7), ("second", 7)}
    assert decide(failure("a"), changing).job.provider == "last"


@pytest.mark.parametrize(
    ("event", "reason", "cause"),
    [
        ([], "invalid", "not an object"),
        (failure(True), "invalid", "id must be a string or an integer, not a boolean"),
        (failure("a", language_to="auto"), "invalid", "language_to is missing"),
        (failure("a", language_to="Spanish (Spain)"), "invalid", "BCP 47"),
        (failure("a", language_to="Spanish"), "invalid", "Write its BCP 47 tag: es,"),
        (failure("a", format="pdf"), "invalid", "format"),
        (failure("a", metadata="text"), "invalid", "metadata"),
        (failure("a", document={"uri": "file:///a"}), "invalid", "both"),
        (failure("a", source_text=None, document={"uri": "file:///a"}), "invalid", "sha256 or version"),
        (failure("a", options={"formality": "polite"}), "invalid", "options.formality must be one of: more, less"),
        (failure("a", options={"glossary": ["g"]}), "invalid", "options.glossary"),
        (failure("a", options={"glossary": "g\r\nX: y"}), "invalid", "options.glossary"),
        (failure("a", options={"context": "x" * 8001}), "too_large", "options.context"),
        (failure("a" * 513), "too_large", "the limit is 512"),
        (failure("a", metadata={"x": "y" * 70_000}), "too_large", "metadata"),
        (failure("a", source_text="x" * LIMIT), "too_large", "bytes"),
        (failure("a", metadata=json.loads('{"a":' * 64 + "1" + "}" * 64)), "unreadable", "64 levels"),
        (b"\0\0\0\0\1abc", "unreadable", "[registry]"),
    ],
)
def test_a_refusal_names_its_cause(event, reason, cause):
    verdict = decide(event)

    assert verdict.reason == reason
    assert cause in verdict.message


@pytest.mark.parametrize("encode", [lambda event: json.dumps(event).encode(), schema("failure").encode])
def test_the_job_keeps_the_spelling_and_the_options_but_its_key_does_not(encode):
    options = {"glossary": "g1", "formality": "More", "context": None}
    job = decide(encode(failure("a", language_to="pt_BR", options=options))).job
    plain = decide(encode(failure("a", language_to="pt-br"))).job

    assert (job.locale, job.options) == ("pt_BR", Options(glossary="g1", formality="more"))
    assert (plain.locale, plain.options, plain.key) == ("", None, job.key)


@pytest.mark.parametrize(
    ("options", "named"),
    [({"glosary": "g", "Dear Ann,": 1}, "options.glosary, options.?."), (["red", "blue"], "options.")],
)
def test_an_unknown_option_is_named_and_costs_no_job(options, named):
    [(decision, _)] = ROUTER.route(ORIGIN, None, json.dumps(failure("a", options=options)).encode(), None)

    assert isinstance(decision.record, Retry)
    assert decision.audit.detail.endswith(named)


@pytest.mark.parametrize("value", [b"not JSON", json.dumps(failure("a")).encode()])
@pytest.mark.parametrize(("timestamp_ms", "kept"), [(1767323045123, 1767323045123), (-1, None), (2**62, None)])
def test_the_job_has_its_record_s_timestamp_if_that_is_a_date(value, timestamp_ms, kept):
    assert ROUTER.route(ORIGIN, None, value, None, timestamp_ms)[0].decision.job.reported_ms == kept


def test_a_byte_order_mark_changes_nothing():
    value = json.dumps(failure("a1")).encode()

    assert decide(b"\xef\xbb\xbf" + value).job.key == decide(value).job.key


def test_an_event_near_the_limit_is_a_job_although_its_text_is_carried_twice():
    text = " ".join(sha256(bytes([n % 256, n // 256])).hexdigest() for n in range(1400))

    assert isinstance(decide(failure("a1", source_text=text)), Retry)


@pytest.mark.parametrize("encode", [lambda event: json.dumps(event).encode(), schema("failure").encode])
def test_a_remote_job_s_key_is_used_but_not_kept_in_the_original(encode):
    document = {"uri": "file:///a.pdf", "remote_job_id": "D1", "remote_job_key": "s3cret"}
    job = decide(encode(failure("a", source_text=None, version="1", document=document))).job

    assert (job.document.remote_job_key, b"s3cret" in job.original["value"]) == ("s3cret", False)


TEXT = st.text(st.characters(), max_size=8)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | TEXT,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(TEXT | st.just("uri"), inner, max_size=2),
    max_leaves=3,
)
FIELDS = [field["name"] for field in json.loads(schema("failure").text)["fields"]]


@given(
    st.binary()
    | st.binary().map(schema("failure").header.__add__)
    | st.dictionaries(st.sampled_from(FIELDS), JSON, max_size=3)
)
def test_anything_at_all_gets_a_decision_that_can_be_written(value):
    record = decide(value if isinstance(value, bytes) else failure("a1") | value)

    assert isinstance(record, Retry) or (isinstance(record, Verdict) and record.message)


def test_a_platforms_tag_and_a_private_one_are_keyed_as_written_and_a_name_needs_a_mapping():
    for tag in ("b+sr+latn", "de-de.utf-8", "zh-rtw", "x-pirate", "pseudo"):
        record = decide({"id": "a", "language_to": tag, "source_text": "Hi"})
        assert (type(record), record.job.key) == (Retry, job_key(id="a", language_to=tag, text="Hi"))
    settings = settings_of({"providers": {"default": {"kind": "http", "target_languages": {"Spanish": "es"}}}})
    mapped = Router(settings, Topology(12, {}, dict.fromkeys(all_topics(settings), LIMIT), 0, LIMIT))
    assert isinstance(decide(failure("a", language_to="Spanish"), mapped), Retry)


def test_a_resolved_event_needs_no_error_and_ends_its_job_whatever_the_rules_and_its_size():
    by = router({"match": {"provider": "gone"}, "class": "review"})
    for text in ("Hi", "".join(sha256(b"%d" % n).hexdigest() for n in range(LIMIT // 66))):
        event = {"id": "a1", "language_to": "es", "source_text": text, "provider": "gone"}
        record = decide(event | {"resolved": True}, by)
        assert record.is_resolved
        assert record.job.key == job_key(id="a1", language_to="es", text=text)
    assert isinstance(decide(failure("a1", resolved=False)), Retry)
    assert decide(failure("a1", resolved="true")).message == "resolved must be true or false."


def test_a_language_s_name_is_refused_under_the_key_that_its_job_has_always_had():
    refused = decide(failure("a", language_to="Spanish"))

    assert (refused.reason, refused.job.text) == ("invalid", "Text of job a.")
    assert refused.job.key == job_key(id="a", language_to="Spanish", text="Text of job a.")


def test_an_event_that_names_no_provider_is_told_so_when_there_is_no_default():
    settings = settings_of({"providers": {name: {"kind": "http"} for name in ("one", "two")}})
    without = Router(settings, Topology(12, {}, dict.fromkeys(all_topics(settings), LIMIT), 0, LIMIT))

    assert "names no provider" in decide(failure("a"), without).message


def test_a_language_s_name_hides_no_rule_and_no_resolved_event():
    rules = router({"match": {"error_code": "451"}, "class": "review"})

    assert decide(failure("a", language_to="Spanish", error_code=451), rules).reason == "review"
    assert decide(failure("a", language_to="Spanish", resolved=True)).is_resolved
