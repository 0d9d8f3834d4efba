"""Having each provider translate a sentence, and judging what comes back."""

import asyncio
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, partial

from streams.config.settings import Settings
from streams.core.calls import UNSUPPORTED_LANGUAGE, Failure, Item, Request
from streams.core.row import Lane
from streams.core.text.judging.checks import MESSAGES, check
from streams.errors import RetranslateError
from streams.operations.doctor import pairs
from streams.operations.doctor.findings import Finding
from streams.operations.doctor.pairs import Pair
from streams.operations.doctor.samples import is_refusal, sample
from streams.providers.client import Provider

_QUOTED_CHARS = 300
_OTHER_PAIR = "If it does not offer these languages, name a pair that it does, as in `doctor --pair de:fr`."
_FIXES = {
    "auth": "Check its url, and its api_key or other credentials.",
    "quota": "Raise its allowance with the vendor. Jobs wait until then.",
    "rate_limited": "Set requests_per_second within the vendor's limit.",
    "transient": f"Check its url and kind, and that it is up and can be reached from this host. {_OTHER_PAIR}",
}


def examine(settings: Settings, named: Sequence[Pair]) -> Iterator[Finding]:
    """A provider works if one pair passes. `named` pairs replace those that it would be tried with."""
    probe = cache(partial(_probe, settings))
    to_try = dict.fromkeys(settings.providers, named) if named else pairs.candidates(settings)
    passed: dict[str, Pair] = {}
    if settings.providers and settings.policy().default_provider not in settings.providers:
        what = "An event that names no provider becomes a dead letter."
        yield Finding("warning", "providers", what, 'Call one of them "default", unless every event names one.')
    for name in settings.providers:
        title, correct = f"provider {name}", f"Correct [providers.{name}]."
        try:
            pair, failed = _first_to_pass(partial(probe, name), to_try[name])
        except (RetranslateError, OSError) as error:
            yield Finding("error", title, str(error), correct)
            continue
        if pair is None:
            last = [*failed.values()][-1]
            fix = _FIXES.get(last.failure_class, f"{correct} {_OTHER_PAIR}")
            if last.advice and last.code != UNSUPPORTED_LANGUAGE:  # whose advice is about a job
                fix = last.advice
            yield Finding("error", title, _describe(failed), fix)
            continue
        passed[name] = pair
        did = "translated the probe" if pair.can_be_judged else "answered the probe, but that cannot be checked for"
        yield Finding("ok", title, f"It {did} {pair}.")
        if failed := {each: why for each, why in failed.items() if named or each != pairs.LAST_RESORT}:
            yield Finding("warning", title, _describe(failed), "Jobs in those languages may need another provider.")
    yield from _fallbacks(settings, passed, probe)


def _first_to_pass(
    probe: Callable[[Pair], Failure | None], to_try: Sequence[Pair]
) -> tuple[Pair | None, dict[Pair, Failure]]:
    """With the pairs that failed before it."""
    failed: dict[Pair, Failure] = {}
    for pair in to_try:
        if not pair.can_be_judged and any(each.failure_class == "review" for each in failed.values()):
            continue  # an answer that is not checked cannot outweigh a bad one
        if (failure := probe(pair)) is None:
            return pair, failed
        failed[pair] = failure
        if failure.failure_class in ("auth", "quota", "rate_limited") or failure.timeout:
            break  # other languages would not help
    return None, failed


def _fallbacks(
    settings: Settings, passed: Mapping[str, Pair], probe: Callable[[str, Pair], Failure | None]
) -> Iterator[Finding]:
    for name, provider in settings.providers.items():
        title, pair = f"provider {name}", passed.get(name, pairs.LAST_RESORT)
        for other in provider.fallback:
            fix = f"Correct [providers.{other}], or name another fallback."
            if other not in passed:
                yield Finding("warning", title, f"Its fallback {other} does not work, so it could take no job.", fix)
            elif pair != pairs.LAST_RESORT and (failure := probe(other, pair)):
                yield Finding("warning", title, f"At its fallback {other}: {_describe({pair: failure})}", fix)


def _probe(settings: Settings, name: str, pair: Pair) -> Failure | None:
    text, language = sample(*pair)
    options = settings.policy().providers[name].options_for(Lane(name, "", *pair, "text"), None).options
    item = Item(uuid.uuid4().hex, text)
    request = Request(pair.language_from or None, pair.language_to, "text", [item], options=options)

    async def call() -> Failure | None:
        provider = Provider(name, settings.providers[name])
        try:
            result = await provider.probe(request)
        finally:
            await provider.aclose()
        if isinstance(result, Failure):
            return result
        [answer] = result.texts
        code = check(text, answer, "text", language, pair.language_to)
        if is_refusal(answer, pair.language_to):
            code = "refused_output"
        elif code is None or not (pair.can_be_judged or code == "empty_output"):
            return None
        return provider.scrub(Failure("review", code, f'{MESSAGES[code]} It was: "{answer}"'))

    return asyncio.run(call())


def _describe(failed: dict[Pair, Failure]) -> str:
    """Quotes the provider, once for all the pairs that failed alike."""
    alike: dict[str, list[Pair]] = {}
    for pair, failure in failed.items():
        message = " ".join(failure.message.split())[:_QUOTED_CHARS]
        alike.setdefault(f"{failure.failure_class} ({failure.code}). {message}".strip(), []).append(pair)
    return " ".join(f"The probe of {', '.join(map(str, of))} failed as {how}" for how, of in alike.items())
