"""Credentials from a cloud's own library, whose look-ups block: they run in a thread, ahead of the expiry."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from time import monotonic
from typing import Generic, TypeVar

from streams.core.calls import Failure
from streams.providers.transport import deadline, timed_out

T = TypeVar("T")

_RETRY_S = 5.0  # after a renewal that failed while the old credentials still work
_ADVICE = "Give this process credentials where the cloud's own tools would find them."


@dataclass(frozen=True)
class Grant(Generic[T]):
    value: T
    good_for_s: float


class RenewedCredentials(Generic[T]):
    """Calls share one look-up, and wait for it only if the credentials at hand have run out."""

    def __init__(self, look_up: Callable[[bool], Grant[T] | Failure], timeout_s: float) -> None:
        """`look_up` blocks. It is told whether to search afresh, because what it last gave has failed."""
        self._look_up = look_up
        self._timeout_s = timeout_s
        self._value: T | None = None
        self._renew_at_s = self._good_until_s = 0.0
        self._afresh = True
        self._running: asyncio.Future[Grant[T] | Failure] | None = None

    def forget(self) -> None:
        self._renew_at_s = self._good_until_s = 0.0
        self._afresh = True

    async def get(self, started_s: float) -> T | Failure:
        """Within the deadline of the call that began at `started_s`. No text is sent, so no failure is billed."""
        if self._running is None and monotonic() >= self._renew_at_s:
            self._start()
        if self._value is not None and monotonic() < self._good_until_s:
            return self._value
        assert self._running is not None
        try:
            async with deadline(started_s, self._timeout_s):
                result = await asyncio.shield(self._running)
        except TimeoutError:
            return timed_out("connect", self._timeout_s, monotonic() - started_s)
        return result if isinstance(result, Failure) else result.value

    def _start(self) -> None:
        done: Future[Grant[T] | Failure] = Future()
        afresh, self._afresh = self._afresh, False

        def run() -> None:
            try:
                done.set_result(self._look_up(afresh))
            except Exception as error:  # its text may quote a secret
                done.set_result(sign_in_failed(f"The credentials cannot be used ({type(error).__name__})."))

        done.set_running_or_notify_cancel()
        self._running = asyncio.wrap_future(done)
        self._running.add_done_callback(self._ended)
        # Not the loop's executor, which would wait at exit for a look-up that hangs.
        threading.Thread(target=run, name="credentials", daemon=True).start()

    def _ended(self, running: "asyncio.Future[Grant[T] | Failure]") -> None:
        result, now_s, self._running = running.result(), monotonic(), None
        if isinstance(result, Failure):
            self._afresh = True
            self._renew_at_s = min(now_s + _RETRY_S, self._good_until_s)
        else:
            self._value = result.value
            self._renew_at_s, self._good_until_s = now_s + result.good_for_s / 2, now_s + result.good_for_s


def sign_in_failed(message: str, *, passing: bool = False) -> Failure:
    return Failure("transient" if passing else "auth", "sign_in_failed", message, advice=_ADVICE)
