"""The `[input]` table: where a team's own records keep the fields of a failure event."""

from collections.abc import Iterator, Mapping
from typing import Any

from msgspec import field

from streams.config.values import Section
from streams.core.intake.mapping import FieldMapping, source_of, target_of


class InputSettings(Section, frozen=True, kw_only=True):
    payload: str | None = None
    fields: dict[str, str | dict[str, str]] = field(default_factory=dict)
    defaults: dict[str, str | int | list[str] | dict[str, str | int | bool]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.mapping()

    def mapping(self) -> FieldMapping | None:
        if not self.fields and not self.defaults and not self.payload:
            return None
        payload = source_of("payload", self.payload) if self.payload else None
        if payload and payload.part != "value":
            raise ValueError('payload needs a path in the value, such as "after.payload"')
        return FieldMapping(
            {target_of(name): source_of(name, path) for name, path in _flat(self.fields)},
            {target_of(name): value for name, value in _flat(self.defaults)},
            payload,
        )


def _flat(table: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """TOML reads an unquoted `document.uri` as a table within a table."""
    for name, value in table.items():
        if isinstance(value, dict):
            yield from ((f"{name}.{inner}", item) for inner, item in value.items())
        else:
            yield name, value
