"""The metrics and probes of several processes as one."""

import pickle

from streams.config.monitoring import MetricsSettings
from streams.monitoring import catalogue as m
from streams.monitoring.combined import Combined, Reading

ROLES = ["worker"]


def report(n, state="working"):
    samples = [
        (m.DUPLICATES, (), n),
        (m.ATTEMPTS_PER_SUCCESS, (), [n, 0, 0, 0, 0, 0, 0, n]),
        *((gauge, (), n) for gauge in (m.OVERDUE, m.UNFINISHED)),
        (m.PARTITIONS, (), 12),
        *((m.PROVIDER_STATE, ("default", each), each == state) for each in ("working", "outage")),
        (m.READY, ("worker",), True),
        (m.LOOP_AGE, ("worker",), n),
    ]
    return pickle.loads(pickle.dumps(samples))


def series(samples):
    return {(metric.name, *values): value for metric, values, value in samples}


def test_counts_add_up_and_gauges_keep_their_meaning():
    combined = Combined(MetricsSettings(), ROLES)
    samples = combined.samples(Reading("worker", each, True) for each in (report(1), report(2), report(4, "outage")))
    assert series(samples) == {
        ("duplicates_total",): 7,
        ("attempts_per_success",): [7, 0, 0, 0, 0, 0, 0, 7],
        ("oldest_overdue_seconds",): 4,
        ("unfinished_jobs",): 7,
        ("partitions",): 12,
        ("provider_state", "default", "working"): 1,
        ("provider_state", "default", "outage"): 1,
        ("ready", "worker"): 1,
        ("loop_age_seconds", "worker"): 4,
    }
    assert (combined.stalled(samples), combined.unready(samples)) == ([], [])


def test_a_process_that_is_gone_or_silent_keeps_its_counts_and_loses_its_gauges():
    combined = Combined(MetricsSettings(), ROLES)
    combined.keep_counts(report(4))
    for silent_s, stalled in [(29, []), (30, ROLES)]:
        readings = [
            Reading("worker", report(1), True),
            Reading("worker", report(2), False, silent_s),
            Reading("worker"),
        ]
        found = series(samples := combined.samples(readings))
        assert (found["duplicates_total",], found["attempts_per_success",][0], found["unfinished_jobs",]) == (7, 7, 1)
        assert (combined.stalled(samples), combined.unready(samples)) == (stalled, ROLES)


def test_restarts_add_no_tenants_past_the_limit():
    combined = Combined(MetricsSettings(max_tenants=1, tenants=("named",)), ROLES)
    for tenant in ("(none)", "(other)", "first", "second", "named", "first"):
        combined.keep_counts([(m.COST, (tenant, "default"), 1)])
    found = {tenant: n for (_, tenant, _), n in series(combined.samples([])).items()}
    assert found == {"(none)": 1, "(other)": 2, "first": 2, "named": 1}
