"""The configuration and the topics, in the form that the engine takes them."""

from collections.abc import Mapping
from math import inf

from streams.config.settings import Settings
from streams.core.engine.settings import EngineSettings, InputTopic, ProviderRules, Rates
from streams.core.events import OUTCOMES
from streams.core.text.protection.mask import Masker
from streams.kafka import clients
from streams.kafka.topology import CONTROL, Topology
from streams.providers.client import Provider


def engine_settings(
    settings: Settings, topology: Topology, providers: Mapping[str, Provider], masker: Masker
) -> EngineSettings:
    policy, masking, name = settings.policy(), settings.masking, settings.topics.name
    fallbacks = {name for provider in providers.values() for name in provider.settings.fallback}
    return EngineSettings(
        policy=policy,
        providers={key: _rules(provider, is_fallback=key in fallbacks) for key, provider in providers.items()},
        masker=masker,
        has_masking=bool(masking.kinds or masking.patterns or masking.deny),
        partitions=topology.partitions,
        control=InputTopic(name(CONTROL), topology.ids[CONTROL]),
        tiers=tuple(InputTopic(name(tier.name), topology.ids[tier.name], tier.delay_ms) for tier in policy.tiers),
        outcomes={topic: name(topic) for topic in OUTCOMES},
        max_backlog=settings.worker.max_backlog,
        ageing_s=settings.retry.priority_ageing,
        drain_s=settings.drain_s(),
        lease_s=clients.session_timeout_s(settings) / 2,
        transaction_timeout_s=clients.transaction_timeout_s(settings),
        document_concurrency=settings.documents.concurrency,
        document_timeout_s=settings.documents.timeout,
        has_memory=settings.memory.enabled,
    )


def _rules(provider: Provider, *, is_fallback: bool) -> ProviderRules:
    own = provider.settings
    for_cost = own.daily_cost and round(own.daily_cost * 1_000_000 / (own.price_per_million_chars or 0), 6)
    daily = min(own.daily_characters or inf, for_cost or inf)
    return ProviderRules(
        limits=provider.limits,
        concurrency=own.concurrency,
        timeout_s=own.timeout,
        protects_placeholders=own.protects_placeholders,
        reuse_producer_key=own.reuse_producer_key,
        rates=Rates(own.requests_per_second, own.characters_per_second),
        tenant_rates=Rates(own.tenant_requests_per_second, own.tenant_characters_per_second),
        daily_characters=None if daily == inf else int(daily),
        fallback=tuple(own.fallback),
        fallback_after_s=own.fallback_after,
        is_fallback=is_fallback,
        identity=provider,
    )
