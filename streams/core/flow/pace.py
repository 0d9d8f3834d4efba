"""How long to gather work between two transactions.

A transaction costs the broker a request and a marker for each partition that it touches, however little it holds. Sent
one after another under load, they take more CPU than the jobs do.
"""

_GAP_S_A_RECORD = 0.002  # so the gap grows above 500 records a second, and below that there is hardly any


def commit_gap_s(records: int, most_s: float) -> float:
    """From the start of a transaction of so many records to the start of the next."""
    return min(most_s, records * _GAP_S_A_RECORD)
