"""All that a translation must keep, apart from tags: placeholders, literals, and what HTML marks as no prose."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from typing import Literal, NamedTuple, TypeAlias

from streams.core.calls import Format
from streams.core.text.markup import BLOCK, Tag, attributes, is_untranslatable, pair_up, prose_attributes, tags_in
from streams.core.text.protection import placeholders
from streams.core.text.protection.literals import FILLED, Shape, literals_in, signs_in

# `verbatim` is the content of an element such as <pre>, an `element` is one such as <code> with its tags, and `data`
# is an attribute's value that providers are known to translate.
Kind: TypeAlias = placeholders.Kind | Shape | Literal["verbatim", "element", "data"]

_OFTEN_TRANSLATED = ("value", "content", "alt", "title", "placeholder", "label")
_MAY_HAVE_WORDS = re.compile("|".join((*_OFTEN_TRANSLATED, "summary", "abbr", "aria-")), re.IGNORECASE)
_Fill: TypeAlias = tuple[int, int, str]


class Protected(NamedTuple):
    begin: int
    end: int
    kind: Kind


def protected_in(text: str, format: Format) -> list[Protected]:
    """In no order. A literal may hold placeholders and an element anything; no literal lies within another."""
    found = list(map(Protected._make, placeholders.placeholders_in(text)))
    fills: list[_Fill] = []
    if "<" in text and (tags := tags_in(text)):
        marked = list(_untranslatable(text, tags, format))
        fills = [(begin, end, " ") for begin, end, _ in marked]
        if format == "html":
            for tag in tags:
                _read_tag(text, tag, marked, fills)
        # Within a tag, a script or code, :class and $x are that language's own syntax.
        visible = _filled(text, fills)
        found = [each for each in found if each.kind != "likely" or visible[each.begin] != " "]
        if marked:  # one that holds only placeholders has nothing more to hide
            unfilled = _filled(text, [(begin, end, " ") for begin, end, _ in found])
            marked = [each for each in marked if _content(unfilled, each, tags).strip()]
    else:
        visible, marked = text, []
    if not (signs := signs_in(visible)):
        return found + marked
    if found:
        visible = _filled(visible, [(begin, end, _filler(visible[begin], kind)) for begin, end, kind in found])
    return found + marked + _outermost(literals_in(visible, signs))


def _untranslatable(text: str, tags: list[Tag], format: Format) -> Iterator[Protected]:
    openers = [index for index, tag in enumerate(tags) if tag.kind == "open" and is_untranslatable(text, tag)]
    pairs = pair_up(tags) if openers else {}
    position = 0
    for index in openers:
        tag = tags[index]
        if tag.begin < position:
            continue
        if index in pairs:
            closer = tags[pairs[index]]
            position = closer.begin
            # A block keeps its tags, so that it stays apart from the sentences around it.
            if BLOCK.fullmatch(tag.name) or tag.name == "textarea":
                yield Protected(tag.end, closer.begin, "verbatim")
            else:
                yield Protected(tag.begin, closer.end, "element")
        elif format == "html":  # its end tag is left out, as that of <li> may be
            later = (tags[at] for at in range(index + 1, len(tags)))
            position = next(
                (each.begin for each in later if BLOCK.fullmatch(each.name) and each.name != "br"), len(text)
            )
            yield Protected(tag.end, position, "verbatim")


def _read_tag(text: str, tag: Tag, marked: list[Protected], fills: list[_Fill]) -> None:
    """Blank all of a tag but the values that are prose, and mark those that a provider could take for prose."""
    position = tag.begin
    if tag.name and _MAY_HAVE_WORDS.search(text, tag.begin + 1 + len(tag.name), tag.end):
        found = attributes(text, tag)
        prose = prose_attributes(tag, found)
        for name, value, begin, end in found:
            if name in prose:
                fills.append((position, begin, " "))
                position = end
            elif name in _OFTEN_TRANSLATED and any(map(str.isalpha, value)):
                marked.append(Protected(begin, end, "data"))
    fills.append((position, tag.end, " "))


def _content(text: str, span: Protected, tags: list[Tag]) -> str:
    begin, end, kind = span
    if kind == "element":
        opener, closer = (tags[bisect_right(tags, at, key=lambda tag: tag.begin) - 1] for at in (begin, end - 1))
        begin, end = opener.end, closer.begin
    return text[begin:end]


def _filler(first: str, kind: Kind) -> str:
    return " " if kind in placeholders.FRAME or first in " <[" else FILLED


def _filled(text: str, fills: list[_Fill]) -> str:
    parts, position = list[str](), 0
    for begin, end, filler in sorted(fills):
        if end > position:
            parts += text[position:begin], filler * (end - max(begin, position))
            position = end
    return "".join(parts) + text[position:]


def _outermost(literals: list[tuple[int, int, Shape]]) -> list[Protected]:
    kept: list[Protected] = []
    for begin, end, shape in sorted(literals, key=lambda each: (each[0], -each[1])):
        if not kept or end > kept[-1].end:
            kept.append(Protected(begin, end, shape))
    return kept
