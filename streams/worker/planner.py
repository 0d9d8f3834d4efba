"""What is left to send of a text job."""

from dataclasses import dataclass

from streams.config.settings import MaskingSettings
from streams.core.calls import Failure
from streams.core.job import Job
from streams.core.row import Part, Row
from streams.core.text.mask import Masker
from streams.core.text.plan import Prepared, Span, part_key, prepare, stored
from streams.errors import ConfigError
from streams.providers.client import Provider

LONG_CHARS = 20_000  # from here on, planning is too slow for the event loop

_BLANK = Failure("permanent", "blank", "source_text is blank once it is repaired.", reason="invalid")


@dataclass(slots=True)
class Plan:
    """It holds for as long as the row has the same `max_text` and `parts`."""

    job: Job
    prepared: Prepared
    fingerprint: str
    max_text: int
    parts: int
    done: dict[Span, str]
    left: list[Span]

    def is_for(self, row: Row) -> bool:
        return self.max_text == row.max_text and self.parts == row.parts

    def accept(self, spans: list[Span], texts: list[str], detected: str | None) -> tuple[Part | None, Failure | None]:
        """Take the translations of the first spans left. Returns those that pass, and the first objection."""
        part, failure, job = Part([], []), None, self.job
        for span, text in zip(spans, texts, strict=True):
            if suspect := self.prepared.judge(span, text, job.language_from or detected, job.language_to):
                failure = failure or suspect
            else:
                self.done[span] = text
                part.keys.append(part_key(self.fingerprint, span))
                part.texts.append(text)
        self.left[: len(spans)] = [span for span in spans if span not in self.done] if failure else ()
        self.parts += bool(part.keys)
        return (part if part.keys else None), failure


def masker_of(settings: MaskingSettings) -> Masker:
    try:
        return Masker(settings.kinds, settings.patterns, settings.deny)
    except ValueError as error:
        raise ConfigError(f"Invalid configuration at masking: {error}.") from None


def plan(job: Job, row: Row, parts: list[Part], provider: Provider, masker: Masker) -> Plan | Failure:
    prepared = prepare(job.text, job.format, masker, placeholders=provider.settings.protects_placeholders)
    if isinstance(prepared, Failure):
        return prepared
    if not prepared.masked.text.strip():
        return _BLANK
    fingerprint = prepared.fingerprint()
    done = stored(parts)[fingerprint] if parts else {}
    left = prepared.left(provider.limits, row.max_text, done)
    return left if isinstance(left, Failure) else Plan(job, prepared, fingerprint, row.max_text, row.parts, done, left)
