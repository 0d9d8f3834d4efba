"""People at work in Chromium: on a ledger of awkward texts."""

import httpx
from playwright.sync_api import expect

from streams.core.calls import Failure
from tests.console.support import press
from tests.ledger.world import timed_out

MARKUP = '</textarea></title>"><img src=x class=planted><script>document.title="ran"</script>'


def test_markup_stays_text_and_every_page_fits_a_phone_offline(page, console, ledger, world):
    suspect = Failure("review", MARKUP, MARKUP, answer=MARKUP)
    fields = {"source_text": f"\n{MARKUP}", "tenant": MARKUP, "metadata": {MARKUP: MARKUP}, "error_code": MARKUP}
    labels = ["<b class=planted>", "W" * 50]
    key = world.command(world.report(MARKUP, timed_out(), suspect, **fields), "label", labels=labels)
    world.report(MARKUP, language_to="de")
    world.command(world.report(MARKUP, language_to="fr"), "cancel", note=MARKUP)
    world.feed(ledger)
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    page.set_viewport_size({"width": 360, "height": 700})

    def check(shows_it=True):
        assert (MARKUP[:60] in page.locator("main").inner_text()) == shows_it, page.url
        assert page.locator(".planted, main script").count() == 0, page.url
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, page.url

    page.goto(f"{console.url}/jobs/{key}")
    check(shows_it=False)
    page.get_by_label("Token").fill(console.token)
    press(page, "Sign in")
    expect(page.get_by_label("Text to translate")).to_have_value(f"\n{MARKUP}")
    check()
    page.get_by_label("Text to translate").fill(MARKUP)
    press(page, "Review")
    page.wait_for_url("**/plans/*")
    check()
    for path, query in [
        ("/", {}),
        ("/dead-letters", {"tenant": MARKUP}),
        ("/timeouts", {}),
        ("/unfinished", {}),
        ("/discarded", {"id": MARKUP}),
        ("/jobs", {"id": MARKUP}),
    ]:
        page.goto(str(httpx.URL(console.url + path, params=query)))
        check()
    page.goto(f"{console.url}/docs")
    check(shows_it=False)
    assert [url for url in requested if not url.startswith(console.url)] == []


def test_arabic_runs_right_to_left_and_an_update_spares_what_is_being_typed(page, console, ledger, world):
    key = world.report("a1", Failure("review", "x", "", answer="你好"), source_text="\u200bمرحبا!", language_to="zh")
    world.feed(ledger)
    page.goto(f"{console.url}/jobs/{key}?token={console.token}")
    directions = page.locator(".pane .text").evaluate_all("all => all.map(each => getComputedStyle(each).direction)")
    assert directions == ["rtl", "rtl", "ltr"]  # original, repaired, answer
    expect(page.locator(".text:lang(zh)")).to_have_text("你好")
    page.get_by_label("Text to translate").fill("Half a correction")
    page.keyboard.press("Tab")
    world.command(key, "label", labels=["urgent"])
    world.feed(ledger)
    expect(page.locator("#standing")).to_contain_text("urgent")
    expect(page.get_by_label("Text to translate")).to_have_value("Half a correction")
