"""`run --role sink`: follow the outcomes, through outages of Kafka or the database."""

import threading
from contextlib import closing, suppress
from functools import cached_property
from time import monotonic

from confluent_kafka.admin import AdminClient

from streams.clock import now_ms
from streams.config.settings import Settings
from streams.errors import ConfigError, RetranslateError
from streams.kafka import clients
from streams.kafka.errors import explain_errors
from streams.logs import log
from streams.sink import reports
from streams.sink.reader import Reader, Record
from streams.sink.reports import Standing
from streams.sink.sink import NameInUse, Sink

STALE_AFTER_MS = 15_000

_REFRESH_EVERY_S = 2.0
_RETRY_S = 1.0
_FIRST_BATCH, _LARGEST_BATCH = 32, 1024
_LONG_TRANSACTION_S = 1.0  # the team's own writers wait for the rows that it has locked


class SinkRole:
    """Other threads may read its attributes, which ask no database."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.sink = Sink(settings)
        self.standing: Standing | None = None
        self.current_ms: int | None = None
        self._problem: RetranslateError | None = None
        self._batch = _FIRST_BATCH

    def is_ready(self) -> bool:
        """One that waits to take over is ready, or a rolling deploy would never stop the old one."""
        if self._problem:
            return isinstance(self._problem, NameInUse)
        return self.current_ms is not None and now_ms() - self.current_ms < STALE_AFTER_MS

    def run(self, stop: threading.Event) -> None:
        """Raises only a ConfigError: an outage must not end a worker in the same process."""
        with self.sink:
            while not stop.is_set():
                try:
                    with explain_errors("read the outcomes"), closing(Reader(self._settings, self._admin)) as reader:
                        self._follow(reader, stop)
                except ConfigError:
                    raise
                except RetranslateError as error:
                    if str(error) != str(self._problem):
                        log.warning("the sink is waiting", problem=str(error))
                    # A smaller transaction is less likely to meet the same deadlock.
                    self._problem, self._batch = error, max(1, self._batch // 2)
                    stop.wait(_RETRY_S)
            if self._problem is None and self.standing:
                with suppress(RetranslateError):
                    self.sink.leave()

    @cached_property
    def _admin(self) -> AdminClient:
        return clients.admin(self._settings)

    def _follow(self, reader: Reader, stop: threading.Event) -> None:
        """Returns early if the topics have been re-created, or have more partitions."""
        self.sink.start(reader.start)
        refresh_at, records = 0.0, list[Record]()
        while not stop.is_set():
            fetched = reader.fetch(0.2, self._batch)
            records += fetched
            arrivals = sum(record.arrival is not None for record in fetched)
            refreshes = monotonic() >= refresh_at or (self.current_ms is None and not reader.behind)
            if arrivals or (records and refreshes):  # positions alone are not worth a transaction each
                began_s = monotonic()
                self.sink.write(records)
                self._fit_batch(monotonic() - began_s, arrivals)
                records = []
            if self._problem and (arrivals or not reader.behind):
                log.info("the sink is writing again")
                self._problem = None
            if refreshes:
                current_ms = None if reader.behind else reader.ends_ms
                self.sink.show_life(current_ms)
                self.standing, self.current_ms = reports.standing(self.sink), current_ms or self.current_ms
                if reader.topics_have_changed():
                    log.warning("the outcome topics have changed; the sink reads what is new from its start")
                    return
                if not reader.behind:
                    reader.ask_ends()
                refresh_at = monotonic() + _REFRESH_EVERY_S

    def _fit_batch(self, took_s: float, arrivals: int) -> None:
        if took_s > _LONG_TRANSACTION_S:
            self._batch = max(1, self._batch // 2)
        elif took_s < _LONG_TRANSACTION_S / 2 and arrivals >= self._batch:
            self._batch = min(_LARGEST_BATCH, 2 * self._batch)
