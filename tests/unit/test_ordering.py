"""Which of a thing's outcomes is the newest."""

from itertools import permutations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streams.core.ordering import Stamp, newest, worth_keeping


def stamp(job, version=None, failed=None, reported=None, offset=0, round=1, withdrawn=False, occurred=0):
    return Stamp(
        event_id=f"{job} {offset} {round} {withdrawn}",
        job_key=job,
        version=version,
        failed_ms=failed,
        reported_ms=reported,
        partition=0,
        offset=offset,
        round=round,
        occurred_ms=occurred,
        withdrawn=withdrawn,
    )


@pytest.mark.parametrize(
    ("older", "newer"),
    [
        (stamp("b", "9", failed=2, reported=2), stamp("a", "10", failed=1, reported=1)),
        (stamp("b", "v2", failed=1, reported=2), stamp("a", "v1", failed=2, reported=1)),
        (stamp("b", "2", failed=1, reported=2), stamp("a", None, failed=2, reported=1)),
        (stamp("b", "07", failed=1), stamp("a", "7", failed=2)),
        (stamp("b", failed=9, reported=1), stamp("a", reported=2)),
        (stamp("b", failed=1, reported=1, offset=1), stamp("a", failed=1, reported=1, offset=2)),
        (stamp("b", offset=1, occurred=9), stamp("a", offset=2, occurred=1)),
        (stamp("b", offset=9), stamp("a", reported=1)),
        (stamp("b", "1", withdrawn=True, occurred=9), stamp("a", "2")),
        (stamp("a", occurred=9), stamp("a", withdrawn=True)),
        (stamp("a", withdrawn=True, occurred=9), stamp("a", round=2)),
        (stamp("a", failed=5, offset=5, withdrawn=True), stamp("a", failed=1, offset=1, round=3, occurred=9)),
        (stamp("a", round=3), stamp("a", offset=7, occurred=9)),
    ],
)
def test_the_newer_of_two(older, newer):
    assert newest([older, newer]).event_id == newest([newer, older]).event_id == newer.event_id


@st.composite
def histories(draw):
    """Up to five outcomes: each job succeeds, and may be withdrawn and succeed again."""
    times, stamps = st.none() | st.integers(1, 3), []
    for job in range(draw(st.integers(1, 4))):
        place = draw(st.sampled_from([None, "1", "2", "10", "x"])), draw(times), draw(times), job
        stamps += [stamp(str(job), *place, 1 + n // 2, n % 2 == 1) for n in range(draw(st.integers(1, 3)))]
    return stamps[:5]


@given(histories())
def test_every_order_ends_alike_though_only_the_contenders_are_kept(stamps):
    right = newest(stamps)
    assert not [
        s for s in stamps if {s.version, right.version} <= {"1", "2", "10"} and int(s.version) > int(right.version)
    ]
    for order in permutations(stamps):
        kept = []
        for each in order:
            kept = worth_keeping([*kept, each])
        assert newest(kept) == right
