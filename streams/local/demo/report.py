"""The demo's closing tables."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import get_args

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from streams.local.demo.accounts import Pass, Place, place_of
from streams.local.demo.batch import Ending, Record
from streams.local.demo.failover import FIRST, SECOND, Failover
from streams.local.demo.translations import Translations

_ENDINGS: tuple[Ending, ...] = get_args(Ending)
_SHOWN_ROWS = 3


def summarise(sent: Mapping[Place, Record], first: Pass, replay: Pass) -> dict[str, dict[str, int]]:
    """The figures of each pass, as `--json` prints them."""
    return {
        name: {
            "records": len(sent),
            "successes": len(each.outcomes["success"]),
            "dead_letters": len(each.outcomes["dlq"]),
            "duplicates": len(each.audited("duplicate")),
            "timeouts": len(each.outcomes["timeout-evidence"]),
            "interrupted": len(each.audited("interrupted")),
            "calls": len(each.job_calls),
            "characters_billed": each.billed,
            "characters_billed_again": sum(call.billed for call in each.billed_again()),
            "characters_billed_for_probes": each.billed_for_probes,
        }
        for name, each in [("first_pass", first), ("replay", replay)]
    }


_LABELS = {
    "successes": "Successes",
    "dead_letters": "Dead letters",
    "duplicates": "Recognised as duplicates",
    "timeouts": "Timeouts, with evidence",
    "interrupted": "Calls in doubt after the kill",
    "calls": "API calls for jobs",
    "characters_billed": "Characters billed for jobs",
    "characters_billed_again": "  of those, again after a lost answer",
    "characters_billed_for_probes": "Characters billed for health probes",
}
_FAILOVER_LABELS = {
    "successes": "Jobs translated",
    "calls_refused": "Calls refused for lack of credit",
    "characters_billed": "Characters on the vendor's meter",
    "characters_audited": "Characters in the audit",
}


def show(console: Console, sent: Mapping[Place, Record], first: Pass, replay: Pass, failover: Failover) -> None:
    console.print(_destinations(sent, first))
    figures = summarise(sent, first, replay)
    costs = _table("What it cost", "", "First pass", "Replay")
    for name, label in _LABELS.items():
        costs.add_row(label, f"{figures['first_pass'][name]:,}", f"{figures['replay'][name]:,}")
    console.print(costs)
    if replay.outcomes["dlq"]:
        console.print("A replay gives jobs that ran out of attempts a new round: hence its calls and dead letters.")
    by_vendor, vendors = failover.figures(), _table("The failover", "", "First vendor", "Second vendor")
    for name, label in _FAILOVER_LABELS.items():
        vendors.add_row(label, f"{by_vendor[FIRST][name]:,}", f"{by_vendor[SECOND][name]:,}")
    console.print(vendors)


def show_translations(console: Console, written: Translations) -> None:
    table = _table(f"The sink's table: {_SHOWN_ROWS} of its {len(written.rows)} rows", "id")
    for name in ("locale", "source_text", "translated_text"):
        table.add_column(name)
    for row in written.rows[:_SHOWN_ROWS]:
        table.add_row(*map(Text, row))
    console.print(table)


def _destinations(sent: Mapping[Place, Record], first: Pass) -> Table:
    endings = first.endings()
    reason_at = {place_of(each): each["reason"] for each in first.outcomes["dlq"]}
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    reasons = defaultdict(set)
    for place, record in sent.items():
        counts[record.kind].update(["sent", *endings.get(place, [])])
        if place in reason_at:
            reasons[record.kind].add(reason_at[place])
    table = _table("Where every record went", "Failure", "Sent", "Success", "Dead", "Duplicate")
    table.add_column("Dead for")
    columns = ["sent", *_ENDINGS]
    for kind, count in sorted(counts.items(), key=lambda item: (bool(reasons[item[0]]), -item[1]["sent"], item[0])):
        table.add_row(kind, *(str(count[each] or "") for each in columns), ", ".join(sorted(reasons[kind])))
    table.add_section()
    table.add_row("Total", *(str(sum(count[each] for count in counts.values())) for each in columns), style="bold")
    return table


def _table(title: str, subject: str, *figures: str) -> Table:
    table = Table(
        subject, title=title, title_justify="left", title_style="bold", box=box.HORIZONTALS, padding=(0, 1, 0, 0)
    )
    for name in figures:
        table.add_column(name, justify="right")
    return table
