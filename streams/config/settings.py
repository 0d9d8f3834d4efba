"""The whole configuration, section by section."""

import re
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from msgspec import Meta, field
from platformdirs import user_cache_path, user_data_path

from streams.config.console import ConsoleSettings
from streams.config.documents import DocumentSettings
from streams.config.input import InputSettings
from streams.config.kafka import passed_through
from streams.config.ledger import LedgerSettings, NotifySettings
from streams.config.monitoring import LogSettings, MetricsSettings
from streams.config.providers import ProviderSettings, check_fallbacks
from streams.config.registry import RegistrySettings
from streams.config.rules import RuleSettings
from streams.config.sink import SinkSettings
from streams.config.terms import TermSettings
from streams.config.values import Count, Duration, Section
from streams.core import keys
from streams.core.intake.rules import Rule
from streams.core.policy import Policy, ProviderFacts, Tier
from streams.errors import ConfigError

if TYPE_CHECKING:
    from streams.core.text.protection.mask import Masker


class TopicSettings(Section, frozen=True, kw_only=True):
    prefix: str = "translation."
    partitions: Annotated[int, Meta(ge=1, le=10_000)] = 12
    format: Literal["avro", "json"] = "avro"
    failures: str | None = None  # a full topic name, in place of <prefix>failures
    settings: dict[str, dict[str, str | bool | int | float]] = field(default_factory=dict)  # for `setup`, by topic

    def __post_init__(self) -> None:
        for key, name in (("prefix", self.prefix), ("failures", self.failures or "")):
            if not re.fullmatch(r"[A-Za-z0-9._-]{0,200}", name):
                raise ValueError(f"{key} may hold at most 200 letters, digits, dots, hyphens and underscores")

    def name(self, short: str) -> str:
        """The full name of a topic or a group."""
        return self.failures if short == "failures" and self.failures else self.prefix + short


class RetrySettings(Section, frozen=True, kw_only=True):
    tiers: tuple[Duration, ...] = (Duration("5s"), Duration("1m"), Duration("10m"))
    max_attempts: Count = 3
    max_interruptions: Annotated[int, Meta(ge=0)] = 5
    max_age: Duration = Duration("3d")
    dedupe_window: Duration = Duration("30d")
    priority_ageing: Duration = Duration("1h")

    def __post_init__(self) -> None:
        if not self.tiers or any(shorter >= longer for shorter, longer in pairwise(self.tiers)):
            raise ValueError("tiers must list at least one delay, each longer than the one before")
        if self.max_age <= self.tiers[0]:
            raise ValueError("max_age must be longer than the first tier")

    @property
    def tier_names(self) -> list[str]:
        return [f"retry-{tier.text}" for tier in self.tiers]


class WorkerSettings(Section, frozen=True, kw_only=True):
    max_backlog: Count = 1_000_000
    drain: Duration | None = None


class MaskingSettings(Section, frozen=True, kw_only=True):
    kinds: tuple[Literal["email", "phone", "card"], ...] = ()
    patterns: tuple[str, ...] = ()
    deny: tuple[str, ...] = ()


class MemorySettings(Section, frozen=True, kw_only=True):
    enabled: bool = True


class StateSettings(Section, frozen=True, kw_only=True):
    dir: str | None = None


class Settings(Section, frozen=True, kw_only=True):
    kafka: dict[str, str | bool | int | float] = field(default_factory=dict)
    topics: TopicSettings = TopicSettings()
    retry: RetrySettings = RetrySettings()
    rules: tuple[RuleSettings, ...] = ()
    providers: dict[str, ProviderSettings] = field(default_factory=dict)
    worker: WorkerSettings = WorkerSettings()
    masking: MaskingSettings = MaskingSettings()
    terms: TermSettings = TermSettings()
    memory: MemorySettings = MemorySettings()
    documents: DocumentSettings = field(default_factory=DocumentSettings)
    input: InputSettings = field(default_factory=InputSettings)
    registry: RegistrySettings | None = None
    ledger: LedgerSettings | None = None
    notify: NotifySettings | None = None
    sink: SinkSettings | None = None
    console: ConsoleSettings = field(default_factory=ConsoleSettings)
    state: StateSettings = StateSettings()
    metrics: MetricsSettings = field(default_factory=MetricsSettings)
    log: LogSettings = field(default_factory=LogSettings)

    def __post_init__(self) -> None:
        self.kafka_properties()
        self.classifier_rules()
        check_fallbacks(self.providers)

    def kafka_properties(self) -> dict[str, str]:
        return passed_through(self.kafka)

    def classifier_rules(self) -> list[Rule]:
        return [rule.rule(self.retry.tiers) for rule in self.rules]

    def masker(self) -> "Masker":
        """Reads the file of terms."""
        from streams.core.text.protection.mask import Masker  # its patterns are slow to compile

        masking, terms = self.masking, self.terms.read(self._mapped_tags())
        if terms and self.documents.route == "remote":
            raise ConfigError('[terms] cannot be kept in an uploaded file: set `route = "local"` under [documents].')
        try:
            return Masker(masking.kinds, masking.patterns, masking.deny, terms)
        except ValueError as error:
            raise ConfigError(f"Invalid configuration at masking: {error}.") from None

    def _mapped_tags(self) -> frozenset[str]:
        return frozenset(
            keys.language(tag)
            for provider in self.providers.values()
            for tag in (*provider.source_languages, *provider.target_languages)
        )

    def drain_s(self) -> float:
        """By default long enough for any call to reach its deadline, and for its answer to be committed."""
        return self.worker.drain or max(provider.timeout for provider in self.providers.values()) + 10

    def state_dir(self) -> Path:
        """This pipeline's own folder, so that pipelines with different prefixes can share `state.dir`."""
        root = Path(self.state.dir).expanduser() if self.state.dir else user_cache_path("retranslate") / "state"
        return root / (self.topics.prefix.strip(".") or "_")

    def data_dir(self) -> Path:
        """For what cannot be rebuilt, and so must not be in a folder that cleaners empty."""
        return self.state_dir() if self.state.dir else user_data_path("retranslate") / self.state_dir().name

    def _default_provider(self) -> str:
        """So that a team can add a fallback without having its producers name a provider."""
        own = self.providers.keys() - {name for provider in self.providers.values() for name in provider.fallback}
        return own.pop() if len(own) == 1 and "default" not in self.providers else "default"

    def provider_facts(self) -> dict[str, ProviderFacts]:
        uploads = self.documents.route == "remote"
        return {name: provider.facts(uploads_documents=uploads) for name, provider in self.providers.items()}

    def policy(self) -> Policy:
        if not self.providers:
            raise ConfigError('No provider is configured: add [providers.default] with a kind, such as kind = "http".')
        retry = self.retry
        return Policy(
            tiers=tuple(Tier(name, tier.ms) for name, tier in zip(retry.tier_names, retry.tiers, strict=True)),
            max_attempts=retry.max_attempts,
            max_interruptions=retry.max_interruptions,
            max_age_ms=retry.max_age.ms,
            dedupe_window_ms=retry.dedupe_window.ms,
            document_budget_ms=self.documents.budget.ms,
            providers=self.provider_facts(),
            default_provider=self._default_provider(),
            with_fallback=frozenset(name for name, provider in self.providers.items() if provider.fallback),
            mapped_tags=self._mapped_tags(),
        )
