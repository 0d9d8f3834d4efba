"""The kinds of value that sections are made of."""

import re
from pathlib import Path
from typing import Annotated, Self

from msgspec import Meta, Struct

from streams.errors import ConfigError

Count = Annotated[int, Meta(ge=1)]
Positive = Annotated[float, Meta(gt=0)]

_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}


class Section(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A table of the configuration file."""


class Duration(float):
    """Seconds, that remember how they were written."""

    text: str

    def __new__(cls, text: str) -> Self:
        match = re.fullmatch(r"([0-9]+(?:\.[0-9]+)?)(ms|s|m|h|d)", text) if isinstance(text, str) else None
        if not match or float(match[1]) == 0:
            raise ValueError(f'{text!r} is not a duration above zero such as "250ms", "5s", "1m", "2h" or "7d"')
        duration = super().__new__(cls, float(match[1]) * _SECONDS[match[2]])
        duration.text = text
        return duration

    def __getnewargs__(self) -> tuple[str]:  # type: ignore[override]
        return (self.text,)

    @property
    def ms(self) -> int:
        return round(self * 1000)


def read_secret(path: str) -> str:
    """The content of a file that holds one secret, without the line end that editors add."""
    try:
        return Path(path).expanduser().read_text("utf-8-sig").strip()
    except (OSError, UnicodeDecodeError) as error:
        raise ConfigError(
            f"Cannot read the secret in {path}: {getattr(error, 'strerror', 'it is not UTF-8')}."
        ) from None
