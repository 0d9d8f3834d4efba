"""Selecting, filtering and paging in Chromium, while the list changes. No broker is needed."""

import re

import pytest
from msgspec.structs import replace
from playwright.sync_api import expect

from streams.core.calls import Failure
from tests.console.support import press
from tests.ledger.world import BUSY, REFUSED


@pytest.fixture
def report(world, ledger):
    def jobs(*ids, failure=REFUSED, **fields):
        keys = [world.report(id_, failure, **fields) for id_ in ids]
        world.feed(ledger)
        return keys

    return jobs


def numbered(count, prefix="j"):
    return [f"{prefix}{n}" for n in range(count)]


def ticked(page):
    labels = page.locator("[name=key]:checked").evaluate_all("boxes => boxes.map(box => box.ariaLabel)")
    return [label.removeprefix("Select ") for label in labels]


def review(page):
    press(page, "Review")
    page.wait_for_url("**/plans/*")
    return page.locator("main")


def test_back_from_a_plan_selects_the_same_jobs_in_each_tab(page, console, report):
    report("a", "b", "c", "d")
    other = page.context.new_page()
    for tab, ids in ((page, "db"), (other, "c")):
        tab.goto(f"{console.url}/dead-letters?token={console.token}")
        for id_ in ids:
            tab.get_by_label(f"Select {id_}", exact=True).check()
        tab.get_by_label("Discard").check()
        tab.get_by_label("Why").fill(f"Junk {ids}.")
        review(tab)
    report("new")
    page.get_by_role("link", name="Go back").click()
    other.go_back()
    for tab, ids in ((page, "db"), (other, "c")):
        expect(tab.locator(".letters li")).to_have_count(5)
        expect(tab.locator("#selected")).to_have_text(f"{len(ids)} selected")
        assert ticked(tab) == list(ids)
        expect(tab.get_by_label("Why")).to_have_value(f"Junk {ids}.")
    press(other, "Select none")
    other.reload()
    expect(other.locator("#selected")).to_be_hidden()

    review(page)
    report(*numbered(50))
    page.go_back()
    expect(page.locator("#selected")).to_have_text("2 selected, 2 not on this page")
    assert ticked(page) == []
    assert review(page).locator("a.id").all_inner_texts() == ["b", "d"]


def test_back_never_selects_a_job_that_was_not_selected(page, console, report, world, ledger):
    gone, _ = report("a", "b")
    page.goto(f"{console.url}/dead-letters?token={console.token}")
    page.get_by_label("Select all").check()
    review(page)
    world.command(gone, "discard")
    report("new")
    page.go_back()
    expect(page.get_by_text("1 that you selected has left this list")).to_be_visible()
    assert ticked(page) == ["b"]

    report(*numbered(50))
    page.reload()
    page.get_by_label("Select all 52").check()
    review(page)
    page.go_back()
    expect(page.locator("#selected")).to_have_text("All 52 selected")
    review(page)
    report("newer")
    page.go_back()
    expect(page.get_by_text("The list has changed since you selected all 52")).to_be_visible()
    assert ticked(page) == []


def test_select_all_takes_no_job_that_came_after_the_list_was_shown(page, console, report, world, ledger):
    redriven, _ = report("a", "b")
    page.goto(f"{console.url}/dead-letters?token={console.token}")
    page.get_by_label("Select all 2").check()
    report("unseen")
    assert review(page).locator("a.id").all_inner_texts() == ["a", "b"]

    tried_since, _ = world.report("c"), report("d", failure=BUSY)
    page.goto(f"{console.url}/unfinished")
    page.get_by_label("Select all 2").check()
    world.call(tried_since, BUSY)
    world.call(world.command(redriven, "redrive"), BUSY)
    world.report("unseen and not tried")
    report("unseen and tried", failure=BUSY)
    assert review(page).locator("a.id").all_inner_texts() == ["d", "c"]


@pytest.mark.parametrize(("path", "failure"), [("dead-letters", REFUSED), ("unfinished", BUSY)])
def test_the_filter_boxes_show_the_filter_that_is_applied(page, console, report, path, failure):
    report("red", "blue", failure=failure)
    page.goto(f"{console.url}/{path}?token={console.token}")
    search = page.get_by_label("Search", exact=True)
    search.fill("red")
    press(page, "Filter")
    expect(page.get_by_label("Select all 1 that")).to_be_visible()
    page.go_back()
    expect(page.get_by_label("Select all 2 that")).to_be_visible()
    expect(search).to_have_value("")
    search.fill("never applied")
    page.get_by_label("Select all 2 that").check()
    expect(search).to_have_value("")

    page.goto(f"{console.url}/{path}?id=red")  # it has no box
    page.get_by_role("link", name="Remove the filter id: red").click()
    expect(page.get_by_label("Select all 2 that")).to_be_visible()


def test_all_but_some_are_selected_across_pages_that_lead_both_ways(page, console, report):
    report(*numbered(120))
    page.goto(f"{console.url}/dead-letters?token={console.token}")
    page.get_by_label("Select all").check()
    page.get_by_label("Select j119").uncheck()
    expect(page.locator("#selected")).to_have_text("119 of 120 selected")
    paging = page.get_by_role("navigation", name="Paging")
    for link, position in (("Older", "51 to 100"), ("Older", "101 to 120"), ("Newer", "51 to 100")):
        paging.get_by_role("link", name=link).click()
        expect(paging).to_contain_text(f"{position} of 120")
    page.get_by_label("Select j69").uncheck()
    paging.get_by_role("link", name="Newer").click()
    expect(paging).to_contain_text("1 to 50 of 120")
    expect(page.get_by_label("Select j119")).not_to_be_checked()
    expect(review(page)).to_contain_text(re.compile(r"Redrive 118 dead letters.*except j119 or j69,", re.S))


@pytest.mark.parametrize("width", [1280, 360])
def test_typing_in_the_action_bar_does_not_scroll_and_the_bar_hides_no_focus(page, console, report, width):
    report(*numbered(50))
    page.set_viewport_size({"width": width, "height": 700})
    page.goto(f"{console.url}/dead-letters?token={console.token}")
    page.get_by_label("Select j49").check()
    page.get_by_label("Discard").check()
    page.get_by_label("Why").click()
    before = page.evaluate("scrollY")
    page.keyboard.type("Test data")
    assert page.evaluate("scrollY") == before
    page.get_by_label("Select j49").focus()
    for _ in range(24):
        page.keyboard.press("Tab")
        assert page.evaluate(
            "document.activeElement.getBoundingClientRect().bottom"
            " <= document.querySelector('.bulk').getBoundingClientRect().top"
        )


def test_a_search_finds_what_the_rows_show_and_the_filters_offer_their_values(page, console, report, world, ledger):
    report("SKU-Ä1", failure=Failure("permanent", "Glossary_Missing", "No."), tenant="Acme", language_to="pt-BR")
    _, junk = report("other", "junk", tenant="shop")
    world.command(junk, "discard", note="Test data.")
    world.feed(ledger)
    page.goto(f"{console.url}/dead-letters?token={console.token}")
    rows = page.locator(".letters a.id")
    for typed in ("glossary_missing", " sku-ä1\xa0"):
        page.get_by_label("Search", exact=True).fill(typed)
        with page.expect_navigation():
            press(page, "Filter")
        expect(rows).to_have_text(["SKU-Ä1"])
    page.get_by_role("link", name="Clear").click()
    expect(page.get_by_label("Tenant").locator("option")).to_have_text(["Any tenant", "Acme", "shop"])
    page.get_by_label("Target language").select_option("es")
    press(page, "Filter")
    expect(rows).to_have_text(["other"])
    page.get_by_label("Find a job by id").fill(" sku-ä1 ")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_contain_text("Job SKU-Ä1")

    page.goto(console.url)
    page.get_by_role("link", name="Discarded", exact=True).click()
    expect(rows).to_have_text(["junk"])
    expect(page.locator(".letters")).to_contain_text("Test data.")


def test_a_job_of_an_unknown_provider_can_be_given_to_the_only_one(page, console, ledger, world):
    ledger.settings = replace(ledger.settings, providers={"cheap": ledger.settings.providers["cheap"]})
    key = world.report("a1", provider="gone")
    world.report("a2", BUSY, provider="default")
    world.report("a3", REFUSED, provider="default")
    world.feed(ledger)
    page.goto(f"{console.url}/jobs/{key}?token={console.token}")
    expect(review(page).locator(".lead")).to_contain_text(re.compile("Chosen by: id a1\\..*cheap"))
    page.goto(f"{console.url}/dead-letters")
    page.get_by_label("Select a3").check()
    page.get_by_label("Provider").select_option("cheap")
    expect(review(page).locator(".facts")).to_contain_text(re.compile(r"Provider\s*cheap"))
    page.goto(f"{console.url}/unfinished")
    page.get_by_label("Select a2").check()
    page.get_by_label("Move", exact=True).check()
    page.get_by_label("To provider").select_option("cheap")
    expect(review(page)).to_contain_text("Move 1 unfinished job")
