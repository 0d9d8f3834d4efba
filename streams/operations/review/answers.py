"""Whether a suspect answer, or a translation that a person typed, may become a job's success."""

import re
from collections import Counter

from streams.config.settings import Settings
from streams.core.calls import Failure, Format
from streams.core.job import Job
from streams.core.text.judging import structure
from streams.core.text.judging.differences import explain_damage
from streams.core.text.plan import prepare
from streams.core.text.protection.mask import TOKEN
from streams.errors import ConfigError
from streams.ledger.descriptions import doubt_about_answer
from streams.ledger.queries.timeline import letter_of
from streams.ledger.records import Entry
from streams.operations.replay.dry_run import NO_ORIGIN

# A token as a provider may have spaced or rewritten it, so that its value was not put back.
_MARKER = re.compile(r"[{｛]\s*[#＃]?\s*\d+\s*[}｝]?|(?<![\w{｛])\d+\s*[}｝]")


class Unacceptable(ConfigError):
    """Says why a job's suspect answer cannot be its translation."""


def damage_in(entry: Entry, translation: str) -> str | None:
    """What a program that reads the translation would miss or stumble on. None also if the source is not known."""
    if not entry.source_text:
        return None
    if problem := explain_damage(entry.source_text, translation, "html" if entry.format == "html" else "text"):
        return problem
    added = Counter(_MARKER.findall(translation)).keys() - _MARKER.findall(entry.source_text)
    return f"The translation has the marker “{min(added).strip()}”, which its source has not." if added else None


def spaced_like(source: str, text: str) -> str:
    """The space around a text stays as it was, as in a provider's translation. Nobody can see it in a cell."""
    return source[: len(source) - len(source.lstrip())] + text + source[len(source.rstrip()) :]


class Answers:
    def __init__(self, settings: Settings) -> None:
        self._masker = settings.masker()

    def accepted(self, entry: Entry) -> str:
        """The text that accepting this dead letter's answer publishes. Raises Unacceptable."""
        letter, source = letter_of(entry), entry.source_text
        if not letter or not (answer := (letter.answer or "").strip()):
            raise Unacceptable("It has no suspect answer.")
        if doubt := doubt_about_answer(letter):
            raise Unacceptable(doubt)
        if not source:
            raise Unacceptable("The ledger does not have its text, so the answer cannot be checked.")
        problem = damage_in(entry, answer) or structure.MESSAGES.get(entry.error_code or "")
        if problem := problem or self._lost_value(entry, source, answer):
            raise Unacceptable(problem)
        return spaced_like(source, answer)

    def _lost_value(self, entry: Entry, source: str, answer: str) -> str | None:
        """A dead letter names only the first check that failed, so an answer that is too short may have lost one."""
        origin, target = entry.language_from or "", entry.language_to or ""
        job = Job(
            key="", origin=NO_ORIGIN, original=None, tenant=entry.tenant, language_from=origin, language_to=target
        )
        kind: Format = "html" if entry.format == "html" else "text"
        prepared = prepare(source, kind, self._masker, placeholders=False, terms_of=job)
        if isinstance(prepared, Failure):
            return prepared.message
        masked = prepared.masked
        tokens = Counter(token[0] for token in TOKEN.finditer(masked.text))
        lost = any(answer.count(value) < tokens[token] for token, value in (masked.originals or {}).items())
        return "The answer has lost a masked value or a term." if lost else None
