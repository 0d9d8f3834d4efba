"""Markdown. Only the text of paragraphs, headings, cells and titles is replaced, where it stands."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import accumulate
from typing import Literal, TypeAlias

from markdown_it.token import Token

from streams.core.calls import Format
from streams.core.formats.dialect import PARSER
from streams.core.formats.html import Page
from streams.core.formats.inline import Mark, Node, Paragraph, Unwritable, check_depth, plain
from streams.core.text.protection.placeholders import placeholders_in

_FRONT_MATTER = re.compile(
    r"""\+\+\+[ \t]*+\n (?:.*+\n)*? \+\+\+[ \t]*+(?:\n|$)
      # Slides and letters may start with a rule too, so each line must look like YAML.
      | ---[ \t]*+\n (?=\S) (?:\#.*+\n|\n)*+ (?=[^\s:]++(?:\ [^\s:]++)?\ ?:\s|\{)
        (?: (?: [^\s:]++(?:\ [^\s:]++){0,2}\ ?:(?=\s) | [ \t\#\]{}] | -(?=\s) | (?=\n) ) .*+\n )*+
        (?:---|\.\.\.)[ \t]*+(?:\n|$)""",
    re.VERBOSE,
)
# Syntax of common extensions, which the parser reads as text: alerts, task boxes, footnote marks, templates.
_ALERT = r"^\[![A-Z]+\]$"
_EXTENSION = re.compile(rf"({_ALERT}|^\[[ xX]\] |\[\^[^\s\[\]]+\]|\{{#[\w-]+\}}|\{{[{{%][^{{}}]*[%}}]\}})")
_SPECIAL = re.compile(r"[\\`*_\[\]<>&~#$]|^[-+=!?:]|\{(?=:| ?\.)|(?<=\d)[.)](?= |$)|!$")
_LONE_TAG = re.compile(r"<[^<>]*>[ \t]*\n")

_Escapes: TypeAlias = Literal["none", "outside placeholders", "all"]
# From the least cluttered on: what is escaped, and whether emphasis is written as HTML tags.
_SPELLINGS: tuple[tuple[_Escapes, bool], ...] = (
    ("none", False),
    ("outside placeholders", False),
    ("outside placeholders", True),
    ("all", False),
    ("all", True),
)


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
    return Paragraph(_nodes(place.tokens)).translated(translations)


def _target(token: Token, attribute: str) -> str:
    if label := token.meta.get("label"):
        return f"][{label.lower()}]"
    address, title = str(token.attrs[attribute]), str(token.attrs.get("title", ""))
    title = ' "' + re.sub(r'["\\]|&(?=#?\w+;)', r"\\\g<0>", title) + '"' if title else ""
    return f"]({address}{title})"


def _nodes(tokens: list[Token]) -> list[Node]:
    """Each mark holds its opening and closing syntax, and for emphasis the HTML tag that means the same."""
    levels: list[list[Node]] = [[]]
    opened: list[Token] = []
    for index, token in enumerate(tokens):
        here = levels[-1]
        if token.nesting == 1:
            opened.append(token)
            levels.append([])
            check_depth(len(opened))
        elif token.nesting == -1:
            opening, children = opened.pop(), levels.pop()
            if opening.markup == "autolink":
                levels[-1].append(Mark((f"<{plain(children)}>", "", "")))
            elif opening.tag == "a":
                levels[-1].append(Mark(("[", _target(opening, "href"), ""), children))
            else:
                levels[-1].append(Mark((opening.markup, opening.markup, opening.tag), children))
        elif token.type == "text":
            parts = _EXTENSION.split(token.content)
            here += [
                Mark((part, "", ""), is_word=part.startswith("{{")) if at % 2 else part
                for at, part in enumerate(parts)
                if part
            ]
        elif token.type == "softbreak":
            meant = re.match(_ALERT, tokens[index - 1].content)
            formula = any(near.type == "verbatim" and near.markup for near in tokens[index - 1 : index + 2])
            here.append(Mark(("\n", "", ""), breaks=True) if meant or formula else " ")
        elif token.type == "attributes" and here and isinstance(owner := here[-1], Mark):
            opening_syntax, closing_syntax, tag = owner.value
            here[-1] = replace(owner, value=(opening_syntax, closing_syntax + token.content, tag))
        elif token.type == "hardbreak":
            here.append(Mark(("  \n", "", ""), breaks=True))
        elif token.type == "image":
            here.append(Mark(("![", _target(token, "src"), ""), _nodes(token.children or [])))
        elif token.type == "code_inline":
            padded = "`" in token.content[:1] + token.content[-1:] or token.content[:1] == token.content[-1:] == " "
            pad = " " if padded and token.content.strip() else ""
            here.append(Mark((f"{token.markup}{pad}{token.content}{pad}{token.markup}", "", ""), is_word=True))
        else:
            verbatim = token.type == "verbatim"
            here.append(Mark((token.content, "", ""), ordered=not verbatim, is_word=verbatim and not token.markup))
    return levels[0]


def _escape(text: str, escapes: _Escapes) -> str:
    if escapes == "none":
        return text
    spans = placeholders_in(text) if escapes == "outside placeholders" else ()
    kept = {at for span in spans for at in range(span[0], span[1])}
    text = _SPECIAL.sub(lambda found: found[0] if found.start() in kept else f"\\{found[0]}", text)
    return text.replace("\\]", "&#93;") if escapes == "all" else text  # \[x\] is a formula


def _write(nodes: list[Node], escapes: _Escapes, tags: bool) -> Iterator[str]:
    for node in nodes:
        if isinstance(node, str):
            yield _escape(re.sub(r"[\r\n]+", " ", node), escapes)
            continue
        opening, closing, tag = node.value
        inner = "".join(_write(node.children or [], escapes, tags))
        if tag and tags:
            yield f"<{tag}>{inner}</{tag}>{closing.removeprefix(opening)}"
        elif tag:  # emphasis does not open before a space, or close after one
            yield inner.replace(inner.strip(), opening + inner.strip() + closing, 1)
        else:
            yield opening + inner + closing


def _words_and_syntax(nodes: list[Node]) -> str:
    """The words and the syntax that is not emphasis, for telling whether Markdown reads as it was meant."""
    return "".join(
        "".join(node.split())
        if isinstance(node, str)
        else _words_and_syntax(node.children or [])
        if node.value[2] or re.fullmatch(r"</?(em|strong|s)>", node.value[0])
        else "".join(f"{node.value[0]}{_words_and_syntax(node.children or [])}\0{node.value[1]}".split())
        for node in nodes
    )


def _indented(text: str, indent: str) -> str:
    return text.replace("\n", "\n" + indent).replace(f"\n{indent}\n", f"\n{indent.rstrip()}\n")


class Markdown:
    format: Format = "html"

    def __init__(self, text: str) -> None:
        """Raises TooDeep."""
        self._line_end = "\r\n" if "\r\n" in text else "\n"
        text = re.sub(r"\r\n?", "\n", text).replace("\0", "\ufffd")  # as the parser does
        self._front = match[0] if (match := _FRONT_MATTER.match(text)) else ""
        self._text = text[len(self._front) :]
        self._references: dict[str, object] = {}
        tokens = PARSER.parse(self._text, self._references)
        check_depth(max((token.level for token in tokens), default=0))
        self.shape: object = [(token.type, token.tag) for token in tokens]
        self._places = list(self._locate(tokens))
        self.blocks: list[str] = []
        for place in self._places:
            for part in (place.content, *(label for _, label in place.labels)):
                self.blocks += filter(None, part.blocks if isinstance(part, Page) else [part.block])

    def _locate(self, tokens: list[Token]) -> Iterator[_Place]:
        text, cursor = self._text, 0
        starts = [0, *accumulate(len(line) + 1 for line in text.split("\n"))]
        for index, token in enumerate(tokens):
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
                paragraph, labels = Paragraph(_nodes(children)), list(_labels(children))
                yield _Place(found[0], cursor, paragraph, parent, indent, tokens=children, labels=labels)
            else:
                raw = text[found[0] : cursor]
                quoted = ">" in indent
                page = Page(token.content.strip() if quoted else raw)
                first_break = f"\n{'' if quoted else indent}" if _LONE_TAG.match(raw) else ""
                yield _Place(found[0], cursor, page, "", indent * quoted, first_break)

    def _paragraph(self, nodes: list[Node], parent: str) -> str:
        """The least cluttered spelling that reads back as these nodes."""
        for escapes, tags in _SPELLINGS:
            written = "".join(_write(nodes, escapes, tags)).strip(" ")
            if parent in ("p", "dt"):  # after another paragraph, which a definition would take for its term
                tokens = PARSER.parse(f"a\n\n{written}", self._fresh_references())[3:]
            else:
                tokens = PARSER.parseInline(written, self._fresh_references())
            alone = [token.type for token in tokens] in (["inline"], ["paragraph_open", "inline", "paragraph_close"])
            read = _nodes(tokens[len(tokens) // 2].children or []) if alone else []
            closes_heading = parent.startswith("h") and written.rstrip("#").endswith(" ")
            if _words_and_syntax(read) == _words_and_syntax(nodes) and not closes_heading:
                return written.replace("|", "\\|") if parent in ("th", "td") else written
        raise Unwritable("A translated paragraph cannot be written as Markdown.", plain(nodes))

    def _fresh_references(self) -> dict[str, object]:
        return {"references": self._references.get("references", {})}

    def render(self, translations: Mapping[str, str]) -> str:
        """The text with each block replaced. Raises Unwritable."""
        parts, cursor = [self._front], 0
        for place in self._places:
            if isinstance(place.content, Page):
                written = place.content.render(translations)
                if place.first_break and not _LONE_TAG.match(written):
                    written = written.replace("> ", ">" + place.first_break, 1)
            elif place.labels:
                written = self._paragraph(_translated(place, translations), place.parent)
            elif place.content.block:
                written = self._paragraph(place.content.translated(translations), place.parent)
            else:
                continue
            parts += [self._text[cursor : place.start], _indented(written, place.indent)]
            cursor = place.end
        return ("".join(parts) + self._text[cursor:]).replace("\n", self._line_end)
