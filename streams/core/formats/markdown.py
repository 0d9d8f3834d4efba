"""Markdown. Only the text of paragraphs, headings, cells and titles is replaced, where it stands."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import accumulate

from markdown_it.token import Token

from streams.core.calls import Format
from streams.core.formats.coverage import Sent, not_sent
from streams.core.formats.dialect import PARSER
from streams.core.formats.front_matter import front_matter_of, shown_values
from streams.core.formats.html import Page
from streams.core.formats.inline import Node, Paragraph, check_depth, plain
from streams.core.formats.markdown_coverage import visible_in_markdown
from streams.core.formats.markdown_inline import nodes_of, quoted, spelled
from streams.core.left_out import LeftOut

_LONE_TAG = re.compile(r"<[^<>]*>[ \t]*\n")
_TAG_WITH_BAR = re.compile(r"\{[{%][^{}`\\\n]*+\}")
_BAR = "\ufdd0"  # a noncharacter, which Unicode sets aside for such use
_COMMENTS = ("//", "_", "COMMENT")  # labels of definitions that are never shown, as in `[//]: # (A note)`
_LAST_TITLE = re.compile(r"""(?<=\s)(?:"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'|\((?:[^()\\]|\\.)*+\))(?=\s*+\Z)""")


@dataclass
class _Place:
    start: int
    end: int
    content: Paragraph | Page
    parent: str = ""  # the tag around it
    indent: str = ""  # what its further lines start with
    first_break: str = ""  # after the first tag, which needs a line to itself to open an HTML block
    tokens: list[Token] = field(default_factory=list)  # of a paragraph
    labels: list[tuple[Token, Paragraph | Page]] = field(default_factory=list)  # its tokens with a title or the like


def _labels(tokens: list[Token]) -> Iterator[tuple[Token, Paragraph | Page]]:
    for token in tokens:
        if token.type == "html_inline" and "=" in token.content and (page := Page(token.content)).blocks:
            yield token, page
        elif "label" not in token.meta and (title := Paragraph([str(token.attrs.get("title", ""))])).block:
            yield token, title
        yield from _labels(token.children or [])


def _translated(place: _Place, translations: Mapping[str, str]) -> list[Node]:
    for token, label in place.labels:
        if isinstance(label, Page):
            token.content = label.render({block: " ".join(translations[block].split()) for block in label.blocks})
        else:
            token.attrs["title"] = " ".join(plain(label.translated(translations)).split())
    return Paragraph(nodes_of(place.tokens)).translated(translations)


def _hide_bars(line: str) -> str:
    """In a table's row, the bar of `{{ price | money }}` ends no cell: the template is filled in first."""
    hidden = _TAG_WITH_BAR.sub(lambda tag: tag[0].replace("|", _BAR), line)
    return hidden if "|" in hidden else line


def _indented(text: str, indent: str) -> str:
    return text.replace("\n", "\n" + indent).replace(f"\n{indent}\n", f"\n{indent.rstrip()}\n")


class Markdown:
    format: Format = "html"

    def __init__(self, text: str) -> None:
        """Raises TooDeep."""
        self._line_end = "\r\n" if "\r\n" in text else "\n"
        text = re.sub(r"\r\n?", "\n", text).replace("\0", "\ufffd")  # as the parser does
        self._front = front_matter_of(text)
        self._values = list(shown_values(self._front))
        self._text = text[len(self._front) :]
        self._hides_bars = "|" in text and _BAR not in text
        if self._hides_bars:
            self._text = "\n".join(map(_hide_bars, self._text.split("\n")))
        self._references: dict[str, object] = {}
        tokens = PARSER.parse(self._text, self._references)
        check_depth(max((token.level for token in tokens), default=0))
        self.shape: object = [(token.type, token.tag) for token in tokens]
        self._places = list(self._locate(tokens))
        self._sent = [Sent(each.start, each.end, [each.paragraph.block or ""]) for each in self._values]
        for place in self._places:
            parts = place.content, *(label for _, label in place.labels)
            blocks = [block for part in parts for block in (part.blocks if isinstance(part, Page) else [part.block])]
            start, end = (len(self._front) + offset for offset in (place.start, place.end))
            self._sent.append(Sent(start, end, list(filter(None, blocks))))
        self.blocks = [block for sent in self._sent for block in sent.blocks]

    def left_out(self) -> list[LeftOut]:
        return not_sent(visible_in_markdown(self._front + self._text), self._sent)

    def _locate(self, tokens: list[Token]) -> Iterator[_Place]:
        text, cursor = self._text, 0
        starts = [0, *accumulate(len(line) + 1 for line in text.split("\n"))]
        for index, token in enumerate(tokens):
            if token.type == "definition" and token.map and token.meta["title"] and token.meta["id"] not in _COMMENTS:
                title = _LAST_TITLE.search(text, starts[token.map[0]], starts[token.map[1]] - 1)
                if title:
                    yield _Place(*title.span(), Paragraph([token.meta["title"]]), "definition")
            if token.type not in ("inline", "html_block") or not token.map or not token.content:
                continue
            row, parent = token.map[0], tokens[index - 1].tag if token.type == "inline" else ""
            lines = [line.strip() for line in token.content.rstrip("\n").split("\n")]
            if parent in ("th", "td"):
                lines = [lines[0].replace("|", "\\|")]
                found = [text.index(lines[0], max(cursor, starts[row]))]
            elif "ends_at" in token.meta:
                parent, found = "title", [text.rindex(lines[0], 0, token.meta["ends_at"])]
            else:
                # From the right, since the markers of lists and quotations come first on a line.
                rows = range(row, row + len(lines))
                found = [
                    text.rindex(line, starts[at], starts[at + 1] - 1) for at, line in zip(rows, lines, strict=True)
                ]
            cursor = found[-1] + len(lines[-1])
            indent = text[starts[row + len(lines) - 1] : found[-1]] if len(lines) > 1 else ""
            if token.type == "inline":
                children, last_line = token.children or [], token.content.rpartition("\n")[2]
                indent = indent.removesuffix(last_line.removesuffix(last_line.lstrip()))  # the content has the rest
                paragraph, labels = Paragraph(nodes_of(children)), list(_labels(children))
                yield _Place(found[0], cursor, paragraph, parent, indent, tokens=children, labels=labels)
            else:
                raw = text[found[0] : cursor]
                in_quote = ">" in indent
                page = Page(token.content.strip() if in_quote else raw)
                first_break = f"\n{'' if in_quote else indent}" if _LONE_TAG.match(raw) else ""
                yield _Place(found[0], cursor, page, "", indent * in_quote, first_break)

    def render(self, translations: Mapping[str, str]) -> str:
        """The text with each block replaced. Raises Unwritable."""
        parts, cursor = list[str](), 0
        for value in self._values:
            parts += self._front[cursor : value.start], value.render(translations)
            cursor = value.end
        parts.append(self._front[cursor:])
        cursor, references = 0, self._references.get("references", {})
        for place in self._places:
            if isinstance(place.content, Page):
                written = place.content.render(translations)
                if place.first_break and not _LONE_TAG.match(written):
                    written = written.replace("> ", ">" + place.first_break, 1)
            elif place.labels:
                written = spelled(_translated(place, translations), place.parent, references)
            elif place.content.block and place.parent == "definition":
                written = quoted(" ".join(plain(place.content.translated(translations)).split()))
            elif place.content.block:
                written = spelled(place.content.translated(translations), place.parent, references)
            else:
                continue
            parts += [self._text[cursor : place.start], _indented(written, place.indent)]
            cursor = place.end
        text = "".join(parts) + self._text[cursor:]
        return (text.replace(_BAR, "|") if self._hides_bars else text).replace("\n", self._line_end)
