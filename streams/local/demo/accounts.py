"""Holds what was sent against what the topics and the meter say."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from streams.core.calls import PROBE_TEXTS
from streams.local.demo.batch import Ending, Record
from streams.local.sandbox.meter import Call
from streams.local.sandbox.pseudo import translate

Place = tuple[int, int]  # the partition and offset of a record on `failures`
Outcome = Mapping[str, Any]


@dataclass
class Pass:
    """What one reading of `failures` led to: outcomes by topic, and the calls that the sandbox received."""

    outcomes: defaultdict[str, list[Outcome]] = field(default_factory=lambda: defaultdict(list))
    calls: list[Call] = field(default_factory=list)

    def audited(self, kind: str) -> list[Outcome]:
        return [each for each in self.outcomes["audit"] if each["kind"] == kind]

    def endings(self) -> dict[Place, list[Ending]]:
        by_ending: dict[Ending, list[Outcome]] = {
            "success": self.outcomes["success"],
            "dead letter": self.outcomes["dlq"],
            "duplicate": self.audited("duplicate"),
        }
        found: dict[Place, list[Ending]] = {}
        for ending, outcomes in by_ending.items():
            for each in outcomes:
                found.setdefault(place_of(each), []).append(ending)
        return found

    @property
    def job_calls(self) -> list[Call]:
        return [call for call in self.calls if call.text not in PROBE_TEXTS]

    @property
    def billed(self) -> int:
        return sum(call.billed for call in self.job_calls)

    @property
    def billed_for_probes(self) -> int:
        return sum(call.billed for call in self.calls) - self.billed

    def billed_again(self) -> list[Call]:
        paid: Counter[str] = Counter()
        again = []
        for call in self.job_calls:
            if call.billed:
                paid[call.key] += 1
                if paid[call.key] > 1:
                    again.append(call)
        return again


def place_of(outcome: Outcome) -> Place:
    return outcome["origin"]["partition"], outcome["origin"]["offset"]


def discrepancies(sent: Mapping[Place, Record], first: Pass, replay: Pass) -> list[str]:
    """Everything that does not add up, a sentence each."""
    found = []
    first_endings, replay_endings = first.endings(), replay.endings()
    # Only a job that ran out of attempts gets a new round from a replay.
    reopened = {place_of(each) for each in first.outcomes["dlq"] if each["reason"] == "attempts_exhausted"}
    for place, record in sent.items():
        for name, endings, wanted in [
            ("at first", first_endings, record.should_end),
            ("in the replay", replay_endings, "dead letter" if place in reopened else "duplicate"),
        ]:
            if endings.get(place) != [wanted]:
                got = " and ".join(endings.get(place, ["nothing"]))
                found.append(f"{record.key} ({record.kind}) should have ended {name} as one {wanted}, not {got}.")
    if strangers := (first_endings.keys() | replay_endings.keys()) - sent.keys():
        found.append(f"{len(strangers)} outcomes name records that were never sent.")
    if unstopped := [
        e for e in first.outcomes["timeout-evidence"] if e["stage"] == "parse" and not e["stop_confirmed"]
    ]:
        found.append(f"{len(unstopped)} parsers timed out and are not known to have stopped.")
    return found + _billing(first, replay)


def _billing(first: Pass, replay: Pass) -> list[str]:
    found = []
    successes = first.outcomes["success"]
    lost_answers = {each["job_key"] for each in first.audited("interrupted") + first.outcomes["timeout-evidence"]}
    may_repeat = {each["translated_text"] for each in successes if each["job_key"] in lost_answers}
    again = first.billed_again()
    if unexplained := [call for call in again if translate(call.text, call.target) not in may_repeat]:
        found.append(f"{len(unexplained)} texts were billed again with no lost answer on record.")
    delivered = sum(each["characters"] for each in successes)
    billed_once = first.billed - sum(call.billed for call in again)
    if billed_once != delivered:
        found.append(f"The meter billed {billed_once} characters for the first time, but successes hold {delivered}.")
    if replay.billed:
        found.append(f"The replay was billed {replay.billed} characters.")
    return found
