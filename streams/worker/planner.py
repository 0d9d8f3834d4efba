"""What is left to send of a text job."""

from bisect import bisect_left
from dataclasses import dataclass

from streams.config.settings import MaskingSettings
from streams.core.calls import Failure
from streams.core.job import Job
from streams.core.row import Row
from streams.core.text.mask import Masker
from streams.core.text.plan import Prepared, Span, prepare
from streams.errors import ConfigError
from streams.providers.client import Provider

LONG_CHARS = 20_000  # from here on, planning is too slow for the event loop

_BLANK = Failure("permanent", "blank", "source_text is blank once it is repaired.", reason="invalid")


@dataclass(slots=True)
class Plan:
    job: Job
    prepared: Prepared
    source: str
    max_text: int
    spans: list[Span]

    def start(self, row: Row) -> int:
        """Where the row's stored parts end, if they are of this text."""
        return row.cursor if row.source == self.source else 0

    def first_left(self, row: Row) -> int:
        return bisect_left(self.spans, (self.start(row), 0)) if row.parts else 0


def masker_of(settings: MaskingSettings) -> Masker:
    try:
        return Masker(settings.kinds, settings.patterns, settings.deny)
    except ValueError as error:
        raise ConfigError(f"Invalid configuration at masking: {error}.") from None


def plan(job: Job, row: Row, provider: Provider, masker: Masker) -> Plan | Failure:
    prepared = prepare(job.text, job.format, masker, placeholders=provider.settings.protects_placeholders)
    if isinstance(prepared, Failure):
        return prepared
    if not prepared.masked.text.strip():
        return _BLANK
    made = Plan(job, prepared, prepared.fingerprint(), row.max_text, [])
    spans = prepared.spans(provider.limits, row.max_text, made.start(row))
    if isinstance(spans, Failure):
        return spans
    made.spans = spans
    return made
