"""A page as tags and text, cut where a browser cuts it, but with a template's tags left whole.

html.parser knows no templates, and in some versions of Python takes quadratic time on tags that are not closed.
"""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from streams.core.formats.templates import TEMPLATE
from streams.core.text.markup import VOID, Attribute

# An expression of JSX, which may hold `>` and quotes.
BRACES = r"\{(?:[^{}]|\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*+\})*+\})*+\})*+\}"
_VALUE = rf""""(?:{TEMPLATE}|[^"])*+"|'(?:{TEMPLATE}|[^'])*+'|(?:{TEMPLATE}|{BRACES}|[^\s>])*+"""
# Outlook shows what an e-mail has between `<!--[if mso]>` and `<![endif]-->`, so that is no comment.
_OUTLOOK = r"<!--\[if [^\[\]<>]*?mso[^\[\]<>]*+\]>|<!\[endif\]-->"
# What is not closed runs to the end of the page, as in a browser. So nothing is scanned twice.
_MARKUP = re.compile(
    rf"(?P<template>{TEMPLATE})|(?P<outlook>{_OUTLOOK})|<!--(?:-?>|(?s:.*?)(?:--!?>|\Z))"
    rf"|<(?P<slash>/?)(?P<name>[A-Za-z][^\s/>{{<]*+)(?:{TEMPLATE}|=\s*+(?:{_VALUE})|[^>])*+>?|<[!?/][^>]*+>?",
    re.ASCII,
)
_ATTRIBUTE = re.compile(rf"{TEMPLATE}|([^\s/>][^\s/=>{{]*+)(?:\s*+=\s*+({_VALUE}))?", re.ASCII)
_TEMPLATE = re.compile(f"({TEMPLATE})")
# Elements whose content has no tags.
_END_OF = {name: re.compile(rf"(?i)</{name}(?=[\s/>])[^>]*+>?|\Z") for name in ("script", "style", "textarea", "xmp")}


@dataclass(slots=True)
class Token:
    """A tag has a `name` and text has `text`. The rest are comments, declarations and the tags of templates."""

    raw: str
    name: str = ""
    closes: bool = False
    opens: bool = False
    attributes: list[Attribute] = field(default_factory=list)  # `begin` and `end` are in `raw`, with the quotes
    text: str | None = None
    is_template: bool = False

    def get(self, name: str) -> str | None:
        return next((attribute.value for attribute in self.attributes if attribute.name == name), None)

    def set(self, name: str, spelled: str) -> None:
        """The other attributes keep their spelling: read and written again, `?a&copy=1` would be another address."""
        written, end = f"{name}={spelled}", 1 + len(self.name)
        tag = _MARKUP.match(self.raw)  # its element's content may follow
        for found in _ATTRIBUTE.finditer(self.raw, end, tag.end() if tag else 0):
            end = found.end()
            if (found[1] or "").lower() == name:
                self.raw = self.raw[: found.start()] + written + self.raw[end:]
                return
        self.raw = f"{self.raw[:end]} {written}{self.raw[end:]}"


def _text(raw: str) -> Token:
    return Token(raw, text=html.unescape(raw))


def text_tokens(raw: str) -> list[Token]:
    """Of text in which `<` opens no tag, such as an attribute's value."""
    return [Token(part, is_template=True) if at % 2 else _text(part) for at, part in enumerate(_TEMPLATE.split(raw))]


def _tag(found: re.Match[str]) -> Token:
    raw, name, closes = found[0], found["name"].lower(), bool(found["slash"])
    token = Token(raw, name, closes, opens=not closes and not VOID.fullmatch(name) and not raw.endswith("/>"))
    for each in _ATTRIBUTE.finditer(raw, found.end("name") - found.start()):
        if each[1] and not closes:
            value = each[2] or ""
            value = value[1:-1] if value.startswith(("'", '"')) else value
            token.attributes.append(Attribute(each[1].lower(), html.unescape(value), *each.span(2)))
    return token


def tokens_of(source: str) -> Iterator[Token]:
    """Joined, their `raw` is the source."""
    position = 0
    while found := _MARKUP.search(source, position):
        if not found["template"] and ">" not in found[0]:
            break  # as in `a <b`
        if position < found.start():
            yield _text(source[position : found.start()])
        position = found.end()
        token = _tag(found) if found["name"] and found[0][-1] == ">" else Token(found[0])
        token.is_template = bool(found["template"])
        if found["outlook"]:
            token.name = "outlook"  # so that it ends a paragraph, and no word moves across it
        if token.opens and token.name in _END_OF and (end := _END_OF[token.name].search(source, position)):
            token.raw, token.opens, position = source[found.start() : end.end()], False, end.end()
        yield token
    yield from text_tokens(source[position:])


def element_ends(tokens: list[Token]) -> dict[int, int]:
    """The index of each opening tag to that of its closing tag, if it has one."""
    ends: dict[int, int] = {}
    opened: dict[str, list[int]] = {}
    for index, token in enumerate(tokens):
        if token.opens:
            opened.setdefault(token.name, []).append(index)
        elif token.closes and opened.get(token.name):
            ends[opened[token.name].pop()] = index
    return ends
