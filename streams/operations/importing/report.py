"""A plan, as a JSON document and as text."""

from collections.abc import Iterator, Mapping
from typing import Any

from streams.operations.importing.estimate import CALL_S
from streams.operations.importing.fields import Columns
from streams.operations.importing.plan import ImportPlan
from streams.operations.importing.sources import Source
from streams.operations.scope import tally
from streams.wording import counted, duration, priced

_SHOWN = 20
_LEFT_OUT = {
    "succeeded": "are translated already",
    "unfinished": "are in the pipeline already",
    "dead_reopenable": "are dead letters, which --reopen-dead would pay for again",
    "dead": "are dead letters that only `dlq redrive` reopens",
    "discarded": "were discarded",
    "repeated": "repeat an earlier row",
}
_HINT_FORMS = {
    "retry_count": "a whole number with no separators",
    "priority": "a whole number with no separators",
    "retry_after": "seconds or an HTTP date",
    "failed_at": "a time such as 2026-03-01T22:00:00Z",
}
_OPTION_FORM = "one of the options glossary, formality and context"


def document(plan: ImportPlan, source: Source, columns: Columns, unchecked: str | None) -> dict[str, Any]:
    """`unchecked` says why the pipeline was not asked for its finished jobs."""
    names = ("error_code", "failure_class", "priority", "action")
    return {
        "rows": plan.rows,
        "jobs": plan.jobs,
        "rejected": plan.rejected,
        "characters": plan.bill.characters,
        "cost": plan.bill.cost,
        "repeated_characters": plan.bill.repeated_characters,
        "seconds": plan.workload.seconds(),
        "documents": plan.bill.documents,
        "reopened": plan.reopened,
        "left_out": dict(plan.left_out),
        "differing": plan.differing,
        "differing_rows": plan.differing_rows,
        "encoding_is_guess": bool(source.samples),
        "unchecked": unchecked,
        "groups": [dict(zip(names, group, strict=True), jobs=count) for group, count in plan.groups.most_common()],
        "languages": dict(plan.languages.most_common()),
        "rejected_rows": plan.rejected_rows,
        "ignored": plan.ignored,
        "ignored_values": plan.ignored_values,
        "ignored_columns": list(columns.ignored),
        "source": {"name": source.name, "kind": source.kind, "encoding": source.encoding, "sha256": source.sha256},
    }


def lines(facts: dict[str, Any], plan: ImportPlan, source: Source) -> Iterator[str]:
    """They hold users' text, so they must be escaped for a terminal."""
    unit = source.unit
    yield f"{source.name}: {counted(plan.rows, 'row')} ({', '.join(filter(None, [source.kind, source.encoding]))})"
    if facts["ignored_columns"]:
        yield f"Columns that are not used: {', '.join(facts['ignored_columns'])}"
    if plan.groups:
        yield ""
        yield f"{'jobs':>11}  {'error code':<24}{'class':<14}{'priority':>8}  becomes"
        for (code, kind, priority, action), count in plan.groups.most_common(_SHOWN):
            yield f"{count:>11,}  {code or '-':<23} {kind:<14}{priority:>8}  {_BECOMES[action]}"
        yield from _more(len(plan.groups), "groups")
        yield "Languages: " + ", ".join(f"{pair} {count:,}" for pair, count in plan.languages.most_common(_SHOWN))
        yield f"Tenants: {tally(plan.tenants)}"
    if plan.left_out:
        yield from ("", "Left out:")
        yield from (f"{plan.left_out[why]:>11,}  {what}" for why, what in _LEFT_OUT.items() if plan.left_out[why])
    if plan.differing:
        line, earlier = plan.differing_rows[0]["line"], plan.differing_rows[0]["earlier_line"]
        yield f"{plan.differing:,} of the repeats differ only in metadata or options: {unit} {line} from {earlier}."
        yield "Such rows are one job, with the first row's values. To keep both, give each its own id or version."
    if plan.rejected:
        yield from ("", f"Rejected, and not sent: {plan.rejected:,}")
        yield from (f"  {unit} {row['line']}: {row['cause']}" for row in plan.rejected_rows[:_SHOWN])
        yield from _more(plan.rejected, "rows")
    if plan.ignored:
        yield from ("", f"Values that are ignored, though their jobs are sent: {plan.ignored:,}")
        for each in plan.ignored_values[:_SHOWN]:
            yield f"  {unit} {each['line']}: {each['field']} is not {_HINT_FORMS.get(each['field'], _OPTION_FORM)}."
        yield from _more(plan.ignored, "values")
    yield ""
    if source.samples:
        yield f"The encoding {source.encoding} is a guess. Unless all of this reads right, give --encoding:"
        yield from (f"  line {line} should read «{sample}»" for line, sample in source.samples)
        yield ""
    if facts["unchecked"]:
        yield f"Finished jobs could not be left out, so this is the most that it can be. {facts['unchecked']}"
    yield from _totals(facts, plan)


_BECOMES = {
    "translate": "a translation",
    "dead_letter": "a dead letter, with no call",
    "discard": "discarded, by a rule or as resolved",
}


def _totals(facts: dict[str, Any], plan: ImportPlan) -> Iterator[str]:
    if not plan.jobs:
        yield "There is nothing to send."
        return
    bill = priced(plan.bill.characters, plan.bill.cost or None, plan.bill.documents)
    yield f"{counted(plan.jobs, 'job')} to send: {bill}."
    if plan.reopened:
        yield f"{plan.reopened:,} of them are dead letters that get another round."
    if plan.bill.repeated_characters:
        yield plan.bill.about_repeats()
    if plan.bill.characters:
        yield f"About {duration(1000 * facts['seconds'])} on one worker, if a call takes {CALL_S:g} s and none fails."


def endings(ended: Mapping[str, int], plan: ImportPlan) -> str:
    """`ended` counts the jobs that were waited for, by status."""
    counts = {
        "translated": ended.get("success"),
        "in the dead letters": ended.get("dlq"),
        "discarded": ended.get("discarded"),
        "left out": plan.left_out.total() - plan.left_out["unfinished"],
        "rejected": plan.rejected,
    }
    return ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)


def _more(total: int, what: str) -> Iterator[str]:
    if total > _SHOWN:
        yield f"  and {total - _SHOWN:,} more {what}; --json lists more"
