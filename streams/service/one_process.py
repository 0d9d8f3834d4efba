"""Plain `run`: every role in this process."""

import signal
from collections.abc import Callable, Collection
from contextlib import ExitStack

from streams import logs
from streams.config.settings import Settings
from streams.logs import log
from streams.service.roles import Roles
from streams.service.stopping import stop_on_signals


def serve(settings: Settings, names: Collection[str], engine: str, read_settings: Callable[[], Settings]) -> None:
    stop, hung_up = stop_on_signals(), list[int]()
    signal.signal(signal.SIGHUP, lambda number, _: hung_up.append(number))
    logs.guard()
    roles = Roles(settings, names)

    def reload_if_asked() -> None:
        if hung_up:
            hung_up.clear()
            roles.reload(read_settings)

    with ExitStack() as stack:
        if settings.metrics.address():
            from streams.monitoring.endpoint import Exporter, serving

            stack.enter_context(serving(settings.metrics, roles.health, Exporter(names, roles.sources)))
        roles.make(engine)
        roles.run(stop, reload_if_asked)
    log.info("stopped")
