"""The OpenAPI document, flattened for its page."""

from typing import Any, NamedTuple

Schema = dict[str, Any]


class Field(NamedTuple):
    name: str
    kind: str
    required: bool
    description: str


class Operation(NamedTuple):
    method: str
    path: str
    description: str
    takes: list[Field]
    gives: list[Field]


def operations(document: Schema) -> list[Operation]:
    found = []
    for path, methods in document["paths"].items():
        for method, operation in methods.items():
            takes = [_field(each["name"], each["schema"], each["required"]) for each in operation.get("parameters", ())]
            takes += _fields(document, operation.get("requestBody"))
            gives = _fields(document, operation["responses"][min(operation["responses"])])
            found.append(Operation(method.upper(), path, operation["description"], takes, gives))
    return found


def _fields(document: Schema, body: Schema | None) -> list[Field]:
    name = body["content"]["application/json"]["schema"].get("$ref", "").rpartition("/")[2] if body else ""
    schema = document["components"]["schemas"].get(name, {})
    return [_field(key, each, key in schema.get("required", ())) for key, each in schema.get("properties", {}).items()]


def _field(name: str, schema: Schema, required: bool) -> Field:
    return Field(name, _kind(schema), required, schema.get("description", ""))


def _kind(schema: Schema) -> str:
    if "anyOf" in schema:
        return _kind(schema["anyOf"][0])
    if "items" in schema:
        return f"list of {_kind(schema['items'])}"
    return " | ".join(schema.get("enum") or [schema.get("format") or schema.get("type", "object")])
