"""The `[[rules]]` entry that would catch a group of dead letters as their events arrive."""

import json
import re

from msgspec import Struct
from msgspec.structs import replace
from sqlalchemy import case, func, or_, select

from streams.core.error_codes import classify_error
from streams.ledger import dead_letters
from streams.ledger.database import Database
from streams.ledger.dead_letters import Group
from streams.ledger.filters import JobFilter
from streams.ledger.jobs import conditions
from streams.ledger.tables import jobs

MAX_GROUPS = 50
_MAX_CODES = 20
_BEYOND_RULES = {
    "unreadable": "No rule can catch these: rules see only events that can be read.",
    "invalid": "No rule can mend these: the producer must.",
    "too_large": "No rule can catch these: rules do not look at sizes.",
    "withdrawn": "No rule can catch these: an operator withdrew them.",
}
_NOTHING_IN_COMMON = "No one rule catches these: their producers reported no error code, or too many."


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
    # A rule sees what the producer reported. A dead letter has that too, unless a call of ours has failed since.
    uncalled = (jobs.c.calls == 0) & (jobs.c.attempts == 0)
    unaudited = or_(jobs.c.first_seen_ms.is_(None), jobs.c.reported_code == "other")
    code = case((uncalled & unaudited, jobs.c.error_code), else_=jobs.c.reported_code)
    message = case((uncalled & code.is_(None), jobs.c.error_message))
    members = conditions(ledger, replace(where, reasons=(group.reason,), error_codes=(group.error_code,)), "dlq")
    with ledger.read() as connection:
        reports = connection.execute(select(code, message).where(*members).distinct().limit(_MAX_CODES + 1)).all()
        tenants = connection.scalars(select(func.coalesce(jobs.c.tenant, "")).where(*members).distinct().limit(2)).all()
    codes = sorted(code for code, _ in reports if code)
    if 0 < len(codes) == len(reports) <= _MAX_CODES:
        match = {"error_code": _toml(codes[0] if len(codes) == 1 else codes)}
    elif len(reports) == 1 and reports[0][1]:
        match = {"error_message": _toml(re.escape(reports[0][1]))}
    else:
        return None, _NOTHING_IN_COMMON
    if len(tenants) == 1 and tenants[0]:
        match["tenant"] = _toml(tenants[0])
    class_ = "review" if group.reason == "review" else "permanent"
    note = 'It ends such events with no call. Put class = "transient" to try them, or discard = "why" to drop them.'
    if any(classify_error(code, "", None) not in ("permanent", "review") for code in codes):
        note = f"It would also end the events with this code that recover today: narrow it first. {note}"
    conditions_ = ", ".join(f"{name} = {value}" for name, value in match.items())
    return f'[[rules]]\nmatch = {{ {conditions_} }}\nclass = "{class_}"', note


def _toml(value: str | list[str]) -> str:
    """JSON's strings and lists are TOML's too. What is not printable is escaped, so that a terminal shows it."""
    text = json.dumps(value, ensure_ascii=False)
    return "".join(c if c.isprintable() else f"\\U{ord(c):08x}" for c in text)
