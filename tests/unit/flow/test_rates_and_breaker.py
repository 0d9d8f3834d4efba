"""Whether a provider may be called, on a fake clock."""

import pytest

from streams.core.calls import Failure, Limits
from streams.core.flow.breaker import Breaker
from streams.core.flow.rates import Buckets, Throttle
from streams.core.flow.room import Room

DOWN = Failure("transient", "503")


@pytest.mark.parametrize(
    ("rates", "share", "calls"), [((50, None), 1, 500), ((50, None), 0.5, 250), ((50, 100), 1, 100)]
)
def test_ten_seconds_allow_the_worker_s_share_of_the_tighter_rate(rates, share, calls):
    buckets, made = Buckets(*rates), 0
    for ms in range(100_000, 110_000):
        while buckets.ready_s <= ms / 1000:
            buckets.take(10, share, ms / 1000)
            made += 1

    assert calls <= made <= calls * 1.02


def test_calls_slow_down_to_what_a_provider_takes_and_recover_when_it_takes_more():
    throttle, passed, refused = Throttle(), [0] * 40, [0] * 40
    for ms in range(0, 40_000, 2):
        now_s, second = ms / 1000, ms // 1000
        throttle.tick(now_s)
        if throttle.ready_s <= now_s:
            throttle.take(now_s)
            if second >= 20 or passed[second] < 20:
                passed[second] += 1
                throttle.passed()
            else:
                refused[second] += 1
                throttle.refused(0.1, now_s)

    assert sum(passed[5:20]) >= 15 * 18
    assert sum(refused[5:20]) <= 15 * 5
    assert (passed[-1], throttle.rate) == (500, None)


def test_one_job_that_keeps_failing_raises_no_doubt_and_several_do():
    breaker = Breaker()
    for _ in range(20):
        breaker.failed(DOWN, ["poison"], 0)
    assert (breaker.window(64, 0), breaker.probe_due_s) == (64, None)

    breaker.failed(DOWN, "abcd", 1)
    assert (breaker.window(64, 1), breaker.probe_due_s, breaker.held) == (0, 1, None)
    breaker.probe_passed(1, 2)
    assert (breaker.window(64, 2), breaker.worked_s) == (64, 1)


def test_a_held_provider_is_probed_at_most_a_minute_apart_and_then_opened_gradually():
    breaker, now_s = Breaker(), 0
    breaker.failed(Failure("quota", "456", retry_after_s=86_400), ["a"], now_s)
    for _ in range(20):
        assert now_s < breaker.probe_due_s <= now_s + 60
        assert breaker.window(64, now_s) == 0
        breaker.hold(DOWN, now_s := breaker.probe_due_s)
    breaker.probe_passed(now_s, now_s)

    assert (breaker.held, [breaker.window(64, now_s + later) for later in (0, 1, 9)]) == (None, [4, 16, 64])


@pytest.mark.parametrize(
    ("limits", "budget", "fit"),
    [
        ({"max_texts": 2}, 99, 2),
        ({"max_request": 20, "unit": "utf8"}, 99, 3),
        ({"max_escaped_bytes": 40}, 99, 4),
        ({}, 11, 5),
    ],
)
def test_a_request_is_full_at_the_first_limit_that_it_meets(limits, budget, fit):
    room = Room(Limits(**{"max_texts": 50, "max_text": 99, "max_request": 999} | limits), budget)

    assert sum(bool(room.take("箱箱")) for _ in range(60)) == fit
