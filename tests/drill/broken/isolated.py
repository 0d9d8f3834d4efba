"""`retranslate`, but a worker makes one call at a time, whatever its concurrency."""

from streams.cli.main import main
from streams.core.engine.provider import ProviderScheduler

slots = ProviderScheduler.slots
ProviderScheduler.slots = lambda self, now_s: min(1, slots(self, now_s))
main()
