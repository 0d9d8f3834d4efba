"""Plans price what a worker would send: each distinct segment once, as it is masked."""

from contextlib import closing

import pytest
from msgspec.structs import replace

from streams.config.load import settings_of
from streams.core.calls import Options
from streams.core.job import Job
from streams.ledger.filters import JobFilter
from streams.ledger.ledger import Ledger
from streams.operations.commands import plans
from streams.operations.commands.plans import Correction
from streams.operations.cost import Bill
from streams.operations.replay.dry_run import NO_ORIGIN
from tests.importing.support import planned, settings_in
from tests.ledger.world import REFUSED, World, settings_for

TEXT = "Your parcel is on its way."
JOB = Job(key="k", origin=NO_ORIGIN, original=None, provider="a", language_from="en", language_to="es", text=TEXT)
PROVIDERS = {name: {"kind": "deepl", "api_key_file": "/no/such/file"} for name in "ab"}


def billed(*changes, fresh=False, **tables):
    with closing(Bill(settings_of({"providers": PROVIDERS, **tables}))) as bill:
        for change in changes:
            bill.add(replace(JOB, **change), fresh=fresh)
    return bill.characters, bill.repeated_characters


def test_a_repeat_is_priced_once_unless_it_bypasses_the_memory():
    assert billed({}, {"id": "2"}, {"text": f"\ufeff{TEXT}\n"}) == (26, 52)
    assert billed({}, {}, fresh=True) == billed({}, {}, memory={"enabled": False}) == (52, 0)


@pytest.mark.parametrize(
    "other",
    [
        {"tenant": "other"},
        {"provider": "b"},
        {"language_from": ""},
        {"language_to": "de"},
        {"format": "html"},
        {"options": Options(formality="more")},
        {"options": Options(context="A shop")},
    ],
)
def test_what_cannot_share_an_answer_is_priced_again(other):
    assert billed({}, other) == (52, 0)


def test_only_what_is_sent_is_priced():
    links = [{"text": f"Track it at https://shop.example/parcels/{n}/where-is-it today."} for n in (1, 2)]
    paid, repeated = billed(*links)
    assert len("Track it at  today.") < paid == repeated < len(links[0]["text"])
    assert billed({"text": "12.50"}, {"text": "Top secret plan"}, masking={"deny": ["secret"]}) == (0, 0)
    pages = [{"format": "markdown", "text": f"# {title}\n\n{TEXT}\n"} for title in ("Shoes", "Boots")]
    assert billed(*pages) == (36, 26)


def test_an_import_says_what_repeats_and_what_several_workers_may_pay(tmp_path):
    settings = settings_in(tmp_path, {"price_per_million_chars": 1_000_000.0, "requests_per_second": 0.1})
    source = tmp_path / "a.csv"
    source.write_text("id,source_text,language_to\n" + "".join(f"{n},{TEXT},es\n" for n in range(10)))
    plan = planned(settings, source)
    assert (plan.jobs, plan.characters, plan.cost, plan.repeated_characters, plan.seconds) == (10, 26, 26, 234, 15)
    assert "each may pay for it once: at the very most 260 characters, costing 260.00." in plan.text


def test_a_redrive_prices_distinct_text_but_all_that_has_a_fresh_key(tmp_path):
    with Ledger(settings_for(f"sqlite:///{tmp_path}/ledger.db")) as ledger:
        world = World(ledger.settings)
        for name in "ab":
            world.report(name, REFUSED, source_text=TEXT)
            world.command(world.call(world.report(f"bad-{name}", source_text=TEXT)), "withdraw")
        world.report("formal", REFUSED, source_text=TEXT, options={"formality": "more"})
        world.report("german", REFUSED, source_text=TEXT, language_to="de")
        world.feed(ledger)

        def texts(ids, **correction):
            plan = plans.redrive(ledger, JobFilter(ids=tuple(ids.split())), Correction(**correction))
            assert ("repeated text" in plan.summary) == bool(plan.repeated_characters)
            return plan.characters / len(TEXT), plan.repeated_characters / len(TEXT)

        assert texts("a b") == texts("a german", language_to="fr") == (1, 1)
        assert texts("a b", fresh_key=True) == texts("a formal") == texts("a german") == (2, 0)
        assert texts("bad-a bad-b") == (1, 1)
