"""Plain text: a block is a paragraph, and the space between paragraphs is kept as it is."""

import re
from collections.abc import Mapping
from pathlib import Path

from streams.core.calls import Format
from streams.core.formats.inline import has_words
from streams.documents.formats.parsed import decode

_BLANK_LINE = re.compile(r"(\n[^\S\n]*\n|\f)")


class Text:
    format: Format = "text"
    shape: object = None

    def __init__(self, text: str) -> None:
        self._line_end = "\r\n" if "\r\n" in text else "\n"
        self._parts = _BLANK_LINE.split(re.sub(r"\r\n?", "\n", text))
        self.blocks = [part.strip() for part in self._parts if has_words(part)]

    def save(self, translations: Mapping[str, str], language: str, path: Path) -> None:
        with path.open("w", encoding="utf-8", newline=self._line_end) as file:
            for part in self._parts:
                block = part.strip()
                file.write(part.replace(block, translations[block].strip(), 1) if has_words(part) else part)


def load(path: Path) -> Text:
    return Text(decode(path.read_bytes()))
