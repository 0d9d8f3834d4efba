"""Whether an answer has the markup of its source, and no other."""

import re
from collections import Counter

from streams.core.calls import Format
from streams.core.text.markup import Tag, attributes, pair_up, prose_attributes, tags_in
from streams.core.text.protection.placeholders import placeholders_in

# Providers set these for the target language.
_LANGUAGE_ATTRIBUTES = ("dir", "lang", "xml:lang")
_LANGUAGE_VALUE = re.compile("[A-Za-z0-9_-]*")

# A browser starts a tag here, whether or not it ends: the page around the text will have a ">". What follows a
# placeholder's value, or the end of the segment, is not known yet.
_STARTS_MARKUP = re.compile(r"<(?:/?[A-Za-z][A-Za-z0-9]*|[/!?{]|\Z)")

# In plain text <your name> is prose. These are not: an attribute with a value, an element that acts on a page with no
# end tag, a common element with nothing but its name, and a comment.
_MARKUP_IN_TEXT = re.compile(
    r"""<(?: (?P<name>[a-z][^\s/<>]*+) (?P<attributes>(?:[^<>=]*+=)++)
           | (?P<active>script|style|iframe|frame|object|embed|svg|math|img|image|video|audio|link|meta|base|form|input
                       |button|select|textarea|title|plaintext|xmp|noscript|template|marquee)(?![^\s/>])
           | (?P<bare>[abipsu]|[bh]r|h[1-6]|em|strong|div|span|pre|code|[ou]l|li|table|t[dhr]|html|body)\s*+/?>
           | !-- )""",
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)
_NAME_OF_VALUE = re.compile(r"(?<![\w-])([\w-]++)\s*+=")


def tags_changed(source: str, output: str, format: Format) -> bool:
    before, after = tags_in(source), tags_in(output)
    if format == "html":
        if output.count("<") > len(after) and _unfinished(output, after) - _unfinished(source, before):
            return True
    else:
        if _markup_in_text(output) - _markup_in_text(source):
            return True
        # What is also closed somewhere is markup too, and must be kept.
        closed = {tag.name for tag in before + after if tag.kind == "close"}
        before, after = ([tag for tag in tags if tag.name in closed] for tags in (before, after))
    if [source[begin:end] for begin, end, _, _ in before] == [output[begin:end] for begin, end, _, _ in after]:
        return False
    if Counter(identity(source, tag) for tag in before) != Counter(identity(output, tag) for tag in after):
        return True
    return len(pair_up(after)) < len(pair_up(before))


def identity(text: str, tag: Tag) -> object:
    """What stays the same when a provider parses a tag, translates its prose and writes it out again."""
    if tag.kind == "opaque":
        return "".join(text[tag.begin : tag.end].split())
    if tag.kind == "close":
        return tag.name, None
    found = attributes(text, tag)
    prose = prose_attributes(tag, found) if found else set()
    kept = [
        (name, _in_prose(value, text[begin:end]) if name in prose else value)
        for name, value, begin, end in found
        if not (name in _LANGUAGE_ATTRIBUTES and _LANGUAGE_VALUE.fullmatch(value))
    ]
    # Of two with one name a browser takes the first, so those keep their order.
    return tag.name, tuple(sorted(kept, key=lambda attribute: attribute[0]))


def _in_prose(value: str, written: str) -> str:
    """What a translated value keeps. Its placeholders stay in it, and others stay out, since nobody escapes them."""
    kept = [value[begin:end] for begin, end, kind in placeholders_in(value) if kind != "likely"]
    # Within <textarea> or <noscript>, their end tag counts even in a value.
    return " ".join(sorted(kept) + ["</"] * written.count("</"))


def _unfinished(text: str, tags: list[Tag]) -> Counter[str]:
    found: Counter[str] = Counter()
    for begin, end in zip([0, *(tag.end for tag in tags)], [*(tag.begin for tag in tags), len(text)], strict=True):
        if (first := text.find("<", begin, end)) >= 0:
            # With the next character, so that only the end of the text counts as an end.
            starts = [start for start in _STARTS_MARKUP.finditer(text, first, end + 1) if start.start() < end]
            # The names are left out, since the word after "a <b" may be translated.
            found["<"] += len(starts)
            if starts:
                found.update(_NAME_OF_VALUE.findall(text, starts[0].start(), end))
    return found


def _markup_in_text(text: str) -> Counter[tuple[str, str]]:
    found: Counter[tuple[str, str]] = Counter()
    for tag in _MARKUP_IN_TEXT.finditer(text):
        name = (tag["name"] or tag["active"] or tag["bare"] or "").lower()
        found[name, ""] += 1
        found.update(
            (name, each) for each in _NAME_OF_VALUE.findall(tag["attributes"] or "") if each not in ("dir", "lang")
        )
    return found
