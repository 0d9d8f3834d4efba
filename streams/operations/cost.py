"""What translating some jobs would cost, at the configured prices."""

from collections import Counter
from collections.abc import Mapping
from typing import TYPE_CHECKING

from streams.config.settings import Settings
from streams.core.job import Job
from streams.operations.scratch import scratch
from streams.wording import counted, priced

if TYPE_CHECKING:
    from streams.operations.segments import SegmentForecast


def total_cost(settings: Settings, characters: Mapping[str, int]) -> float | None:
    """Of so many characters on each provider. None unless each of those providers has a price."""
    providers = settings.policy().providers if settings.providers else {}
    costs = [providers[name].cost(count) if name in providers else None for name, count in characters.items()]
    return None if None in costs else round(sum(cost or 0.0 for cost in costs), 6)


class Bill:
    """What one worker would send for some jobs, if no call fails and its memory starts empty.

    A document's characters are not known until it is parsed.
    """

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._paid, self._repeated = Counter[str](), Counter[str]()  # characters, by provider
        self._seen = scratch("CREATE TABLE seen (digest TEXT PRIMARY KEY) WITHOUT ROWID")
        self._forecast: SegmentForecast | None = None
        self.documents = 0

    def add(self, job: Job, *, fresh: bool = False) -> list[int]:
        """Returns the lengths of the segments that are paid for. A `fresh` job bypasses the memory."""
        if job.document is not None or job.provider not in self._settings.providers:
            self.documents += job.document is not None
            self.add_unknown(job.provider, len(job.text))
            return []
        if self._forecast is None:
            from streams.operations.segments import SegmentForecast  # slow to load

            self._forecast = SegmentForecast(self._settings)
        segments = self._forecast.segments(job, fresh=fresh)
        remembers, paid = self._settings.memory.enabled and not fresh, []
        for digest, length in segments:
            if remembers and not self._is_first(digest):
                self._repeated[job.provider] += length
            else:
                paid.append(length)
        self._paid[job.provider] += sum(paid)
        return paid

    def add_unknown(self, provider: str, characters: int) -> None:
        """For a job of which only the length is known."""
        self._paid[provider] += characters

    def _is_first(self, digest: str) -> bool:
        return bool(self._seen.execute("INSERT OR IGNORE INTO seen VALUES (?)", (digest,)).rowcount)

    @property
    def characters(self) -> int:
        return self._paid.total()

    @property
    def repeated_characters(self) -> int:
        return self._repeated.total()

    @property
    def cost(self) -> float | None:
        return total_cost(self._settings, self._paid)

    def about_repeats(self) -> str:
        """For a person, after the price. Empty if nothing repeats."""
        if not self.repeated_characters:
            return ""
        most = self._paid + self._repeated
        return (
            f"The price leaves out {counted(self.repeated_characters, 'character')} of repeated text, which one worker "
            "pays for only once. With several workers, each may pay for it once: "
            f"at the very most {priced(most.total(), total_cost(self._settings, most) or None)}."
        )

    def close(self) -> None:
        """The sums can still be read."""
        self._seen.close()
