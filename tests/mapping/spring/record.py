"""Writes ../spring_records.json: what Spring Kafka itself dead-letters, on a real broker. Needs Maven.

python tests/mapping/spring/record.py
"""

import json
import shutil
import subprocess
import tempfile
from base64 import b64encode
from pathlib import Path

from confluent_kafka import Consumer, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, NewTopic

from streams.local.broker import Broker
from streams.local.process import Child

HERE = Path(__file__).parent
TOPICS = ["products", "reviews"]


def build(folder):
    shutil.copytree(HERE, folder)
    goals = ["compile", "org.apache.maven.plugins:maven-dependency-plugin:3.11.0:copy-dependencies"]
    subprocess.run(["mvn", "-B", "-q", "-DincludeScope=runtime", *goals], cwd=folder, check=True)
    return folder / "target"


def dead_letters(target, bootstrap):
    client = {"bootstrap.servers": bootstrap}
    admin, producer = AdminClient(client), Producer(client)
    for created in admin.create_topics([NewTopic(t + end, 1) for t in TOPICS for end in ("", "-dlt")]).values():
        created.result()
    for topic in TOPICS:
        request = {"sku": f"{topic}-17", "locale": {"from": "en", "to": "es_MX"}, "body": "Café table, oak."}
        producer.produce(topic, json.dumps(request, ensure_ascii=False), request["sku"])
    producer.flush(30)
    command = ["java", "-cp", f"{target}/classes:{target}/dependency/*", "fixture.DeadLetters"]
    options = [f"--spring.kafka.bootstrap-servers={bootstrap}", "--spring.kafka.consumer.auto-offset-reset=earliest"]
    application = Child([*command, *options], target / "log")
    consumer = Consumer({**client, "group.id": "recorder"})
    consumer.assign([TopicPartition(f"{topic}-dlt", 0, 0) for topic in TOPICS])
    try:
        records = consumer.consume(len(TOPICS), 60)
        assert len(records) == len(TOPICS), application.output()
        return records
    finally:
        consumer.close()
        application.close()


def in_base64(record):
    return {
        "key": b64encode(record.key()).decode(),
        "value": b64encode(record.value()).decode(),
        "headers": [[name, b64encode(value).decode()] for name, value in record.headers()],
    }


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        target = build(Path(scratch, "build"))
        [jar] = target.glob("dependency/spring-kafka-*.jar")
        with Broker(Path(scratch, "kafka")) as broker:
            records = {record.topic(): in_base64(record) for record in dead_letters(target, broker.bootstrap)}
    document = {"written_by": jar.stem, "records": records}
    (HERE.parent / "spring_records.json").write_text(json.dumps(document, indent=1, sort_keys=True) + "\n")
