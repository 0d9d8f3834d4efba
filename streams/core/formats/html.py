"""HTML. Only text is replaced: every tag, comment and script keeps the spelling that it had."""

import html
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import accumulate, groupby, takewhile

from streams.core.calls import Format
from streams.core.formats.inline import MAX_DEPTH, LenientParser, Mark, Node, Paragraph, plain, right_to_left

_INLINE = "a abbr b bdi bdo big cite data del dfn em font i ins mark q s small span strike strong sub sup time u"
_IN_TEXT = "br code img input kbd math samp svg tt var wbr"
_VOID = "area base br col embed hr img input link meta param source track wbr"
_VERBATIM = "code kbd math pre samp script style svg textarea tt var"
INLINE, IN_TEXT, VOID, VERBATIM = (frozenset(names.split()) for names in (_INLINE, _IN_TEXT, _VOID, _VERBATIM))
_SPOKEN = ("alt", "title", "placeholder", "aria-label")
_SPACE = re.compile(r"[ \t\r\n\f]+")
_TEMPLATE_WITH_SIGNS = re.compile(r"(\{[{%][^{}<>&]*+[<>&][^{}]*[%}]\})")
_ATTRIBUTE = re.compile(r""">|([^\s/>][^\s/=>]*)(?:\s*=\s*(?:"[^"]*"|'[^']*'|[^\s>]*))?""")


@dataclass
class _Token:
    start: int
    name: str = ""  # of a tag
    closes: bool = False
    attributes: dict[str, str | None] = field(default_factory=dict)
    text: str | None = None
    raw: str = ""

    @property
    def opens(self) -> bool:
        return bool(self.name) and not self.closes and self.name not in VOID and not self.raw.endswith("/>")

    @property
    def verbatim(self) -> bool:
        marked = self.attributes.get("translate") == "no" or "notranslate" in (self.attributes.get("class") or "")
        return self.name in VERBATIM or marked


class _Tokens(LenientParser):
    def __init__(self, source: str) -> None:
        super().__init__()
        self._lines = [0, *accumulate(len(line) + 1 for line in source.split("\n"))]
        self.tokens = [_Token(0)]
        self.feed(source)
        self.close()
        for token, end in zip(self.tokens, [*(t.start for t in self.tokens[1:]), len(source)], strict=True):
            token.raw = source[token.start : end]

    def _here(self) -> int:
        line, column = self.getpos()
        return self._lines[line - 1] + column

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.tokens.append(_Token(self._here(), tag, attributes=dict(attrs)))

    handle_startendtag = handle_starttag

    def handle_endtag(self, tag: str) -> None:
        self.tokens.append(_Token(self._here(), tag, closes=True))

    def handle_data(self, data: str) -> None:
        self.tokens.append(_Token(self._here(), text=data))

    def handle_comment(self, data: str) -> None:
        self.tokens.append(_Token(self._here()))

    handle_decl = handle_pi = unknown_decl = handle_comment  # type: ignore[assignment]


def _fold_verbatim(tokens: list[_Token]) -> list[_Token]:
    """Make one token of each element that is not to be translated."""
    ends: dict[int, int] = {}
    opened: dict[str, list[int]] = {}
    for index, token in enumerate(tokens):
        if token.opens:
            opened.setdefault(token.name, []).append(index)
        elif token.closes and opened.get(token.name):
            ends[opened[token.name].pop()] = index
    folded, index = [], 0
    while index < len(tokens):
        token, end = tokens[index], index
        # On <html> and <body> the mark is aimed at browsers, and whoever submitted the page wants it translated.
        if token.verbatim and token.name not in ("html", "body"):
            end = ends.get(index, index)
            name = "code" if token.name in INLINE else token.name
            token = _Token(token.start, name, raw="".join(part.raw for part in tokens[index : end + 1]))
        folded.append(token)
        index = end + 1
    return folded


def _fold_templates(tokens: list[_Token]) -> Iterator[_Token]:
    """Make one token of each tag such as `{% if a > b %}`, which would not work if it were escaped as text is."""
    for is_text, group in groupby(tokens, lambda token: token.text is not None):
        run = list(group)
        parts = _TEMPLATE_WITH_SIGNS.split("".join(token.raw for token in run)) if is_text else []
        if len(parts) <= 1:
            yield from run
            continue
        for at, raw in enumerate(parts):
            yield _Token(run[0].start, text=None if at % 2 else html.unescape(raw), raw=raw)


def _nest(tokens: list[_Token]) -> list[Node]:
    """Pair the tags of one paragraph. A tag without a partner stays where it is."""
    nodes: list[Node] = []
    opened: list[tuple[_Token, int]] = []
    for token in tokens:
        if token.text is not None:
            nodes.append(_SPACE.sub(" ", token.text))
        elif token.closes and opened and opened[-1][0].name == token.name:
            opening, at = opened.pop()
            nodes[at:] = [Mark((opening, token), nodes[at + 1 :])]
        else:
            if token.opens and token.name in INLINE and len(opened) < MAX_DEPTH:
                opened.append((token, len(nodes)))
            nodes.append(Mark((token,), breaks=token.name == "br", ordered=token.name in INLINE))
    return nodes


class Page:
    format: Format = "html"

    def __init__(self, source: str) -> None:
        self.tokens = tokens = list(_fold_templates(_fold_verbatim(_Tokens(source).tokens)))
        self.shape: object = Counter((token.name, token.closes) for token in tokens if token.name not in ("", "meta"))
        self._runs: list[list[_Token]] = [[]]
        for token in tokens:
            if not token.name or token.name in INLINE or token.name in IN_TEXT:
                self._runs[-1].append(token)
            else:
                self._runs += [[token], []]
        self._paragraphs = [Paragraph(_nest(run)) for run in self._runs]
        self._translatable_attributes = [
            (token, name, Paragraph([text])) for token in tokens for name, text in _translatable_attributes(token)
        ]
        every = [*self._paragraphs, *(paragraph for _, _, paragraph in self._translatable_attributes)]
        self.blocks = [paragraph.block for paragraph in every if paragraph.block]

    def first(self, name: str) -> _Token | None:
        return next((token for token in self.tokens if token.name == name), None)

    def render(self, translations: Mapping[str, str], language: str = "") -> str:
        for token, name, paragraph in self._translatable_attributes:
            if paragraph.block:
                _set(token, name, plain(paragraph.translated(translations)))
        translated = [paragraph.translated(translations) for paragraph in self._paragraphs]
        if root := self.first("html"):
            if language and "lang" in root.attributes:
                _set(root, "lang", language)
            rtl = right_to_left("".join(map(plain, translated)))
            if rtl != (root.attributes.get("dir") == "rtl"):
                _set(root, "dir", "rtl" if rtl else "ltr")
        return "".join(
            _write(nodes, run) if paragraph.block else "".join(token.raw for token in run)
            for run, paragraph, nodes in zip(self._runs, self._paragraphs, translated, strict=True)
        )


def _translatable_attributes(token: _Token) -> list[tuple[str, str]]:
    """The attributes of a tag that a reader sees or hears."""
    names = list(_SPOKEN) if token.name != "link" else []
    if token.name == "meta" and token.attributes.get("name") == "description":
        names.append("content")
    if token.name == "input" and token.attributes.get("type") in ("submit", "button", "reset"):
        names.append("value")
    return [(name, text) for name in names if (text := token.attributes.get(name))]


def _set(token: _Token, name: str, value: str) -> None:
    """The other attributes keep their spelling: read and written again, `?a&copy=1` would be another address."""
    written, end = f'{name}="{html.escape(value)}"', 1 + len(token.name)
    for found in takewhile(lambda found: found[1], _ATTRIBUTE.finditer(token.raw, end)):
        end = found.end()
        if found[1].lower() == name:
            token.raw = token.raw[: found.start()] + written + token.raw[end:]
            return
    token.raw = f"{token.raw[:end]} {written}{token.raw[end:]}"


def _markup(nodes: list[Node]) -> str:
    return "".join(
        html.escape(node, quote=False).replace("\xa0", "&nbsp;")
        if isinstance(node, str)
        else node.value[0].raw + _markup(node.children or []) + "".join(token.raw for token in node.value[1:])
        for node in nodes
    )


def _write(nodes: list[Node], run: list[_Token]) -> str:
    """The paragraph, with the indentation that it had."""
    raw, blank = "".join(token.raw for token in run), " \t\r\n\f"
    return raw.removesuffix(raw.lstrip(blank)) + _markup(nodes).strip(blank) + raw.removeprefix(raw.rstrip(blank))
