"""Which children `run --workers` has, and what follows when one ends."""

from collections.abc import Collection

from streams.errors import ConfigError, Crashed, RetranslateError

_FIRST_WAIT_S, _LONGEST_WAIT_S = 0.5, 30.0
_STEADY_S = 60.0  # a child that ran this long is restarted at once


def layout(roles: Collection[str], workers: int) -> dict[str, str]:
    """The role of each child, by its name."""
    if "worker" not in roles:
        raise ConfigError("--workers needs the role worker: add --role worker, or leave it out.")
    # A job costs a classifier half of what it costs a worker. More of them only make more and smaller transactions.
    counts = {"worker": workers, "classifier": (workers + 1) // 2}
    return {f"{role}-{number}": role for role in roles for number in range(counts.get(role, 1))}


class Restarts:
    """For one child and those that replace it."""

    def __init__(self) -> None:
        self.count = 0
        self._wait_s = 0.0
        self._has_ever_started = False

    def ends_the_run(self, status: int, error: RetranslateError | None, has_started: bool) -> bool:
        """What would stop plain `run` with a reason stops this one, since the other children would meet it too."""
        self._has_ever_started |= has_started
        if isinstance(error, ConfigError):
            return True
        if has_started:
            return error is not None and not isinstance(error, Crashed)
        # A replacement that cannot reach Kafka waits for it, as the other children do.
        return status > 0 and not self._has_ever_started

    def next_wait_s(self, ran_s: float) -> float:
        wait_s = 0.0 if ran_s >= _STEADY_S else self._wait_s
        self._wait_s = min(max(2 * wait_s, _FIRST_WAIT_S), _LONGEST_WAIT_S)
        return wait_s
