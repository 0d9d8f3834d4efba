import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streams.core.attempt_status import AttemptStatus, decide

JUST_BEFORE = math.nextafter(10, 0)
times = st.floats(allow_nan=False, allow_infinity=False)


@pytest.mark.parametrize(
    ("now", "done", "valid", "expected"),
    [
        pytest.param(JUST_BEFORE, False, False, AttemptStatus.PROCESSING, id="at work"),
        pytest.param(
            JUST_BEFORE, False, True, AttemptStatus.PROCESSING, id="a file that looks whole while work goes on"
        ),
        pytest.param(JUST_BEFORE, True, False, AttemptStatus.INVALID_ARTIFACT, id="done and unsound"),
        pytest.param(JUST_BEFORE, True, True, AttemptStatus.VERIFIED, id="done in the last instant"),
        pytest.param(10, False, False, AttemptStatus.TIMED_OUT, id="at work exactly at the deadline"),
        pytest.param(10, True, True, AttemptStatus.TIMED_OUT, id="valid exactly at the deadline"),
        pytest.param(11, True, True, AttemptStatus.TIMED_OUT, id="valid and late"),
        pytest.param(11, True, False, AttemptStatus.TIMED_OUT, id="unsound and late"),
    ],
)
def test_the_four_verdicts_at_their_boundaries(now, done, valid, expected):
    assert decide(now=now, deadline=10, worker_done=done, artifact_valid=valid) is expected


@given(times, times, st.booleans(), st.booleans())
def test_only_finished_valid_work_before_the_deadline_is_verified(now, deadline, done, valid):
    verdict = decide(now=now, deadline=deadline, worker_done=done, artifact_valid=valid)
    assert (verdict is AttemptStatus.VERIFIED) == (done and valid and now < deadline)
