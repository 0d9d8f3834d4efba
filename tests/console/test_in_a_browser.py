"""People at work in Chromium: on a real pipeline, and on a ledger of awkward texts."""

import re

import httpx
from playwright.sync_api import expect

from streams.core.calls import Failure
from streams.local.sandbox.pseudo import translate
from tests.ledger.world import timed_out
from tests.support.pipeline import failure

MARKUP = '</textarea></title>"><img src=x class=planted><script>document.title="ran"</script>'


def press(page, name):
    page.get_by_role("button", name=name).click()


def confirm(page, button):
    expect(page.get_by_label("Your name")).to_have_value("support desk")
    press(page, button)
    expect(page.locator("#receipt")).to_contain_text("Done.")


def test_a_support_person_clears_the_dead_letters(page, pipeline, sandbox):
    pipeline.configure(providers={"default": {"price_per_million_chars": 1_000_000.0}})
    pipeline.configure(providers={"spare": pipeline.config["providers"]["default"]}, retry={"tiers": ["200ms", "10m"]})
    sandbox.fail(match="brokn", status=400)
    pipeline.start()
    console = pipeline.spawn("console", "--listen", "127.0.0.1:0")
    printed = pipeline.wait_for(
        lambda: re.search(r"Console: +((\S+)\?token=(\S+))\nRead-only: (\S+)", console.output())
    )
    link, url, token, read_only_link = printed.groups()
    page.goto(link)
    expect(page.get_by_role("heading", level=1)).to_have_text("No failures yet")
    assert page.url == url
    hopeless = [failure(n, error_code="unsupported_language") for n in ("by-hand", "junk-1", "junk-2", "scripted")]
    pipeline.send(failure("fine"), failure("typo", source_text="A brokn\nsentence."), *hopeless)
    page.get_by_role("link", name="5 dead letters to look at").click()  # it appears with no reload

    page.get_by_label("Search", exact=True).fill("BROKN")
    page.keyboard.press("Enter")
    expect(page.locator(".letters li")).to_have_count(1)
    page.get_by_role("link", name="typo").click()
    expect(page.locator("#standing")).to_contain_text("Needs your attention")
    page.get_by_label("Text to translate").fill("A mended\nsentence.")
    press(page, "Review")
    expect(page.get_by_text("18 characters, costing 18.00")).to_be_visible()
    assert sandbox.calls("mended") == []
    page.get_by_label("Your name").fill("support desk")
    confirm(page, "Redrive 1 job")
    expect(page.locator("#standing")).to_contain_text("Translated.")
    expect(page.locator("#timeline")).to_contain_text("support desk sent it to be translated again")
    assert pipeline.expect("success", id="typo")[0]["translated_text"] == translate("A mended\nsentence.", "es")

    page.keyboard.press("/")
    page.keyboard.type("by-hand\n")
    page.get_by_label("Type the translation").check()
    page.get_by_label("Your translation").fill("مرحبا، {世界} {name}")
    press(page, "Review")
    expect(page.get_by_role("alert").filter(visible=True)).to_contain_text("“{name}”")
    expect(page.get_by_label("Your translation")).to_have_value("مرحبا، {世界} {name}")
    page.get_by_label("Your translation").fill("مرحبا، 世界")
    press(page, "Review")
    confirm(page, "Resolve 1 job")
    assert pipeline.expect("success", id="by-hand")[0]["translated_text"] == "مرحبا، 世界"

    page.goto(f"{url}dead-letters?search=junk")
    page.get_by_label("Select all 2 that match").focus()
    for key in ("Space", "Tab", "ArrowRight", "Tab"):  # to Discard and its reason, past no row of the list
        page.keyboard.press(key)
    page.keyboard.type("Test data.\n")
    confirm(page, "Discard 2 jobs")

    pipeline.send(*(failure(n, error_code=456, tenant="acme") for n in ("dry-1", "dry-2", "dry-3", "dry-4")))
    page.get_by_role("link", name="Unfinished", exact=True).click()
    pipeline.wait_for(lambda: page.reload() and page.locator(".letters li").count() == 4)
    page.get_by_label("Select dry-1").check()
    press(page, "Review")
    confirm(page, "Hurry 1 job")
    expect(page.locator("#standing")).to_contain_text("Translated.")
    page.goto(f"{url}jobs?id=dry-2")
    page.get_by_label("Cancel").check()
    page.get_by_label("Why").fill("Out of stock.")
    press(page, "Review")
    confirm(page, "Cancel 1 job")
    expect(page.locator("#standing")).to_contain_text("Discarded: Out of stock.")
    page.goto(f"{url}unfinished?provider=default")
    page.get_by_label("Select all 2 that match").check()
    page.get_by_label("Move", exact=True).check()
    page.get_by_label("To provider").select_option("spare")
    press(page, "Review")
    confirm(page, "Move 2 jobs")
    assert {each["id"] for each in pipeline.expect("success", 2, provider="spare")} == {"dry-3", "dry-4"}

    page.goto(url)
    page.get_by_label("Reason to pause default").fill("Checking the bill.")
    press(page, "Pause default")
    confirm(page, "Pause")
    expect(page.locator("#providers")).to_contain_text(re.compile(r"Paused\s+By support desk.*the bill", re.S))
    press(page, "Resume default")
    confirm(page, "Resume")
    expect(page.get_by_role("heading", level=1)).to_have_text("Recovery is healthy")

    with httpx.Client(base_url=url, headers={"authorization": f"Bearer {token}"}, trust_env=False) as script:
        plan = script.post("/api/v1/plans/label", json={"all": True, "add": ["seen"]}).json()
        sent, again = (script.post(plan["confirm"], json={"operator": "a script"}).json() for _ in range(2))
        assert sent == again
        pipeline.wait_for(lambda: script.get(sent["receipt"]).json()["applied"] == 1)
        plan = script.post("/api/v1/plans/rollback", json={"where": {"id": ["fine"]}, "why": "A bad model."}).json()
        script.post(plan["confirm"], json={"operator": "a script"}).raise_for_status()
        [withdrawn] = pipeline.wait_for(lambda: script.get("/api/v1/dead-letters?reason=withdrawn").json()["entries"])
        assert withdrawn["id"] == "fine"
    commands = {(each["command"]["action"], each["operator"]) for each in pipeline.read("audit", kind="command")}
    by_hand = {
        (action, "support desk")
        for action in ("redrive", "resolve", "discard", "pause", "resume", "hurry", "cancel", "move")
    }
    assert commands == by_hand | {(action, "a script") for action in ("label", "forget", "withdraw")}

    page.goto(read_only_link)
    page.goto(f"{url}jobs?id=scripted")
    expect(page.locator("#standing")).to_contain_text("seen")
    assert page.get_by_role("button").all_inner_texts() == ["Sign out"]
    assert console.terminate() == 0
    expect(page.get_by_text("The console is not answering.")).to_be_visible()


def test_markup_stays_text_and_every_page_fits_a_phone_offline(page, console, ledger, world):
    suspect = Failure("review", MARKUP, MARKUP, answer=MARKUP)
    fields = {"source_text": f"\n{MARKUP}", "tenant": MARKUP, "metadata": {MARKUP: MARKUP}, "error_code": MARKUP}
    labels = ["<b class=planted>", "W" * 50]
    key = world.command(world.report(MARKUP, timed_out(), suspect, **fields), "label", labels=labels)
    world.report(MARKUP, language_to="de")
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
