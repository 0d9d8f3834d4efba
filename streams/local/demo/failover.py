"""The demo's last part: the first vendor runs dry, the second takes over, and the first comes back."""

from collections import Counter
from dataclasses import dataclass, field

from streams.local.demo.accounts import Pass, Place, place_of
from streams.local.demo.batch import Batch, Record

FIRST, SECOND = VENDORS = "first", "second"  # their names in the configuration
OUT_OF_CREDIT = {"status": 402, "body": "Your credit is used up."}
JOBS_AT_A_TIME = 20


@dataclass
class Failover:
    seen: Pass = field(default_factory=Pass)  # the outcomes
    meters: dict[str, Pass] = field(default_factory=dict)  # the calls that each vendor received
    meant_for: dict[Place, str] = field(default_factory=dict)  # the vendor that should translate each record

    def next_records(self) -> list[Record]:
        """New jobs, which all name the first vendor."""
        batch = Batch(first=1500 + len(self.meant_for))
        for _ in range(JOBS_AT_A_TIME):
            batch.add("Failover", "success", error_code=504, provider=FIRST)
        return batch.records

    def figures(self) -> dict[str, dict[str, int]]:
        """By vendor, as `--json` prints them."""
        attempts = self.seen.audited("attempt")
        return {
            name: {
                "successes": sum(each["provider"] == name for each in self.seen.outcomes["success"]),
                "calls_refused": sum(call.status == OUT_OF_CREDIT["status"] for call in meter.job_calls),
                "characters_billed": meter.billed,
                "characters_audited": sum(each["characters"] or 0 for each in attempts if each["provider"] == name),
            }
            for name, meter in self.meters.items()
        }

    def discrepancies(self) -> list[str]:
        """Everything that does not add up, a sentence each."""
        found, endings = [], self.seen.endings()
        if wrong := [place for place in endings.keys() | self.meant_for.keys() if endings.get(place) != ["success"]]:
            found.append(f"{len(wrong)} records of the failover did not end as one success.")
        successes = self.seen.outcomes["success"]
        if misplaced := [each for each in successes if each["provider"] != self.meant_for.get(place_of(each))]:
            found.append(f"{len(misplaced)} jobs were translated by the wrong vendor.")
        paid = Counter(call.text for meter in self.meters.values() for call in meter.job_calls if call.billed)
        if twice := [text for text, times in paid.items() if times > 1]:
            found.append(f"{len(twice)} texts of the failover were billed more than once.")
        for name, each in self.figures().items():
            if (billed := each["characters_billed"]) != (audited := each["characters_audited"]):
                found.append(f"The {name} vendor billed {billed} characters, but the audit has {audited}.")
        return found
