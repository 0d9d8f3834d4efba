"""With Apicurio's registry, Confluent's own serializer writes the failures and its deserializer reads the outcomes."""

import json
from base64 import b64decode

from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroDeserializer, AvroSerializer
from confluent_kafka.schema_registry.schema_registry_client import Schema
from confluent_kafka.serialization import SerializationContext

import streams
from streams.wire.avro import MARKER, schema
from tests.operations.commands import run
from tests.registry.servers import JOB, apicurio, framed, job

BY_TOPIC = {"subject.name.strategy.type": "TOPIC"}


def test_confluent_framing_goes_in_and_out_and_the_worker_outlives_the_registry(pipeline, tmp_path):
    def written(topic, text, event):
        serializer = AvroSerializer(client, Schema(text, "AVRO"), conf=BY_TOPIC)
        return serializer(event, SerializationContext(pipeline.topic(topic), "value"))

    with apicurio(tmp_path / "apicurio") as started:
        pipeline.setup()
        client = SchemaRegistryClient({"url": started()})
        pipeline.configure(registry={"url": started(), "timeout": "30s"}, topics={"format": "avro"})
        pipeline.start()
        ours = written("failures", schema("failure").text, job("ours") | {"metadata": '{"page": 4}'})
        unknown = framed(999_999, JOB, job("unknown"))
        pipeline.send(ours, written("theirs", json.dumps(JOB), job("theirs")), unknown)
        pipeline.wait_for(lambda: len(pipeline.records("success")) == 2 and pipeline.records("dlq"))

        for topic in ("success", "dlq", "audit"):
            value = pipeline.records(topic)[0].value()
            read = AvroDeserializer(client, conf=BY_TOPIC)(value, SerializationContext(pipeline.topic(topic), "value"))
            assert read["origin"]["topic"] == pipeline.topic("failures")
            assert client.get_latest_version(pipeline.topic(f"{topic}-value")).schema_id == int.from_bytes(value[1:5])
    assert all(record.value().startswith(MARKER) for record in pipeline.records("retry-200ms"))

    pipeline.send(job("afterwards"))
    pipeline.wait_for(lambda: len(pipeline.records("success")) == 3)
    done = {each.id: each.metadata for each in streams.outcomes("success", pipeline.config_path)}
    assert done == {"ours": {"page": 4}, "theirs": None, "afterwards": None}
    letter = json.loads(run(pipeline, "tail", "dlq").stdout)
    assert (letter["reason"], b64decode(letter["original"]["value"])) == ("unreadable", unknown)
