"""What was spent and saved, in the console and from the commands."""

import html
import re

from streams.cli import status
from streams.ledger.queries.overview import overview
from tests.console.test_pages_and_plans import words
from tests.ledger.world import World, timed_out


def test_the_overview_and_status_show_what_the_memory_saved(console, ledger, world, capsys):
    world.call(world.report("paid", source_text="12345"))
    world.reuse(world.report("reused", source_text="1234567890", provider="cheap"))
    world.feed(ledger)

    page = words(console.client(console.token).get("/"))
    assert "Saved by the memory in all, at cheap: 10 characters, worth 0.0100." in page
    assert "at your configured prices" in page
    spend = console.client(bearer=console.token).get("/api/v1/status").json()["spend"]
    assert [(each["reused_characters"], each["saved_cost"]) for each in spend] == [(0, 0), (10, 0.01)]
    status.print_overview(overview(ledger))
    assert "Saved by the memory\n  cheap: 10 characters, worth 0.0100\n" in capsys.readouterr().out


def test_spend_is_a_page_a_file_and_a_document(console, ledger):
    world = World(ledger.settings, start_ms=1_772_366_400_000)  # 1 March 2026
    world.call(world.report("a", timed_out(), source_text="12345", tenant="=<b>acme</b>"))
    world.reuse(world.report("b", source_text="123", language_to="de"))
    world.feed(ledger)
    client, march = console.client(console.read_only_token), "by=tenant&by=day&since=2026-03-01&until=2026-04-01"

    page = client.get(f"/spend?{march}")
    assert "=<b>acme</b>2026-03-01 55.0055.0000.00" in words(page)
    assert "Total 55.0055.0033.00" in words(page)
    assert "<b>acme" not in page.text
    assert "Nothing was billed" in words(client.get("/spend?since=&until=2026-03-01"))
    file = client.get(html.unescape(re.search(r'href="(/spend.csv[^"]+)"', page.text)[1]))
    assert file.text.splitlines()[2].startswith(""""'=<b>acme</b>","2026-03-01","5","5.0",""")
    script = console.client(bearer=console.token)
    lines = script.get("/api/v1/spend?by=language,day&since=2026-03-01T12:00:00Z").json()["lines"]
    assert [(each["language"], each["characters"], each["saved_cost"]) for each in lines] == [
        ("de", 0, 3),
        ("es", 5, 0),
    ]
    assert script.get("/api/v1/spend?by=month").status_code == 400
