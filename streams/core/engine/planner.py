"""From a job's text, or a document's paragraphs, to the segments that are left to send to one provider."""

from collections.abc import Mapping, Sequence
from functools import lru_cache, partial
from hashlib import sha256
from itertools import product
from math import inf

from msgspec import Struct, json
from msgspec.structs import replace

from streams.core.calls import Failure, Format
from streams.core.engine.segments import Block, SegmentPlan
from streams.core.engine.settings import EngineSettings, ProviderRules
from streams.core.events import CopyReason
from streams.core.formats.markdown_job import parse_markdown
from streams.core.job import Job
from streams.core.languages import language_of
from streams.core.left_out import excess, left_out_of, shortened, text_of
from streams.core.policy import ChosenOptions, Policy
from streams.core.row import Lane, Part, Row
from streams.core.text.carry_over import carried_over
from streams.core.text.copying import copy_reason, has_prose
from streams.core.text.plan import Prepared, Span, prepare, stored
from streams.core.text.protection.mask import Masked, Masker
from streams.core.text.repair import repair

_SHORTEST_CUT = 100  # characters: a text that is cut smaller than this for a budget would lose its sense
_BY_PARAGRAPH = 1000  # characters: a longer text is sent paragraph by paragraph, so that an edit costs only its own

_BLANK = Failure("permanent", "blank", "source_text is blank once it is repaired.", reason="invalid")


class Allowance(Struct, frozen=True):
    """The most characters that one call can ever have."""

    fleet: float = inf  # the daily budget
    worker: float = inf  # this worker's share of it

    def refusal(self, characters: int) -> Failure:
        of = "the daily budget" if characters > self.fleet else "one worker's share of the daily budget"
        message = f"One call would have {characters:,} characters, which is more than {of}."
        advice = "Raise the provider's `daily_characters` or `daily_cost`, or shorten the job. Then redrive it."
        return Failure("permanent", "over_daily_budget", message, reason="too_large", advice=advice)


class Planner(Struct, frozen=True):
    """Plans for one provider. It changes nothing, so a long job can be planned on another thread."""

    provider: str
    rules: ProviderRules
    policy: Policy
    masker: Masker
    allowance: Allowance
    earlier_masker: Masker | None = None
    has_memory: bool = False

    @property
    def _settings(self) -> object:
        return self.provider, self.rules, self.masker

    def can_go_on_with(self, plan: SegmentPlan, row: Row) -> bool:
        """Not if it was made for another provider, or before a reload."""
        fits = not plan.left or len(plan.left[0].text) <= self.allowance.worker
        is_current = (plan.max_text, plan.parts) == (row.max_text, row.parts)
        return fits and is_current and plan.made_for == self._settings

    def plan_text(self, job: Job, row: Row, parts: Sequence[Part]) -> SegmentPlan | Failure:
        if job.format != "markdown":
            return self.plan(job, row, parts, (job.text,), job.format)
        # A denied phrase may span blocks or formatting, so the whole text is looked at too.
        whole = prepare(job.text, "text", self.masker, placeholders=False)
        if isinstance(whole, Failure):
            return whole
        markdown = parse_markdown(repair(job.text)[0]) if whole.masked.text.strip() else _BLANK
        if isinstance(markdown, Failure):
            return markdown
        left_out = left_out_of(markdown)
        if message := excess(left_out, sum(len(text_of(block)) for block in markdown.every_block), is_markup=True):
            advice = "Redrive a text with those places in plain Markdown, or resolve the job with a translation."
            return Failure("permanent", "markdown_left_out", message, reason="invalid", advice=advice)
        plan = self.plan(job, row, parts, markdown.blocks, "html")
        if isinstance(plan, SegmentPlan):
            plan.markdown, plan.earlier_repairs, plan.left_out = markdown, whole.repairs, shortened(left_out)
        return plan

    def plan(
        self, job: Job, row: Row, parts: Sequence[Part], texts: Sequence[str], format: Format
    ) -> SegmentPlan | Failure:
        if isinstance(chosen := self._options(job, row), Failure):
            return chosen
        # A long document may quote the target language. More than a quarter means that the provider only echoes.
        may_stay = sum(map(len, texts)) // 4 if job.document else 0
        plan = SegmentPlan(job, row, format, chosen, self._settings, may_stay)
        if self.has_memory:
            service = self.policy.provider(self.provider).service
            plan.scope = _scope(self.provider, service, chosen, row.lane, format if job.document else job.format)
        paid, blocks = stored(parts) if parts else {}, dict[str, Block]()
        for text in texts:
            prepared = prepare(text, format, self.masker, placeholders=self.rules.protects_placeholders, terms_of=job)
            if isinstance(prepared, Failure):
                return prepared
            if not job.has_paragraphs and not prepared.masked.text.strip():
                return _BLANK
            if copy := _copy(text, prepared, job, row):
                plan.add_copy(Prepared(Masked(copy[0]), format, prepared.repairs), copy[1])
                continue
            fingerprint = prepared.fingerprint()
            if earlier := blocks.get(fingerprint):  # a block that repeats is paid for once
                plan.add(Block(prepared, fingerprint, earlier.done), ())
                plan.reused += len(prepared.masked.text.strip()) if self.has_memory else 0
                if prepared.masked != earlier.prepared.masked:
                    earlier.twins.append(prepared)
                continue
            block = blocks[fingerprint] = Block(prepared, fingerprint, paid.get(fingerprint) or {})
            if paid:
                self._carry_over(block, text, paid, job)
            by_paragraph = self._goes_by_paragraph(prepared, job)
            spans = self._spans(block, row.max_text, by_paragraph)
            if isinstance(spans, Failure):
                return spans
            if by_paragraph:
                spans = _with_prose(spans, block, job, row)
                plan.let_foreign_paragraphs_stay(prepared)
            plan.add(block, spans)
            if job.document or by_paragraph:
                plan.count_untranslated(block)
        return plan

    def _options(self, job: Job, row: Row) -> ChosenOptions | Failure:
        """The context leaves with the text, so it is masked like it."""
        chosen = self.policy.options_for(self.provider, row.lane, job)
        if not chosen.options.context:
            return chosen
        context = prepare(chosen.options.context, "text", self.masker, placeholders=False)
        if isinstance(context, Failure):
            return context
        return replace(chosen, options=replace(chosen.options, context=context.masked.text))

    def _carry_over(self, block: Block, text: str, paid: Mapping[str, Mapping[Span, str]], job: Job) -> None:
        """A segment is stored under its text as that was masked, which differs between providers."""
        prepared, seen = block.prepared, {block.fingerprint}
        for masker, placeholders in product(filter(None, (self.masker, self.earlier_masker)), (True, False)):
            other = prepare(text, prepared.format, masker, placeholders=placeholders, terms_of=job)
            if isinstance(other, Failure) or (fingerprint := other.fingerprint()) in seen:
                continue
            seen.add(fingerprint)
            for (begin, end), translation in carried_over(paid.get(fingerprint, {}), other.masked, prepared.masked):
                is_new = all(end <= first or last <= begin for first, last in block.done)
                if is_new and not prepared.judge((begin, end), translation, job.language_from or None, job.language_to):
                    block.done[begin, end] = translation

    def _goes_by_paragraph(self, prepared: Prepared, job: Job) -> bool:
        """Not a plural message, and not a text that the provider may have answered under its producer's key."""
        if not self.has_memory or len(prepared.masked.text) <= _BY_PARAGRAPH or job.has_paragraphs:
            return False
        return not (prepared.masked.icu or (self.rules.reuse_producer_key and job.idempotency_key))

    def _spans(self, block: Block, max_text: int, by_paragraph: bool) -> list[Span] | Failure:
        left, allowance = partial(block.prepared.left, done=block.done, by_paragraph=by_paragraph), self.allowance
        spans = left(self.rules.limits, max_text)
        if allowance.worker == inf or isinstance(spans, Failure):
            return spans
        longest = max((end - begin for begin, end in spans), default=0)
        if longest <= allowance.worker:
            return spans
        if longest > allowance.fleet or allowance.worker < _SHORTEST_CUT:
            return allowance.refusal(longest)
        smaller = left(self.rules.limits, int(allowance.worker))
        return allowance.refusal(longest) if isinstance(smaller, Failure) else smaller


def _copy(text: str, prepared: Prepared, job: Job, row: Row) -> tuple[str, CopyReason] | None:
    """The output of a text that needs no call, and why it needs none."""
    repaired, masked = repair(text)[0], prepared.masked
    reason = copy_reason(repaired, prepared.format, job.language_from or None, job.language_to)
    # After a rollback or with a fresh key, an operator has asked for a new translation.
    if reason == "already_in_target_language" and not row.key_epoch:
        return repaired, reason
    if reason == "nothing_to_translate" or (masked.terms and not has_prose(masked.text, prepared.format)):
        return masked.restore(masked.text) if masked.terms else repaired, "nothing_to_translate"
    return None


def _with_prose(spans: list[Span], block: Block, job: Job, row: Row) -> list[Span]:
    """A paragraph that needs no translation stays as it is. The text as a whole is known to need one."""
    stays = ("nothing_to_translate",) if row.key_epoch else ("nothing_to_translate", "already_in_target_language")
    text, sent_as, target = block.prepared.masked.text, block.prepared.format, job.language_to
    # A source language that is the target has proved wrong, so it is no evidence for a paragraph.
    source = None if language_of(job.language_from) == language_of(target) else job.language_from or None
    sent = [span for span in spans if copy_reason(text[span[0] : span[1]], sent_as, source, target) not in stays]
    return sent if sent or block.done else spans


@lru_cache(maxsize=1024)
def _scope(provider: str, service: str, chosen: ChosenOptions, lane: Lane, format: str) -> bytes:
    """All that two jobs must have in common to share an answer, besides the segment."""
    shared = lane.tenant, provider, service, chosen.model, chosen.parameters, chosen.options, lane.languages, format
    return sha256(json.encode(shared)).digest()


def plans_alike(one: Row, other: Row) -> bool:
    return (one.round, one.lane, one.parts, one.max_text) == (other.round, other.lane, other.parts, other.max_text)


def planner_for(provider: str, settings: EngineSettings, allowance: Allowance) -> Planner:
    rules, masker = settings.providers[provider], settings.masker
    return Planner(provider, rules, settings.policy, masker, allowance, settings.earlier_masker, settings.has_memory)
