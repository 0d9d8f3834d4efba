"""The size of the DLQ, from the ledger. The topic cannot give it: a redrive or a discard removes no record."""

import threading
from typing import get_args

from streams.clock import now_ms
from streams.config.settings import Settings
from streams.core.job import Reason
from streams.errors import RetranslateError
from streams.ledger import tallies
from streams.ledger.ledger import Ledger
from streams.monitoring import catalogue
from streams.monitoring.tally import Sample


class LedgerGauges:
    """Reads the ledger's own sums when asked. A database that is away has no gauges; the role logs why."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._opened: Ledger | None = None
        self._opening = threading.Lock()

    def is_current(self) -> bool:
        try:
            return not self._ledger().freshness().stale
        except RetranslateError:
            return False

    def samples(self) -> list[Sample]:
        try:
            as_of_ms = self._ledger().freshness().as_of_ms
            with self._ledger().read() as connection:
                causes = tallies.counts(connection, "cause")
        except RetranslateError:
            return []
        if as_of_ms is None:  # it is still being filled, and would show too few
            return []
        sizes = dict.fromkeys(get_args(Reason), 0)
        for cause, count in causes.items():
            reason = cause.partition(" ")[0]
            sizes[reason] = sizes.get(reason, 0) + count
        return [
            (catalogue.LEDGER_AGE, (), max(0, now_ms() - as_of_ms) / 1000),
            *((catalogue.DLQ_JOBS, (reason,), size) for reason, size in sizes.items()),
        ]

    def _ledger(self) -> Ledger:
        with self._opening:
            self._opened = self._opened or Ledger(self._settings)
            return self._opened
