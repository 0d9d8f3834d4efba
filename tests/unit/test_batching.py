"""How much the classifier puts into one transaction."""

from types import SimpleNamespace

from hypothesis import given
from hypothesis import strategies as st

from streams.classifier.agent import _for_transactions
from streams.classifier.batching import counts_that_fit
from streams.classifier.router import Routed
from streams.core.flow.byte_limit import FIRST_LIMIT_BYTES, MAX_LIMIT_BYTES, ByteLimit

TIMEOUT_S = 10
sizes = st.integers(1, 1_000_000)


@given(st.lists(st.lists(sizes, min_size=1), min_size=1), st.integers(0, MAX_LIMIT_BYTES))
def test_a_transaction_is_within_the_limit_or_is_one_record(queues, limit):
    counts = counts_that_fit(queues, limit)

    taken = [size for queue, count in zip(queues, counts, strict=True) for size in queue[:count]]
    assert counts[0] >= 1
    assert sum(taken) <= limit or len(taken) == 1


def test_small_records_do_not_wait_for_the_large_ones_of_another_partition():
    assert counts_that_fit([[600, 600, 600], [1] * 100, []], 1000) == [1, 100, 0]


@given(st.lists(sizes, min_size=1, max_size=200), st.floats(1, 100))
def test_everything_gets_through_a_link_that_can_carry_the_largest_record(waiting, spare):
    bytes_per_s = (max(waiting) + 1) * spare / TIMEOUT_S
    limit, failures_in_a_row = ByteLimit(TIMEOUT_S), 0
    while waiting:
        [count] = counts_that_fit([waiting], limit.bytes)
        size = sum(waiting[:count])
        if size / bytes_per_s < TIMEOUT_S:
            limit.committed(size, size / bytes_per_s)
            waiting, failures_in_a_row = waiting[count:], 0
        else:
            limit.failed(size)
            failures_in_a_row += 1
            assert limit.bytes < size
            assert failures_in_a_row < 6


def test_the_limit_comes_back_after_an_outage_but_not_on_a_link_that_is_busy():
    limit = ByteLimit(TIMEOUT_S)
    limit.failed(0)
    limit.committed(FIRST_LIMIT_BYTES, TIMEOUT_S / 2)
    assert limit.bytes == FIRST_LIMIT_BYTES

    limit.failed(1000)
    for _ in range(13):
        limit.committed(max(1000, limit.bytes), 0.01)
    assert limit.bytes == MAX_LIMIT_BYTES


def test_a_record_s_targets_commit_together_unless_they_are_too_much_for_one_transaction():
    def pieces(size):
        target = Routed(SimpleNamespace(audit="audit"), [("tier", b"x" * size, b"key", 0, None)])
        return [(piece.offset, piece.size, len(piece.audits)) for piece in _for_transactions(7, [target] * 3)]

    assert pieces(1000) == [(7, 3000, 3)]
    assert pieces(900_000) == [(7, 900_000, 1)] * 3
