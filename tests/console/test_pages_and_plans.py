"""What the pages and the API say, and what a plan holds. No broker is needed."""

import html
import re

import pytest
from msgspec.structs import replace
from starlette.exceptions import HTTPException

from streams.clock import now_ms
from streams.console import charts, pending_plans
from streams.console.texts import corrected, reveal
from streams.ledger.queries.overview import Series
from streams.ledger.records import Entry
from streams.operations.commands import plans, sending
from tests.console.support import mark_current
from tests.ledger.world import REFUSED, SUSPECT, timed_out


def words(response):
    return " ".join(html.unescape(re.sub(r"<[^>]+>", "", response.text)).split())


def ids(response):
    return re.findall(r'class="id"[^>]*><bdi>(.*?)</bdi>', response.text)


def test_an_empty_ledger_explains_itself_and_says_when_it_is_behind(console, ledger):
    client = console.client(console.token)
    for path, said in {"/": "No failures yet", "/dead-letters": "No dead letters", "/timeouts": "No timeouts"}.items():
        assert said in words(client.get(path))
        assert "behind" not in words(client.get(path))
    assert "No job has this id" in words(client.get("/jobs?id=a1"))
    mark_current(ledger, ago_ms=60_000)
    assert "The ledger is behind" in words(client.get("/timeouts"))
    assert "The state of recovery is not known" in words(client.get("/"))


def test_recovery_is_not_called_healthy_while_every_job_dies(console, ledger, world):
    client = console.client(console.token)
    for minutes_ago, said in ((50, "Recovery is healthy"), (5, "10 became dead letters and 0 got translated")):
        world.now_ms = now_ms() - 60_000 * minutes_ago
        for n in range(10):
            world.report(f"{minutes_ago}-{n}", REFUSED)
        world.feed(ledger)
        assert said in words(client.get("/?window=24h"))


def test_a_dead_letter_too_large_to_carry_its_text_says_so_and_is_redriven_unchanged(console, ledger, world):
    key = world.report("a1", REFUSED, source_text="word " * 210_000)
    world.feed(ledger)
    client = console.client(console.token)
    assert "does not carry the job's text" in words(client.get(f"/jobs/{key}"))
    form = {"csrf": client.csrf, "action": "redrive", "round": "1", "text": ""}
    assert "1,050,000 characters" in words(client.post(f"/jobs/{key}", data=form, follow_redirects=True))


def test_columns_stack_to_scale_and_a_ranking_loses_nothing():
    chart = charts.columns(Series(60_000, [0, 60_000], {"success": [30, 0], "dlq": [5, 10]}), ["success", "dlq"])
    assert chart.ceiling == 40
    assert [[(b.top, b.height) for b in blocks] for _, blocks in chart.stacks] == [[(25, 75), (12.5, 12.5)], [(75, 25)]]
    bars = charts.ranking(Series(60_000, [0], {str(n): [n] for n in range(1, 11)}))
    assert (bars[0], sum(bar.value for bar in bars)) == (("10", 10, 100), 55)


def test_dead_letters_are_grouped_filtered_paged_and_exported(console, ledger, world):
    for n in range(52):
        world.report(f"p{n}", REFUSED, tenant="shop")
    world.command(world.report("r1", SUSPECT, source_text="Ärger"), "label", labels=["legal"])
    world.feed(ledger)
    client = console.client(console.token)
    first = client.get("/dead-letters?tenant=&search=")
    assert "All causes53 Refused by the provider400" in words(first)
    older = client.get(html.unescape(re.search(r'rel="next" href="([^"]+)"', first.text)[1]))
    assert ids(first) + ids(older) == ["r1", *(f"p{n}" for n in reversed(range(52)))]
    for query in ("search=ärger", "label=legal", "reason=review&error_code=unchanged"):
        assert ids(client.get(f"/dead-letters?{query}")) == ["r1"]
    assert "Nothing matches" in words(client.get("/dead-letters?within=1m"))
    assert len(client.get("/dead-letters.csv?tenant=shop").text.splitlines()) == 1 + 52


def test_a_job_says_where_it_stands_and_timeouts_come_most_urgent_first(console, ledger, world):
    stuck = replace(timed_out("parse", confirmed=True), advice="This file needs attention: split it.")
    world.report("stuck", *[stuck] * 3)
    world.report("unsure", timed_out())
    world.now_ms = now_ms() + 3_600_000
    world.report("stopped", timed_out(confirmed=True))
    world.feed(ledger)
    client = console.client(console.token)
    assert "Busy, next try at" in words(client.get("/jobs?id=stopped", follow_redirects=True))
    assert "Needs your attention: split it." in words(client.get("/jobs?id=stuck", follow_redirects=True))
    assert ids(client.get("/timeouts"))[:3] == ["stuck", "unsure", "stopped"]
    assert ids(client.get("/timeouts?stage=parse")) == ["stuck"] * 3


def test_a_plan_shows_the_cost_of_the_selection_and_keeps_to_it(console, ledger, world):
    keys = [world.report(f"a{n}", REFUSED, source_text=f"Red coat {n}", tenant=f"t{n % 2}") for n in range(5)]
    world.feed(ledger)
    client = console.client(console.token)

    def planned(path="/dead-letters", **form):
        return client.post(path, data={"csrf": client.csrf, "action": "redrive", **form}, follow_redirects=True)

    assert "Redrive 2 dead letters: 20 characters, costing 20.00." in words(planned(key=keys[:2]))
    assert "permanent" not in words(planned(all="on", reason="permanent"))
    matching = planned(all="on", tenant="t0", key=keys[:1])
    world.report("later", REFUSED, tenant="t0")
    world.feed(ledger)
    assert ids(client.get(matching.url)) == ["a0", "a2", "a4"]
    assert "Select at least one" in words(planned())
    assert "Say why" in words(planned(all="on", action="discard"))
    assert "nothing to do" in words(planned(all="on", tenant="nobody"))
    assert "has changed since this page was shown. Look at it again. Nothing was sent." in words(
        planned(f"/jobs/{keys[0]}", round="7")
    )
    assert "600,000 characters" in words(planned(f"/jobs/{keys[0]}", round="1", text="é" * 600_000))


def test_a_failed_confirmation_says_whether_anything_was_sent(console, ledger, monkeypatch):
    client = console.client(console.token)
    form = {"csrf": client.csrf, "action": "pause", "provider": "default", "name": "on-call"}
    plan = client.post("/providers", data=form).headers["location"]
    said = words(client.post(plan, data=form))
    assert re.search(r"Cannot reach Kafka at .* Nothing was sent\.", said)
    assert "Local:" not in said
    assert "sent already" not in words(client.get(plan))
    assert "nothing was sent" in words(console.client().post(plan, data=form))  # signed out
    assert "Nothing was sent." in words(client.post(plan, data=form | {"csrf": "of an earlier session"}))

    def cut_off(*_, **__):
        raise sending.AfterSending("The pause was sent for 1 of 2 partitions.")

    monkeypatch.setattr(sending, "send", cut_off)
    assert "Nothing was sent" not in words(client.post(plan, data=form))
    assert "may have been sent already. The pause was sent for 1 of 2" in words(client.get(plan))


def test_a_plan_is_refused_if_another_has_since_given_its_id_that_language(console, ledger, world):
    german, french = (world.report("a1", REFUSED, language_to=language) for language in ("de", "fr"))
    world.feed(ledger)
    client = console.client(console.token)
    form = {"csrf": client.csrf, "action": "redrive", "key": french, "new_language_to": "es", "name": "on-call"}
    plan = client.post("/dead-letters", data=form).headers["location"]
    world.call(world.command(german, "redrive", language_to="es"))
    world.feed(ledger)
    assert re.search("a1 would have several jobs into es.* Nothing was sent", words(client.post(plan, data=form)))


def test_plans_expire_and_the_oldest_make_room(ledger):
    clock = [0.0]
    kept, plan = pending_plans.PendingPlans(ledger, lambda: clock[0]), plans.pause(ledger.settings, None)
    first, second, *_ = [kept.keep(plan, "me") for _ in range(pending_plans.MAX_PLANS + 1)]
    with pytest.raises(HTTPException):
        kept.plan(first, "me")
    assert kept.plan(second, "me") is plan
    clock[0] = pending_plans.KEPT_S + 1
    with pytest.raises(HTTPException):
        kept.plan(second, "me")


def test_the_api_answers_every_read_that_it_documents(console, ledger, world):
    key = world.report("a1", timed_out(), SUSPECT)
    world.feed(ledger)
    script = console.client(bearer=console.read_only_token)
    needs = {"metric": "events", "id": "a1", "command": "c", "action": "label", "count": 1}
    got, reference = {}, console.client(console.token).get("/docs").text
    for path, methods in script.get("/api/openapi.json").json()["paths"].items():
        assert path in reference
        if "get" in methods:
            required = [p["name"] for p in methods["get"].get("parameters", ()) if p["required"] and p["in"] == "query"]
            response = script.get(path.format(job_key=key), params={name: needs[name] for name in required})
            got[path.removeprefix("/api/v1/")] = response.raise_for_status().json()
    assert got["status"]["dead_letters"] == {"review": 1}
    assert got["dead-letters"]["entries"] == got["jobs"] == [got["timeouts"]["timeouts"][0]["job"]]
    assert got["jobs/{job_key}"]["dead_letter"]["answer"] == "A suspect answer."


def test_a_mistake_gets_a_sentence_and_never_widens_a_command(console, ledger, world):
    world.report("a1", REFUSED)
    world.feed(ledger)
    script, client = console.client(bearer=console.token), console.client(console.token)
    for body, said in [
        ({}, "Say which jobs"),
        ({"where": {"id": [], "reason": ["permanent"]}}, "where.id is empty"),
        ({"where": {"search": "", "reason": ["permanent"]}}, "where.search is empty"),
        ({"where": {"since": "2020-01-01T00:00:00Z", "within": "1m"}}, "nothing to do"),
        ({"where": {"tennant": "x"}}, "tennant"),
        ({"where": {"within": "soon"}}, "not a duration"),
        ({"all": True, "provider": "nobody"}, "no provider"),
        ({"all": True, "rate": -1}, "above zero"),
    ]:
        assert said in script.post("/api/v1/plans/redrive", json=body).json()["error"]
    assert script.post("/api/v1/plans/redrive", json={"all": True}).json()["cost"] == len("Text of job a1.")
    assert "Content-Type" in script.post("/api/v1/plans/redrive", data={"all": "true"}).json()["error"]
    for path in ("?window=1y", "dead-letters?after=x", "dead-letters?reason=x", "dead-letters.exe", "jobs/%00"):
        assert client.get(f"/{path}").is_client_error, path


def test_invisible_characters_are_named_and_the_rest_is_left_as_it_is():
    shown = reveal("a\u200bb\xa0\u202e\x07␀ <i> 中文，مرحبا")
    assert re.findall(r">(\S+?)</abbr>", shown) == ["ZWSP", "NBSP", "RLO", "U+0007", "NUL"]
    assert shown.endswith(" &lt;i&gt; 中文，مرحبا")


@pytest.mark.parametrize(
    ("text", "badges"),
    [
        ("می\u200cخواهم کتاب\u200cها و PDF\u200cها را ببینم", []),
        ("۱۴۰۳ ه\u200d.ش", []),
        ("ශ්\u200dරී ලංකා, അവന്\u200d, র\u200d্যাব", []),
        ("👩🏽\u200d💻 👨\u200d👩\u200d👧 🏳\ufe0f\u200d🌈 ❤\ufe0f 1\ufe0f\u20e3 葛\U000e0100", []),
        ("🏴\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f", []),
        ("pay\u200cpal a\u200db 1\ufe0f x\U000e0067", ["ZWNJ", "ZWJ", "U+FE0F", "U+E0067"]),
        ("\u200cکتاب\u200c می\u200c\u200cروم 👩\u200d.", ["ZWNJ"] * 4 + ["ZWJ"]),
    ],
)
def test_a_joiner_gets_a_badge_only_where_no_spelling_needs_it(text, badges):
    assert re.findall(r">(\S+?)</abbr>", reveal(text)) == badges


@pytest.mark.parametrize(
    ("source", "sent", "correction"),
    [
        ("one\ntwo", "one\r\ntwo", None),
        ("cafÃ©␀", "café", None),
        ("one\ntwo", "one\r\nthree", "one\nthree"),
        ("one\r\ntwo", "one\r\nthree", "one\r\nthree"),
    ],
)
def test_a_browsers_line_ends_are_no_correction(source, sent, correction):
    assert corrected(Entry(job_key="k", source_text=source), sent) == correction


def test_a_suspect_answer_is_offered_for_accepting_only_if_it_is_whole(console, ledger, world):
    whole, part = world.report("whole", replace(SUSPECT, answer_is_whole=True)), world.report("part", SUSPECT)
    world.feed(ledger)
    client = console.client(console.token)
    assert ["Accept the answer" in words(client.get(f"/jobs/{key}")) for key in (whole, part)] == [True, False]
    form = {"csrf": client.csrf, "round": "1", "action": "accept"}
    plan = words(client.post(f"/jobs/{whole}", data=form, follow_redirects=True))
    assert "Accept 1 suspect answer" in plan
    assert SUSPECT.answer in plan
    assert "for only a part of the text" in words(client.post(f"/jobs/{part}", data=form))
    script = console.client(bearer=console.token)
    assert script.post("/api/v1/plans/accept", json={"where": {"reason": ["review"]}}).json()["jobs"] == 1


def test_an_answer_from_an_older_release_says_why_it_cannot_be_accepted(console, ledger, world):
    key = world.report("old", replace(SUSPECT, answer_is_whole=None))
    world.feed(ledger)
    page = words(console.client(console.token).get(f"/jobs/{key}"))
    refusal = console.client(bearer=console.token).post("/api/v1/plans/accept", json={"all": True}).json()["error"]
    for said in (page, refusal):
        assert re.search("An older release did not note .*retranslate ledger rebuild", said)


@pytest.mark.parametrize("ending", [None, REFUSED])
def test_a_corrected_job_shows_both_texts_and_who_changed_what(console, ledger, world, ending):
    key = world.report("a1", REFUSED, source_text="Teh text.")
    world.call(world.command(key, "redrive", text="The text.", provider="cheap"), ending)
    world.feed(ledger)
    page = words(console.client(console.token).get(f"/jobs/{key}"))
    assert "Original Teh text. Corrected The text." in page
    assert "on-call corrected its text, gave it to cheap, and sent it to be translated again." in page
