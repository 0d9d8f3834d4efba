"""Where the tags of an HTML fragment are, and which of them pair up.

Callers need exact offsets and linear time on any input, and html.parser promises neither.
"""

import html
import re
from collections import Counter
from typing import Literal, NamedTuple

ENTITY = re.compile(r"&(?:[A-Za-z][A-Za-z0-9]{1,31}|#[0-9]{1,8}|#[xX][0-9A-Fa-f]{1,8});")

# An unquoted `<` ends the attempt, so no stretch of text is scanned for more than three unfinished tags.
_ATTRIBUTES = r"""(?=[\s/>])[^<>"']*(?:(?:"[^"]*"|'[^']*')[^<>"']*)*>"""
_TAG = re.compile(
    rf"""<(?: !--.*?(?:-->|\Z) | !\[CDATA\[.*?(?:\]\]>|\Z) | [!?][^<>]*>
            | (?P<code>script|style){_ATTRIBUTES}.*?(?:</(?P=code)\s*>|\Z)
            | (?P<slash>/?)(?P<name>[a-z][\w:.-]*){_ATTRIBUTES} )""",
    re.VERBOSE | re.DOTALL | re.IGNORECASE | re.ASCII,
)
_ATTRIBUTE = re.compile(r"""([^\s"'<>/=]+)(?:\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s>]*)))?""")
_VOID = re.compile("area|base|br|col|embed|hr|img|input|link|meta|param|source|track|wbr")


class Tag(NamedTuple):
    """An `opaque` one is a comment, a declaration, or a whole script or style element, and has no name."""

    begin: int
    end: int
    kind: Literal["open", "close", "void", "opaque"]
    name: str


def tags_in(text: str) -> list[Tag]:
    tags = []
    for found in _TAG.finditer(text):
        begin, end = found.span()
        name = (found["name"] or "").lower()
        if not name:
            tags.append(Tag(begin, end, "opaque", name))
        elif found["slash"]:
            tags.append(Tag(begin, end, "close", name))
        else:
            tags.append(Tag(begin, end, "void" if text[end - 2] == "/" or _VOID.fullmatch(name) else "open", name))
    return tags


def pair_up(tags: list[Tag]) -> dict[int, int]:
    """Index of each opening tag to that of its closing tag. Pairs nest properly; a tag that would not is left out."""
    pairs = {}
    stack: list[int] = []
    waiting: Counter[str] = Counter()
    for index, tag in enumerate(tags):
        if tag.kind == "open":
            stack.append(index)
            waiting[tag.name] += 1
        elif tag.kind == "close":
            while waiting[tag.name]:
                opener = stack.pop()
                waiting[tags[opener].name] -= 1
                if tags[opener].name == tag.name:
                    pairs[opener] = index
                    break
    return pairs


def attributes(text: str, tag: Tag) -> dict[str, str]:
    found = _ATTRIBUTE.findall(text, tag.begin + 1 + len(tag.name), tag.end - 1)
    return {name.lower(): unescape("".join(value)) for name, *value in found}


def is_untranslatable(text: str, tag: Tag) -> bool:
    if "translate" not in text[tag.begin : tag.end].lower():
        return False
    found = attributes(text, tag)
    return found.get("translate", "").lower() == "no" or "notranslate" in found.get("class", "").split()


def unescape(text: str) -> str:
    # html.unescape alone raises on a character reference with thousands of digits.
    return ENTITY.sub(lambda entity: html.unescape(entity[0]), text)
