"""What a drill found, as the document that `--json` prints."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from streams.drill.checks.billing import paid_again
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
    repeated = [paid_again(job) for job in case.jobs.values()]
    return {
        "passed": not crashes and all(each["result"] == "held" for each in guarantees.values()),
        "guarantees": guarantees,
        "crashes": list(crashes),
        "jobs": len(case.jobs),
        "documents": sum(job.event.document is not None for job in case.jobs.values()),
        "commands": dict(
            Counter(audit.command.action for audit in evidence.audits if audit.command and audit.command.applied)
        ),
        "records": len(evidence.inputs),
        "faults": dict(Counter(fault.kind for fault in evidence.faults)),
        "successes": len(evidence.successes),
        "dead_letters": dict(Counter(letter.reason for letter in evidence.dead_letters)),
        "duplicates": audits["duplicate"],
        "interrupted": audits["interrupted"],
        "possibly_billed": sum(bool(audit.possibly_billed) for audit in evidence.audits),
        "possibly_billed_characters": sum(audit.characters or 0 for audit in evidence.audits if audit.possibly_billed),
        "billed_again": sum(len({call.request for call in calls}) for calls in repeated),
        "billed_again_characters": sum(call.billed for calls in repeated for call in calls),
    }
