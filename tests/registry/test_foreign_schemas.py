"""No schema and no record can make reading take more than linear time or memory."""

import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streams.wire.avro import SCHEMAS
from streams.wire.foreign import MAX_FREE_VALUES, MAX_VALUES_PER_BYTE, ForeignSchema, UnusableSchema
from tests.registry.servers import record_schema

TWO_TO_THE_60 = b"\x80" * 8 + b"\x20"


def array(items):
    return {"type": "array", "items": items}


def doubling(levels):
    schema = record_schema("R0", nothing="null")
    for n in range(1, levels):
        schema = record_schema(f"R{n}", left=schema, right=f"R{n - 1}")
    return schema


def chain_by_name(levels):
    """Shallow as text, since each type is defined beside the one that it contains."""
    links = {f"f{n}": record_schema(f"R{n}", inner=["null", f"R{n - 1}"] if n else "int") for n in range(levels)}
    return record_schema(**links)


@pytest.mark.parametrize(
    ("schema", "cause"),
    [
        (array("null"), "no bytes"),
        (array(record_schema()), "no bytes"),
        (array(record_schema(n="int", **{f"f{n}": "null" for n in range(50)})), "no bytes"),
        ({"type": "map", "values": doubling(8)}, "no bytes"),
        (array(["int", doubling(8)]), "no bytes"),
        (doubling(40), "no bytes"),
        (array({"type": "fixed", "name": "F", "size": 0}), "size above zero|not valid Avro"),
        (record_schema(next=["null", "Job"]), "contains itself"),
        (chain_by_name(100), "levels deep"),
        ({"type": "string", "doc": "x" * 1_000_000}, "characters"),
        ({"type": "record"}, "not valid Avro"),
        (record_schema(a="Undefined"), "not valid Avro"),
    ],
)
def test_a_schema_that_could_blow_up_is_refused_before_any_record_is_read(schema, cause):
    with pytest.raises(UnusableSchema, match=cause):
        ForeignSchema([json.dumps(schema)])


def test_wide_schemas_of_optional_fields_and_all_our_own_are_accepted():
    wide = record_schema(**{f"f{n}": ["null", "string"] for n in range(2000)})
    assert len(ForeignSchema([json.dumps(array(wide))]).read(b"\2" + b"\0" * 2001)[0]) == 2000
    assert len([ForeignSchema([path.read_text()]) for path in SCHEMAS.glob("*.avsc")]) > 10


@pytest.mark.parametrize("kind", ["string", "bytes", array("int"), array(["null"]), {"type": "map", "values": "null"}])
def test_a_size_that_the_record_does_not_have_is_damage(kind):
    with pytest.raises(ValueError, match="cut short"):
        ForeignSchema([json.dumps(kind)]).read(TWO_TO_THE_60 + b"\0" * 20)


def count(value):
    children = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return 1 + sum(map(count, children))


@given(st.binary(max_size=60))
def test_any_bytes_give_damage_or_a_value_in_proportion(body):
    item = record_schema("Item", a="null", b=["null", array("boolean")], c={"type": "map", "values": "null"})
    schema = ForeignSchema([json.dumps(array(item))])
    with suppress(ValueError):
        assert count(schema.read(body)) <= MAX_VALUES_PER_BYTE * len(body) + MAX_FREE_VALUES
