"""What a page in Chromium does when things change behind it. No broker is needed."""

import re

import pytest
from msgspec.structs import replace
from playwright.sync_api import expect

from streams.core import events
from streams.core.job import Command
from streams.core.lifecycle.commands import outcome
from streams.ledger import sent_commands
from tests.console.support import press
from tests.ledger.world import BUSY, REFUSED, SUSPECT, timed_out


@pytest.fixture
def updated(page, world, ledger):
    """Gives the ledger what has happened, and moves the page's clock on until it shows this."""
    page.clock.install()

    def until(selector, text):
        world.feed(ledger)
        page.clock.run_for(2000)
        expect(page.locator(selector)).to_contain_text(text)

    return until


def switch(world, action, provider="default"):
    """A worker's answer to a pause or a resume."""
    world.now_ms += 1
    command = Command(id=f"{action}-{world.now_ms}", action=action, operator="on-call", provider=provider)
    answer = events.notice("command", command.id, world.now_ms, None)
    world.emit(replace(answer, provider=provider, operator="on-call", command=outcome(command, True, partition=0)))


def test_a_half_typed_translation_outlasts_whatever_happens_to_its_job(page, console, ledger, world, updated):
    key = world.report("a1", REFUSED)
    world.feed(ledger)
    untouched = page.context.new_page()
    for tab in (untouched, page):
        tab.goto(f"{console.url}/jobs/{key}?token={console.token}")
    page.get_by_label("Type the translation").check()
    typed = page.get_by_label("Your translation")
    typed.fill("Media traduc")
    page.get_by_role("heading", level=1).click()
    world.command(key, "redrive")
    updated("#standing", "In progress")
    expect(untouched.locator("#decide form")).to_have_text([re.compile("Hurry")])
    expect(typed).to_have_value("Media traduc")
    expect(page.locator("form", has=typed)).to_contain_text("This no longer applies")
    expect(page.locator("form", has=typed).get_by_role("button")).to_be_disabled()

    typed.focus()
    world.call(key, REFUSED)
    updated("#standing", "Dead letter")
    page.keyboard.type("ción.")
    press(page, "Review")
    expect(page.locator(".text")).to_have_text("Media traducción.")
    page.go_back()
    expect(typed).to_have_value("Media traducción.")

    page.context.clear_cookies()  # as after a restart with a new token
    updated("#offline", "signed out")
    expect(typed).to_have_value("Media traducción.")


def test_the_chosen_action_stays_chosen_when_the_choices_change(page, console, ledger, world, updated):
    key = world.report("a1", REFUSED)
    world.feed(ledger)
    page.goto(f"{console.url}/jobs/{key}?token={console.token}")
    page.get_by_label("Discard").check()
    page.get_by_label("Why").fill("Junk.")
    world.call(world.command(key, "redrive"), replace(SUSPECT, answer_is_whole=True))
    updated("#decide", "Accept the answer")
    assert page.locator("[name=action]:checked").input_value() == "discard"

    press(page, "Review")
    page.wait_for_url("**/plans/*")
    world.call(world.command(key, "redrive", text="Corrected by another."), REFUSED)
    world.feed(ledger)
    page.go_back()
    assert page.locator("[name=action]:checked").input_value() == "discard"
    expect(page.get_by_label("Why")).to_have_value("Junk.")
    expect(page.get_by_label("Text to translate")).to_have_value("Corrected by another.")


def test_the_chosen_provider_stays_chosen_when_the_choices_change(page, console, ledger, world, updated):
    providers = ledger.settings.providers
    ledger.settings = replace(ledger.settings, providers=providers | {"third": providers["cheap"]})
    key = world.report("a1", BUSY)
    world.feed(ledger)
    page.goto(f"{console.url}/jobs/{key}?token={console.token}")
    page.get_by_label("Move", exact=True).check()
    page.get_by_label("To provider").select_option("cheap")
    world.command(key, "move", provider="cheap")
    updated("#timeline", "moved it to cheap")
    assert page.get_by_label("To provider").input_value() == ""


def test_back_from_a_plan_brings_back_a_checked_translation_and_a_reason(page, console, ledger, world):
    key = world.report("a1", REFUSED, source_text="Hello {name}")
    world.feed(ledger)
    page.goto(f"{console.url}/jobs/{key}?token={console.token}")
    page.get_by_label("Type the translation").check()
    for typed in ("Hola", "Hola {name}"):
        page.get_by_label("Your translation").fill(typed)
        with page.expect_navigation():
            press(page, "Review")
    with page.expect_navigation():
        page.get_by_role("link", name="Go back").click()
    expect(page.get_by_label("Your translation")).to_have_value("Hola {name}")
    expect(page.get_by_label("Your translation")).to_be_visible()

    page.goto(console.url)
    page.get_by_label("Reason to pause cheap").fill("Checking the bill.")
    press(page, "Pause cheap")
    page.get_by_role("link", name="Go back").click()
    expect(page.get_by_label("Reason to pause cheap")).to_have_value("Checking the bill.")


def test_a_card_follows_its_provider_while_a_reason_is_typed_in_it(page, console, world, updated):
    page.goto(console.link)
    reason = page.get_by_label("Reason to pause cheap")
    reason.fill("Checking the")
    switch(world, "pause")
    updated(".provider:has-text('default')", "Paused")
    page.keyboard.type(" bill")
    switch(world, "pause", "cheap")
    updated(".provider:has-text('cheap')", "Paused")
    expect(reason).to_have_value("Checking the bill")
    expect(reason).to_be_focused()


def test_timeouts_give_advice_that_is_still_true_and_their_time(page, console, ledger, world, updated):
    page.goto(f"{console.url}/timeouts?token={console.token}")
    key = world.report("slow", timed_out())
    updated("main", "Busy, will retry. There is nothing to do yet.")
    expect(page.locator(".letters li")).to_contain_text(re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d"))
    expect(page.locator("main")).to_contain_text(re.compile(r"As of \d{4}-.* UTC"))
    for _ in range(2):
        world.call(key, replace(timed_out(), advice="Split the file."))
    updated(".letters li >> nth=0", "Split the file.")
    expect(page.locator("main")).not_to_contain_text("nothing to do yet")


def sent(ledger, world, action, count, provider=None):
    """What confirming a plan leaves in the ledger. Returns the command's id."""
    plan_id, command_id = f"plan-{world.now_ms}", f"command-{world.now_ms}"
    facts = {"action": action, "count": count, "provider": provider, "operator": "on-call", "sent_ms": world.now_ms}
    sent_commands.record(ledger, sent_commands.SentCommand(plan_id=plan_id, command_id=command_id, **facts))
    return command_id


def test_a_receipt_follows_its_jobs_to_their_end(page, console, ledger, world, updated):
    keys = [world.report(id_, REFUSED) for id_ in ("a1", "a2")]
    world.feed(ledger)
    command_id = sent(ledger, world, "redrive", 2)
    page.goto(f"{console.url}/discarded?token={console.token}")
    page.locator("#banner").get_by_role("link", name="Redrive 2 jobs").click()
    notice = page.locator("#receipt .notice")
    expect(notice).to_contain_text("Sent, but not done yet.")
    for key in keys:
        world.step(key, Command(id=command_id, action="redrive", operator="on-call", job_key=key))
    updated("#receipt", "Now: 2 in progress.")
    expect(notice).to_have_class("notice busy")
    for key in keys:
        world.call(key, REFUSED)
    updated("#receipt", "2 of 2 jobs failed again.")
    expect(notice).to_have_class("notice bad")
    expect(notice.get_by_role("listitem")).to_have_text([re.compile(r"a[12]: Refused by the provider \(400\)")] * 2)
    for key in keys:
        world.call(world.command(key, "redrive"))
    updated("#receipt", "Now: 2 translated.")
    expect(notice).to_have_class("notice good")
    page.get_by_role("link", name="All commands").click()
    expect(page.locator(".letters li")).to_contain_text(re.compile("Redrive 2 jobs.*on-call.*Answered", re.S))
    expect(page.locator("#banner")).to_be_empty()
