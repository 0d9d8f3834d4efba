"""What was spent and saved, in the console and from the commands."""

from streams.cli import status
from streams.ledger.overview import overview
from tests.console.test_pages_and_plans import words


def test_the_overview_and_status_show_what_the_memory_saved(console, ledger, world, capsys):
    world.call(world.report("paid", source_text="12345"))
    world.reuse(world.report("reused", source_text="1234567890", provider="cheap"))
    world.feed(ledger)

    page = words(console.client(console.token).get("/"))
    assert "Saved by the memory in all, at cheap: 10 characters, worth 0.0100." in page
    assert "at your configured prices" in page
    spend = console.client(bearer=console.token).get("/api/v1/status").json()["spend"]
    assert [(each["reused_characters"], each["saved_cost"]) for each in spend] == [(0, None), (10, 0.01)]
    status.print_overview(overview(ledger))
    assert "Saved by the memory\n  cheap: 10 characters, worth 0.0100\n" in capsys.readouterr().out
