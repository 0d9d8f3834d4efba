"""Saving a stopped pipeline's topics and folders, and putting them back on another broker."""

import json
import lzma
import sqlite3
import tarfile
from base64 import b64decode, b64encode
from contextlib import closing
from itertools import groupby, zip_longest

from confluent_kafka import Consumer, Producer, TopicCollection, TopicPartition
from confluent_kafka.admin import ConfigResource, NewTopic, OffsetSpec
from rocksdict import Options, Rdict

from tests.support.waiting import wait_for
from tests.upgrade.installation import HERE, PREFIX

RELEASED = HERE / "0.1.0"
STATE = "cache/retranslate/state/released"
_FILES = ["cache", "inbox", "translated", "table.gz"]
_GROUPS = [f"{PREFIX}classifier", f"{PREFIX}worker"]
_INPUTS = b"m/inputs"  # the changelog's record of how far each input is read, by topic id


def save_files(pipeline, folder):
    def portable(member):
        if member.name.rpartition("/")[2].startswith("LOG"):  # RocksDB's own log names the machine
            return None
        return member.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)

    with tarfile.open(folder / "files.tar.xz", "w:xz") as archive:
        for name in _FILES:
            archive.add(pipeline.folder / name, name, filter=portable)


def save_topics(pipeline, folder, began_ms):
    """Kafka's timestamps are saved as the time since `began_ms`."""
    admin, topics = pipeline.admin, {}
    for name, topic in sorted(admin.list_topics(timeout=10).topics.items()):
        if name.startswith(PREFIX):
            [config] = admin.describe_configs([ConfigResource("topic", name)]).values()
            records = pipeline.records(name.removeprefix(PREFIX))
            topics[name] = {
                "id": _ids(admin, [name])[name],
                "config": {key: each.value for key, each in config.result().items() if not each.is_default},
                "ends": list(_ends(admin, [(name, number) for number in sorted(topic.partitions)]).values()),
                "records": [_saved(each, began_ms) for each in records],
            }
    places, groups = [TopicPartition(*place) for place in _saved_ends(topics)], {}
    for group in _GROUPS:
        with closing(Consumer({**pipeline.client, "group.id": group})) as consumer:
            found = consumer.committed(places, 30)
        groups[group] = [(each.topic, each.partition, each.offset) for each in found if each.offset >= 0]
    saved = json.dumps({"topics": topics, "groups": groups}, indent=1)
    (folder / "kafka.json.xz").write_bytes(lzma.compress(saved.encode()))


def load(pipeline, folder, began_ms):
    """Everything is as it was saved, offsets included, but for retention and the ids that a broker gives topics."""
    saved = json.loads(lzma.decompress((folder / "kafka.json.xz").read_bytes()))
    topics, ends = saved["topics"], _saved_ends(saved["topics"])
    kept = {"retention.ms": "-1"}  # the broker's clock is the real one, by which the records are old
    wanted = [NewTopic(name, len(topic["ends"]), config=topic["config"] | kept) for name, topic in topics.items()]
    for created in pipeline.admin.create_topics(wanted).values():
        created.result()
    wait_for(lambda: _ends(pipeline.admin, ends).keys() == ends.keys())
    ids = {topics[name]["id"]: new for name, new in _ids(pipeline.admin, list(topics)).items()}
    _write(pipeline, topics, ids, began_ms)
    wait_for(lambda: _ends(pipeline.admin, ends) == ends)
    # Members that an earlier test has left in these groups would make the commits fail.
    wait_for(lambda: not any(_has_members(pipeline.admin, group) for group in saved["groups"]))
    for group, offsets in saved["groups"].items():
        with closing(Consumer({**pipeline.client, "group.id": group})) as consumer:
            consumer.commit(offsets=[TopicPartition(*each) for each in offsets], asynchronous=False)
    unpack(folder, pipeline.folder)
    _name_the_new_topics(pipeline.folder, ids)


def unpack(folder, home):
    with tarfile.open(folder / "files.tar.xz") as archive:
        archive.extractall(home, filter="tar")


def _write(pipeline, topics, ids, began_ms):
    """A gap in the offsets is a transaction's marker, so what comes before one is written in a transaction."""
    before_markers, rest = [], []
    for (name, number), end in _saved_ends(topics).items():
        records = [{**each, "topic": name} for each in topics[name]["records"] if each["partition"] == number]
        groups = groupby(enumerate(records), lambda pair: pair[1]["offset"] - pair[0])
        runs = [[record for _, record in run] for _, run in groups]
        if runs and runs[-1][-1]["offset"] + 1 == end:
            rest += runs.pop()
        before_markers.append(runs)

    def produce(producer, record):
        key, value = _bytes(record["key"]), _bytes(record["value"])
        producer.produce(
            record["topic"],
            _with_ids(value, ids) if key == _INPUTS else value,
            key,
            partition=record["partition"],
            timestamp=began_ms + record["after_ms"],
            headers=[(name, _bytes(header)) for name, header in record["headers"]],
        )

    client = {**pipeline.client, "linger.ms": 0, "message.max.bytes": 2_000_000, "compression.type": "lz4"}
    transactional, plain = Producer({**client, "transactional.id": f"{PREFIX}loader"}), Producer(client)
    for producer in (transactional, plain):
        for name in topics:
            producer.list_topics(name, timeout=30)  # else a topic's first record waits out a timer
    transactional.init_transactions(30)
    for runs in zip_longest(*before_markers, fillvalue=()):
        transactional.begin_transaction()
        for run in runs:
            for record in run:
                produce(transactional, record)
        transactional.commit_transaction(30)
    # A commit returns before its markers are written.
    starts = _saved_ends(topics) | {(each["topic"], each["partition"]): each["offset"] for each in reversed(rest)}
    wait_for(lambda: _ends(pipeline.admin, starts) == starts)
    for record in rest:
        produce(plain, record)
    assert plain.flush(30) == 0


def _name_the_new_topics(home, ids):
    with closing(sqlite3.connect(home / STATE / "ledger.db")) as ledger, ledger:
        ledger.executemany("UPDATE ledger_positions SET topic_id = ?2 WHERE topic_id = ?1", ids.items())
    with closing(Rdict(str(home / STATE / "worker-0/table"), Options(raw_mode=True))) as table:
        for key, value in list(table.items()):
            if key[2:] in (_INPUTS, b"position"):
                table[key] = _with_ids(value, ids)


def _with_ids(value, ids):
    """All ids have one length, so the record around them need not be decoded."""
    for old, new in ids.items():
        value = value.replace(old.encode(), new.encode())
    return value


def _saved(message, began_ms):
    return {
        "partition": message.partition(),
        "offset": message.offset(),
        "after_ms": message.timestamp()[1] - began_ms,
        "key": _text(message.key()),
        "value": _text(message.value()),
        "headers": [(name, _text(value)) for name, value in message.headers() or ()],
    }


def _text(value):
    return None if value is None else b64encode(value).decode()


def _bytes(text):
    return None if text is None else b64decode(text)


def _saved_ends(topics):
    return {(name, number): end for name, topic in topics.items() for number, end in enumerate(topic["ends"])}


def _ends(admin, places):
    """Of those partitions that have a leader."""
    asked = {TopicPartition(*place): OffsetSpec.latest() for place in places}
    answers = admin.list_offsets(asked, request_timeout=10)
    return {(at.topic, at.partition): each.result().offset for at, each in answers.items() if not each.exception()}


def _has_members(admin, group):
    described = admin.describe_consumer_groups([group], request_timeout=10)[group]
    return not described.exception() and bool(described.result().members)


def _ids(admin, names):
    return {name: str(each.result().topic_id) for name, each in admin.describe_topics(TopicCollection(names)).items()}
