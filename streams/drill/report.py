"""What a drill found, as the document that `--json` prints."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from streams.drill.checks.billing import wasted_requests
from streams.drill.checks.case import Case
from streams.drill.checks.judge import GUARANTEES, judge
from streams.drill.evidence import Evidence

_EXAMPLES = 10


def report(evidence: Evidence, crashes: Sequence[str]) -> dict[str, Any]:
    """A guarantee with nothing to examine is `untested`, which does not pass."""
    case = Case(evidence)
    guarantees = {
        name: {
            "result": "breached" if finding.breaches else "held" if finding.examined else "untested",
            "examined": finding.examined,
            "unit": GUARANTEES[name][1],
            "breaches": len(finding.breaches),
            "examples": finding.breaches[:_EXAMPLES],
        }
        for name, finding in judge(case).items()
    }
    audits = Counter(audit.kind for audit in evidence.audits)
    return {
        "passed": not crashes and all(each["result"] == "held" for each in guarantees.values()),
        "guarantees": guarantees,
        "crashes": list(crashes),
        "jobs": len(case.stories),
        "records": len(evidence.inputs),
        "faults": dict(Counter(fault.kind for fault in evidence.faults)),
        "successes": len(evidence.successes),
        "dead_letters": dict(Counter(letter.reason for letter in evidence.dead_letters)),
        "duplicates": audits["duplicate"],
        "interrupted": audits["interrupted"],
        "possibly_billed": sum(bool(audit.possibly_billed) for audit in evidence.audits),
        "billed_again": sum(map(wasted_requests, case.stories.values())),
    }
