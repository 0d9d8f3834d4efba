"""People at work in Chromium on a console as it is deployed: see `deployment.py`. The tests share one pipeline."""

import re

import httpx
import pytest
from playwright.sync_api import expect

from streams.local.sandbox.pseudo import translate
from tests.console.deployment import deployed
from tests.console.support import press
from tests.support.pipeline import failure
from tests.support.postgres import postgres  # noqa: F401

pytestmark = pytest.mark.broker


@pytest.fixture(scope="module")
def deployment(tmp_path_factory, postgres):  # noqa: F811
    with deployed(tmp_path_factory.mktemp("deployed"), postgres.new_database()) as running:
        yield running


def sign_in(page, deployment):
    page.goto(deployment.url)
    page.get_by_label("Token").fill(deployment.token)
    press(page, "Sign in")
    expect(page.get_by_role("button", name="Sign out")).to_be_visible()


def confirm(page, button):
    expect(page.get_by_label("Your name")).to_have_value("support desk")
    press(page, button)
    expect(page.locator("#receipt")).to_contain_text("Done.")


def test_a_support_person_clears_the_dead_letters(page, deployment):
    pipeline, sandbox, url = deployment.pipeline, deployment.sandbox, deployment.url
    sandbox.fail(match="brokn", status=400)
    sign_in(page, deployment)
    [cookie] = page.context.cookies()
    assert (page.url, cookie["secure"]) == (url, True)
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

    with httpx.Client(
        base_url=url, headers={"authorization": f"Bearer {deployment.token}"}, **deployment.trust
    ) as script:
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
    assert commands == by_hand | {(action, "a script") for action in ("label", "withdraw", "forget")}

    page.goto(f"{url}?token={deployment.read_only_token}")
    page.goto(f"{url}jobs?id=scripted")
    expect(page.locator("#standing")).to_contain_text("seen")
    assert page.get_by_role("button").all_inner_texts() == ["Sign out"]


def test_a_plan_is_sent_once_and_its_receipt_stays_true(page, deployment):
    pipeline, url = deployment.pipeline, deployment.url
    sign_in(page, deployment)
    press(page, "Pause spare")
    page.wait_for_url("**/plans/*")
    plan_url, other = page.url, page.context.new_page()
    other.goto(plan_url)
    page.get_by_label("Your name").fill("night shift")
    press(page, "Pause")
    expect(page.locator("#receipt")).to_contain_text("The provider was paused.")
    press(page, "Resume spare")
    press(page, "Resume")
    expect(page.locator("#receipt")).to_contain_text("The provider was resumed.")
    page.go_back()
    page.go_back()
    expect(page.locator("#receipt")).to_contain_text("No longer in effect.")
    page.go_back()
    other.get_by_label("Your name").fill("day shift")
    press(other, "Pause")
    for tab in (page, other):
        expect(tab.get_by_role("heading", level=1)).to_have_text("This plan was sent already")
        expect(tab.locator(".lead")).to_contain_text(re.compile(r"sent by night shift at [\d: -]+ UTC, and nothing"))
        assert tab.locator("main button").count() == 0
    assert pipeline.read("audit", operator="day shift") == []

    deployment.sandbox.fail(match="job again", status=400)
    pipeline.send(*(failure(f"again-{n}", tenant="north", error_code="unsupported_language") for n in (1, 2)))
    page.goto(f"{url}dead-letters?tenant=north")
    pipeline.wait_for(lambda: page.reload() and page.locator(".letters li").count() == 2)
    assert deployment.worker.terminate() == 0
    page.get_by_label("Select all 2").check()
    press(page, "Review")
    press(page, "Redrive 2 jobs")
    expect(page.locator("#receipt")).to_contain_text("Sent, but not done yet.")
    page.get_by_role("link", name="Back to the list").click()
    page.wait_for_url(f"{url}dead-letters?tenant=north")

    assert deployment.console.terminate() == 0
    expect(page.get_by_text("The console is not answering.")).to_be_visible()
    deployment.start_console()
    other.reload()
    expect(other.get_by_role("heading", level=1)).to_have_text("This plan was sent already")
    expect(other.locator("#banner")).to_contain_text("1 command waiting for a worker.")
    other.locator("#banner").get_by_role("link", name="Redrive 2 jobs").click()
    deployment.start_worker()
    pipeline.send(failure("proof"))  # a refusal is the job's own only once the provider is known to work
    expect(other.locator("#receipt")).to_contain_text("2 of 2 jobs failed again.")
    expect(page.locator("#banner")).not_to_contain_text("waiting")
