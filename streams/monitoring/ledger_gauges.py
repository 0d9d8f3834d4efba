"""The gauges that only the ledger can give: health, and the size of the DLQ, whose topic keeps closed jobs too."""

import threading
from typing import get_args

from streams.clock import now_ms
from streams.config.settings import Settings
from streams.core.job import Reason
from streams.errors import RetranslateError
from streams.ledger import tallies
from streams.ledger.ledger import Ledger
from streams.ledger.queries import health
from streams.monitoring import catalogue
from streams.monitoring.tally import Sample

_ANSWER_S = 1.0


class LedgerGauges:
    """Reads the ledger's own sums when asked. With the database unreachable there are none; the role logs why."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._ledger: Ledger | None = None
        self._reading: threading.Thread | None = None
        self._starting = threading.Lock()
        self._answer: tuple[bool, list[Sample]] = False, []

    def is_current(self) -> bool:
        return self._ask()[0]

    def samples(self) -> list[Sample]:
        return self._ask()[1]

    def _ask(self) -> tuple[bool, list[Sample]]:
        """On a thread, one at a time: a database that hangs must not take the other roles' metrics with it."""
        with self._starting:
            if self._reading is None or not self._reading.is_alive():
                self._reading = threading.Thread(target=self._refresh, name="ledger gauges", daemon=True)
                self._reading.start()
            reading = self._reading
        reading.join(_ANSWER_S)
        return (False, []) if reading.is_alive() else self._answer

    def _refresh(self) -> None:
        try:
            self._answer = self._read()
        except RetranslateError:
            self._answer = False, []

    def _read(self) -> tuple[bool, list[Sample]]:
        ledger = self._ledger = self._ledger or Ledger(self._settings)
        freshness = ledger.freshness()
        if freshness.as_of_ms is None:  # it is still being filled, and would show too few
            return False, []
        sizes = dict.fromkeys(get_args(Reason), 0)
        with ledger.read() as connection:
            for cause, count in tallies.counts(connection, "cause").items():
                reason = cause.partition(" ")[0]
                sizes[reason] = sizes.get(reason, 0) + count
        state = health.health(ledger).state
        return not freshness.stale, [
            *((catalogue.HEALTH, (each,), each == state) for each in get_args(health.State)),
            (catalogue.LEDGER_AGE, (), max(0, now_ms() - freshness.as_of_ms) / 1000),
            *((catalogue.DLQ_JOBS, (reason,), size) for reason, size in sizes.items()),
        ]
