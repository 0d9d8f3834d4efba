"""What the sandbox can be told to do wrong, and to which requests."""

import asyncio
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from email.utils import formatdate
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from streams.errors import ConfigError

Seconds = Annotated[float, Meta(ge=0, le=10 * 365 * 86400)]
Action = Literal[
    "hang",
    "bill_then_hang",
    "trickle",
    "reset",
    "bill_then_drop",
    "empty_body",
    "html",
    "cut_json",
    "wrong_count",
    "empty",
    "truncated",
    "unchanged",
    "drop_placeholder",
    "rename_placeholder",
    "huge",
]

_PLACEHOLDER = re.compile(
    r"""
      [$%]?\{ (?: [^{}]++ | \{ (?: [^{}]++ | \{ [^{}]*+ \} )*+ \} )*+ \}       # {name}, {{name}}, ${name}, ICU
    | %(?: \(\w++\) | [0-9]++\$ )? [-+\#]? [0-9]*+ (?:\.[0-9]++)? l{0,2} [a-zA-Z@]  # %s, %1$d, %(name)s, %.2f
    | \$[A-Za-z_]\w*+
    """,
    re.VERBOSE | re.ASCII,
)


class Fault(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """One rule. It applies to a whole request as soon as one of its texts is selected; see docs/reference/local.md."""

    match: str = ""
    max_chars: Annotated[int, Meta(ge=0)] | None = None
    times: Annotated[int, Meta(ge=1)] | None = None
    action: Action | None = None
    status: Annotated[int, Meta(ge=200, le=599)] | None = None
    body: str | None = None
    headers: dict[str, str] = {}
    retry_after: Seconds | None = None
    retry_after_form: Literal["seconds", "date"] = "seconds"
    delay: Seconds = 0
    size: Annotated[int, Meta(ge=1, le=256 * 1024 * 1024)] = 8 * 1024 * 1024

    def __post_init__(self) -> None:
        if self.action and self.status:
            raise ValueError("a fault has an `action` or a `status`, not both")
        if not (self.action or self.refusal or self.delay):
            raise ValueError("a fault needs an `action`, a `status`, a `delay` or `max_chars`")
        if not self.refusal and (self.body is not None or self.headers or self.retry_after is not None):
            raise ValueError("`body`, `headers` and `retry_after` need a `status`")
        if not all(re.fullmatch(r"[\w-]+", name) and value.isprintable() for name, value in self.headers.items()):
            raise ValueError("a header needs a plain name and a value on one line")

    @property
    def refusal(self) -> int | None:
        """The status that is sent in place of a translation, if any."""
        return self.status or (413 if self.max_chars is not None and not self.action else None)

    def selects(self, text: str) -> bool:
        return self.match in text and (self.max_chars is None or len(text) > self.max_chars)

    def response_headers(self, now: float) -> dict[str, str]:
        if self.retry_after is None:
            return self.headers
        # Both forms have whole seconds. Rounding up keeps the hint from being earlier than the one asked for.
        as_date = formatdate(math.ceil(now + self.retry_after), usegmt=True)
        hint = as_date if self.retry_after_form == "date" else str(math.ceil(self.retry_after))
        return {**self.headers, "Retry-After": hint}

    def spoil(self, source: str, translated: str) -> str:
        """The text of an answer that is well formed and wrong."""
        match self.action if self.selects(source) else None:
            case "empty":
                return ""
            case "truncated":
                return translated[: len(source) // 10 + 1]
            case "unchanged":
                return source
            case "drop_placeholder":
                return _PLACEHOLDER.sub("", translated, count=1)
            case "rename_placeholder":
                return _PLACEHOLDER.sub(lambda found: _rename(found[0]), translated, count=1)
            case "huge":
                return translated.ljust(self.size, "x")
        return translated


def _rename(placeholder: str) -> str:
    return re.sub(r"\w+", lambda name: "x" if name[0] != "x" else "y", placeholder, count=1)


def parse_faults(value: object) -> list[Fault]:
    """From one decoded fault, or a list of them."""
    try:
        return msgspec.convert(value if isinstance(value, list) else [value], list[Fault])
    except msgspec.ValidationError as error:
        raise ConfigError(f"Not a valid fault: {error}.") from None


class _File(Struct, forbid_unknown_fields=True):
    faults: list[Fault] = []


def read_faults(path: Path) -> list[Fault]:
    try:
        return msgspec.toml.decode(path.read_text("utf-8-sig"), type=_File).faults
    except OSError as error:
        raise ConfigError(f"Cannot read {path}: {error.strerror}.") from None
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise ConfigError(f"{path} is not a UTF-8 TOML file of [[faults]] tables: {error}.") from None


@dataclass
class Armed:
    fault: Fault
    used: int = 0
    cleared: asyncio.Event = field(default_factory=asyncio.Event)

    @property
    def spent(self) -> bool:
        return self.used == self.fault.times


class Script:
    """The faults in force. The oldest one that selects a request applies to it."""

    def __init__(self) -> None:
        self.armed: list[Armed] = []

    def add(self, faults: Sequence[Fault]) -> None:
        self.armed += map(Armed, faults)

    def clear(self, match: str | None = None) -> None:
        """Remove every fault, or those with this `match`, and let the calls that hang on them go on."""
        for each in self.armed:
            if match in (None, each.fault.match):
                each.cleared.set()
        self.armed = [each for each in self.armed if not each.cleared.is_set()]

    def take(self, texts: Sequence[str]) -> Armed | None:
        for each in self.armed:
            if not each.spent and any(map(each.fault.selects, texts)):
                each.used += 1
                return each
        return None
