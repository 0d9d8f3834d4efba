"""The `[metrics]` and `[log]` tables."""

import re
from typing import Annotated, Literal

from msgspec import Meta

from streams.config.values import Section

DEFAULT_LISTEN = "127.0.0.1:9464"


class MetricsSettings(Section, frozen=True, kw_only=True):
    listen: str | None = None  # None: DEFAULT_LISTEN, or a port after it while that is taken. "" turns it off
    tenants: tuple[str, ...] = ()  # always have a label of their own
    max_tenants: Annotated[int, Meta(ge=0, le=10_000)] = 50  # further ones, in the order of their arrival

    def __post_init__(self) -> None:
        self.address()

    def address(self) -> tuple[str, int] | None:
        if self.listen == "":
            return None
        parts = re.fullmatch(r"\[?([\w.:%-]*?)\]?:([0-9]{1,5})", self.listen or DEFAULT_LISTEN)
        if not parts or int(parts[2]) > 65535:
            raise ValueError(f'listen takes HOST:PORT, such as "{DEFAULT_LISTEN}", or "" for no metrics')
        return parts[1] or "127.0.0.1", int(parts[2])


class LogSettings(Section, frozen=True, kw_only=True):
    level: Literal["debug", "info", "warning", "error"] = "info"
