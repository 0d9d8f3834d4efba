"""A published schema version never changes, and each newer one reads what the earlier ones wrote."""

import json
import random
import shutil
from collections import defaultdict
from hashlib import sha256
from io import BytesIO
from pathlib import Path

import fastavro
import pytest
from fastavro.schema import to_parsing_canonical_form
from fastavro.utils import generate_many

from streams.core.events import OUTCOMES
from streams.wire import avro

PUBLISHED = json.loads(Path(__file__).with_name("published_schemas.json").read_text())


def load(path):
    return json.loads(path.read_text(), object_hook=lambda node: node["type"] if "logicalType" in node else node)


def digest(schema):
    """Of what decides the bytes, so that a field's description may be improved."""
    return sha256(to_parsing_canonical_form(schema).encode()).hexdigest()[:16]


def changes(folder):
    now = {path.name: digest(load(path)) for path in folder.glob("*.avsc")}
    return {name: now.get(name) for name in now | PUBLISHED if now.get(name) != PUBLISHED.get(name)}


def incompatibilities(folder):
    versions = defaultdict(list)
    for path in sorted(folder.glob("*.avsc"), key=lambda path: int(path.suffixes[-2][2:])):
        versions[path.name.partition(".")[0]].append(load(path))
    for name, schemas in versions.items():
        for at, newer in enumerate(schemas):
            if not all(reads(newer, older) for older in schemas[: at + 1]):
                yield f"{name} v{at + 1} cannot read an earlier version"
            elif name in OUTCOMES and at and not only_appends(newer, schemas[at - 1]):
                yield f"{name} v{at + 1} does more than append fields"


def reads(newer, older):
    random.seed(0)
    newer, older = fastavro.parse_schema(newer), fastavro.parse_schema(older)
    for record in generate_many(older, 30):
        body = BytesIO()
        fastavro.schemaless_writer(body, older, record)
        try:
            fastavro.schemaless_reader(BytesIO(body.getvalue()), older, newer)
        except fastavro.read.SchemaResolutionError:
            return False
    return True


def only_appends(newer, older):
    """Readers of outcomes in Confluent framing rely on it, to tell the version without the registry."""
    return digest(cut_to(newer, older)) == digest(older)


def cut_to(newer, older):
    """Without what comes after the older version's last byte, which may be within a record that is its last field."""
    if isinstance(newer, list) and isinstance(older, list) and len(newer) == len(older):
        return list(map(cut_to, newer, older))
    if not all(isinstance(each, dict) and "fields" in each for each in (newer, older)):
        return newer
    *first, last = newer["fields"][: len(older["fields"])]
    return newer | {"fields": [*first, last | {"type": cut_to(last["type"], older["fields"][-1]["type"])}]}


def test_published_versions_do_not_change():
    assert changes(avro.SCHEMAS) == {}, "Write a new version instead, and add its digest to published_schemas.json"


def test_every_schema_reads_its_earlier_versions():
    assert list(incompatibilities(avro.SCHEMAS)) == []


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(avro.SCHEMAS, tmp_path / "schemas")


def write(folder, name, version, change):
    schema = json.loads((folder / f"{name}.v1.avsc").read_text())
    (folder / f"{name}.v{version}.avsc").write_text(json.dumps(schema | {"fields": change(schema["fields"])}))


OPTIONAL = {"name": "extra", "type": ["null", "string"], "default": None}


def test_the_check_notices_an_edited_and_a_deleted_version(folder):
    write(folder, "retry", 1, lambda fields: [*fields, OPTIONAL])
    (folder / "part.v1.avsc").unlink()
    assert changes(folder).keys() - changes(avro.SCHEMAS).keys() == {"retry.v1.avsc", "part.v1.avsc"}


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        (lambda fields: [*fields, {"name": "extra", "type": "string"}], "cannot read an earlier version"),
        (lambda fields: [f | {"type": "int"} if f["name"] == "event_id" else f for f in fields], "cannot read"),
        (lambda fields: [OPTIONAL, *fields], "does more than append fields"),
    ],
)
def test_the_check_notices_an_incompatible_version(tmp_path, change, problem):
    shutil.copy(avro.SCHEMAS / "success.v1.avsc", tmp_path)
    write(tmp_path, "success", 2, change)
    [found] = incompatibilities(tmp_path)
    assert problem in found


def test_the_check_notices_a_field_that_is_added_to_a_record_in_the_middle():
    older, newer = (load(avro.SCHEMAS / "audit.v1.avsc") for _ in range(2))
    next(field for field in newer["fields"] if field["name"] == "job")["type"][1]["fields"].append(OPTIONAL)
    assert not only_appends(newer, older)


def test_a_framed_answer_to_a_command_is_read_from_either_version_of_audit():
    answer = {"id": "c", "action": "label", "applied": True, "labels": ["a"], "labels_added": ["a"]}
    event = {"event_id": "e", "kind": "command", "occurred_at": 1, "product_version": "1", "command": answer}
    for version, added in ((1, []), (2, ["a"])):
        body = BytesIO()
        fastavro.schemaless_writer(body, load(avro.SCHEMAS / f"audit.v{version}.avsc"), event)
        assert avro.schema("audit").decode_body(body.getvalue())["command"]["labels_added"] == added


def test_a_framed_record_is_read_by_the_version_that_wrote_it(tmp_path, monkeypatch):
    shutil.copy(avro.SCHEMAS / "audit.v1.avsc", tmp_path)
    monkeypatch.setattr(avro, "SCHEMAS", tmp_path)
    first = avro.Schema("audit")
    write(tmp_path, "audit", 2, lambda fields: [*fields, OPTIONAL])
    second = avro.Schema("audit")
    event = {"event_id": "e", "kind": "gap", "occurred_at": 1, "product_version": "1", "extra": "more"}
    old, new = (version.encode(event, b"\0\0\0\0\1")[5:] for version in (first, second))
    assert list(incompatibilities(tmp_path)) == []
    assert [second.decode_body(body)["extra"] for body in (old, new)] == [None, "more"]
    with pytest.raises(avro.UnknownSchema):
        first.decode_body(new)
