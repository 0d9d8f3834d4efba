"""Whether an answer has kept all of its source that is not prose. It takes masked and unmasked texts alike."""

import re
from collections import Counter
from typing import NamedTuple

from streams.core.calls import Format
from streams.core.text.judging.tag_changes import tags_changed
from streams.core.text.markup import Tag, pair_up, tags_in, unescape
from streams.core.text.protection.arguments import (
    ICU_MESSAGE,
    numbered_like,
    order_changed,
    takes_next_argument,
    without_quoted,
)
from streams.core.text.protection.families import PRINTF
from streams.core.text.protection.literals import SHAPES
from streams.core.text.protection.placeholders import FRAME
from streams.core.text.protection.protected import Protected, protected_in

MESSAGES = {
    "placeholders_changed": "The answer has lost, altered or misplaced a placeholder.",
    "tags_changed": "The answer has lost, altered or added a tag.",
    "protected_text_changed": "The answer has changed an address, a link, a code or other text that must stay.",
}

# So many may need a search of the whole text, because the words around them hide them from their finder.
_MOST_SEARCHES = 500

_LETTER = "A-Za-z0-9_\u00c0-\u024f"
_IN_WORD = re.compile(f"[{_LETTER}]")
_RUNS_ON = {
    "address": re.compile(f"[{_LETTER}/]|[-.?#=&%+~][{_LETTER}]"),
    **dict.fromkeys(("name", "caseless", "likely"), _IN_WORD),
}
# A translator who is shown such a hashtag may translate it. #PA28 and #fff are codes.
_HASHTAG_OF_WORDS = re.compile(r"#(?![A-Fa-f]+\Z)\D+")
_PAIRED = re.compile(r"[<\[](/?)([\w-]+)(?:[ =][^\]]*\]|[>\]])")
_LINK = re.compile(
    r"""(!?)\[(?:[^\[\]]|\[[^\[\]]*+\])*+\]\(((?:[^\s()\[\]]|\([^\s()]*+\))++)(\ +"[^"\n]{0,300}+")?\)"""
)


def damage(source: str, output: str, format: Format) -> str | None:
    """A key of MESSAGES, or None."""
    if source == output:
        return None
    if "$" in output:
        source = numbered_like(output, source)
    had, has = protected_in(source, format), protected_in(output, format)
    if not (had or has or "<" in source or "<" in output):
        return None
    before, after = _Reading(source, format, had), _Reading(output, format, has)
    kinds = {kind for _, _, kind in had + has}
    if not kinds.isdisjoint(("value", "likely", *FRAME)) and _placeholders_changed(before, after):
        return "placeholders_changed"
    if ("<" in source or "<" in output) and tags_changed(source, output, format):
        return "tags_changed"
    if not kinds.isdisjoint(SHAPES) and (_literals_changed(before, after) or _links_changed(source, output)):
        return "protected_text_changed"
    if not kinds.isdisjoint(("verbatim", "element")) and before.verbatim() != after.verbatim():
        return "protected_text_changed"
    return None


class _Reading(NamedTuple):
    text: str
    format: Format
    spans: list[Protected]

    def of(self, *kinds: str) -> list[str]:
        return [self.text[begin:end] for begin, end, kind in self.spans if kind in kinds]

    def frame(self) -> list[str]:
        return ["".join(part.split()) for part in self.of(*FRAME)]

    def verbatim(self) -> list[str]:
        """The content of code and the like, apart from how its tags and entities are written."""
        contents = []
        for begin, end, kind in self.spans:
            if kind in ("verbatim", "element"):
                part = self.text[begin:end]
                edges = [0, *(edge for tag in tags_in(part) for edge in (tag.begin, tag.end)), len(part)]
                content = unescape("".join(part[edges[at] : edges[at + 1]] for at in range(0, len(edges), 2)))
                contents.append(content.strip() if "\n" in content.strip() else " ".join(content.split()))
        return sorted(contents)


def _placeholders_changed(before: _Reading, after: _Reading) -> bool:
    if "{" in before.text and ("'" in before.text or "'" in after.text) and ICU_MESSAGE.search(before.text):
        texts = without_quoted(before.text), without_quoted(after.text)
        before, after = (_Reading(text, before.format, protected_in(text, before.format)) for text in texts)
    source, output = before.text, after.text
    had, has = before.of("value", "likely"), after.of("value", "likely")
    if before.frame() != after.frame() or had.count("#") != has.count("#"):
        return True
    if had != has:
        if _lost(before, after, "value", "likely") or _lost(after, before, "value"):
            return True
        if order_changed(source, output, had) or _pairs(has) < _pairs(had):
            return True
    # To the program that fills them in, one more of these is the start of another placeholder.
    if output.count("%") > source.count("%") and any(map(PRINTF.fullmatch, before.of("value"))):
        return True
    more_braces = output.count("{") > source.count("{") > 0 or output.count("}") > source.count("}") > 0
    return more_braces and bool(before.of("value", *FRAME))


def _literals_changed(before: _Reading, after: _Reading) -> bool:
    return _lost(before, after, *SHAPES) or len(after.of("address")) > len(before.of("address", "caseless"))


def _lost(before: _Reading, after: _Reading, *kinds: str) -> bool:
    had, has = before.of(*kinds), after.of(*kinds)
    missing = Counter(had) - Counter(has) if had != has else ()
    if not missing or len(missing) > _MOST_SEARCHES:
        return bool(missing)
    kind_of = {before.text[begin:end]: kind for begin, end, kind in before.spans if kind in kinds}
    source, output = (unescape(each.text) if each.format == "html" else each.text for each in (before, after))
    has_every_hashtag = output.count("#") + output.count("＃") >= source.count("#")
    for written in missing:
        part = unescape(written) if before.format == "html" else written
        if kind_of[written] == "caseless" and _HASHTAG_OF_WORDS.fullmatch(part) and has_every_hashtag:
            continue
        if _count(part, kind_of[written], output) < max(_count(part, kind_of[written], source), 1):
            return True
    return False


def _count(part: str, kind: str, text: str) -> int:
    """How often it stands in the text without being part of something longer."""
    if not (runs_on := _RUNS_ON.get(kind)) or takes_next_argument(part):
        return text.count(part)
    open_before, open_after = _IN_WORD.match(part) or part[0] in "@#", part[-1] not in ")]>"
    return sum(
        not (open_before and found.start() and _IN_WORD.match(text, found.start() - 1))
        and not (open_after and runs_on.match(text, found.end()))
        for found in re.finditer(re.escape(part), text, re.IGNORECASE if kind == "caseless" else 0)
    )


def _pairs(placeholders: list[str]) -> int:
    """How many such as <0> and [b] are closed in good order."""
    tags = [Tag(0, 0, "close" if tag[1] else "open", tag[2]) for tag in map(_PAIRED.fullmatch, placeholders) if tag]
    return len(pair_up(tags))


def _links_changed(source: str, output: str) -> bool:
    if "]: " in source and output.count("][") < source.count("]["):
        return True
    had, has = (
        sorted((image, target, bool(title)) for image, target, title in _LINK.findall(text)) if "](" in text else []
        for text in (source, output)
    )
    return had != has
