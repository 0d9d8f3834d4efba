"""The `[[rules]]` tables."""

from collections.abc import Sequence
from typing import Annotated, Any

import regex
from msgspec import Meta, field

from streams.config.values import Duration, Section
from streams.core.calls import FailureClass
from streams.core.intake.hints import MAX_PRIORITY
from streams.core.intake.rules import Rule

_Values = str | int | list[str | int] | None


class Match(Section, frozen=True, kw_only=True):
    error_code: _Values = None
    error_message: str | None = None
    tenant: _Values = None
    provider: _Values = None
    metadata: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        try:
            regex.compile(self.error_message or "")
        except regex.error as error:
            raise ValueError(f"error_message is not a regular expression: {error}") from None


class RuleSettings(Section, frozen=True, kw_only=True):
    match: Match
    failure_class: FailureClass | None = field(default=None, name="class")
    tier: str | None = None
    priority: Annotated[int, Meta(ge=-MAX_PRIORITY, le=MAX_PRIORITY)] | None = None
    discard: Annotated[str, Meta(min_length=1, max_length=1000)] | None = None

    def __post_init__(self) -> None:
        if (self.failure_class, self.tier, self.priority, self.discard) == (None, None, None, None):
            raise ValueError("a rule needs class, tier, priority or discard")
        if self.tier and self.failure_class in ("permanent", "review"):
            raise ValueError(f"a job of class {self.failure_class} goes to no tier")

    def rule(self, tiers: Sequence[Duration]) -> Rule:
        names = [tier.text for tier in tiers]
        tier = self.tier and self.tier.removeprefix("retry-")
        if tier is not None and tier not in names:
            raise ValueError(f"a rule names the tier {tier!r}, but retry.tiers has {', '.join(names)}")
        match = self.match
        return Rule(
            error_codes=_any_of(match.error_code),
            error_message=regex.compile(match.error_message) if match.error_message else None,
            tenants=_any_of(match.tenant),
            providers=_any_of(match.provider),
            metadata=match.metadata,
            failure_class=self.failure_class,
            tier=None if tier is None else names.index(tier),
            priority=self.priority,
            discard=self.discard,
        )


def _any_of(values: _Values) -> frozenset[str] | None:
    return None if values is None else frozenset(map(str, values if isinstance(values, list) else [values]))
