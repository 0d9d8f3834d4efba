"""The same input gives the same outcomes, on the same partitions, whichever engine classifies it."""

from confluent_kafka import Producer

from streams.wire.avro import schema
from tests.support.pipeline import Pipeline, failure

TRACE = b"00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"
EVENTS = [
    *(failure(f"plain-{n}", retry_count=n % 3, metadata={"n": n}) for n in range(12)),
    failure("limited", error_code=429, retry_after=0.3),
    failure("headers", error_code=None),
    failure("pair", error_code="unsupported_language"),
    failure("several", language_to=["de", "pt_BR", "?", "DE"], options={"formality": "more"}),
    failure("blank", source_text=" "),
    schema("failure").encode(failure("avro")),
    *(b"\xff\xfe", b"[]", b"", None),
]


def outcomes(pipeline, topic, **where):
    read = zip(pipeline.records(topic), pipeline.read(topic), strict=True)
    return {
        event["event_id"]: (record.partition(), record.key(), record.headers(), event | {"occurred_at": 0, "due_at": 0})
        for record, event in read
        if where.items() <= event.items()
    }


def test_both_engines_give_the_same_outcomes(pipeline, kafka, sandbox, tmp_path):
    (tmp_path / "faust").mkdir()
    with Pipeline(kafka.bootstrap, sandbox.url, tmp_path / "faust") as faust:
        pipeline.start()
        faust.configure(topics={"failures": pipeline.topic("failures")})
        faust.start(arguments=["--engine=faust"])
        headers = [("traceparent", TRACE), ("kafka_exception-message", b"413 Too Large"), ("empty", None)]
        pipeline.send(*EVENTS, key=b"\xff", headers=headers)
        for codec in ("gzip", "snappy", "lz4", "zstd"):
            producer = Producer({**pipeline.client, "compression.type": codec})
            producer.list_topics(pipeline.topic("failures"), timeout=30)
            producer.produce(
                pipeline.topic("failures"), schema("failure").encode(failure(codec, error_message="a" * 999))
            )
            assert producer.flush(30) == 0

        for each in (pipeline, faust):
            each.expect("success", 21)
            each.expect("dlq", 7)
        for topic, where in [
            ("success", {}),
            ("dlq", {}),
            ("audit", {"kind": "scheduled"}),
            ("audit", {"kind": "verdict"}),
        ]:
            assert outcomes(faust, topic, **where) == outcomes(pipeline, topic, **where) != {}
        assert all(success["reported_at"] for success in faust.read("success"))
        assert '"engine": "faust"' in faust.processes[0].output()
