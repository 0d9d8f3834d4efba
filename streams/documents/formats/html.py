"""An HTML file: a page, the encoding that it declares, and any front matter for a site's generator."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

import webencodings

from streams.core.formats.front_matter import front_matter_of
from streams.core.formats.html import Page
from streams.core.formats.html_tokens import Token, tokens_of
from streams.core.formats.markdown import Markdown
from streams.core.languages import language_of
from streams.core.left_out import LeftOut
from streams.documents.formats.parsed import decode

# What the HTML and Encoding standards read in place of these, when a page declares them.
_AS_BROWSERS_READ = {"utf-16le": "utf-8", "utf-16be": "utf-8", "x-user-defined": "cp1252", "gbk": "gb18030"}
_LABEL = re.compile(r"""(?i)((?:charset|^<\?xml\s.*?encoding)\s*+=\s*+["']?\s*+)([\w.:-]++)""")


def _declarations(tokens: Iterable[Token]) -> list[tuple[Token, str]]:
    """Each tag that declares an encoding, with its label. A <meta> comes before an XML declaration."""
    found = [
        (token, label[2])
        for token in tokens
        if token.raw.startswith("<?xml")
        or (
            token.name == "meta" and (token.get("charset") or (token.get("http-equiv") or "").lower() == "content-type")
        )
        if (label := _LABEL.search(token.raw))
    ]
    return sorted(found, key=lambda each: each[0].name != "meta")


class HtmlFile(Page):
    def __init__(self, source: str) -> None:
        front = front_matter_of(source.replace("\r\n", "\n") + "\n") if source.startswith(("---", "+++")) else ""
        lines = front.count("\n")
        self._front_lines = "\n" * lines  # in its place, so that the page's lines keep their numbers
        body = "".join(source.split("\n", lines)[lines:])
        super().__init__(self._front_lines + body)
        self._front = Markdown(source.removesuffix(body))
        self.blocks[:0] = self._front.blocks

    def left_out(self) -> list[LeftOut]:
        return [*self._front.left_out(), *super().left_out()]

    def save(self, translations: Mapping[str, str], language: str, path: Path) -> None:
        declarations = _declarations(self.tokens)
        for token, label in declarations:
            if label.lower() != "utf-8":
                token.raw = _LABEL.sub(r"\1utf-8", token.raw)
        # A page in ASCII needs no declaration. Without one, a browser may misread its translation.
        head = self.first("head") or self.first("html")
        if head and not any(token.name == "meta" for token, _ in declarations):
            head.raw += '<meta charset="utf-8">'
        known = language_of(language)  # a browser cannot read zh-rTW
        body = self.render(translations, known.tag if known else language).removeprefix(self._front_lines)
        path.write_bytes((self._front.render(translations) + body).encode())


def _declared_encoding(content: bytes) -> str | None:
    # An editor that saves a page as UTF-8 leaves its old label, and other encodings are next to never valid UTF-8.
    if not content.isascii() and content.decode(errors="ignore").encode() == content:
        return None
    for _, label in _declarations(tokens_of(content.decode("latin-1"))):
        if encoding := webencodings.lookup(label):
            return str(_AS_BROWSERS_READ.get(encoding.name, encoding.codec_info.name))
    return None


def load(path: Path) -> HtmlFile:
    content = path.read_bytes()
    return HtmlFile(decode(content, _declared_encoding(content)))
