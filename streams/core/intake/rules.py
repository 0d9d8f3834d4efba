"""A team's own rules, which override the built-in classification."""

import re
from collections.abc import Mapping
from typing import Any

from msgspec import Struct

from streams.core.calls import FailureClass
from streams.core.job import Job


class Rule(Struct, frozen=True, kw_only=True):
    """Every condition that is set must hold. Of a set of values, any one may."""

    error_codes: frozenset[str] | None = None
    error_message: re.Pattern[str] | None = None
    tenants: frozenset[str] | None = None
    providers: frozenset[str] | None = None
    metadata: dict[str, object] = {}

    failure_class: FailureClass | None = None
    tier: int | None = None
    priority: int | None = None
    discard: str | None = None

    def matches(self, job: Job, code: str | None, message: str, metadata: Mapping[str, Any]) -> bool:
        return (
            (self.error_codes is None or code in self.error_codes)
            and (self.tenants is None or job.tenant in self.tenants)
            and (self.providers is None or job.provider in self.providers)
            and _within(self.metadata, metadata)
            and (self.error_message is None or self.error_message.search(message) is not None)
        )


def _within(wanted: object, actual: object) -> bool:
    if isinstance(wanted, dict):
        return isinstance(actual, dict) and all(_within(value, actual.get(name)) for name, value in wanted.items())
    return wanted == actual
