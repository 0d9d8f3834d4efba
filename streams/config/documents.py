"""The `[documents]` table."""

import re
from pathlib import PurePosixPath
from typing import Annotated, Literal

from msgspec import Meta

from streams.config.values import Count, Duration, Section
from streams.core.left_out import MAX_PERCENT

_HOST = re.compile(r"([\w.-]+|\[[0-9A-Fa-f:.]+\])(:[1-9][0-9]{0,4})?")


class DocumentSettings(Section, frozen=True, kw_only=True):
    roots: tuple[str, ...] = ()  # folders that `file://` sources must resolve into; may hold {tenant}
    hosts: tuple[str, ...] = ()  # "name" for the port of the scheme, 80 or 443, or "name:port"
    output: str | None = None  # may hold {tenant}
    route: Literal["local", "remote"] = "local"
    timeout: Duration = Duration("2m")
    budget: Duration = Duration("30m")
    parsers: dict[str, tuple[str, ...]] = {}  # noqa: RUF012  # msgspec copies an empty default
    concurrency: Count = 4  # attempts at once, per worker
    max_file_mb: Count = 100  # of a source, and of an artifact
    max_characters: Count = 5_000_000  # of the text in one document
    max_image_pages_percent: Annotated[int, Meta(ge=0, le=100)] = 10  # of a PDF's pages, which are left out
    max_left_out_percent: Annotated[int, Meta(ge=0, le=100)] = MAX_PERCENT  # of a document's text
    parser_memory_mb: Count = 2048  # of a parser and its children together
    stop_grace: Duration = Duration("1s")  # between SIGTERM and SIGKILL
    poll_interval: Duration = Duration("5s")  # the longest pause between two questions about a remote job

    def __post_init__(self) -> None:
        for folder in (*self.roots, *filter(None, [self.output])):
            if set("{}") & set(folder.replace("{tenant}", "")):
                raise ValueError(f"{folder!r} holds a placeholder other than {{tenant}}")
        if "" in self.roots or self.output == "":
            raise ValueError("a folder in `roots` or `output` is empty")
        for host in self.hosts:
            if not _HOST.fullmatch(host):
                raise ValueError(f'{host!r} is not a host such as "files.example.com" or "files.example.com:8443"')
        for suffix, command in self.parsers.items():
            if not suffix or PurePosixPath("name" + suffix).suffix != suffix:
                raise ValueError(f'{suffix!r} in `parsers` is not a file suffix such as ".pdf"')
            if not any("{input}" in word for word in command[1:]):
                raise ValueError(f"the parser for {suffix} needs a program and then an argument with {{input}}")
