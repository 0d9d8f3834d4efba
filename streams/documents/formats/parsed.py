"""What every format gives, and what they all need."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Protocol

from streams.core.calls import Format
from streams.documents import refusals


class Parsed(Protocol):
    """A format that can hide text from its parser is also `Counted`: see streams.core.left_out."""

    format: Format
    blocks: list[str]  # in document order
    shape: object  # what a translation must leave as it was

    def save(self, translations: Mapping[str, str], language: str, path: Path) -> None:
        """Write the document with each block replaced. May be called once."""


def decode(content: bytes, declared: str | None = None) -> str:
    """Never guesses: a wrong guess would be translated, and paid for."""
    advice = "Save the file as UTF-8 and submit it again. A parser command must print UTF-8."
    try:
        text = content.decode(declared or json.detect_encoding(content))
    except (UnicodeDecodeError, LookupError) as error:
        raise refusals.refused("encoding", f"The text is not in {declared or 'UTF-8'}: {error}.", advice) from None
    if "\0" in text:
        raise refusals.refused("encoding", "The file holds NUL bytes, so it is not text.", advice)
    if "\x1b$" in text:  # such a file is valid UTF-8, and would be paid for as ASCII signs
        raise refusals.refused("encoding", "The file holds the escape codes of ISO-2022, an older encoding.", advice)
    return text
