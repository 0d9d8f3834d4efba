"""A Markdown file."""

from collections.abc import Mapping
from pathlib import Path

from streams.core.formats.markdown import Markdown
from streams.documents.formats.parsed import decode


class MarkdownFile(Markdown):
    def save(self, translations: Mapping[str, str], language: str, path: Path) -> None:
        path.write_bytes(self.render(translations).encode())


def load(path: Path) -> MarkdownFile:
    return MarkdownFile(decode(path.read_bytes()))
