"""A translation API with a meter. Like the big vendors, it ignores idempotency keys."""

from itertools import count

from streams.core.calls import PROBE_TEXTS, Failure, Timeout, Translated
from streams.local.sandbox.meter import Call
from streams.local.sandbox.pseudo import translate

RETRY_AFTER_S = 1

# What happens to a request that holds these words, and to every request during a fault of that name.
HANGS, LOST, BREAKS, REFUSED, GARBLED = "hangs", "loses its answer", "breaks the provider", "is refused", "is garbled"
SLOW = "is slow"
REFUSES_ALL, ECHOES = "refuses all", "echoes"
FORBIDDEN, SAYS_THE_SAME, ANOTHER_SHAPE = "is forbidden", "says the same", "another shape"
_TROUBLES = FORBIDDEN, HANGS, LOST, BREAKS, REFUSED, GARBLED, SLOW
_REFUSALS = {
    BREAKS: Failure("transient", "500"),
    REFUSED: Failure("permanent", "400"),
    "outage": Failure("transient", "503"),
    REFUSES_ALL: Failure("permanent", "400"),
    FORBIDDEN: Failure("auth", "403"),
    "bad key": Failure("auth", "401"),
    "quota": Failure("quota", "402"),
    "429-storm": Failure("rate_limited", "429", retry_after_s=RETRY_AFTER_S),
}


class Providers:
    """All of them, since they share one meter."""

    def __init__(self, clock, random, latency_s, timeout_s, lacks):
        self.meter = []
        self.called = {}  # the provider, by request
        self.lacks = lacks
        self.forbids = None  # a target language
        self.refuses = {}  # by provider: words that it alone refuses, or "uploads"
        self.billed = {}  # characters, by provider
        self.faults = {}  # by provider
        self.latency_s, self._timeout_s = latency_s, timeout_s
        self._clock, self._random, self._numbers = clock, random, count(1)

    def send(self, process, provider, request, then):
        """`then` gets the result and the seconds that it took, as the real client gives them."""
        process.after(
            self._random.uniform(0.0011, 0.01), self._arrive, process, provider, request, then, self._clock.now_s
        )

    def bill(self, provider, characters):
        self.billed[provider] = self.billed.get(provider, 0) + characters

    def _note(self, provider, request, took_s, *, status, is_billed):
        number, now_s = next(self._numbers), self._clock.now_s
        self.called[number] = provider
        self.meter += [
            Call(
                request=number,
                key=item.key,
                text=item.text,
                source=request.source,
                target=request.target,
                format=request.format,
                idempotency_key=None,
                arrived_at=now_s,
                finished_at=now_s + took_s,
                status=status,
                billed=len(item.text) * is_billed,
            )
            for item in request.items
        ]

    def _arrive(self, process, provider, request, then, started_s):
        words = " ".join(item.text for item in request.items)
        trouble = self.faults.get(provider) or next((each for each in _TROUBLES if each in words), None)
        if self.lacks.get(provider) == request.target or (self.refuses.get(provider) or "\0") in words:
            trouble = REFUSED
        trouble = FORBIDDEN if request.target == self.forbids else trouble
        took_s = self._timeout_s * 0.6 if trouble == SLOW else self.latency_s * self._random.uniform(0.8, 1.2)
        if trouble in _REFUSALS:
            result = _REFUSALS[trouble]
        elif trouble in (HANGS, LOST):
            result = Failure("transient", "connection_lost", possibly_billed=True)
        elif trouble == ANOTHER_SHAPE:
            result = Failure("transient", "unreadable_reply", possibly_billed=True)
        elif trouble == SAYS_THE_SAME:
            result = Translated(["QUOTA EXCEEDED"] * len(request.items))
        elif trouble == ECHOES:
            result = Translated([item.text for item in request.items])
        else:
            result = Translated(["" if GARBLED in i.text else translate(i.text, request.target) for i in request.items])
        left_s = max(0, started_s + self._timeout_s - self._clock.now_s) + 1e-4
        is_billed, is_late = trouble not in _REFUSALS, trouble == HANGS or took_s >= left_s
        status = None if is_late or trouble == LOST else 200 if is_billed else int(result.code)
        self._note(provider, request, took_s := left_s if is_late else took_s, status=status, is_billed=is_billed)
        if request.items[0].text not in PROBE_TEXTS:
            self.bill(provider, sum(len(item.text) for item in request.items) * is_billed)
        process.after(took_s, self._answer, result, then, started_s)

    def _answer(self, result, then, started_s):
        elapsed_s = self._clock.now_s - started_s
        then(timed_out("translate", self._timeout_s, elapsed_s) if elapsed_s >= self._timeout_s else result, elapsed_s)


def timed_out(stage, deadline_s, elapsed_s, possibly_billed=True):
    facts = Timeout(stage=stage, deadline_s=deadline_s, elapsed_s=elapsed_s, stop_requested=True, stop_confirmed=False)
    return Failure("transient", "timeout", possibly_billed=possibly_billed, timeout=facts)
