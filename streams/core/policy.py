"""The settings that decisions depend on."""

from functools import cached_property

from msgspec import Struct, json
from msgspec.structs import replace

from streams.core.calls import NO_OPTIONS, Options
from streams.core.job import Job
from streams.core.options import Override, for_audit, merged, options_set
from streams.core.row import DOCUMENT, Lane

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


class ProviderFacts(Struct, frozen=True, dict=True):
    kind: str
    model: str | None = None
    parameters: str | None = None  # a JSON object: what shapes every translation, besides the options
    service: str = ""  # a hash of where its calls go and how they name languages, which no audit shows
    price_per_million_chars: float | None = None
    options: Options = NO_OPTIONS
    overrides: tuple[Override, ...] = ()
    takes: frozenset[str] = frozenset()  # the names of the options that can be sent
    glossary_needs_source: bool = False
    uploads_documents: bool = False  # whole, to an API that takes no context

    def options_for(self, lane: Lane, own: Options | None, *, moved: bool = False) -> ChosenOptions:
        """`own` are the options of the job's event. `moved` means that the event named another provider."""
        chosen = self._by_default
        for override, its_choice in self._by_override:
            if override.fits(lane):
                chosen = its_choice
                break
        if own is None and (lane.language_from or chosen.options.glossary is None):
            return chosen
        asked = options_set(own or NO_OPTIONS)
        left_out = {name: why for name in asked if (why := self._why_not(name, lane, moved))}
        options = merged(chosen.options, Options(**{name: asked[name] for name in asked if name not in left_out}))
        if options.glossary and self.glossary_needs_source and not lane.language_from:
            left_out["glossary"] = "a glossary needs language_from"
            options = replace(options, glossary=None)
        note = " ".join(f"The option {name} was not sent: {why}." for name, why in left_out.items())
        return self._choice(options, note or None)

    def _why_not(self, name: str, lane: Lane, moved: bool) -> str | None:
        if name not in self.takes:
            return "`body` has no place for it" if self.kind == "custom" else f"this {self.kind} API has none"
        if name == "glossary" and moved:
            return "its id belongs to another provider"
        if name == "context" and self.uploads_documents and lane.format == DOCUMENT:
            return "the document API has none"
        return None

    @cached_property
    def _by_default(self) -> ChosenOptions:
        return self._choice(self.options)

    @cached_property
    def _by_override(self) -> list[tuple[Override, ChosenOptions]]:
        return [(override, self._choice(merged(self.options, override.options))) for override in self.overrides]

    def _choice(self, options: Options, note: str | None = None) -> ChosenOptions:
        if options == NO_OPTIONS:
            return ChosenOptions(NO_OPTIONS, self.model, self.parameters, note)
        parameters = json.encode(json.decode(self.parameters or "{}") | for_audit(options)).decode()
        return ChosenOptions(options, options.model or self.model, parameters, note)

    def cost(self, characters: int) -> float | None:
        price = self.price_per_million_chars
        return None if price is None else characters * price / 1_000_000


_UNKNOWN = ProviderFacts("")


class Policy(Struct, frozen=True, kw_only=True):
    tiers: tuple[Tier, ...]
    max_attempts: int
    max_interruptions: int
    max_age_ms: int
    dedupe_window_ms: int
    document_budget_ms: int
    providers: dict[str, ProviderFacts]
    default_provider: str = "default"  # of an event that names none
    mapped_tags: frozenset[str] = frozenset()  # the keys of every `source_languages` and `target_languages`
    with_fallback: frozenset[str] = frozenset()  # the providers that name one

    def provider(self, name: str) -> ProviderFacts:
        """A job can outlive its provider's table."""
        return self.providers.get(name, _UNKNOWN)

    def options_for(self, provider: str, lane: Lane, job: Job) -> ChosenOptions:
        """At the provider that the job's event named, or at any other."""
        return self.provider(provider).options_for(
            lane, job.options, moved=provider != (job.moved_from or job.provider)
        )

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
