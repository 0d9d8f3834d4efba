"""Following an import's jobs until each has ended."""

import threading
from collections import Counter
from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor, wait
from time import monotonic

from streams.ledger.filters import UNFINISHED
from streams.ledger.ledger import Ledger
from streams.ledger.queries import jobs
from streams.operations.importing.snapshots import Snapshot

_POLL_S = 0.25


def progress(ledger: Ledger, snapshot: Snapshot) -> Generator[tuple[Counter[str], int], None, None]:
    """Again and again: how many jobs have ended in each status, and how many are left. The last has none left.

    The jobs are those that it sent, and those that it left out because they were under way.
    """
    left = {entry.job_key: entry.round for entry in snapshot.entries() if entry.job_key and entry.is_under_way}
    ended, stop = Counter[str](), threading.Event()
    with ThreadPoolExecutor(1, "ledger") as thread:
        try:
            follower = thread.submit(ledger.follow, stop)  # Ctrl-C can come in here, with the thread already running
            while True:
                began = monotonic()
                for key, job in jobs.known(ledger, list(left)).items():
                    if job.status not in UNFINISHED and not (job.status == "dlq" and job.round < left[key]):
                        ended[job.status] += 1
                        del left[key]
                yield ended, len(left)
                if not left:
                    return
                # A long list is asked for less often, so that the ledger has the time to read on.
                if wait([follower], max(_POLL_S, 4 * (monotonic() - began))).done:
                    follower.result()
        finally:
            stop.set()
