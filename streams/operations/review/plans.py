"""Plans that give each dead letter a command of its own."""

from collections import Counter
from itertools import islice
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from streams import progress
from streams.core.job import Command
from streams.ledger.database import Database
from streams.ledger.filters import JobFilter
from streams.ledger.queries import dead_letters, jobs
from streams.ledger.records import Entry
from streams.operations.commands.plans import CommandPlan, new_command
from streams.operations.commands.redrive_checks import for_unknown_providers
from streams.operations.commands.redrive_cost import redrive_bill
from streams.operations.commands.targets import Target, scope_of
from streams.operations.importing.fields import Record, Unusable
from streams.operations.importing.grid import shown
from streams.operations.review.answers import Answers, Unacceptable
from streams.operations.review.decisions import ACCEPTED, Decider, Decision, LeftOut
from streams.operations.review.sheet import Sheet
from streams.wording import counted, priced

_ROWS_AT_ONCE, _MOST_SAMPLES = 200, 5
_PHRASES = {
    "accept": "accept {} as translated",
    "resolve": "resolve {} with the typed translation",
    "redrive": "redrive {}",
    "discard": "discard {}, which is final",
}


class LeftOutRow(Struct, frozen=True):
    line: int
    id: str | None
    why: str


class SheetPlan(Struct, frozen=True):
    plan: CommandPlan
    decisions: dict[str, int]
    left_out: list[LeftOutRow]
    done_before: int  # rows whose decision has been carried out already


def accept(ledger: Database, where: JobFilter, note: str = "") -> CommandPlan:
    """Leaves out the answers that cannot be accepted. Raises Unacceptable if that is all of them."""
    answers, template = Answers(ledger.settings), new_command("resolve", note, "dead")
    template = replace(template, note=f"{note} {ACCEPTED}".lstrip())
    targets, own, refusals = [], {}, []
    for entry in dead_letters.each(ledger, where, full=True):
        try:
            own[entry.job_key] = replace(template, text=answers.accepted(entry))
            targets.append(_target(entry))
        except Unacceptable as error:
            refusals.append(f"{entry.id or entry.job_key} cannot be accepted. {error}")
    if refusals and not targets:
        others = f" Nor can the other {len(refusals) - 1:,}." if refusals[1:] else ""
        raise Unacceptable(f"{refusals[0]}{others} Type the translation, or redrive it. Nothing was sent.")
    summary = f"Accept {counted(len(targets), 'suspect answer')}: each becomes its job's success as it is."
    summary += f" {scope_of(where, targets)}"
    if refusals:
        summary += f" That leaves out {counted(len(refusals), 'dead letter')}, as in: {refusals[0]}"
    shown_command = own[targets[0].job_key] if len(targets) == 1 else template
    return CommandPlan(command=shown_command, own_commands=own, name="accept", targets=targets, summary=summary)


def apply(ledger: Database, sheet: Sheet, note: str = "", *, skip_checks: bool = False) -> SheetPlan:
    redrive = new_command("redrive", note, "dead")
    decider = Decider(Answers(ledger.settings), sheet, note, skip_checks=skip_checks)
    decided: dict[str, list[tuple[int, Target, Decision]]] = {}
    left_out, rows, unread = [], 0, progress.track(sheet.rows, "Reading the sheet", "rows")
    while some := list(islice(unread, _ROWS_AT_ONCE)):
        entries, rows = jobs.by_keys(ledger, map(_key, some)), rows + len(some)
        for row in some:
            entry = entries.get(_key(row))
            try:
                decision = decider.decide(_cells(row), entry)
            except LeftOut as error:
                left_out.append(LeftOutRow(row.line, entry.id if entry else None, str(error)))
                continue
            if decision and entry:
                decided.setdefault(entry.job_key, []).append((row.line, _target(entry), decision))

    targets, own, names, done, typed = [], dict[str, Command](), Counter[str](), 0, []
    for key, of_job in decided.items():
        line, target, decision = of_job[0]
        if any(other != decision for _, _, other in of_job):
            why = f"The job is on {sheet.unit}s {', '.join(str(each[0]) for each in of_job[:10])}, which disagree."
            left_out += [LeftOutRow(each[0], target.id, why) for each in of_job]
        elif decision.command is None:
            done += 1
        else:
            targets.append(target)
            own[key] = decision.command
            names[decision.name] += 1
            if decision.name == "resolve" and not (decision.command.text or "").isascii():
                typed.append((line, decision.command.text or ""))

    redriven = [target for target in targets if own[target.job_key].action == "redrive"]
    moved, about_providers = for_unknown_providers(ledger.settings, redriven)
    own |= {key: replace(own[key], provider=name) for key, name in moved.items()}
    bill = redrive_bill(ledger, (target.job_key for target in redriven), redrive, moved)
    cost = bill.cost if bill.characters else None
    actions = [_PHRASES[name].format(counted(names[name], "job")) for name in _PHRASES if names[name]]
    notes = [f"Of {counted(rows, 'row')}: {'; '.join(actions) or 'none has a decision to carry out'}."]
    notes += [scope_of(None, targets), about_providers]
    if names["redrive"]:
        notes.append(f"The redrive sends {priced(bill.characters, cost)}.")
    if done:
        notes.append(f"Done already: {done:,}.")
    if left_out:
        notes.append(f"Left out: {len(left_out):,}.")
    if sheet.code_page and typed:
        samples = ", ".join(f"{sheet.unit} {line} «{text[:80]}»" for line, text in typed[:_MOST_SAMPLES])
        notes.append(f"The file was read as {sheet.code_page}. If these look wrong, give --encoding: {samples}.")
    plan = CommandPlan(
        command=redrive,
        own_commands=own,
        name="apply",
        targets=targets,
        summary=" ".join(filter(None, notes)),
        characters=bill.characters,
        cost=cost,
    )
    return SheetPlan(plan, dict(names), sorted(left_out, key=lambda row: row.line), done)


def _target(entry: Entry) -> Target:
    return Target(*(getattr(entry, name) for name in Target.__struct_fields__))


def _key(row: Record) -> str:
    return "" if isinstance(row.values, Unusable) else shown(row.values.get("job_key")).strip().lower()


def _cells(row: Record) -> dict[str, Any]:
    if isinstance(row.values, Unusable):
        raise LeftOut(row.values.cause)
    return row.values
