"""The order in which due jobs are called."""

from math import inf

from hypothesis import given
from hypothesis import strategies as st

from streams.core.flow.backlog import Backlog
from streams.core.flow.timers import Timers
from streams.core.row import Lane, Row

HOUR_S = 3600


def push(backlog, number, tenant="", priority=0, due_s=0, now_s=0, partition=0):
    lane = Lane("default", tenant, "", "es", "text")
    fields = {"tier": 0, "started_ms": 0, "ended_ms": 0, "call": "", "origins": {}}
    row = Row(state="queued", round=1, lane=lane, priority=priority, due_ms=due_s * 1000, **fields)
    backlog.push(partition, f"{number:064x}", row, now_s)


def take(backlog, now_s=0, parked_until_s=0, calls=None):
    if (queue := backlog.next(now_s, lambda tenant: (calls or {}).get(tenant, 0), capacity=9)) is None:
        return None
    _, key = queue.peek()
    backlog.pop(queue)
    backlog.served(queue.lane.tenant, now_s, parked_until_s)
    return int(key, 16)


def test_an_urgent_job_is_next_behind_a_hundred_thousand_of_its_own_tenant_or_another():
    backlog = Backlog(HOUR_S)
    for number in range(100_000):
        push(backlog, number, "flood", due_s=number // 100)
    push(backlog, 10**6, "flood", priority=1, due_s=2000, now_s=2000)
    push(backlog, 10**7, "other", priority=2, due_s=2000, now_s=2000)

    assert [take(backlog, 2000) for _ in range(3)] == [10**7, 10**6, 0]


def test_a_job_that_has_waited_overtakes_a_newer_one_of_higher_priority():
    backlog = Backlog(HOUR_S)
    push(backlog, 1)
    push(backlog, 2, priority=1, due_s=HOUR_S + 1)
    push(backlog, 3, priority=1, due_s=HOUR_S - 1)

    assert [take(backlog) for _ in range(4)] == [3, 1, 2, None]


def test_a_tenant_of_low_priority_is_not_starved():
    backlog = Backlog(HOUR_S)
    push(backlog, 0, "low")
    for number in range(1, 100):
        push(backlog, number, "high", priority=1)

    assert [take(backlog, now_s) for now_s in (0, HOUR_S - 1, HOUR_S + 1, HOUR_S + 2)] == [1, 2, 3, 0]


def test_tenants_take_turns_and_one_at_its_limit_does_not_hold_up_the_others():
    backlog = Backlog(HOUR_S)
    for number in (1, 2, 3, 11, 12):
        push(backlog, number, "a" if number < 10 else "b")

    assert [take(backlog), take(backlog), take(backlog, parked_until_s=5), take(backlog)] == [1, 11, 2, 12]
    assert (take(backlog, 4), backlog.unparks_s(4), take(backlog, 5)) == (None, 5, 3)


def test_the_tenant_with_the_fewest_calls_goes_first_within_a_priority_and_one_that_may_have_no_more_never():
    backlog = Backlog(HOUR_S)
    for number, tenant in enumerate("aaabbbccc"):
        push(backlog, number, tenant)
    push(backlog, 9, "urgent", priority=1)

    assert take(backlog, calls={"a": 7, "b": 5, "c": 6, "urgent": inf}) == 3
    assert take(backlog, calls={"urgent": 9}) == 9
    assert take(backlog, calls=dict.fromkeys("abc", inf)) is None


@given(st.lists(st.tuples(st.sampled_from("abc"), st.integers(-2, 2), st.integers(0, 1), st.booleans())))
def test_every_job_of_a_partition_that_stays_comes_out_once(jobs):
    backlog, taken = Backlog(HOUR_S), []
    for number, (tenant, priority, partition, takes) in enumerate(jobs):
        push(backlog, number, tenant, priority, now_s=number, partition=partition)
        if takes:
            taken.append(take(backlog, number, parked_until_s=number + priority))
    left = [number for number, job in enumerate(jobs) if number not in taken and job[2] == 0]
    backlog.drop({1})

    assert sorted(iter(lambda: take(backlog, 10**6), None)) == left
    assert not backlog


def test_a_timer_fires_at_its_time_and_not_before():
    timers = Timers()
    timers.push(1, "ab" * 32, 2000)
    timers.push(2, "cd" * 32, 1000)
    timers.drop({2})

    assert (timers.pop_due(1999), timers.next_ms(), timers.pop_due(2000)) == (None, 2000, (1, "ab" * 32))


def test_a_backlog_that_has_aged_takes_turns_with_a_higher_priority_and_with_a_newcomer():
    backlog, later_s = Backlog(HOUR_S), 9 * HOUR_S
    for number in range(100):
        push(backlog, number, "old")
    for number in range(100, 110):
        push(backlog, number, "high", priority=1, due_s=later_s, now_s=later_s)
    assert sum(take(backlog, later_s + n) < 100 for n in range(20)) == 10

    push(backlog, 200, "new", due_s=later_s, now_s=later_s + 20)
    assert 200 in [take(backlog, later_s + 21 + n) for n in range(3)]
