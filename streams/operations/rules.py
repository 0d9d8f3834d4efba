"""The `[[rules]]` entry that would catch a group of dead letters as their events arrive, where one is safe."""

import json
from typing import Any

from msgspec import Struct
from msgspec.structs import replace
from sqlalchemy import ColumnElement, case, or_, select

from streams.core.error_codes import classify_error, is_teams_own
from streams.ledger.database import Database
from streams.ledger.filters import JobFilter
from streams.ledger.queries import dead_letters
from streams.ledger.queries.dead_letters import Group
from streams.ledger.queries.jobs import conditions
from streams.ledger.tables import jobs

MAX_GROUPS = 50
_MAX_VALUES = 20
_FINAL = ("permanent", "review")
_BEYOND_RULES = {
    "unreadable": "No rule can catch these: rules see only events that can be read.",
    "invalid": "No rule can mend these: the producer must.",
    "too_large": "No rule can catch these: rules do not look at sizes.",
    "withdrawn": "No rule can catch these: an operator withdrew them.",
}
_NOTHING_IN_COMMON = "No one rule catches these: their producers reported no error code, or too many."
_MAY_RECOVER = "No rule is offered: one on what the producers reported would also end jobs that recover."
_OTHERS_RECOVER = "No rule is offered: other jobs that were reported with this code have recovered, or still may."
_BUILT_IN = "No rule is needed: this code ends a job with no call already."
_WHAT_IT_DOES = (
    "No job in the ledger that it matches has recovered. It ends such events with no call. "
    'Put class = "transient" to try them, or discard = "why" to drop them.'
)

# A rule sees what the producer reported. A dead letter has that too, unless a call of ours has failed since.
_UNCALLED = (jobs.c.calls == 0) & (jobs.c.attempts == 0)
_UNAUDITED = or_(jobs.c.first_seen_ms.is_(None), jobs.c.reported_code == "other")
_CODE = case((_UNCALLED & _UNAUDITED, jobs.c.error_code), else_=jobs.c.reported_code)


class Cause(Struct, frozen=True):
    reason: str
    error_code: str
    jobs: int
    advice: str
    rule: str | None  # TOML
    note: str  # what the rule does, or why there is none


def summary(ledger: Database, where: JobFilter) -> list[Cause]:
    """Every group, largest first; the first MAX_GROUPS with their rules."""
    causes = []
    for number, group in enumerate(dead_letters.groups(ledger, where)):
        rule, note = _rule(ledger, where, group) if number < MAX_GROUPS else (None, "Filter on it to see its rule.")
        causes.append(Cause(group.reason, group.error_code, group.jobs, group.advice, rule, note))
    return causes


def _rule(ledger: Database, where: JobFilter, group: Group) -> tuple[str | None, str]:
    if group.reason in _BEYOND_RULES:
        return None, _BEYOND_RULES[group.reason]
    if group.reason not in _FINAL:
        return None, _MAY_RECOVER
    members = conditions(ledger, replace(where, reasons=(group.reason,), error_codes=(group.error_code,)), "dlq")
    with ledger.read() as connection:

        def distinct(column: ColumnElement[Any]) -> list[Any]:
            return list(connection.scalars(select(column).where(*members).distinct().limit(_MAX_VALUES + 1)))

        codes, providers, tenants = distinct(_CODE), distinct(jobs.c.provider), distinct(jobs.c.tenant)
        uncalled = all(distinct(_UNCALLED))
        if not all(codes) or not all(providers) or not 0 < len(codes) <= _MAX_VALUES:
            return None, _NOTHING_IN_COMMON
        if uncalled and all(classify_error(code, "") == group.reason for code in codes):
            return None, _BUILT_IN
        if not all(_may_end(code, group.reason, uncalled=uncalled) for code in codes):
            return None, _MAY_RECOVER
        match = {"error_code": codes, "provider": providers}
        caught = [_CODE.in_(codes)]  # on any provider, since a job that recovered may have moved
        if len(tenants) == 1 and tenants[0]:
            match["tenant"] = tenants
            caught.append(jobs.c.tenant == tenants[0])
        # Over the whole ledger, whatever the filter: the rule would apply to all of it.
        ended_so = (jobs.c.status == "dlq") & (jobs.c.reason == group.reason) | (jobs.c.status == "discarded")
        if connection.scalar(select(jobs.c.job_key).where(*caught, ~ended_so).limit(1)):
            return None, _OTHERS_RECOVER
    written = ", ".join(
        f"{name} = {_toml(each[0] if len(each) == 1 else sorted(each))}" for name, each in match.items()
    )
    return f'[[rules]]\nmatch = {{ {written} }}\nclass = "{group.reason}"', _WHAT_IT_DOES


def _may_end(code: str, reason: str, *, uncalled: bool) -> bool:
    """A suspect answer is about our own call, and says nothing of the next event with the producer's code."""
    return is_teams_own(code) and (uncalled or reason == "permanent")


def _toml(value: str | list[str]) -> str:
    """JSON's strings and lists are TOML's too. What is not printable is escaped, so that a terminal shows it."""
    text = json.dumps(value, ensure_ascii=False)
    return "".join(c if c.isprintable() else f"\\U{ord(c):08x}" for c in text)
