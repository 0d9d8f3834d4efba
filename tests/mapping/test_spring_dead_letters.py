"""Records that Spring Kafka itself dead-lettered are recovered from its topic. spring/record.py made them."""

import json
from base64 import b64decode
from pathlib import Path

from streams.local.sandbox.pseudo import restore

RECORDS = json.loads(Path(__file__).with_name("spring_records.json").read_text())["records"]


def test_spring_dead_letters_are_classified_by_their_exceptions_and_translated(pipeline):
    pipeline.configure(
        topics={"failures": pipeline.topic("products-dlt")},
        input={
            "fields": {"id": "sku", "source_text": "body", "language_from": "locale.from", "language_to": "locale.to"},
            "defaults": {"tenant": "shop"},
        },
    )
    pipeline.start()
    for record in RECORDS.values():
        headers = [(name, b64decode(value)) for name, value in record["headers"]]
        pipeline.send(b64decode(record["value"]), topic="products-dlt", key=b64decode(record["key"]), headers=headers)

    done = pipeline.expect("success", 2, tenant="shop", language_to="es-mx")
    assert [restore(each["translated_text"]) for each in done] == ["Café table, oak."] * 2
    assert {e["id"]: (e["error_code"], e["failure_class"]) for e in pipeline.read("audit", kind="scheduled")} == {
        "products-17": ("429", "rate_limited"),
        "reviews-17": ("org.springframework.web.client.ResourceAccessException", "transient"),
    }
