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
# As a browser reads them, so that nothing passes for a value here and is an attribute there.
_SPACE = r" \t\n\f\r"
_ATTRIBUTE = re.compile(
    rf"""([^{_SPACE}/][^{_SPACE}/=]*)(?:[{_SPACE}]*=[{_SPACE}]*(?:"([^"]*)"|'([^']*)'|([^{_SPACE}]*)))?"""
)
VOID = re.compile("area|base|br|col|embed|hr|img|input|link|meta|param|source|track|wbr")
BLOCK = re.compile(
    "address|article|aside|blockquote|body|br|caption|d[dlt]|details|div|fieldset|fig(?:caption|ure)|footer|form|h[1-6r]"
    "|head|header|li|main|nav|[ou]l|option|p|pre|section|summary|t(?:able|body|foot|head|itle|[dhr])"
)
_VERBATIM = frozenset({"code", "kbd", "pre", "samp", "textarea", "tt", "var"})
_READ_BY_PEOPLE = re.compile(
    "alt|title|placeholder|label|summary|abbr|aria-(?:label|description|placeholder|roledescription|valuetext|braille.*)"
)
_META_FOR_PEOPLE = re.compile(r"(?:\w+:)*(?:description|keywords|title|alt)")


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
            tags.append(Tag(begin, end, "void" if text[end - 2] == "/" or VOID.fullmatch(name) else "open", name))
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


class Attribute(NamedTuple):
    name: str
    value: str  # with entities decoded
    begin: int  # of the value
    end: int


def attributes(text: str, tag: Tag) -> list[Attribute]:
    """In order, and with any that is repeated."""
    end = tag.end - 1 - (text[tag.end - 2] == "/")
    return [
        Attribute(found[1].lower(), unescape(found[last]), *found.span(last))
        if (last := found.lastindex or 1) > 1
        else Attribute(found[1].lower(), "", found.end(), found.end())
        for found in _ATTRIBUTE.finditer(text, tag.begin + 1 + len(tag.name), end)
    ]


def prose_attributes(tag: Tag, found: list[Attribute]) -> set[str]:
    """The names of those that are translated. The rest are data, such as the value that a form submits."""
    names = {attribute.name for attribute in found if _READ_BY_PEOPLE.fullmatch(attribute.name)}
    if tag.name == "input" and _value(found, "type").lower() in ("submit", "button", "reset"):
        names.add("value")
    elif tag.name == "meta" and _META_FOR_PEOPLE.fullmatch(
        (_value(found, "name") or _value(found, "property")).lower()
    ):
        names.add("content")
    return set() if names and _is_marked(found) else names


def is_untranslatable(text: str, tag: Tag) -> bool:
    """Whether the content of this element must stay as it is."""
    if tag.name in _VERBATIM:
        return True
    # On <html> and <body> the mark is aimed at browsers, and whoever submitted the page wants it translated.
    if tag.name in ("html", "body") or "translate" not in text[tag.begin : tag.end].lower():
        return False
    return _is_marked(attributes(text, tag))


def _is_marked(found: list[Attribute]) -> bool:
    return _value(found, "translate").lower() == "no" or "notranslate" in _value(found, "class").split()


def _value(found: list[Attribute], name: str) -> str:
    return next((attribute.value for attribute in found if attribute.name == name), "")


def unescape(text: str) -> str:
    if "&" not in text:
        return text
    # html.unescape alone raises on a character reference with thousands of digits.
    return ENTITY.sub(lambda entity: html.unescape(entity[0]), text)
