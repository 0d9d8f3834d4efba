"""The engine's calls and probes, as requests to the providers."""

from collections.abc import Mapping
from time import monotonic

from streams.core.engine.effects import Probe, StartCall
from streams.core.engine.events import CallEnded, ProbeEnded
from streams.providers.client import Provider
from streams.worker.tasks import Tasks


class Caller:
    """The provider is looked up as the effect comes, since a reload may replace it before the task starts."""

    def __init__(self, providers: Mapping[str, Provider], tasks: Tasks) -> None:
        self._providers, self._tasks = providers, tasks

    def call(self, start: StartCall) -> None:
        self._tasks.spawn(self._call(self._providers[start.provider], start))

    def probe(self, probe: Probe) -> None:
        self._tasks.spawn(self._probe(self._providers[probe.provider], probe))

    async def _call(self, provider: Provider, start: StartCall) -> None:
        started_s = monotonic()
        result = await provider.call(start.request)
        self._tasks.post(CallEnded(start.provider, start.call, result, monotonic() - started_s))

    async def _probe(self, provider: Provider, probe: Probe) -> None:
        self._tasks.post(ProbeEnded(probe.provider, await provider.probe(probe.request)))
