"""Print the recovery rate and the cost of each tenant.

python analytics.py
"""

from collections import Counter, defaultdict

import streams

successes = list(streams.outcomes("success"))
dead_letters = list(streams.outcomes("dlq"))

# A dead job can be redriven and succeed later, and a rollback can withdraw a success.
withdrawn = {letter.withdrawn_event_id for letter in dead_letters}
finished = Counter(tenant for tenant, _ in {(each.tenant, each.job_key) for each in [*successes, *dead_letters]})
recovered = Counter(success.tenant for success in successes if success.event_id not in withdrawn)

# Calls are paid for whether or not their job succeeds in the end, so the cost comes from the audit.
cost: defaultdict[str | None, float] = defaultdict(float)
for event in streams.outcomes("audit"):
    if event.kind in ("attempt", "interrupted"):
        cost[event.tenant] += event.cost or 0

print(f"{'tenant':<20} {'finished':>8} {'recovered':>9} {'cost':>10}")
for tenant, jobs in finished.most_common():
    print(f"{tenant!r:<20} {jobs:>8} {recovered[tenant] / jobs:>9.0%} {cost[tenant]:>10.4f}")
