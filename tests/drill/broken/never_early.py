"""`retranslate`, but a job is called as soon as it leaves its tier, whatever is left of the provider's hint."""

from streams.cli.main import main
from streams.core.lifecycle import arrivals

new_round = arrivals.new_round
arrivals.new_round = lambda row, job, tier, due_ms, at: new_round(row, job, tier, 0, at)
main()
