"""All that an engine is told at its start, or at a reload."""

from msgspec import Struct

from streams.core.calls import Limits
from streams.core.events import Outcome
from streams.core.policy import Policy
from streams.core.text.protection.mask import Masker


class Rates(Struct, frozen=True):
    """For the whole fleet, a second. None is no limit."""

    requests: float | None = None
    characters: float | None = None


class ProviderRules(Struct, frozen=True, kw_only=True):
    limits: Limits
    concurrency: int
    timeout_s: float
    protects_placeholders: bool = False
    reuse_producer_key: bool = False
    rates: Rates = Rates()
    tenant_rates: Rates = Rates()
    daily_characters: int | None = None
    fallback: tuple[str, ...] = ()
    fallback_after_s: float = 60.0
    is_fallback: bool = False  # of any other provider
    identity: object = None  # changes with its address, key, model or any other setting that the rules do not show

    @property
    def is_in_failover(self) -> bool:
        return self.is_fallback or bool(self.fallback)


class InputTopic(Struct, frozen=True):
    name: str
    id: str  # what its applied offset is stored under, so that a topic that is created anew is read from its start
    delay_ms: int = 0


class EngineSettings(Struct, kw_only=True):
    """Topics have their full names. Only `reload` changes it, between two rounds of work."""

    policy: Policy
    providers: dict[str, ProviderRules]
    masker: Masker
    has_masking: bool
    partitions: int
    control: InputTopic
    tiers: tuple[InputTopic, ...]
    outcomes: dict[Outcome, str]
    max_backlog: int
    ageing_s: float
    drain_s: float
    lease_s: float  # for how long a commit shows that this worker has not been replaced
    transaction_timeout_s: float
    document_concurrency: int
    document_timeout_s: float
    has_memory: bool
    long_text_chars: int = 20_000  # from here on, planning a text is too slow for the loop
    earlier_masker: Masker | None = None  # that segments may have been paid for under

    def reload(self, new: "EngineSettings") -> None:
        if new.masker is not self.masker:
            self.earlier_masker, self.masker, self.has_masking = self.masker, new.masker, new.has_masking
        self.policy, self.providers = new.policy, new.providers
