"""Which jobs may share an answer, and in which segments a long text is sent."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from streams.config.load import settings_of
from streams.core.calls import Limits, Options, Translated
from streams.core.job import Job
from streams.core.text.protection.mask import Masker
from streams.core.text.reuse import renumbered, token_numbers
from streams.local.sandbox.pseudo import translate
from streams.operations.segments import SegmentForecast
from tests.support.plans import next_batch

PROVIDER = {"kind": "http", "url": "http://127.0.0.1:1/a", "protect_placeholders": True}
JOB = Job(
    key="0" * 64,
    origin={"topic": "failures", "partition": 0, "offset": 0},
    original=None,
    tenant="shop",
    language_from="en",
    language_to="es",
    text="The box was late.",
    provider="default",
)
PARAGRAPH = "The order arrived yesterday afternoon and the box was in perfect condition. " * 7


def segments(job=None, provider=None):
    settings = settings_of({"providers": dict.fromkeys(["default", "other"], PROVIDER | (provider or {}))})
    return SegmentForecast(settings).segments(replace(JOB, **job or {}), fresh=False)


def test_each_thing_that_shapes_a_translation_gives_it_another_name():
    jobs = [
        {"tenant": "help"},
        {"tenant": None},
        {"provider": "other"},
        {"language_from": ""},
        {"language_to": "es-mx"},
    ]
    jobs += [{"format": "html"}, {"format": "markdown"}, {"text": "The box was Late."}]
    jobs += [{"options": Options(**{name: "more"})} for name in ("glossary", "formality", "context")]
    jobs += [{"options": Options(context=f"See https://example.com/{page}")} for page in "ab"]
    providers = [{"model": "large"}, {"glossary": "g"}, {"formality": "less"}, {"instructions": "Be brief."}]
    providers += [{"url": "http://127.0.0.1:1/b"}, {"headers": {"X-Model": "b"}}, {"target_languages": {"es": "spa"}}]
    providers += [{"kind": "libretranslate"}, {"overrides": [{"match": {"tenant": "shop"}, "glossary": "h"}]}]
    names = [segments(), *map(segments, jobs), *(segments(provider=each) for each in providers)]
    assert len({digest for [(digest, _)] in names}) == len(names)


@pytest.mark.parametrize(
    ("job", "provider"),
    [
        ({"id": "7", "version": "2", "priority": 5, "metadata": "{}", "text": f" {JOB.text}\n"}, None),
        (None, {"api_key": "rotated", "concurrency": 2, "price_per_million_chars": 5, "max_texts": 9}),
    ],
)
def test_nothing_else_does(job, provider):
    assert segments(job, provider) == segments()


@pytest.mark.parametrize(
    ("between", "lengths"),
    [
        ("\n\n", [531, 531]),
        ("\n\n* * *\n\n", [531, 531]),
        ("\n\nEl pedido llegó ayer por la tarde y la caja estaba en perfecto estado.\n\n", [531, 531]),
        ("", [1063]),
    ],
)
def test_a_long_text_goes_by_paragraph_without_those_that_need_no_translation(between, lengths):
    assert [length for _, length in segments({"text": PARAGRAPH + between + PARAGRAPH})] == lengths


def test_a_producers_word_that_the_languages_are_the_same_keeps_no_paragraph_of_a_foreign_text_back():
    text = "\n\n".join(["Muy mala compra", "El pedido llegó ayer por la tarde y la caja estaba rota por un lado."] * 14)
    assert len(segments({"text": text, "language_to": "en"})) == 28


@pytest.mark.parametrize(
    ("paragraph", "passes"),
    [
        ("Lorem ipsum dolor sit amet, consectetur adipiscing elit, sed do eiusmod tempor incididunt ut labore.", True),
        ("Nous vous remercions de votre confiance et espérons vous revoir très bientôt dans notre boutique.", True),
        ("We hope that you will be happy with the box, and that you will come back to our shop soon.", False),
    ],
)
def test_a_paragraph_may_come_back_as_it_was_only_if_it_is_not_in_the_texts_language(paragraph, passes):
    planned = SegmentForecast(settings_of({"providers": {"default": PROVIDER}})).plan(
        replace(JOB, text=f"{PARAGRAPH}\n\n{paragraph}\n\n{PARAGRAPH}Yes.")
    )
    batch = next_batch(planned, Limits(max_texts=3, max_text=5000, max_request=5000))
    answers = [each.text if each.text == paragraph else translate(each.text, "es") for each in batch.segments]
    _, failure = planned.accept(batch, Translated(answers), 0)
    assert (failure is None, batch.segments[1].answer) == (passes, None)


def test_a_short_text_goes_whole_and_so_does_one_under_its_producers_key():
    long = {"text": f"{PARAGRAPH}\n\n{PARAGRAPH}", "idempotency_key": "k"}
    assert len(segments({"text": "One box.\n\nTwo lids."})) == len(segments(long, {"reuse_producer_key": True})) == 1


PIECES = st.lists(st.sampled_from(["word", "{0}", "{2}", "{name}", "%s", "https://a.example/x", "https://b.example/y"]))


@given(PIECES, PIECES)
def test_a_segment_comes_back_from_the_memorys_form_with_its_own_tokens(before, pieces):
    masked = Masker().mask(f"{' '.join(before)}\n\n{' '.join(pieces)}", "text", placeholders=True)
    segment = masked.text.split("\n\n")[1]
    numbers = token_numbers(segment, masked)
    assert renumbered(renumbered(segment, numbers), {kept: own for own, kept in numbers.items()}) == segment
    if not {"{0}", "{2}"} & {*pieces}:
        assert renumbered(segment, numbers) == Masker().mask(" ".join(pieces), "text", placeholders=True).text
