"""Virtual time, and the one queue that everything in a simulation runs from."""

from heapq import heappop, heappush
from itertools import count


class Clock:
    def __init__(self, start_s):
        self.now_s = start_s  # since the epoch
        self._queue, self._numbers = [], count()

    @property
    def now_ms(self):
        return int(self.now_s * 1000)

    def after(self, delay_s, action, *arguments):
        heappush(self._queue, (self.now_s + delay_s, next(self._numbers), action, arguments))

    def run_for(self, duration_s):
        end_s, queue = self.now_s + duration_s, self._queue
        while queue and queue[0][0] <= end_s:
            self.now_s, _, action, arguments = heappop(queue)
            action(*arguments)
        self.now_s = end_s

    def run_until(self, condition, most_s, step_s=0.05):
        """Whether the condition came true in time."""
        end_s = self.now_s + most_s
        while not condition():
            if self.now_s >= end_s:
                return False
            self.run_for(step_s)
        return True
