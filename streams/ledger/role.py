"""`run --role ledger`: keep the ledger current and pruned, and send the notifications."""

import threading
from concurrent.futures import ThreadPoolExecutor

from streams.config.settings import Settings
from streams.errors import ConfigError, RetranslateError
from streams.ledger import notify
from streams.ledger.ledger import Ledger
from streams.logs import log

_RETRY_S = 5.0


def run(settings: Settings, stop: threading.Event) -> None:
    """Returns once `stop` is set. An outage is waited out, since it must not end a worker in the same process."""
    ledger = _open(settings, stop)
    if ledger is None:
        return
    with ledger, ThreadPoolExecutor(1, "notify") as thread:
        notifier = None
        if settings.notify and settings.notify.webhook:
            notifier = thread.submit(notify.run, ledger, settings.notify, stop)
            notifier.add_done_callback(lambda _: stop.set())
        try:
            ledger.follow(stop)
        finally:
            stop.set()
    if notifier:
        notifier.result()


def _open(settings: Settings, stop: threading.Event) -> Ledger | None:
    while not stop.is_set():
        try:
            return Ledger(settings)
        except ConfigError:
            raise
        except RetranslateError as error:
            log.warning("the ledger cannot be opened; waiting for it", problem=str(error))
            stop.wait(_RETRY_S)
    return None
