"""The generated Avro code agrees with fastavro, on every schema that it is used for."""

import io
import json
from types import SimpleNamespace

import fastavro
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streams.wire import outcomes
from streams.wire.avro import HEADER_BYTES, SCHEMAS, schema

NAMES = sorted({path.name.split(".")[0] for path in SCHEMAS.glob("*.avsc")} - {"failure"})
TEXT = st.text(max_size=70) | st.sampled_from(["x" * 8191, "é" * 4096, "x" * 70_000])
SCALARS = {
    "null": st.none(),
    "string": TEXT,
    "bytes": st.binary(max_size=70),
    "int": st.integers(-(2**31), 2**31 - 1),
    "long": st.integers(-(2**63), 2**63 - 1) | st.sampled_from([63, 64, 8191, 8192, 1_800_000_000_000, -(2**40)]),
    "double": st.floats(allow_nan=False),
    "boolean": st.booleans(),
}


def plain(name):
    return json.loads(schema(name).text, object_hook=lambda node: node["type"] if "logicalType" in node else node)


def values(node):
    if isinstance(node, list):
        return st.one_of(*map(values, node))
    if isinstance(node, str):
        return SCALARS[node]
    if node["type"] == "array":
        return st.lists(values(node["items"]), max_size=2)
    if node["type"] == "map":
        return st.dictionaries(st.text(max_size=3), values(node["values"]), max_size=2)
    required = {field["name"]: values(field["type"]) for field in node["fields"] if "default" not in field}
    optional = {field["name"]: values(field["type"]) for field in node["fields"] if "default" in field}
    return st.fixed_dictionaries(required, optional=optional)


@pytest.mark.parametrize("name", NAMES)
def test_the_same_bytes_and_the_same_values_and_damage_is_noticed(name):
    parsed, from_struct = fastavro.parse_schema(plain(name)), schema(name).struct_encoder()

    @settings(max_examples=30)
    @given(values(plain(name)))
    def agrees(fields):
        theirs, ours = io.BytesIO(), schema(name).encode(fields)
        fastavro.schemaless_writer(theirs, parsed, fields)

        assert ours[HEADER_BYTES:] == theirs.getvalue()
        assert schema(name).decode(ours) == fastavro.schemaless_reader(io.BytesIO(theirs.getvalue()), parsed)
        assert from_struct(SimpleNamespace(**schema(name).decode(ours))) == ours
        with pytest.raises(ValueError, match="damaged"):
            schema(name).decode(ours[:-1])

    agrees()


def test_an_outcome_with_an_impossible_time_is_unreadable_like_any_other_damaged_record():
    value = schema("audit").encode({"event_id": "e", "occurred_at": 2**60, "kind": "gap", "product_version": "1"})

    with pytest.raises(ValueError, match="impossible time"):
        outcomes.decode("audit", value)
