"""The settings that decisions depend on."""

from msgspec import Struct

from streams.core.calls import NO_OPTIONS, Options
from streams.core.row import Lane

MAX_JITTER = 0.2


class Tier(Struct, frozen=True):
    name: str
    delay_ms: int


class ChosenOptions(Struct, frozen=True, gc=False):
    """What one job is sent with, and how the audit tells it."""

    options: Options
    model: str | None
    parameters: str | None
    note: str | None = None


class ProviderFacts(Struct, frozen=True):
    kind: str
    model: str | None = None
    parameters: str | None = None
    price_per_million_chars: float | None = None

    def options_for(self, lane: Lane, own: Options | None) -> ChosenOptions:
        """`own` are the options of the job's event."""
        return ChosenOptions(own or NO_OPTIONS, self.model, self.parameters)

    def cost(self, characters: int) -> float | None:
        price = self.price_per_million_chars
        return None if price is None else characters * price / 1_000_000


class Policy(Struct, frozen=True, kw_only=True):
    tiers: tuple[Tier, ...]
    max_attempts: int
    max_interruptions: int
    max_age_ms: int
    dedupe_window_ms: int
    document_budget_ms: int
    providers: dict[str, ProviderFacts]
    mapped_tags: frozenset[str] = frozenset()  # the keys of every `source_languages` and `target_languages`

    def wait(self, tier: int, hint_s: float | None, now_ms: int, jitter: float) -> tuple[int, int]:
        """The first tier from `tier` on that is not earlier than the hint, and the due time.

        `jitter` is in [0, 1) and only ever adds. What the last tier cannot hold of a hint waits in the row.
        """
        hint_ms = int(min(hint_s * 1000 + 1, self.max_age_ms)) if hint_s else 0
        last = len(self.tiers) - 1
        tier = min(tier, last)
        while tier < last and self.tiers[tier].delay_ms < hint_ms - 1:
            tier += 1
        delay_ms = self.tiers[tier].delay_ms
        return tier, now_ms + max(delay_ms + int(delay_ms * MAX_JITTER * jitter), hint_ms)
