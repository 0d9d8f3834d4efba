"""Reading the tiers and `control`, with a consumer that is in no group and so is never stopped by a rebalance."""

import asyncio
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from time import monotonic

from confluent_kafka import Message, TopicPartition

from streams.config.settings import Settings
from streams.core.engine.effects import Fetch, ReadFrom
from streams.core.engine.events import Fetched, InputRecord, RecordsFetched
from streams.kafka import clients, reading
from streams.kafka.reading import Place
from streams.logs import log

_POLL_S = 0.2
_SILENCE_S = 10.0  # within which a newly assigned input gives a record or its end, unless Kafka is away
_MOST_RECORDS = 2000


class Inputs:
    """An input that is not wanted is taken out of the assignment, and is assigned again where the engine says."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._thread = ThreadPoolExecutor(1, "inputs")
        self._patience_s = _SILENCE_S
        self._connect()

    async def fetch(self, fetch: Fetch) -> RecordsFetched:
        messages = await asyncio.get_running_loop().run_in_executor(self._thread, self._poll, fetch.inputs)
        return RecordsFetched(self._batches(fetch.inputs, messages) if messages else ())

    def close(self) -> None:
        self._thread.shutdown()
        self._consumer.close()

    def _connect(self) -> None:
        self._consumer = clients.consumer(self._settings, "worker")
        self._epochs: dict[Place, int] = {}
        self._topics: set[str] = set()  # that were ever assigned
        self._silent_since_s: dict[Place, float] = {}  # of the inputs that have given nothing since they were assigned

    def _poll(self, inputs: Sequence[ReadFrom]) -> list[Message]:
        if not self._silent_since_s:
            self._patience_s = _SILENCE_S
        elif monotonic() - min(self._silent_since_s.values()) > self._patience_s:
            self._patience_s *= 2  # a slow link must get the time that one fetch takes
            log.warning("an input is silent; connecting again", topic=min(self._silent_since_s)[0])
            self._consumer.close()
            self._connect()
        if inputs and self._consumer.has_lost_brokers(inputs[0].topic):
            self._consumer.close()
            self._connect()
        self._assign(inputs)
        messages = reading.fetch(self._consumer, _POLL_S, _MOST_RECORDS)
        for message in messages if self._silent_since_s else ():
            if reading.position_after(message) is not None:
                self._silent_since_s.pop(reading.place_of(message), None)
        return messages

    def _assign(self, inputs: Sequence[ReadFrom]) -> None:
        before, self._epochs = self._epochs, {(each.topic, each.partition): each.epoch for each in inputs}
        if leaving := [place for place, epoch in before.items() if self._epochs.get(place) != epoch]:
            self._consumer.incremental_unassign([TopicPartition(*place) for place in leaving])
            self._silent_since_s = {at: since_s for at, since_s in self._silent_since_s.items() if at not in leaving}
        if joining := [each for each in inputs if before.get((each.topic, each.partition)) != each.epoch]:
            reading.find_leaders(self._consumer, new := {each.topic for each in joining} - self._topics)
            self._topics |= new
            self._consumer.incremental_assign([TopicPartition(at.topic, at.partition, at.offset) for at in joining])
            self._silent_since_s |= dict.fromkeys([(each.topic, each.partition) for each in joining], monotonic())

    def _batches(self, inputs: Sequence[ReadFrom], messages: list[Message]) -> list[Fetched]:
        wanted, batches = {(each.topic, each.partition): each for each in inputs}, dict[Place, Fetched]()
        for message in messages:
            place, position = reading.place_of(message), reading.position_after(message)
            if position is None or place not in wanted:
                continue
            if (batch := batches.get(place)) is None:
                batch = batches[place] = Fetched(*place, wanted[place].epoch, wanted[place].offset)
            if is_end := message.error() is not None:
                batch.end = position
            if position <= batch.position:
                continue
            offset = message.offset() or 0
            if offset > batch.position and (
                start := reading.lost_to_retention(self._consumer, place, batch.position, offset)
            ):
                batch.gaps.append((batch.position, start))
            batch.position = position
            if not is_end:
                batch.records.append(
                    InputRecord(offset, message.timestamp()[1], message.key() or b"", message.value() or b"")
                )
        return list(batches.values())
