"""The failures that the demo sends, and how the sandbox is to treat them."""

import json
import random
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count, cycle
from pathlib import Path
from typing import Literal

Ending = Literal["success", "dead letter", "duplicate"]

HANGING_TEXT = "This sentence makes the translation API hang."
# Like a real parser that is stuck, it has printed part of the text, and ignores SIGTERM.
HANGING_PARSER = ["sh", "-c", 'trap "" TERM; head -n 1 "$1"; sleep 600', "parser", "{input}"]

_POISON_TEXT = "This sentence crashes the translation API"
_LANGUAGES = ["es", "de", "fr", "ja", "pt-BR", "ar"]
_SENTENCES = [
    "Order {n} has left our warehouse and should arrive on Thursday.",
    "Hello {{name}}, invoice {n} is ready to download.",
    "We could not charge the card that ends in {n}.",
    "Ticket {n} was closed, and you can reopen it within a week.",
]


@dataclass(frozen=True)
class Record:
    kind: str
    should_end: Ending
    key: str
    value: bytes | None


@dataclass
class Batch:
    records: list[Record] = field(default_factory=list)
    faults: list[dict[str, object]] = field(default_factory=list)
    first: int = 1000  # the number of its first job

    def add(self, kind: str, should_end: Ending, **fields: object) -> str:
        """Add one failure event, and return its text, which is no other job's."""
        n = self.first + len(self.records)
        event = {
            "id": f"job-{n}",
            "language_from": "en",
            "language_to": _LANGUAGES[n % len(_LANGUAGES)],
            "source_text": _SENTENCES[n % len(_SENTENCES)].format(n=n),
            **fields,
        }
        self.records.append(Record(kind, should_end, f"job-{n}", json.dumps(event).encode()))
        return str(event["source_text"])


def build_batch(inbox: Path) -> Batch:
    """Also writes the one document to `inbox`."""
    batch = Batch()
    for code in [504, "ETIMEDOUT", 503, "ECONNRESET", 502] * 22:
        batch.add("Timeout, reset or 5xx", "success", error_code=code)
    for _ in range(20):
        text = batch.add("Fails once more", "success", error_code=500)
        batch.faults.append({"match": text, "status": 503, "times": 1})
    for n in range(25):
        text = batch.add("429 with Retry-After", "success", error_code=429, retry_after=1 + n % 2)
        if n == 0:
            batch.faults.append({"match": text, "status": 429, "retry_after": 1, "times": 1})
    for n in range(8):
        garbled = f"Table {n} at the café isn’t free yet.".encode().decode("cp1252")
        batch.add("400, garbled encoding", "success", error_code=400, source_text=garbled)
    batch.add("Hangs the API", "success", error_code=504, source_text=HANGING_TEXT)
    batch.faults.append({"match": HANGING_TEXT, "action": "hang"})
    _add_hopeless(batch)
    inbox.mkdir()
    (manual := inbox / "manual.txt").write_text("The parser prints this line.\nIt never gets to this one.\n")
    document = {"uri": manual.as_uri()}
    batch.add("A stuck document", "dead letter", error_code=504, source_text=None, document=document, version="1")

    repeats = [Record("Sent twice", "duplicate", each.key, each.value) for each in batch.records[:20]]
    random.Random(0).shuffle(batch.records)
    batch.records += repeats  # last, and under the same Kafka key, so that these are the copies
    return batch


def trickle() -> Iterator[Record]:
    """Passing failures without end, each a new job."""
    for n, code in zip(count(2000), cycle([504, 429, 503, "ETIMEDOUT", 504])):
        batch = Batch(first=n)
        batch.add("Passing", "success", error_code=code)
        yield from batch.records


def _add_hopeless(batch: Batch) -> None:
    for n in range(3):
        batch.add("Poison: always a 500", "dead letter", error_code=500, source_text=f"{_POISON_TEXT} ({n}).")
    batch.faults.append({"match": _POISON_TEXT, "status": 500})
    for _ in range(4):
        batch.add("Unsupported language", "dead letter", error_code="unsupported_language", language_to="tlh")
    for _ in range(4):
        batch.add("A field is missing", "dead letter", error_code=504, language_to=None)
    for n, value in enumerate([b"\xff\xfe\xfd", b'{"id": "cut off', b"<html>Bad Gateway</html>", None]):
        batch.records.append(Record("Not an event at all", "dead letter", f"junk-{n}", value))
