"""Whose a failure is, the job's or the provider's. No list of error codes is complete, so probes find out."""

from collections import deque
from collections.abc import Callable, Iterable
from hashlib import sha256
from itertools import count
from math import inf
from typing import TypeAlias

from msgspec import Struct

from streams.core.calls import (
    PROBE_SENTENCES,
    PROBE_TEXT,
    REFUSALS,
    UNSUPPORTED_LANGUAGE,
    Failure,
    Item,
    Request,
    Translated,
)
from streams.core.engine.effects import Probe
from streams.core.engine.turn import Turn
from streams.core.flow.breaker import SUSPICIOUS_JOBS, Breaker
from streams.core.flow.same_answers import SAME_OUTPUT
from streams.core.lifecycle.inputs import Blame
from streams.core.policy import ProviderFacts
from streams.core.row import Lane
from streams.core.text.judging.checks import MESSAGES, check

Languages: TypeAlias = tuple[str, str]

_OTHER_LANES = 3  # that are tried after the first has been refused, before the provider is held
_LACKS_S = 600.0  # for how long a provider is taken to lack a pair of languages
_MOST_PAIRS = 1000


class _Sent(Struct, frozen=True):
    lane: Lane
    request: Request
    at_s: float
    is_judged: bool = False  # its answer must pass the output checks
    is_of_languages: bool = False  # it asks about its pair, and not about the provider


class Probes:
    """Of one provider, one at a time."""

    def __init__(self, provider: str, breaker: Breaker, new_id: Callable[[], str]) -> None:
        self._provider, self._breaker, self._new_id = provider, breaker, new_id
        self._usual = Lane(provider, "", "en", "es", "text")  # then the last that has worked
        self._sound_s = -inf  # as `Breaker.worked_s`, of answers that passed the checks
        self._suspects: set[str] = set()  # the jobs whose answers have failed them since
        self._worked_s: dict[Languages, float] = {}
        self._refused_s: dict[Languages, float] = {}
        self._failed: dict[Languages, Lane] = {}  # of the calls that have failed since the last probe that passed
        self._languages_wanted: dict[Languages, Lane] = {}
        self._wants_judged = False
        self._left: deque[Lane] = deque()  # to be tried if the probe under way is refused
        self._rounds = count()
        self._sent: _Sent | None = None

    def answered(self, lane: Lane, sent_s: float, *, is_sound: bool) -> None:
        """Take note of a job's well-formed answer."""
        self._note(self._worked_s, lane.languages, sent_s)
        self._refused_s.pop(lane.languages, None)
        if is_sound:
            self._usual, self._sound_s = lane, max(self._sound_s, sent_s)
            self._suspects.clear()

    def failed(self, lane: Lane) -> None:
        if len(self._failed) < _MOST_PAIRS:
            self._failed[lane.languages] = lane

    def lacking(self, now_s: float) -> frozenset[Languages]:
        """The pairs that were refused, by a provider that has worked since."""
        worked_s = self._breaker.worked_s
        return frozenset(pair for pair, at_s in self._refused_s.items() if now_s - _LACKS_S < at_s <= worked_s)

    def forget_languages(self) -> None:
        self._refused_s.clear()

    def blame(self, failure: Failure, key: str, lane: Lane, failed_s: float, now_s: float) -> Blame | None:
        """None until a request that was sent after the failure has ended. A probe is then asked for."""
        breaker = self._breaker
        if failure.code == UNSUPPORTED_LANGUAGE:
            return "job"
        if held := breaker.hold_since(failed_s):
            # An answer is there to be read. It is only bought again if the provider is known to answer badly.
            return "job" if failure.billed and not held.billed else "provider"
        if failure.billed and len(self._suspects) < SUSPICIOUS_JOBS:
            self._suspects.add(key)
        is_in_a_run = failure.billed and (len(self._suspects) >= SUSPICIOUS_JOBS or failure.code == SAME_OUTPUT)
        if (self._sound_s if is_in_a_run else breaker.worked_s) >= failed_s:
            return "job"
        self._wants_judged |= is_in_a_run
        self.failed(lane)
        breaker.ask(now_s)
        return None

    def lacks(self, lane: Lane, failed_s: float, now_s: float) -> bool | None:
        """Whether a provider that works has refused a job for its languages. None until probes have told."""
        pair = lane.languages
        if self._worked_s.get(pair, -inf) >= failed_s:
            return False
        if pair in self.lacking(now_s):
            return True
        if self._refused_s.get(pair, -inf) <= now_s - _LACKS_S:
            self._languages_wanted[pair] = lane
        else:  # it may have begun to refuse everything
            self._breaker.ask(now_s)
        return None

    def send_if_due(self, facts: ProviderFacts, waiting: Callable[[], Iterable[Lane]], turn: Turn) -> None:
        """`waiting` gives the lanes of the provider's due jobs: it need not offer English to Spanish."""
        held, due_s = self._breaker.held, self._breaker.probe_due_s
        if self._sent:
            return
        if due_s is not None and due_s <= turn.s:
            self._left = self._left or self._next_round(waiting())
            self._send(facts, self._left.popleft(), turn, is_judged=self._wants_judged or bool(held and held.billed))
        elif self._languages_wanted and not held:
            self._send(facts, next(iter(self._languages_wanted.values())), turn, is_of_languages=True)
        elif due_s is not None:
            turn.wake_at(due_s)

    def ended(self, result: Translated | Failure, now_s: float) -> None:
        sent, breaker, self._sent = self._sent, self._breaker, None
        assert sent is not None
        failure = _objection(sent, result)
        is_refused = failure is not None and failure.failure_class in REFUSALS
        if sent.is_of_languages:
            self._languages_wanted.pop(sent.lane.languages, None)
            if is_refused:
                self._note(self._refused_s, sent.lane.languages, now_s)
                return
        if is_refused and self._left:
            return
        self._left.clear()
        if failure is None:
            if not sent.is_judged:  # which has a source language of its own
                self._note(self._worked_s, sent.lane.languages, sent.at_s)
            self._passed(sent, now_s)
        elif sent.is_judged and is_refused and not failure.billed and not breaker.held:
            self._passed(sent, now_s)  # it answers jobs, and has no pair in which its answers can be tested
        else:
            self.forget_languages()
            self._wants_judged = False
            breaker.hold(failure, now_s)

    def _passed(self, sent: _Sent, now_s: float) -> None:
        if sent.is_of_languages and self._breaker.held:  # it was sent before the hold began
            return
        if sent.is_judged:
            self._sound_s, self._wants_judged = max(self._sound_s, sent.at_s), False
            self._suspects.clear()
        self._failed.clear()
        self._breaker.probe_passed(sent.at_s, now_s)

    def _next_round(self, waiting: Iterable[Lane]) -> deque[Lane]:
        lanes = {lane.languages: lane for lane in waiting} | self._failed
        others = [lanes[pair] for pair in sorted(lanes) if pair != self._usual.languages]
        first = next(self._rounds) * _OTHER_LANES % len(others) if others else 0
        return deque([self._usual, *[*others[first:], *others[:first]][:_OTHER_LANES]])

    def _send(
        self, facts: ProviderFacts, lane: Lane, turn: Turn, *, is_judged: bool = False, is_of_languages: bool = False
    ) -> None:
        source, text = lane.language_from or None, PROBE_TEXT
        if is_judged:
            source = "es" if lane.language_to.partition("-")[0] == "en" else "en"
            text = PROBE_SENTENCES[source]
        options = facts.options_for(lane._replace(language_from=source or ""), None).options
        item = Item(sha256(f"probe {self._new_id()}".encode()).hexdigest(), text)
        request = Request(source, lane.language_to, "text", [item], options=options)
        self._sent = _Sent(lane, request, turn.s, is_judged, is_of_languages)
        turn.emit(Probe(self._provider, request))

    @staticmethod
    def _note(times: dict[Languages, float], pair: Languages, at_s: float) -> None:
        if len(times) >= _MOST_PAIRS and pair not in times:
            del times[next(iter(times))]
        times[pair] = max(at_s, times.get(pair, at_s))


def _objection(sent: _Sent, result: Translated | Failure) -> Failure | None:
    """Unless its answer is judged, a probe only asks whether the provider answers at all."""
    if isinstance(result, Failure):
        return None if result.billed and not sent.is_judged else result
    request = sent.request
    code = sent.is_judged and check(request.items[0].text, result.texts[0], "text", request.source, request.target)
    return Failure("review", code, MESSAGES[code], billed=True) if code else None
