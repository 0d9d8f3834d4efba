"""Metrics and log lines, from the events that the real classifier and lifecycle make."""

from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace
from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.parser import text_string_to_metric_families
from structlog.testing import capture_logs

from streams.config.load import settings_of
from streams.config.monitoring import MetricsSettings
from streams.core import events
from streams.core.intake.classify import classify
from streams.core.lifecycle import arrivals, calling
from streams.core.lifecycle.inputs import Answered, CallRecorded
from streams.core.lifecycle.moves import StepContext
from streams.monitoring import catalogue, job_logs, labels
from streams.monitoring.endpoint import Exporter
from streams.monitoring.job_logs import JobLogs
from streams.monitoring.tally import Tally
from tests.support.pipeline import failure

PROVIDER = {"kind": "http", "url": "http://127.0.0.1:1", "price_per_million_chars": 20}
POLICY = settings_of({"providers": {"default": PROVIDER}}).policy()
NOW_MS = 1_800_000_000_000
LATER = StepContext(POLICY, NOW_MS + 60_000, 0, 0)


def classified(**fields):
    origin, original = {"topic": "f", "partition": 0, "offset": 0}, {"key": None, "value": b"", "headers": []}
    return classify(failure("a1", **fields), origin, original, POLICY, [], NOW_MS, 0)[0]


def in_a_call(**fields):
    decision = classified(**fields)
    row = arrivals.retry(None, decision.record, LATER).row
    return calling.recorded(row, decision.job, CallRecorded("c1", 15), LATER).row, decision.job


def recovery(**fields):
    return calling.answered(
        *in_a_call(**fields), Answered(call="c1", elapsed_s=0.25, characters=50, text="Hola"), LATER
    )


def exported(observed, **options):
    """What a scrape shows after these events, by series."""
    tally, registry = Tally(MetricsSettings(**options), POLICY.providers), CollectorRegistry()
    tally.observe(observed)
    registry.register(Exporter(["classifier", "worker"], [tally.samples]))
    families = text_string_to_metric_families(generate_latest(registry).decode())
    return {(s.name.removeprefix(catalogue.PREFIX), *s.labels.values()): s.value for f in families for s in f.samples}


def test_the_docs_list_every_metric_as_the_code_defines_it():
    assert catalogue.table() in (Path(__file__).parents[2] / "docs/operating/monitoring.md").read_text()


def test_a_recovery_is_timed_from_the_producers_failure_and_priced_for_its_tenant():
    series = exported([*recovery(tenant="acme", failed_at=NOW_MS).events, *recovery(tenant="acme").events])
    assert series["jobs_finished_total", "success", "acme"] == 2
    assert (series["recovery_seconds_bucket", "30.0"], series["recovery_seconds_bucket", "60.0"]) == (0, 1)
    assert (series["recovery_seconds_count",], series["recovery_seconds_sum",]) == (1, 60)
    assert series["attempts_per_success_bucket", "1.0"] == 2
    assert series["call_duration_seconds_bucket", "0.25", "default"] == 2
    assert (series["characters_total", "default", "acme"], series["cost_total", "default", "acme"]) == (100, 0.002)


def test_what_the_memory_saved_is_valued_at_the_price_of_the_provider_and_is_not_spend():
    whole = replace(recovery(tenant="acme").events[0], reused=500, characters=0, cost=0.0, attempts=0)
    series = exported([whole, whole, replace(whole, provider="removed")])
    assert series["reused_characters_total", "default", "acme"] == 1000
    assert series["reused_characters_total", labels.OTHER, "acme"] == 500
    assert {name: n for name, n in series.items() if "cost" in name[0] and n} == {
        ("saved_cost_total", "default", "acme"): 0.02
    }
    assert (series["jobs_finished_total", "success", "acme"], series["attempts_per_success_count",]) == (3, 0)


def test_rare_events_are_counted_from_zero():
    happened = [*calling.interrupted(*in_a_call(), LATER).events, events.gap("f", 0, 3, 9, NOW_MS)]
    happened.append(events.notice("registry_down", "", NOW_MS))
    dead = arrivals.verdict(None, None, classified(error_code="unsupported_language").record, LATER).row
    happened += arrivals.retry(dead, replace(classified().record, classified_ms=LATER.now_ms + 1), LATER).events
    before, after = exported([]), exported(happened)
    assert {name: after[name] - before[name] for name in after if after[name] != before[name]} == {
        ("possibly_billed_total", "interrupted", "default"): 1,
        ("characters_total", "default", labels.NONE): 15,
        ("cost_total", "default", labels.NONE): 0.0003,
        ("retention_gaps_total",): 1,
        ("registry_down_total",): 1,
        ("reopened_total",): 1,
    }


def test_a_flood_of_names_fills_the_bound_and_loses_no_count():
    flood = [classified(tenant=f"t{n}", error_code=f"E{n}", provider=f"p{n}").audit for n in range(300)]
    series = exported([*flood, classified(tenant="acme", error_code=503).audit], tenants=("acme",), max_tenants=5)
    failures = {name: n for name, n in series.items() if name[0] == "failures_total" and n}
    assert {name[2] for name in failures} == {"t0", "t1", "t2", "t3", "t4", "acme", labels.OTHER}
    assert sum(failures.values()) == 301
    codes = {name[1]: n for name, n in series.items() if name[0] == "reported_errors_total"}
    assert (len(codes), codes["503"], codes[labels.OTHER]) == (labels.MAX_CODES + 2, 1, 300 - labels.MAX_CODES)


_anything = st.none() | st.integers() | st.text(st.characters(codec=None), max_size=90) | st.sampled_from('"\\\n\ud83d')


@settings(max_examples=40)
@given(st.lists(st.fixed_dictionaries({"tenant": _anything, "error_code": _anything, "provider": _anything})))
def test_whatever_producers_send_the_page_parses_and_counts_every_record(sent):
    series = exported([classified(**fields).audit for fields in sent], max_tenants=3)
    assert sum(n for name, n in series.items() if name[0] == "failures_total") == len(sent)
    assert all(len(label) <= 64 and label.isprintable() for name in series for label in name)


def test_a_recovered_job_has_no_log_line_unless_the_level_is_debug():
    step = recovery()
    with capture_logs() as quiet:
        JobLogs("info").observe([classified().audit, *step.events])
    with capture_logs() as verbose:
        JobLogs("debug").observe(step.events)
    assert quiet == []
    assert [(line["event"], line["job_key"]) for line in verbose] == [
        ("recovered", classified().job.key),
        ("attempt", classified().job.key),
    ]


def test_lines_past_the_rate_are_counted_instead_of_written():
    now = [5.0]
    writer = JobLogs("info", lambda: now[0])
    letters = arrivals.verdict(None, None, classified(source_text=" ").record, LATER).events
    with capture_logs() as written:
        writer.observe(letters * (job_logs.MAX_LINES_PER_S + 7))
        now[0] += 1
        writer.observe(letters)
    assert [line.get("count") for line in written] == [None] * job_logs.MAX_LINES_PER_S + [7, None]
