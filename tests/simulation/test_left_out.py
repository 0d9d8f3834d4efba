"""The way of left-out text from a Markdown job's parser to its outcome."""

import pytest
from msgspec.structs import replace

from streams.drill.evidence import Event
from tests.simulation.load import text
from tests.simulation.support import calls, fleet, send, until
from tests.simulation.world import World, schema


class MarkdownEvent(Event, frozen=True, kw_only=True):
    format: str


def markdown(number, caption):
    fields = {"tenant": "shop", "provider": "single", "language_to": "es", "error_code": 504}
    source = f'{text(number, sentences=1)}\n{{{{< figure caption="{caption}" >}}}}'
    return MarkdownEvent(id=str(number), source_text=source, format="markdown", **fields)


@pytest.fixture
def published(monkeypatch):
    """The last event of each topic. The evidence keeps only the fields that the checkers use."""
    events, publish = {}, World._publish

    def noting(world, topic, partition, value):
        events[topic] = schema(topic).decode(value)
        publish(world, topic, partition, value)

    monkeypatch.setattr(World, "_publish", noting)
    return events


def test_a_little_is_named_on_the_success_and_more_is_refused_unpaid(published):
    lost = [{"place": "line 2", "characters": 4}]
    world = fleet()
    send(world, [markdown(1, "Shop"), markdown(2, "Shop " * 30)])
    until(world, lambda: world.evidence.successes and world.evidence.dead_letters)

    success, letter = published["success"], published["dlq"]
    assert (success["id"], success["left_out"]) == ("1", lost)
    assert (letter["id"], letter["reason"], letter["error_code"]) == ("2", "invalid", "markdown_left_out")
    assert "line 2 (149 characters)" in letter["error_message"]
    assert calls(world, "job 1")
    assert not calls(world, "job 2")

    world.send(replace(markdown(1, "Shop"), id="from the memory"))
    until(world, lambda: len(world.evidence.successes) == 2)
    assert (published["success"]["characters"], published["success"]["left_out"]) == (0, lost)
