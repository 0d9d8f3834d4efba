"""One transaction's work: take in outcomes, run the statements that fall due, and remember both."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import TypeAlias

from msgspec.structs import replace

from streams.clock import now_ms
from streams.core.delivery import entries, fields
from streams.core.delivery.entries import ACTIONS, Action, Entry, Problem, Thing
from streams.core.ordering import Stamp, follows
from streams.sink.arrivals import Arrival, Purge
from streams.sink.statements import Row
from streams.sink.store import JobNote, Store

Run: TypeAlias = Callable[[Action, Sequence[Row]], list[Problem | None]]
Results: TypeAlias = Counter[tuple[Action, str]]  # by `written`, or a problem's cause


class Writer:
    """With no `run`, what falls due stays due."""

    def __init__(self, store: Store, key_fields: Sequence[str], run: Run | None, *, own_table: bool = False) -> None:
        self.store, self._key_fields, self._run, self._own_table = store, key_fields, run, own_table
        self.results: Results = Counter()
        self.kept: dict[tuple[Action, str], list[str]] = defaultdict(list)  # job keys, by the problem's code
        self.lost_offsets = 0

    def take(self, arrivals: Sequence[Arrival]) -> None:
        purges = [each for each in arrivals if isinstance(each, Purge)]
        outcomes = sorted((each for each in arrivals if isinstance(each, Entry)), key=lambda e: e.stamp.occurred_ms)
        self.purge(purges)
        self._withdraw_by_job([each.stamp for each in outcomes if self._has_lost_its_key(each)])
        notes = self.store.notes({each.stamp.job_key for each in outcomes})
        by_key: dict[str, list[list[Entry]]] = defaultdict(list)
        for outcome in outcomes:
            if not self._has_lost_its_key(outcome):
                note = notes.get(outcome.stamp.job_key, JobNote())
                by_key[fields.key_of(outcome.fields, self._key_fields)].append(self._with_note(outcome, note))
        before = self.store.things(by_key)
        things = dict(before)
        # What is due for a thing depends on how its last statement went, so each turn takes one outcome of each.
        while by_key:
            for key, waiting in by_key.items():
                for entry in waiting.pop(0):
                    things[key] = entries.receive(things.get(key, ()), entry)
            self._run_due(things, by_key)
            by_key = {key: waiting for key, waiting in by_key.items() if waiting}
        self._save(before, things)

    def change(self, keys: Collection[str], changed: Callable[[Thing], Thing]) -> None:
        before = self.store.things(keys)
        things = {key: changed(thing) for key, thing in before.items()}
        self._run_due(things, before)
        self._save(before, things)

    def purge(self, purges: Sequence[Purge]) -> int:
        """Erase these jobs' text, also from successes that have yet to be read. Returns how many had any here."""
        known = self.store.notes([purge.job_key for purge in purges])
        notes: dict[str, JobNote] = {}
        for purge in purges:
            note = notes.get(purge.job_key) or known.get(purge.job_key, JobNote())
            notes[purge.job_key] = replace(note, purged_ms=max(purge.at_ms, note.purged_ms or 0))
        self.store.save_notes(notes)
        before = self.store.things(self.store.keys_holding(notes))
        things: dict[str, Thing] = {}
        erased = 0
        for key, thing in before.items():
            named = [e for e in thing if not e.purged and _is_purged(e, notes.get(e.stamp.job_key, JobNote()))]
            things[key] = [entries.purged(e, self._key_fields) if e in named else e for e in thing]
            erased += sum(not entry.stamp.withdrawn for entry in named)
        self._save(before, things)
        return erased

    def _save(self, before: dict[str, Thing], things: dict[str, Thing]) -> None:
        if self._own_table:
            self.store.delete_translations([key for key, thing in things.items() if entries.is_purged(thing)])
        self.store.save(before, things)

    def _with_note(self, outcome: Entry, note: JobNote) -> list[Entry]:
        if outcome.stamp.withdrawn:
            return [Entry(outcome.stamp)]
        success = entries.purged(outcome, self._key_fields) if _is_purged(outcome, note) else outcome
        return [success, Entry(note.withdrawal)] if note.withdrawal else [success]

    def _has_lost_its_key(self, outcome: Entry) -> bool:
        """A withdrawal has no metadata if the job was purged, or if the record would not fit its topic."""
        is_bare = outcome.stamp.withdrawn and "metadata" not in outcome.fields
        return is_bare and any(map(fields.metadata_name, self._key_fields))

    def _withdraw_by_job(self, withdrawals: Sequence[Stamp]) -> None:
        notes = self.store.notes([stamp.job_key for stamp in withdrawals])
        for stamp in withdrawals:
            note = notes.get(stamp.job_key, JobNote())
            if note.withdrawal is None or follows(stamp, note.withdrawal):
                notes[stamp.job_key] = replace(note, withdrawal=stamp)
        self.store.save_notes(notes)

        def withdrawn(thing: Thing) -> Thing:
            for job_key in {entry.stamp.job_key for entry in thing} & notes.keys():
                if stamp := notes[job_key].withdrawal:
                    thing = entries.receive(thing, Entry(stamp))
            return thing

        self.change(self.store.keys_holding(notes), withdrawn)

    def _run_due(self, things: dict[str, Thing], keys: Iterable[str]) -> None:
        if self._run is None:
            return
        for action in ACTIONS:
            rows = [(key, entry) for key in keys if (entry := entries.due(things[key], action))]
            answers, now = self._run(action, rows) if rows else [], now_ms()
            for (key, entry), problem in zip(rows, answers, strict=True):
                things[key] = entries.after(things[key], entry, problem, now)
                self.results[action, problem.cause if problem else "written"] += 1
                if problem:
                    self.kept[action, problem.code].append(entry.stamp.job_key)


def _is_purged(entry: Entry, note: JobNote) -> bool:
    """A job that has been forgotten can be sent again, and that success is not the one that was purged."""
    return note.purged_ms is not None and entry.stamp.occurred_ms <= note.purged_ms
