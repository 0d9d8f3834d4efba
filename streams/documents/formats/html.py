"""An HTML file: a page, and the encoding that it declares."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

import webencodings

from streams.core.formats.html import Page
from streams.core.formats.html_tokens import Token, tokens_of
from streams.core.languages import language_of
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
        path.write_bytes(self.render(translations, known.tag if known else language).encode())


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
