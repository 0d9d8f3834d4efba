"""An HTML file: a page, and the encoding that it declares."""

import codecs
import re
from collections.abc import Mapping
from pathlib import Path

from streams.core.formats.html import Page
from streams.core.languages import language_of
from streams.documents.formats.parsed import decode

_AS_BROWSERS_READ = {"iso-8859-1": "cp1252", "us-ascii": "cp1252", "gb2312": "gb18030", "utf-16": "utf-8"}
_CHARSET = r"""(?i)(<meta\s[^<>]*charset\s*=\s*["']?)([\w-]+)"""


class HtmlFile(Page):
    def save(self, translations: Mapping[str, str], language: str, path: Path) -> None:
        # A page in ASCII needs no declaration. Without one, a browser may misread its translation.
        head = self.first("head") or self.first("html")
        if head and not any(re.match(_CHARSET, token.raw) for token in self.tokens if token.name == "meta"):
            head.raw += '<meta charset="utf-8">'
        known = language_of(language)  # a browser cannot read zh-rTW
        page = self.render(translations, known.tag if known else language)
        path.write_bytes(re.sub(_CHARSET, _declare_utf8, page).encode())


def _declare_utf8(match: re.Match[str]) -> str:
    return match[0] if match[2].lower() == "utf-8" else f"{match[1]}utf-8"


def load(path: Path) -> HtmlFile:
    content = path.read_bytes()
    # As in a browser, a byte order mark overrides the encoding that the page declares.
    declared = None if content.startswith(codecs.BOM_UTF8) else re.search(_CHARSET.encode(), content[:4096])
    name = declared[2].decode().lower() if declared else ""
    return HtmlFile(decode(content, _AS_BROWSERS_READ.get(name, name)))
