"""What translating some jobs would cost, at the configured prices."""

from collections.abc import Mapping

from streams.config.settings import Settings
from streams.core.job import Job


def total_cost(settings: Settings, characters: Mapping[str, int]) -> float | None:
    """Of so many characters on each provider. None unless each of those providers has a price."""
    providers = settings.policy().providers if settings.providers else {}
    costs = [providers[name].cost(count) if name in providers else None for name, count in characters.items()]
    return None if None in costs else round(sum(cost or 0.0 for cost in costs), 6)


class Bill:
    """The characters of some jobs, by provider. A document's are not known until it is parsed."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.by_provider: dict[str, int] = {}
        self.documents = 0

    def add(self, job: Job) -> None:
        self.by_provider[job.provider] = self.by_provider.get(job.provider, 0) + len(job.text)
        self.documents += job.document is not None

    @property
    def characters(self) -> int:
        return sum(self.by_provider.values())

    @property
    def cost(self) -> float | None:
        return total_cost(self._settings, self.by_provider)
