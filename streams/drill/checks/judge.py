"""The guarantees by name."""

from streams.drill.checks.billing import paid_once
from streams.drill.checks.case import Case, Finding
from streams.drill.checks.isolation import isolated
from streams.drill.checks.outcomes import accounted, once
from streams.drill.checks.timing import never_early, no_late_success

# Each with what it counts as examined.
GUARANTEES = {
    "accounted": (accounted, "records"),
    "once": (once, "jobs"),
    "never early": (never_early, "calls"),
    "paid once": (paid_once, "segments sent"),
    "isolated": (isolated, "hung calls"),
    "no late success": (no_late_success, "answers and timeouts"),
}


def judge(case: Case) -> dict[str, Finding]:
    return {name: check(case) for name, (check, _) in GUARANTEES.items()}
