"""The engine's calls and probes, as requests to the providers."""

from collections.abc import Mapping
from time import monotonic

from streams.core.engine.effects import Probe, StartCall
from streams.core.engine.events import CallEnded, ProbeEnded
from streams.providers.client import Provider
from streams.worker.tasks import Tasks


class Caller:
    def __init__(self, providers: Mapping[str, Provider], tasks: Tasks) -> None:
        self._providers, self._tasks = providers, tasks

    async def call(self, start: StartCall) -> None:
        started_s = monotonic()
        result = await self._providers[start.provider].call(start.request)
        self._tasks.post(CallEnded(start.provider, start.call, result, monotonic() - started_s))

    async def probe(self, probe: Probe) -> None:
        self._tasks.post(ProbeEnded(probe.provider, await self._providers[probe.provider].probe()))

    async def close(self) -> None:
        for provider in self._providers.values():
            await provider.aclose()
