"""The values that a success offers to a statement, and the key of the thing that it translates."""

import json
from collections.abc import Mapping, Sequence
from hashlib import sha256
from typing import Any, TypeAlias

from streams.core.events import SuccessEvent, printable

Fields: TypeAlias = Mapping[str, Any]  # an outcome, as its JSON form reads
Value: TypeAlias = str | int | float | None

BINDABLE = (*SuccessEvent.__struct_fields__, "artifact_uri", "artifact_sha256")
# What a withdrawal has in common with its success. It lacks a source language that was detected.
KEYABLE = ("tenant", "id", "language_to", "locale", "format", "version", "job_key")

_TEXTS = ("source_text", "reported_text", "translated_text", "artifact", "left_out", "metadata")
_COMPARED = ("source_text", "translated_text", "artifact_uri", "artifact_sha256")


def metadata_name(name: str) -> str | None:
    """NAME, for a statement's `metadata_NAME` or a key's `metadata.NAME`."""
    return name[len("metadata.") :] if name.startswith(("metadata_", "metadata.")) else None


def value(fields: Fields, name: str) -> Value:
    """Lists and objects are JSON text."""
    if name == "source_text":  # the team's row has the text that it reported, not an operator's correction
        found = fields.get(name) if fields.get("reported_text") is None else fields["reported_text"]
    elif name == "locale":  # a success of version 1 has none
        found = fields.get(name) or fields.get("language_to")
    elif name.startswith("artifact_"):
        found = (fields.get("artifact") or {}).get(name.removeprefix("artifact_"))
    elif inner := metadata_name(name):
        found = (fields.get("metadata") or {}).get(inner)
    else:
        found = fields.get(name)
    if isinstance(found, dict | list):
        found = json.dumps(found, ensure_ascii=False, sort_keys=True)
    return printable(found) if isinstance(found, str) else found


def as_text(found: Value) -> str:
    return found if isinstance(found, str) else "" if found is None else json.dumps(found)


def digest(*values: Value) -> str:
    """Of one length and alphabet, so any database can index it. 7 and "7" are alike, as are null and ""."""
    return sha256(json.dumps([as_text(each) for each in values]).encode()).hexdigest()[:32]


def key_of(fields: Fields, key: Sequence[str]) -> str:
    return digest(*(value(fields, name) for name in key))


def without_text(fields: Fields) -> dict[str, Any]:
    return {name: found for name, found in fields.items() if name not in _TEXTS}


def is_erased(name: str) -> bool:
    """Whether a purge takes away this parameter's value."""
    return name in _TEXTS or name.startswith(("artifact_", "metadata_"))


def text_sha256(text: str) -> str:
    return sha256(printable(text).encode()).hexdigest()


def digests(fields: Fields, key: Sequence[str]) -> dict[str, str]:
    """By parameter, what lets a rollback recognise the team's row after a purge.

    Of the metadata it has only the key's, since the job's key and the thing's are digests of such values already.
    """
    names = [*_COMPARED, *(f"metadata_{inner}" for inner in map(metadata_name, key) if inner)]
    return {name: text_sha256(as_text(found)) for name in names if (found := value(fields, name)) is not None}


def check_key(key: Sequence[str]) -> None:
    if not key:
        raise ValueError("key must name at least one field")
    for name in key:
        if name not in KEYABLE and not (name.startswith("metadata.") and metadata_name(name)):
            raise ValueError(f"key cannot hold {name!r}: choose from {', '.join(KEYABLE)} and metadata.NAME")
