"""A team's own rules, which override the built-in classification."""

from collections.abc import Mapping, Sequence
from typing import Any

import regex
from msgspec import Struct

from streams.core.calls import FailureClass
from streams.core.job import Job

PATTERN_TIMEOUT_S = 0.1  # for one pattern on one record


class Rule(Struct, frozen=True, kw_only=True):
    """Every condition that is set must hold. Of a set of values, any one may."""

    error_codes: frozenset[str] | None = None
    error_message: regex.Pattern[str] | None = None
    tenants: frozenset[str] | None = None
    providers: frozenset[str] | None = None
    metadata: dict[str, object] = {}

    failure_class: FailureClass | None = None
    tier: int | None = None
    priority: int | None = None
    discard: str | None = None


class RuleMatch(Struct, frozen=True, gc=False):
    rule: Rule = Rule()  # one that changes nothing, if none matched
    timed_out: tuple[int, ...] = ()  # the rules whose patterns did, counted from 1


_NO_MATCH = RuleMatch()


def first_match(
    rules: Sequence[Rule], job: Job, code: str | None, message: str, metadata: Mapping[str, Any]
) -> RuleMatch:
    """A pattern that runs out of time does not match, unless its rule keeps texts from the provider for a review."""
    timed_out: tuple[int, ...] = ()
    for number, rule in enumerate(rules, 1):
        if not (
            (rule.error_codes is None or code in rule.error_codes)
            and (rule.tenants is None or job.tenant in rule.tenants)
            and (rule.providers is None or job.provider in rule.providers)
            and _within(rule.metadata, metadata)
        ):
            continue
        try:
            # The limit is on the process's CPU time, so no other Python thread may run meanwhile.
            pattern = rule.error_message
            matches = pattern is None or bool(pattern.search(message, concurrent=False, timeout=PATTERN_TIMEOUT_S))
        except TimeoutError:
            timed_out += (number,)
            matches = rule.failure_class == "review" and not rule.discard
        if matches:
            return RuleMatch(rule, timed_out)
    return RuleMatch(timed_out=timed_out) if timed_out else _NO_MATCH


def _within(wanted: object, actual: object) -> bool:
    if isinstance(wanted, dict):
        return isinstance(actual, dict) and all(_within(value, actual.get(name)) for name, value in wanted.items())
    return wanted == actual
