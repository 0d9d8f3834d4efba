"""What is sent of a job, what is copied, and what a plan accepts."""

import pytest
from msgspec.structs import replace

from streams.core.calls import Limits, Options, Translated
from streams.core.engine.planner import Allowance, Planner
from streams.core.engine.settings import ProviderRules
from streams.core.policy import ProviderFacts
from streams.core.text.protection.mask import Masker
from tests.support.plans import next_batch
from tests.unit.lifecycle.world import POLICY, World

LIMITS = Limits(max_texts=50, max_text=5000, max_request=50_000)
SPANISH = "El pedido llegó ayer por la tarde y la caja estaba en perfecto estado."
ENGLISH = "The order arrived yesterday afternoon and the box was in perfect condition."


def plan(text, masker=None, withdrawn=False, **fields):
    world = World(text=text, **fields)
    world.arrive()
    if withdrawn:
        world.answer(world.call())
        world.command("withdraw")
    policy = replace(POLICY, providers={"default": ProviderFacts("http", takes=frozenset({"context"}))})
    rules = ProviderRules(limits=LIMITS, concurrency=1, timeout_s=1, protects_placeholders=True)
    return Planner("default", rules, policy, masker or Masker(), Allowance()).plan_text(world.job, world.row, ())


def answer(planned, *texts):
    return planned.accept(next_batch(planned, LIMITS), Translated(list(texts)), 0)[1]


@pytest.mark.parametrize(
    ("text", "format", "reason"),
    [
        ("https://shop.example/a 12", "text", "nothing_to_translate"),
        ("```\nmake test\n```\n", "markdown", "nothing_to_translate"),
        (f"<p>{SPANISH}</p>", "html", "already_in_target_language"),
        (f"{SPANISH}\n\n`make`\n", "markdown", "already_in_target_language"),
    ],
)
def test_a_text_that_needs_no_call_is_copied_as_it_is(text, format, reason):
    planned = plan(text, format=format)
    assert (planned.copied, planned.text(), list(planned.left)) == (reason, text, [])


def test_a_copy_that_was_rolled_back_goes_to_the_provider():
    assert plan(SPANISH, withdrawn=True).copied is None


def test_only_the_paragraphs_that_need_it_are_sent():
    planned = plan(f"{SPANISH}\n\n{ENGLISH}", format="markdown")
    assert (planned.copied, [segment.text for segment in planned.left]) == (None, [ENGLISH])


def test_no_paragraph_of_a_markdown_text_may_come_back_untranslated():
    planned = plan("\n\n".join([ENGLISH, *(f"{n}: {ENGLISH}" for n in range(5))]), format="markdown")
    assert answer(planned, ENGLISH, *(f"{n}: {SPANISH}" for n in range(5))).code == "unchanged_output"


def test_an_answer_for_two_paragraphs_must_suit_what_each_of_them_hides():
    paragraphs = ["Order from @shop now.", "Order from shop.example/a now."]
    assert answer(plan(paragraphs[0], format="markdown"), "Pida de {0}/ya.") is None
    assert answer(plan("\n\n".join(paragraphs), format="markdown"), "Pida de {0}/ya.").code == "protected_text_changed"


def test_the_context_is_masked_and_denied_like_the_text():
    masker = Masker(["email"], deny=["secret"])
    assert plan(ENGLISH, masker, options=Options(context="By ana@example.com")).chosen.options.context == "By {0}"
    assert plan(ENGLISH, masker, options=Options(context="Top secret")).code == "denied"
