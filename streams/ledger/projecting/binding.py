"""Tying a ledger to one pipeline's topics, and noticing when it has missed something of them."""

import uuid
from dataclasses import dataclass

from confluent_kafka import IsolationLevel, KafkaError, KafkaException, TopicCollection
from confluent_kafka.admin import AdminClient, OffsetSpec
from sqlalchemy import Connection

from streams.clock import now_ms
from streams.config.settings import Settings
from streams.core.events import OUTCOMES
from streams.errors import ConfigError
from streams.kafka import reading
from streams.kafka.changelog import Changelog
from streams.kafka.clients import REQUEST_TIMEOUT_S
from streams.kafka.reading import Place
from streams.kafka.topology import require_ids
from streams.ledger import accounts, notify, tables
from streams.ledger.bulk import upsert
from streams.ledger.database import Database
from streams.ledger.projecting.seeding import seed_from_table
from streams.logs import log

_REMEDY = "give this pipeline another ledger.url, or run `retranslate ledger rebuild` to start that one afresh."


@dataclass(frozen=True)
class OutcomeTopics:
    """The outcome topics as they are now."""

    ids: dict[str, str]
    starts: dict[Place, int]
    ends: dict[Place, int]  # of what is committed


@dataclass(frozen=True)
class Position:
    """How far a ledger has read. A rebuild gives it a new generation, which makes older positions void."""

    generation: str
    prefix: str
    ids: dict[str, str]
    offsets: dict[Place, int]
    seeded: dict[Place, int]


def describe_topics(settings: Settings, admin: AdminClient) -> OutcomeTopics:
    names = [settings.topics.name(topic) for topic in OUTCOMES]
    futures, topics = admin.describe_topics(TopicCollection(names), request_timeout=REQUEST_TIMEOUT_S), {}
    for name, future in futures.items():
        try:
            topics[name] = future.result()
        except KafkaException as error:
            if error.args[0].code() != KafkaError.UNKNOWN_TOPIC_OR_PART:
                raise
            raise ConfigError(f"The topic {name} is missing: run `retranslate setup`.") from None
    places = [(name, partition.id) for name, topic in topics.items() for partition in topic.partitions]

    def offsets(spec: OffsetSpec) -> dict[Place, int]:
        return reading.offsets(admin, places, spec, IsolationLevel.READ_COMMITTED)

    ids = {name: str(topic.topic_id) for name, topic in topics.items()}
    require_ids(ids)
    return OutcomeTopics(ids, offsets(OffsetSpec.earliest()), offsets(OffsetSpec.latest()))  # type: ignore[no-untyped-call]


def position_of(connection: Connection) -> Position | None:
    owner = connection.execute(tables.pipeline.select()).first()
    if owner is None:
        return None
    rows = connection.execute(tables.positions.select()).all()
    return Position(
        owner.generation,
        owner.prefix,
        {row.topic: row.topic_id for row in rows},
        {(row.topic, row.partition): row.next_offset for row in rows},
        {(row.topic, row.partition): row.seeded_offset for row in rows},
    )


def require_prefix(database: Database, position: Position | None) -> None:
    if position and position.prefix != database.settings.topics.prefix:
        raise ConfigError(f"The ledger at {database.name} belongs to the prefix {position.prefix!r}: {_REMEDY}")


def bind(database: Database, admin: AdminClient, *, afresh: bool = False) -> tuple[Position, OutcomeTopics]:
    """Where to read on from. A ledger that is new, or that retention has passed, is first seeded from the table."""
    if not afresh:
        with database.read() as connection:
            position = position_of(connection)
        topics = describe_topics(database.settings, admin)
        if position and _is_ours(database, position, topics) and _has_no_gap(position, topics):
            return position, topics
    with database.write() as connection:
        # Asked again under the lock: no position is then past these ends, and another process may have done the work.
        position, topics = None if afresh else position_of(connection), describe_topics(database.settings, admin)
        if position and not _is_ours(database, position, topics):
            log.warning("the topics are not those of the ledger; rebuilding it")
            position = None
        if position is None or not _has_no_gap(position, topics):
            position = _seed(connection, database, admin, position, topics)
    return position, topics


def _is_ours(database: Database, position: Position, topics: OutcomeTopics) -> bool:
    """The default file starts afresh, but for its spend. A ledger that someone has named may be their only history."""
    require_prefix(database, position)
    if position.ids != topics.ids and database.options.url:
        raise ConfigError(f"The ledger at {database.name} is of another cluster, or of deleted topics: {_REMEDY}")
    return position.ids == topics.ids


def _has_no_gap(position: Position, topics: OutcomeTopics) -> bool:
    return all(position.offsets.get(place, -1) >= start for place, start in topics.starts.items())


def _seed(
    connection: Connection, database: Database, admin: AdminClient, position: Position | None, topics: OutcomeTopics
) -> Position:
    settings, reached = database.settings, position.offsets if position else {}
    account = _keep_spend(connection, database, admin, topics)
    if position is None:
        news = notify.unsent(connection) if account == accounts.current(connection) else []
        for table in tables.metadata.sorted_tables:
            if table not in tables.KEPT_BY_A_REBUILD:
                connection.execute(table.delete())
        notify.keep(connection, news)
    seed_from_table(connection, settings, Changelog(settings, admin))
    offsets = {place: max(start, reached.get(place, 0)) for place, start in topics.starts.items()}
    seeded = Position(uuid.uuid4().hex, settings.topics.prefix, topics.ids, offsets, topics.ends)
    connection.execute(tables.pipeline.delete())
    connection.execute(
        tables.pipeline.insert().values(generation=seeded.generation, prefix=seeded.prefix, account=account)
    )
    save_offsets(connection, seeded, offsets)
    return seeded


def _keep_spend(connection: Connection, database: Database, admin: AdminClient, topics: OutcomeTopics) -> str:
    """Note how far spend is counted, and what retention has taken from it. Returns the account of these topics."""
    settings, now = database.settings, now_ms()
    old = connection.execute(tables.pipeline.select()).first()
    ids = {place: topics.ids[place[0]] for place in topics.starts}
    has_moved = bool(database.options.url and old and old.prefix == settings.topics.prefix)
    account = accounts.carry_over(connection, ids, has_moved=has_moved, now_ms=now)
    counted, names = accounts.marks(connection, ids), [settings.topics.name(topic) for topic in ("audit", "success")]
    missed = [
        place
        for place, start in topics.starts.items()
        if place[0] in names and start > counted.get(place, accounts.Mark()).next_offset
    ]
    if missed:
        since_ms = old.current_ms if old and old.account == account else None
        until_ms = max(first_ms or now for first_ms in reading.first_times_ms(admin, missed))
        accounts.note_gap(connection, account, accounts.Gap(min(since_ms or 0, until_ms), until_ms))
    return account


def save_offsets(connection: Connection, position: Position, offsets: dict[Place, int]) -> None:
    names = tables.positions.c.keys()
    rows = [(*place, position.ids[place[0]], offset, position.seeded[place]) for place, offset in offsets.items()]
    upsert(connection, tables.positions, [dict(zip(names, row, strict=True)) for row in rows])
