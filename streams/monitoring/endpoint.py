"""/metrics, /healthz and /readyz, on threads of their own so that they answer while a loop is stuck."""

import errno
import socket
import sys
import threading
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from itertools import accumulate
from socketserver import ThreadingTCPServer
from typing import Any
from urllib.parse import urlsplit

from prometheus_client import CollectorRegistry, MetricsHandler, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.metrics_core import Metric as Family
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from streams.config.monitoring import MetricsSettings
from streams.errors import ConfigError
from streams.logs import log
from streams.monitoring import catalogue
from streams.monitoring.catalogue import Metric
from streams.monitoring.health import Probes
from streams.monitoring.tally import Sample
from streams.version import __version__

DEFAULT_PORTS = 10  # tried in turn, so that several processes on one machine need no configuration
MAX_CONNECTIONS = 32
_SILENCE_S = 5.0


class Exporter(Collector):
    """The metrics of the roles that this process runs."""

    def __init__(self, roles: Collection[str], sources: list[Callable[[], Iterable[Sample]]]) -> None:
        self._roles, self._sources = {*roles, "any"}, sources

    def collect(self) -> Iterator[Family]:
        series: dict[Metric, list[Sample]] = defaultdict(list)
        series[catalogue.INFO].append((catalogue.INFO, (__version__,), 1))
        for source in self._sources:
            for sample in source():
                series[sample[0]].append(sample)
        return (_family(metric, series[metric]) for metric in catalogue.METRICS if metric.role in self._roles)


def _family(metric: Metric, samples: list[Sample]) -> Family:
    kinds = {"counter": CounterMetricFamily, "gauge": GaugeMetricFamily, "histogram": HistogramMetricFamily}
    family: Any = kinds[metric.kind](catalogue.PREFIX + metric.name, metric.meaning, labels=metric.labels)
    bounds = [*map(floatToGoString, metric.buckets), "+Inf"]
    for _, labels, value in samples:
        if isinstance(value, list):
            family.add_metric(labels, list(zip(bounds, accumulate(value[:-1]), strict=True)), value[-1])
        else:
            family.add_metric(labels, value)
    return family  # type: ignore[no-any-return]


class _Handler(MetricsHandler):
    server: "_Server"
    timeout = _SILENCE_S

    def do_GET(self) -> None:
        path, health = urlsplit(self.path).path, self.server.health
        if path == "/metrics":
            self.registry = self.server.registry
            super().do_GET()
        elif path == "/healthz":
            self._answer_health("stalled", health.stalled())
        elif path == "/readyz":
            self._answer_health("not ready", health.unready())
        else:
            self._answer(404, "There is /metrics, /healthz and /readyz.")

    def _answer_health(self, problem: str, roles: list[str]) -> None:
        self._answer(*((503, f"{problem}: {', '.join(roles)}") if roles else (200, "ok")))

    def _answer(self, status: int, text: str) -> None:
        self.send_response(status)
        self.send_header("Content-Type", "text/plain; charset=utf-8")
        self.end_headers()
        self.wfile.write(f"{text}\n".encode())


class _Server(ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True
    request_queue_size = MAX_CONNECTIONS

    def __init__(self, host: str, port: int, health: Probes, registry: CollectorRegistry) -> None:
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        self.health, self.registry = health, registry
        self._places = threading.Semaphore(MAX_CONNECTIONS)
        super().__init__((host, port), _Handler)

    def verify_request(self, request: Any, client_address: Any) -> bool:
        return self._places.acquire(blocking=False)

    def process_request_thread(self, request: Any, client_address: Any) -> None:
        try:
            super().process_request_thread(request, client_address)
        finally:
            self._places.release()

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), OSError):  # a client that went away
            log.error("a request for metrics failed", exc_info=True)


@contextmanager
def serving(
    settings: MetricsSettings, health: Probes, exporter: Exporter, usage: Collector | None = None
) -> Iterator[int | None]:
    """Gives the port, or None if there is none to listen on. `usage` replaces this process's own CPU and memory."""
    registry = CollectorRegistry()
    registry.register(exporter)
    registry.register(usage or ProcessCollector(registry=None))
    server = _bind(settings, health, registry)
    if server is None:
        yield None
        return
    with server:
        threading.Thread(target=server.serve_forever, args=(0.25,), name="metrics", daemon=True).start()
        host, port = server.socket.getsockname()[:2]
        log.info("metrics served", host=host, port=port)
        try:
            yield port
        finally:
            server.shutdown()


def _bind(settings: MetricsSettings, health: Probes, registry: CollectorRegistry) -> _Server | None:
    address = settings.address()
    if address is None:
        return None
    host, first = address
    for port in range(first, first + DEFAULT_PORTS):
        try:
            return _Server(host, port, health, registry)
        except OSError as error:
            if settings.listen is not None:
                cause = (error.strerror or str(error)).lower()
                raise ConfigError(
                    f'Cannot serve metrics on {settings.listen} ({cause}): change metrics.listen, or set it to "".'
                ) from None
            if error.errno != errno.EADDRINUSE:
                break
    log.warning("metrics are off, since no default port is free: set metrics.listen")
    return None
