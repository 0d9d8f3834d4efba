"""One paragraph of Markdown: from the parser's tokens to nodes, and from nodes back to Markdown."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import Literal, TypeAlias

from markdown_it.token import Token

from streams.core.formats.dialect import PARSER
from streams.core.formats.inline import Mark, Node, Unwritable, check_depth, plain
from streams.core.formats.templates import names_closed_in, template_mark
from streams.core.text.protection.placeholders import placeholders_in

_ALERT = r"^\[![A-Za-z]+\][+-]?"
# Syntax of common extensions, which the parser reads as text: alerts, task boxes, footnote marks, a wiki link's target.
_EXTENSION = rf"{_ALERT}|^\[[ xX]\] |\[\^[^\s\[\]]++\]|\{{#[\w-]++\}}|\[\[[^\[\]|]++\|(?=[^\[\]]++\]\])"
# Words that a site turns into a link, an emoji or keys. They are spelled as text, and stand in their sentence.
_NAME = (
    r"(?<![\w.@/-])(?:https?://|www\.)(?:[^\s<>\"'“”«»()\[\]\u0e00-\uffff]|\([^\s()]*+\))+(?<![.,:;!?*_~])"
    r"|(?<![\w.+-])[\w.+-]++@[\w-]++(?:\.[\w-]++)++"
    r"|(?<![A-Za-z0-9]):(?=[0-9_+-]*+[a-z])[a-z0-9_+-]++:(?![A-Za-z0-9])|(?<![\w+{])\+\+[\w-]++(?:\+[\w-]++)*+\+\+"
)
_AS_TEXT = "text"  # in place of a tag, for such a word
_NOT_PROSE = re.compile(rf"({_EXTENSION})|({_NAME})", re.ASCII)
# A line that starts so may be syntax that is not known here, which would not work if it were joined to another.
_SIGNS = re.compile(r"([^\w\s.*_`\[(\"'])\1|[:|^%@~] ")
# The start of a list's item, where CommonMark sees none.
_ITEM = re.compile(r"[-*+] +|(?:[a-z#]|[ivx]{2,4})[.)] +|[A-Z][.)]  +")
_SPECIAL = re.compile(r"[\\`*_\[\]<>&~#${]|^[-+=!?:/]|(?<=\d)[.)](?= |$)|!$")

_Escapes: TypeAlias = Literal["none", "outside placeholders", "all"]
# From the least cluttered on: what is escaped, and whether emphasis is written as HTML tags.
_SPELLINGS: tuple[tuple[_Escapes, bool], ...] = (
    ("none", False),
    ("outside placeholders", False),
    ("outside placeholders", True),
    ("all", False),
    ("all", True),
)


def _target(token: Token, attribute: str) -> str:
    if "spelled" in token.meta:
        return str(token.meta["spelled"])
    if label := token.meta.get("label"):
        return f"][{label.lower()}]"
    address, title = str(token.attrs[attribute]), str(token.attrs.get("title", ""))
    return f"]({address} {quoted(title)})" if title else f"]({address})"


def quoted(title: str) -> str:
    return '"' + re.sub(r'["\\]|&(?=#?\w+;)', r"\\\g<0>", title) + '"'


def _meant_breaks(tokens: list[Token]) -> Iterator[int]:
    """The breaks around each line that is syntax. The others only wrap a sentence."""
    breaks = [index for index, token in enumerate(tokens) if token.type == "softbreak"]
    for before, after in pairwise([-1, *breaks, len(tokens)]):
        line = [token for token in tokens[before + 1 : after] if token.type != "text" or token.content.strip()]
        if not line:
            continue
        has_signs = line[0].type == "text" and (_SIGNS.match(line[0].content) or re.match(_ALERT, line[0].content))
        only_tags = all(token.type in ("template", "attributes") for token in line)
        if has_signs or only_tags or _stands_apart(line[0]) or _ITEM.match(line[0].content):
            yield before
        if has_signs or only_tags or _stands_apart(line[-1]):
            yield after


def _stands_apart(token: Token) -> bool:
    is_component = token.type == "html_inline" and re.match("</?[A-Z][a-z]", token.content)
    is_fence = token.type == "code_inline" and re.match("```.*\n", token.content)  # indented too far for CommonMark
    return bool(is_component or is_fence or (token.type == "verbatim" and token.markup))


def _owns(mark: Mark) -> bool:
    """Whether attributes that follow it move with it."""
    return not mark.breaks and mark.value[2] != _AS_TEXT


def _text_nodes(text: str) -> Iterator[Node]:
    position = 0
    for found in _NOT_PROSE.finditer(text):
        yield from filter(None, [text[position : found.start()]])
        yield Mark((found[0], "", _AS_TEXT if found[2] else ""), is_word=bool(found[2]))
        position = found.end()
    yield from filter(None, [text[position:]])


def nodes_of(tokens: list[Token]) -> list[Node]:
    """Each mark holds its opening and closing syntax, and for emphasis the HTML tag that means the same."""
    levels: list[list[Node]] = [[]]
    opened: list[Token] = []
    closed = names_closed_in(token.content for token in tokens if token.type == "template")
    meant = set(_meant_breaks(tokens))
    for index, token in enumerate(tokens):
        here = levels[-1]
        if token.nesting == 1:
            opened.append(token)
            levels.append([])
            check_depth(len(opened))
        elif token.nesting == -1:
            opening, children = opened.pop(), levels.pop()
            if opening.markup == "autolink":
                levels[-1].append(Mark((f"<{tokens[index - 1].content}>", "", "")))
            elif opening.tag == "a":
                levels[-1].append(Mark(("[", _target(opening, "href"), ""), children))
            else:
                levels[-1].append(Mark((opening.markup, opening.markup, opening.tag), children))
        elif token.type == "text":
            item = _ITEM.match(token.content) if meant and (index == 0 or index - 1 in meant) else None
            here += [Mark((item[0], "", _AS_TEXT))] if item else []
            here += _text_nodes(token.content[item.end() if item else 0 :])
        elif token.type == "template":
            here.append(template_mark(token.content, (token.content, "", ""), closed))
        elif token.type == "softbreak":
            here.append(Mark((token.content, "", ""), breaks=True) if index in meant else " ")
        elif token.type == "attributes" and here and isinstance(owner := here[-1], Mark) and _owns(owner):
            opening_syntax, closing_syntax, tag = owner.value
            here[-1] = replace(owner, value=(opening_syntax, closing_syntax + token.content, tag))
        elif token.type == "hardbreak":
            here.append(Mark(("  " + (token.content or "\n"), "", ""), breaks=True))
        elif token.type == "image":
            here.append(Mark(("![", _target(token, "src"), ""), nodes_of(token.children or [])))
        else:
            verbatim = token.type in ("verbatim", "code_inline")
            here.append(
                Mark((token.content, "", ""), ordered=not verbatim, is_word=verbatim and not _stands_apart(token))
            )
    return levels[0]


def _escaped(sign: str) -> str:
    """Python-Markdown, which MkDocs uses, would show a backslash before `<` or `&`."""
    return {"<": "&lt;", "&": "&amp;"}.get(sign, f"\\{sign}")


def _escape(text: str, escapes: _Escapes) -> str:
    if escapes == "none":
        return text
    spans = placeholders_in(text) if escapes == "outside placeholders" else ()
    kept = {at for span in spans for at in range(span[0], span[1])}
    text = _SPECIAL.sub(lambda found: found[0] if found.start() in kept else _escaped(found[0]), text)
    return text.replace("\\]", "&#93;") if escapes == "all" else text  # \[x\] is a formula


def _write(nodes: list[Node], escapes: _Escapes, tags: bool) -> Iterator[str]:
    for node in nodes:
        if isinstance(node, str):
            yield _escape(re.sub(r"[\r\n]+", " ", node), escapes)
            continue
        opening, closing, tag = node.value
        inner = "".join(_write(node.children or [], escapes, tags))
        if tag == _AS_TEXT:
            yield (opening if escapes != "all" else _escape(opening, escapes)) + closing
        elif tag and tags:
            yield f"<{tag}>{inner}</{tag}>{closing.removeprefix(opening)}"
        elif tag:  # emphasis does not open before a space, or close after one
            yield inner.replace(inner.strip(), opening + inner.strip() + closing, 1)
        else:
            yield opening + inner + closing


def _words_and_syntax(nodes: list[Node]) -> str:
    """The words and the syntax that is not emphasis, for telling whether Markdown reads as it was meant."""
    parts = []
    for node in nodes:
        if isinstance(node, str):
            parts.append(node)
            continue
        (opening, closing, tag), inner = node.value, _words_and_syntax(node.children or [])
        if tag == _AS_TEXT or opening.startswith("\n"):
            parts.append(opening)
        elif tag or re.fullmatch(r"</?(em|strong|s)>", opening):
            parts.append(inner)
        else:
            parts.append(f"{opening}{inner}\0{closing}")
    return "".join("".join(parts).split())


def _names(nodes: list[Node]) -> set[str]:
    """An address or an emoji that runs into the next word is read as another."""
    marks = [node for node in nodes if isinstance(node, Mark)]
    own = {mark.value[0] for mark in marks if mark.value[2] == _AS_TEXT and mark.is_word}
    return own.union(*(_names(mark.children) for mark in marks if mark.children))


def spelled(nodes: list[Node], parent: str, references: object) -> str:
    """The least cluttered spelling that reads back as these nodes, within the tag `parent`. Raises Unwritable."""
    for escapes, tags in _SPELLINGS:
        written = re.sub(r"\A *  \n", "\\\\\n", "".join(_write(nodes, escapes, tags))).strip(" ")
        if parent in ("p", "dt"):  # after another paragraph, which a definition would take for its term
            tokens = PARSER.parse(f"a\n\n{written}", {"references": references})[3:]
        else:
            tokens = PARSER.parseInline(written, {"references": references})
        alone = [token.type for token in tokens] in (["inline"], ["paragraph_open", "inline", "paragraph_close"])
        read = nodes_of(tokens[len(tokens) // 2].children or []) if alone else []
        closes_heading = parent.startswith("h") and written.rstrip("#").endswith(" ")
        is_same = _words_and_syntax(read) == _words_and_syntax(nodes) and _names(nodes) <= _names(read)
        if is_same and not closes_heading:
            return written.replace("|", "\\|") if parent in ("th", "td") else written
    raise Unwritable("A translated paragraph cannot be written as Markdown.", plain(nodes))
