"""A Faust app that commits only what was delivered. It overrides private names, so Faust and aiokafka are pinned."""

import asyncio
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import faust
from faust.tables import TableManager
from faust.transport.drivers import aiokafka as driver
from faust.types import TP

from streams.classifier.faust_security import credentials
from streams.config.settings import Settings
from streams.kafka import clients

_COMMIT_EVERY_S = 0.5
_MAX_FETCH_BYTES = 1_000_000  # aiokafka's 50 MB would time out on a slow link, every time
_MAX_REQUEST_BYTES = 100_000_000  # each record is checked against its own topic's limit instead


class _ConsumerThread(driver.AIOKafkaConsumerThread):
    def _create_worker_consumer(self, transport: driver.Transport) -> Any:
        consumer = super()._create_worker_consumer(transport)
        consumer._isolation_level = "read_committed"  # Faust has no setting for it
        consumer._fetch_max_bytes = _MAX_FETCH_BYTES  # Faust has no setting for this either
        return consumer


class Consumer(driver.Consumer):
    """Faust's own bookkeeping takes the offsets of transaction markers for unfinished work, and falls ever behind."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.delivered: dict[TP, int] = {}

    def committed(self, tp: TP) -> int | None:
        return self._committed_offset.get(tp)

    def _new_consumer_thread(self) -> driver.AIOKafkaConsumerThread:
        return _ConsumerThread(self, loop=self.loop, beacon=self.beacon)

    async def _add_gap(self, tp: TP, offset_from: int, offset_to: int) -> None:
        """Gaps need no tracking when the agent itself says how far it has come."""

    def _new_offset(self, tp: TP) -> int | None:
        self._acked[tp].clear()
        self._acked_index[tp].clear()
        return self.delivered.pop(tp, None)


class _NoTables(TableManager):
    async def sleep(self, n: Any) -> None:
        """Faust would wait a second at each start for tables to be declared."""


class _Producer(driver.Producer):
    def _settings_extra(self) -> Mapping[str, Any]:
        return {"acks": "all", "enable_idempotence": True}


class _Transport(driver.Transport):
    Consumer = Consumer
    Producer = _Producer


def make_app(settings: Settings, folder: Path) -> faust.App:
    """Call it on the event loop that will run the app."""
    properties = settings.kafka_properties()
    session_s = clients.session_timeout_s(settings)
    servers = [server.strip().rpartition("://")[2] for server in properties["bootstrap.servers"].split(",")]
    app = faust.App(
        settings.topics.name("classifier"),
        loop=asyncio.get_running_loop(),
        env={},  # BROKER_URL and the like would otherwise override the configuration
        broker=[f"kafka://{server}" for server in servers],
        broker_credentials=credentials(properties),
        broker_client_id=properties.get("client.id", "retranslate"),
        broker_session_timeout=session_s,
        broker_request_timeout=max(90.0, session_s),
        broker_heartbeat_interval=int(properties.get("heartbeat.interval.ms", 1000)) / 1000,
        broker_commit_interval=_COMMIT_EVERY_S,
        consumer_auto_offset_reset="earliest",
        producer_linger=0.005,
        producer_max_request_size=_MAX_REQUEST_BYTES,
        producer_request_timeout=60.0,
        datadir=folder / "faust",
        web_enabled=False,  # it would listen on every interface
        topic_allow_declare=False,
        topic_disable_leader=True,
        table_standby_replicas=0,
        TableManager=_NoTables,
    )
    app.transport = _Transport(app.conf.broker_consumer, app, loop=app.loop)
    return app
