"""Using a plan of segments without an engine."""

from streams.core.engine.segments import Batch
from streams.core.flow.room import Room


def next_batch(plan, limits):
    batch, room = Batch([]), Room(limits)
    while plan.take(batch, room):
        pass
    return batch
