import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streams.core.retry_after import parse_retry_after

NOW_S = 784111777.0  # Sun, 06 Nov 1994 08:49:37 GMT


@pytest.mark.parametrize(
    ("value", "seconds"),
    [
        (30, 30),
        (" 1.5 ", 1.5),
        ("-5", 0),
        ("Sun, 06 Nov 1994 08:50:37 GMT", 60),
        ("Sunday, 06-Nov-94 08:50:37 GMT", 60),
        ("Sun Nov  6 08:50:37 1994", 60),
        ("Sun, 06 Nov 1994 09:50:37 +0100", 60),
        ("Sat, 05 Nov 1994 08:50:37 GMT", 0),
    ],
)
def test_seconds_and_http_dates_are_read(value, seconds):
    assert parse_retry_after(value, NOW_S) == seconds


def test_a_malformed_hint_is_no_hint():
    malformed = [None, True, "", "soon", "nan", "inf", "1_0", "٣", "9" * 999, 10**999, math.inf, math.nan, [5]]
    malformed += ["Tue, 31 Nov 1994 08:50:37 GMT", "Sun, 06 Nov 1994 25:50:37 GMT", "Sun, 06 Nov 99999 08:50:37 GMT"]
    assert [value for value in malformed if parse_retry_after(value, NOW_S) is not None] == []


@given(st.text() | st.floats() | st.integers() | st.from_regex(r"\A-?\d{1,3} Nov \d{1,9} -?\d{1,3}:\d\d [+-]\d{1,9}\Z"))
def test_a_hint_is_never_negative_or_endless(value):
    seconds = parse_retry_after(value, NOW_S)
    assert seconds is None or 0 <= seconds < math.inf
