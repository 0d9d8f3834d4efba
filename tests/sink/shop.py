"""A team's database, and outcomes to give its sink without Kafka."""

import json
import sqlite3
from contextlib import ExitStack, closing
from datetime import UTC, datetime
from itertools import count

import psycopg

from streams.config.load import settings_of
from streams.core.keys import job_key
from streams.sink import reports
from streams.sink.arrivals import arrival_of
from streams.sink.reader import Record
from streams.sink.reports import RowFilter
from streams.sink.sink import Sink

LISTING = "CREATE TABLE listing (sku text PRIMARY KEY, title text, title_es text CHECK (title_es NOT LIKE '%Bad%'))"
STATEMENTS = {
    "deliver": "UPDATE listing SET title_es = :translated_text WHERE sku = :id AND title = :source_text",
    "withdraw": "UPDATE listing SET title_es = NULL WHERE sku = :id AND title_es = :translated_text",
}
PARTITION = ("topic", 0)

_numbers = count()


def _time(number):
    return datetime.fromtimestamp(1_700_000_000 + number, UTC).isoformat()


def success(id, text, **fields):
    """Each is reported later than the one before."""
    n = next(_numbers)
    job = {"id": id, "language_to": "es", "tenant": fields.get("tenant"), "version": fields.get("version")}
    origin = {"topic": "failures", "partition": 0, "offset": n}
    place = {"event_id": f"e{n}", "round": 1, "occurred_at": _time(n), "reported_at": _time(n), "origin": origin}
    texts = {"source_text": text, "translated_text": f"es {text}"}
    return {**job, "job_key": job_key(text=text, **job), **place, **texts, **fields}


def withdrawal(of, **fields):
    n = next(_numbers)
    return {
        **of,
        "event_id": f"e{n}",
        "occurred_at": _time(n),
        "translated_text": None,
        "reason": "withdrawn",
        **fields,
    }


def redriven(of, translation):
    n = next(_numbers)
    return {
        **of,
        "event_id": f"e{n}",
        "occurred_at": _time(n),
        "translated_text": translation,
        "round": of["round"] + 1,
    }


def purge(of):
    return {
        "event_id": "p",
        "job_key": of["job_key"],
        "occurred_at": _time(next(_numbers)),
        "command": {"action": "purge"},
    }


class Shop(ExitStack):
    def __init__(self, url):
        super().__init__()
        self.url, self.is_sqlite, self._offsets = url, url.startswith("sqlite"), count(1)

    def connect(self):
        if self.is_sqlite:
            return closing(sqlite3.connect(self.url.removeprefix("sqlite:///"), 30, isolation_level=None))
        return closing(psycopg.connect(self.url, autocommit=True))

    def sql(self, *statements):
        """The rows of the last."""
        with self.connect() as connection:
            for statement in statements:
                cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else None

    def list(self, **titles):
        self.sql(LISTING, *(f"INSERT INTO listing VALUES ('{sku}', '{title}', NULL)" for sku, title in titles.items()))

    def titles(self):
        return dict(self.sql("SELECT sku, title_es FROM listing"))

    def settings(self, prefix="translation.", **options):
        return settings_of({"topics": {"prefix": prefix}, "sink": {"url": self.url, **options}})

    def sink(self, **options):
        def find_positions(store):
            if not store.positions():
                store.add_position(PARTITION, "outcomes", 0)

        sink = self.enter_context(Sink(self.settings(**options)))
        sink.start(find_positions)
        return sink

    def records(self, *events):
        topics = ["dlq" if "reason" in each else "audit" if "command" in each else "success" for each in events]
        arrivals = [arrival_of(topic, json.dumps(each).encode()) for topic, each in zip(topics, events, strict=True)]
        return [Record(PARTITION, next(self._offsets), arrival) for arrival in arrivals]

    def give(self, sink, *events):
        """In one transaction."""
        sink.write(self.records(*events))


def kept(sink):
    return {entry.fields["id"]: (entry.action, entry.problem.cause) for entry in reports.kept_rows(sink, RowFilter())}


def retry(sink):
    sink.retry(reports.kept_keys(sink, RowFilter()))
