"""A text file's encoding, and its lines."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import TextIO

import chardet

from streams.errors import ConfigError

MAX_ROW_CHARS = 20_000_000
_TELLING = re.compile(rb"[\0\x80-\xff]|\x1b\$")  # the last begins a text in ISO 2022
_NOT_ASCII = re.compile(r"[^\0-\x7f]")
_MOST_SAMPLES = 5


def encoding_of(path: Path) -> str:
    with path.open("rb") as file:
        # Only these lines tell encodings apart, and the first of them may be far down.
        lines = (line for line in iter(lambda: file.readline(1 << 20), b"") if _TELLING.search(line))
        sample = b"".join(line for line in islice(lines, 200))
    found = chardet.detect(sample, encoding_era=chardet.EncodingEra.MODERN_WEB, prefer_superset=True)
    return (found["encoding"] or "utf-8").lower()


def samples_of(path: Path, encoding: str) -> list[tuple[int, str]]:
    """Parts of the first lines that would read differently in another encoding, each with a character that is new."""
    samples, seen = [], set[str]()
    with path.open(encoding=encoding) as file:
        for number, line in enumerate(lines_of(file), 1):
            if new := next((found for found in _NOT_ASCII.finditer(line) if found[0] not in seen), None):
                samples.append((number, line[max(0, new.start() - 20) : new.start() + 40].strip()))
                seen.update(samples[-1][1])
                if len(samples) == _MOST_SAMPLES:
                    break
    return samples


def lines_of(file: TextIO) -> Iterator[str]:
    for number, line in enumerate(iter(lambda: file.readline(MAX_ROW_CHARS), ""), 1):
        if len(line) == MAX_ROW_CHARS:
            raise ConfigError(f"Line {number} is longer than {MAX_ROW_CHARS:,} characters, which is the limit.")
        yield line.removeprefix("\ufeff")
