"""The worker's providers, and their replacement at a reload."""

import asyncio
from collections.abc import Mapping

from streams.config.settings import Settings
from streams.providers.client import Provider
from streams.worker.tasks import Tasks

_GRACE_S = 60.0  # for a document attempt to stop after its deadline


def build(settings: Settings, old: Mapping[str, Provider]) -> dict[str, Provider]:
    """One whose table has not changed is kept, with its connections."""
    return {
        name: old[name] if name in old and old[name].settings == table else Provider(name, table)
        for name, table in settings.providers.items()
    }


class Providers:
    def __init__(self, first: dict[str, Provider], document_timeout_s: float, tasks: Tasks) -> None:
        self.current = first
        self._document_timeout_s, self._tasks = document_timeout_s, tasks
        self._replaced: list[Provider] = []  # until their calls and document attempts must have ended

    def replace(self, new: Mapping[str, Provider]) -> None:
        for name, provider in self.current.items():
            if provider is not new[name]:
                self._replaced.append(provider)
                self._tasks.spawn(self._close_later(provider))
        self.current.update(new)

    async def close(self) -> None:
        for provider in (*self.current.values(), *self._replaced):
            await provider.aclose()

    async def _close_later(self, provider: Provider) -> None:
        await asyncio.sleep(provider.settings.timeout + self._document_timeout_s + _GRACE_S)
        self._replaced.remove(provider)
        await provider.aclose()
