"""A text file's encoding, and its lines."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import TextIO

import chardet

from streams.errors import ConfigError

MAX_ROW_CHARS = 20_000_000


def encoding_of(path: Path) -> str:
    with path.open("rb") as file:
        # Only these lines tell encodings apart, and the first of them may be far down.
        lines = (line for line in iter(lambda: file.readline(1 << 20), b"") if not line.isascii() or b"\0" in line)
        sample = b"".join(line for line in islice(lines, 200))
    found = chardet.detect(sample, encoding_era=chardet.EncodingEra.MODERN_WEB, prefer_superset=True)
    return (found["encoding"] or "utf-8").lower()


def lines_of(file: TextIO) -> Iterator[str]:
    for number, line in enumerate(iter(lambda: file.readline(MAX_ROW_CHARS), ""), 1):
        if len(line) == MAX_ROW_CHARS:
            raise ConfigError(f"Line {number} is longer than {MAX_ROW_CHARS:,} characters, which is the limit.")
        yield line.removeprefix("\ufeff")
