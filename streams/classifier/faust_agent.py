"""The classifier as a Faust agent, on the same router. It delivers at least once; the worker absorbs duplicates."""

import asyncio
import threading
from collections.abc import Callable, Iterable, Sequence
from time import monotonic
from typing import Any

from streams.classifier.batching import size_of
from streams.classifier.router import Router
from streams.config.settings import Settings
from streams.core.events import Event
from streams.core.job import Origin
from streams.errors import ConfigError, RetranslateError
from streams.kafka.topology import Topology
from streams.kafka.transactions import ANY_PARTITION, Record
from streams.logs import log
from streams.state import LockedStateDir
from streams.wire.registry import Held

try:
    from faust.types import TP, EventT, Message

    from streams.classifier.faust_driver import Consumer, make_app
except ImportError:
    raise ConfigError("--engine faust needs the faust extra: pip install 'retranslate[faust]'.") from None

_BATCH_RECORDS = 500
_BATCH_S = 0.05
_PART_BYTES = 1_000_000  # each is delivered before the next is sent, so that on a slow link no request times out
_PART_S = 1.0  # a slow rule must not keep the event loop from its other work
_TICK_S = 0.1
_STOP_S = 15.0
_CANCEL_S = 1.0


class FaustClassifier:
    def __init__(self, settings: Settings, topology: Topology) -> None:
        self.observers: list[Callable[[list[Event]], None]] = []  # get the audit events of each delivered batch
        self.ticked_s = monotonic()
        self.ready = False
        self._settings = settings
        self._router = Router(settings, topology)
        self._state_dir = LockedStateDir(settings, "classifier")
        self._failure: BaseException | None = None
        self._given_up: dict[TP, Message] = {}  # the first record of each partition that is to be read again
        self._read: dict[TP, int] = {}
        self._part_bytes, self._part_began_s = 0, monotonic()  # of what is routed and not yet delivered

    def reconfigure(self, settings: Settings) -> None:
        """From any thread. The records after the one in hand get these providers and rules."""
        self._router.reconfigure(settings)

    def run(self, stop: threading.Event) -> None:
        self._stop = stop
        # Not `asyncio.run`, which waits for ever for a task that ignores being cancelled.
        loop = asyncio.new_event_loop()
        asyncio.set_event_loop(loop)
        try:
            loop.run_until_complete(self._run())
        finally:
            loop.run_until_complete(_cancel_the_rest())
            loop.close()
            self.ready = False
            self._router.close()
        if self._failure:
            raise RetranslateError(
                f"The Faust agent stopped on {_describe(self._failure)}; what it had not delivered will be read again."
            )

    async def _run(self) -> None:
        app = self._app = make_app(self._settings, self._state_dir.path)
        failures = self._settings.topics.name("failures")
        topic = app.topic(failures, key_serializer="raw", value_serializer="raw", allow_empty=True)
        app.agent(topic, name="classify", concurrency=1)(self._classify)
        app.on_partitions_assigned.connect(self._assigned)
        starting = asyncio.ensure_future(app.start())
        while not (self._stop.is_set() or app.crashed or (starting.done() and starting.exception())):
            self.ticked_s = monotonic()
            await asyncio.sleep(_TICK_S)
        self._failure = self._failure or app.crash_reason or (starting.exception() if starting.done() else None)
        self._stop.set()
        # Faust can wait for ever on a broker that is gone. Nothing is lost by leaving: only delivery moves an offset.
        await asyncio.wait([asyncio.ensure_future(app.stop())], timeout=_STOP_S)

    async def _assigned(self, _: object, /, *arguments: Any, **__: Any) -> None:
        self._read.clear()
        self.ready = True
        log.info("classifier assigned", partitions=sorted(place.partition for place in arguments[0]), engine="faust")

    async def _classify(self, stream: Any) -> None:
        """No exception may leave: Faust would restart the agent and commit past the batch."""
        try:
            async for batch in stream.noack().noack_take(_BATCH_RECORDS, within=_BATCH_S):
                await self._handle(batch)
        except (Exception, asyncio.CancelledError) as error:
            if self._app.should_stop:
                raise
            self._failure = error
            await self._app.crash(RuntimeError("the agent failed"))  # a CancelledError would hang it
            await asyncio.Event().wait()

    async def _handle(self, batch: Sequence[EventT[Any]]) -> None:
        messages = [event.message for event in batch if not self._is_given_up(event.message)]
        audited = await self._gaps(messages)
        records = [self._router.notice(event) for event in audited]
        reached: dict[TP, int] = {}
        self._part_began_s = monotonic()
        for at, message in enumerate(messages):
            if not await self._route(message, records, audited, reached):
                self._given_up |= {left.tp: left for left in reversed(messages[at:])}
                break
        await self._deliver(records, audited, reached)
        for event in batch:
            event.ack()

    async def _route(
        self, message: Message, records: list[Record], audited: list[Event], reached: dict[TP, int]
    ) -> bool:
        """False if a stop or a rebalance, which waits for this batch, comes while the registry holds the record."""
        origin = Origin(topic=message.topic, partition=message.partition, offset=message.offset)
        headers: Any = message.headers
        timestamp_ms = round(message.timestamp * 1000) if message.timestamp else None  # Faust has it in seconds
        while True:
            try:
                targets = self._router.route(origin, message.key, message.value, headers, timestamp_ms)
            except Held as held:
                if alert := self._router.alert(held, origin):
                    records.append(self._router.notice(alert))
                    audited.append(alert)
                await self._deliver(records, audited, reached)
                if self._stop.is_set() or not self._consumer.flow_active:
                    return False
                if not await asyncio.to_thread(held.wait, _TICK_S):
                    await asyncio.sleep(_TICK_S)
            else:
                for decision, routed in targets:
                    size = size_of(routed)
                    if self._part_bytes + size > _PART_BYTES or monotonic() - self._part_began_s > _PART_S:
                        await self._deliver(records, audited, reached)
                    records += routed
                    audited.append(decision.audit)
                    self._part_bytes += size
                reached[message.tp] = message.offset + 1
                return True

    async def _deliver(self, records: list[Record], audited: list[Event], reached: dict[TP, int]) -> None:
        """Empties its arguments. With no transaction, the audit goes last, so that it never claims too much."""
        audit = self._settings.topics.name("audit")
        await self._send(record for record in records if record[0] != audit)
        await self._send(record for record in records if record[0] == audit)
        self._consumer.delivered |= reached
        for observer in self.observers if audited else ():
            observer(list(audited))
        for collected in (records, audited, reached):
            collected.clear()
        self._part_bytes, self._part_began_s = 0, monotonic()

    async def _send(self, records: Iterable[Record]) -> None:
        """The first await of a send only queues it; the second is the delivery."""
        send, queued = self._app.producer.send, []
        for topic, value, key, partition, headers in records:
            raw = [(name, text.encode()) for name, text in headers or () if isinstance(text, str)]
            queued.append(await send(topic, key, value, None if partition == ANY_PARTITION else partition, None, raw))
        for delivery in queued:
            await delivery

    async def _gaps(self, messages: list[Message]) -> list[Event]:
        jumps = []
        for message in messages:
            expected = self._read.get(message.tp) or self._consumer.committed(message.tp)
            if expected is not None and message.offset > expected:
                jumps.append((message.tp, expected, message.offset))
            self._read[message.tp] = message.offset + 1
        starts = await self._consumer.earliest_offsets(*{tp for tp, _, _ in jumps}) if jumps else {}
        return [
            self._router.gap(tp.topic, tp.partition, expected, min(starts[tp], found))
            for tp, expected, found in jumps
            if starts[tp] > expected
        ]

    def _is_given_up(self, message: Message) -> bool:
        """Faust may still hand over what followed such a record, before it goes back to the committed offset."""
        first = self._given_up.get(message.tp)
        if first and (message.generation_id != first.generation_id or message.offset <= first.offset):
            del self._given_up[message.tp]
        return message.tp in self._given_up

    @property
    def _consumer(self) -> Consumer:
        return self._app.consumer  # type: ignore[return-value]  # made by our own transport


async def _cancel_the_rest() -> None:
    if tasks := asyncio.all_tasks() - {asyncio.current_task()}:
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks, timeout=_CANCEL_S)


def _describe(error: BaseException) -> str:
    """By type alone, since a message may quote a record."""
    return type(error.__cause__ or error).__name__
