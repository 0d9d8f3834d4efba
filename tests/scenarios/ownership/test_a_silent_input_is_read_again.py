"""A partition calls nothing until it has read `control` to its end, so an input that says nothing would stop it."""

import asyncio

from confluent_kafka import TopicPartition

from streams.config.load import load
from streams.core.engine.effects import Fetch, ReadFrom
from streams.worker import inputs as module


def test_a_consumer_that_gives_nothing_of_a_new_input_is_replaced(pipeline, monkeypatch):
    pipeline.setup()
    monkeypatch.setattr(module, "_SILENCE_S", 1.0)
    inputs, control = module.Inputs(load(pipeline.config_path, {})), pipeline.topic("control")

    def has_reached_its_end(epoch):
        fetched = asyncio.run(inputs.fetch(Fetch([ReadFrom(control, 0, epoch, 0)])))
        return any(batch.end == 0 for batch in fetched.batches)

    try:
        pipeline.wait_for(lambda: has_reached_its_end(epoch=1))
        inputs._consumer.pause([TopicPartition(control, 0)])  # in librdkafka, a pause outlives the assignment

        pipeline.wait_for(lambda: has_reached_its_end(epoch=2), timeout_s=15)
    finally:
        inputs.close()
