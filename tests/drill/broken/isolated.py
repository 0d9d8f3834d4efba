"""`retranslate`, but a worker makes one call at a time, whatever its concurrency."""

from streams.cli.main import main
from streams.worker.line import Line

slots = Line.slots
Line.slots = lambda self, now_s: min(1, slots(self, now_s))
main()
