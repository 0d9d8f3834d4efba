"""The file of `table export`: gzip, which notices damage, around a header line and one JSON line for each entry."""

import gzip
import os
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path

import msgspec

from streams.errors import ConfigError, RetranslateError

KIND, FORMAT = "retranslate-table", 2  # format 1 has no memory, and is otherwise the same
_MAX_LINE_BYTES = 200_000_000

Entry = tuple[str, bytes]  # a changelog key, and its value as the changelog has it


class _Version(msgspec.Struct):
    kind: str
    format: int


class Header(_Version):
    product_version: str
    exported_at: str
    prefix: str
    partitions: int


def write(path: Path, header: Header, entries: Iterable[Entry]) -> None:
    """The file appears whole or not at all, and only its owner can read it: it holds users' text."""
    try:
        with tempfile.NamedTemporaryFile(dir=path.parent, prefix=f".{path.name}.") as file:
            with gzip.GzipFile("", "wb", 3, file) as packed:
                packed.write(msgspec.json.encode(header) + b"\n")
                for entry in entries:
                    packed.write(msgspec.json.encode(entry) + b"\n")
            file.flush()
            os.fsync(file.fileno())
            path.hardlink_to(file.name)  # unlike a rename, this replaces nothing
    except OSError as error:
        raise RetranslateError(f"Cannot write {path}: {error.strerror}.") from None


def header_of(path: Path) -> Header:
    line = next(_lines(path), b"")
    try:
        version = msgspec.json.decode(line, type=_Version)
        if version.kind != KIND:
            raise ValueError
        if version.format > FORMAT:
            raise ConfigError(f"{path} has format {version.format}, from a newer retranslate: import it with that one.")
        return msgspec.json.decode(line, type=Header)
    except (msgspec.DecodeError, ValueError):
        raise damaged(path) from None


def entries_of(path: Path) -> Iterator[Entry]:
    lines = _lines(path)
    next(lines)
    try:
        yield from map(msgspec.json.Decoder(Entry).decode, lines)
    except msgspec.DecodeError:
        raise damaged(path) from None


def damaged(path: Path) -> ConfigError:
    return ConfigError(f"{path} is cut short, damaged or not from `retranslate table export`.")


def _lines(path: Path) -> Iterator[bytes]:
    try:
        with gzip.open(path) as file:
            yield from iter(lambda: file.readline(_MAX_LINE_BYTES), b"")
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise damaged(path) from None
    except OSError as error:
        raise ConfigError(f"Cannot read {path}: {error.strerror}.") from None
