"""English failures go in and Spanish comes out of the real Apertium, even for a text that it would silently cut."""

import re

from tests.providers.apertium_server import apertium_server
from tests.support.pipeline import failure

# Sent whole, much of this would be dropped with status 200.
LONG = " ".join(f"The dog has {n} red houses. The song is very good today." for n in range(1000, 2400))


def test_english_failures_come_out_in_spanish(pipeline):
    events = {
        "plain": {"source_text": "  The house is red.\n"},
        "garbled": {"source_text": "The dog of JosÃ© is\x00 big.", "error_code": 400},
        "template": {"source_text": "The house of {user_name} is big."},
        "page": {"source_text": '<a href="/the/house">The song</a>', "format": "html"},
        "long": {"source_text": LONG},
        "japanese": {"source_text": "The house is red.", "language_to": "ja"},
    }
    with apertium_server() as (url, _):
        pipeline.configure(providers={"default": {"kind": "apertium", "url": url, "concurrency": 4}})
        pipeline.start()
        pipeline.send(*(failure(name, language_from="en-GB", **fields) for name, fields in events.items()))
        texts = {done["id"]: done["translated_text"] for done in pipeline.expect("success", 5, timeout_s=60)}
        [dead] = pipeline.expect("dlq")

    assert re.findall(r"El perro tiene (\d+)", texts.pop("long")) == [str(n) for n in range(1000, 2400)]
    assert texts == {
        "plain": "  La casa es roja.\n",
        "garbled": "El perro de José es grande.",
        "template": "La casa de {user_name} es grande.",
        "page": '<a href="/the/house">La canción</a>',
    }
    assert (dead["id"], dead["reason"]) == ("japanese", "permanent")
    assert "not installed" in dead["error_message"]
