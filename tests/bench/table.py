"""A large dedupe table, written straight into the changelog: running millions of jobs for it would take too long."""

import json
from hashlib import sha256

from confluent_kafka import Producer, murmur2

from streams.clock import now_ms
from streams.core.job import Job
from streams.core.row import MemoryEntry, Row, lane_of
from streams.core.table import JOB, MEMORY, ROW
from streams.local.sandbox.respelling import respell
from streams.wire import internal
from tests.bench.arena import PARTITIONS, text


def fill(arena, state, count):
    key, digits, now = "0" * 64, "#######", now_ms()
    event = {"id": digits, "language_from": "en", "language_to": "es", "source_text": text(digits), "error_code": 504}
    job = Job(
        key=key,
        origin={"topic": arena.pipeline.topic("failures"), "partition": 0, "offset": 0},
        original={"key": None, "value": json.dumps(event).encode(), "headers": []},
        id=digits,
        language_from="en",
        language_to="es",
        text=text(digits),
        provider="default",
    )
    times = {"due_ms": now, "started_ms": now, "ended_ms": now}
    row = Row(state=state, round=1, lane=lane_of(job), priority=0, tier=0, call="", origins={"0": 0}, **times)
    row, payload = internal.encode_row(row), internal.encode_job(job, 10**6)
    producer = Producer(arena.pipeline.client | {"queue.buffering.max.messages": 0, "compression.type": "lz4"})
    topic = arena.pipeline.topic("dedupe-changelog")
    for number in range(count):
        own = sha256(f"{state} {number}".encode()).hexdigest().encode()
        partition = murmur2(own, PARTITIONS)
        value = payload.replace(key.encode(), own).replace(digits.encode(), b"%07d" % number)
        producer.produce(topic, value, JOB + own, partition)
        producer.produce(topic, row, ROW + own, partition)
        if state == "succeeded":
            entry = internal.encode_entry(MemoryEntry(respell(text(number), "es"), None, now, "default"))
            producer.produce(topic, entry, b"%s%s/%s" % (MEMORY, own, own[::-2]), partition)
        if number % 50_000 == 0:
            producer.flush(60)
    assert not producer.flush(60)
