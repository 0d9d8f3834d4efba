"""How fast a provider may be called: the configured rates, and the slow-down after a 429."""

_BURST_S = 0.1  # how much unused allowance is kept
_REFUSALS_TO_PAUSE = 3
_LONGEST_PAUSE_S = 60.0
_CALM_WINDOWS = 5


class Buckets:
    """Token buckets for requests and characters, kept as the time at which both have tokens again.

    A call may overdraw them, since its size is known only once it is built. The next one then waits that much longer.
    """

    __slots__ = ("_characters_per_s", "_requests_per_s", "ready_s")

    def __init__(self, requests_per_s: float | None, characters_per_s: float | None) -> None:
        self._requests_per_s, self._characters_per_s = requests_per_s, characters_per_s
        self.ready_s = 0.0

    def take(self, characters: int, share: float, now_s: float) -> None:
        """`share` is this worker's part of the fleet-wide rates."""
        for_request = 1 / self._requests_per_s if self._requests_per_s else 0.0
        for_characters = characters / self._characters_per_s if self._characters_per_s else 0.0
        if cost_s := max(for_request, for_characters):
            self.ready_s = max(self.ready_s, now_s - _BURST_S) + cost_s / share


class Throttle:
    """After a 429, calls are paced just above the rate that got through; each calm second doubles that.

    One 429 may be about one job, so only several in a row stop all calls for as long as the provider asks.
    """

    def __init__(self) -> None:
        self.rate: float | None = None  # calls a second; None is no limit
        self.ready_s = 0.0
        self.paused_until_s = 0.0  # also for calls that are recorded already
        self._window_s = 0.0
        self._passed = self._refused = self._in_a_row = self._calm = 0

    def take(self, now_s: float) -> None:
        if self.rate:
            self.ready_s = max(self.ready_s, now_s - _BURST_S) + 1 / self.rate

    def passed(self) -> None:
        self._passed += 1
        self._in_a_row = 0

    def refused(self, hint_s: float | None, now_s: float) -> None:
        self._refused += 1
        self._in_a_row += 1
        if self._in_a_row >= _REFUSALS_TO_PAUSE:
            self.paused_until_s = max(self.paused_until_s, now_s + min(hint_s or 1.0, _LONGEST_PAUSE_S))
            self.ready_s = max(self.ready_s, self.paused_until_s)

    def tick(self, now_s: float) -> None:
        elapsed_s = now_s - self._window_s
        if elapsed_s < 1:
            return
        if self._refused:
            self.rate, self._calm = 1 + 1.1 * self._passed / elapsed_s, 0
        elif self.rate and self.paused_until_s <= now_s:
            self._calm += 1
            self.rate = None if self._calm >= _CALM_WINDOWS else self.rate * 2
        self._window_s, self._passed, self._refused = now_s, 0, 0
