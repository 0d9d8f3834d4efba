"""Choose the spans of a text that are sent. The caller copies everything between them to the output as it is.

Each span depends only on the text, the limits and where the last one ended. That is what lets a job resume, or go on
with a smaller size, from nothing more than an offset.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable
from functools import partial

from streams.core.calls import Format, Unit
from streams.core.text.boundaries import LOOKAHEAD, cuts, paragraph_ends
from streams.core.text.judging.parts import readable_attributes
from streams.core.text.markup import BLOCK, ENTITY, Tag, is_untranslatable, pair_up, tags_in
from streams.core.text.measure import escaped_bytes, measure
from streams.core.text.protection.literals import SHAPES
from streams.core.text.protection.placeholders import uncuttable
from streams.core.text.protection.protected import protected_in

MAX_NESTING = 200

_NO_CUT = 255  # in place of a depth, so above MAX_NESTING
_WRAPPERS = frozenset(["article", "aside", "blockquote", "body", "div", "footer", "header", "html", "main", "section"])
_VISIBLE = re.compile(r"\S")


class Unsplittable(ValueError):
    """No split keeps both the limit and the text's structure. The message holds none of the text."""


def split(
    text: str,
    format: Format,
    size: int,
    unit: Unit,
    *,
    max_escaped_bytes: int | None = None,
    start: int = 0,
    by_paragraph: bool = False,
) -> list[tuple[int, int]]:
    """Ordered `(begin, end)` offsets into `text`, none before `start`, which is 0 or the end of an earlier span.

    With `by_paragraph` no span has more than one paragraph. In HTML a list or a table counts as one.
    """
    if not by_paragraph and (format == "text" or "<" not in text):
        rest = text[start:].lstrip()
        body = rest.rstrip()
        if not body:
            return []
        if _fits(body, size, unit, max_escaped_bytes):
            begin = len(text) - len(rest)
            return [(begin, begin + len(body))]
    fits = partial(_fits, size=size, unit=unit, max_escaped_bytes=max_escaped_bytes)
    return _Splitter(text, format, size, fits, by_paragraph).spans(start)


def _fits(part: str, size: int, unit: Unit, max_escaped_bytes: int | None) -> bool:
    if measure(part, unit) > size:
        return False
    # No character takes more than the six bytes of \u0000.
    return (
        max_escaped_bytes is None or 6 * len(part) + 3 <= max_escaped_bytes or escaped_bytes(part) <= max_escaped_bytes
    )


class _Splitter:
    def __init__(self, text: str, format: Format, size: int, fits: Callable[[str], bool], by_paragraph: bool) -> None:
        self.text = text = text.rstrip()
        self.size = size
        self.fits = fits
        tags = tags_in(text)
        self.tags = tags if format == "html" else []
        self.begins = [tag.begin for tag in self.tags]
        self.pairs = pair_up(self.tags)
        self.paragraph_ends = self._paragraph_ends() if by_paragraph else []
        # By offset, how many elements are open there. A span is balanced if it ends at the depth where it began
        # and passes no stop.
        self.depth = bytearray(len(text) + 1)
        # By tag, the next stop, an offset that no span may pass: an unpaired tag, or the end of the enclosing element.
        self.stops = [len(text)] * (len(self.tags) + 1)
        self._find_depths_and_stops()
        for begin, end in uncuttable(text):
            self._forbid(begin, end)
        # Plain text may only look like a tag or an entity, so there one that is too long may be cut.
        for begin, end in [entity.span() for entity in ENTITY.finditer(text)] + [tag[:2] for tag in tags]:
            if format == "html" or fits(text[begin:end]):
                self._forbid(begin, end)
        # Half an address or half a block of code could not be told from prose, so its answer could not be checked.
        for begin, end, kind in () if fits(text) and not by_paragraph else protected_in(text, format):
            if kind in SHAPES and self._span_fits(begin, end):
                self._forbid(begin, end)

    def _paragraph_ends(self) -> list[int]:
        blocks = [tag for tag in self.tags if BLOCK.fullmatch(tag.name) and tag.name != "br"]
        return _edges(blocks, 0) if blocks else paragraph_ends(self.text)

    def _find_depths_and_stops(self) -> None:
        closers = set(self.pairs.values())
        depth = 0
        for index, tag in enumerate(self.tags):
            depth += (index in self.pairs) - (index in closers)
            if depth > MAX_NESTING:
                raise Unsplittable(f"the HTML is nested more than {MAX_NESTING} elements deep")
            until = self.begins[index + 1] if index + 1 < len(self.tags) else len(self.text)
            self.depth[tag.end : until + 1] = bytes([depth]) * (until + 1 - tag.end)
        for index in reversed(range(len(self.tags))):
            tag = self.tags[index]
            if tag.kind in ("void", "opaque"):
                self.stops[index] = self.stops[index + 1]
            elif (closer := self.pairs.get(index)) and self.stops[index + 1] == self.begins[closer]:
                self.stops[index] = self.stops[closer + 1]
            else:
                # An element with an unpaired tag inside cannot be sent whole, so its opening tag is a stop too.
                self.stops[index] = tag.begin

    def _forbid(self, begin: int, end: int) -> None:
        self.depth[begin + 1 : end] = bytes([_NO_CUT]) * (end - begin - 1)

    def spans(self, position: int) -> list[tuple[int, int]]:
        spans = []
        while visible := _VISIBLE.search(self.text, position):
            begin = visible.start()
            if self.depth[begin] == _NO_CUT:
                raise Unsplittable("a placeholder holds HTML that is not balanced")
            index = bisect_left(self.begins, begin)
            if index < len(self.tags) and self.begins[index] == begin and (past := self._left_out(index)):
                position = past
            else:
                position = begin + len(self.text[begin : self._cut(begin, index)].rstrip())
                spans.append((begin, position))
        return spans

    def _left_out(self, index: int) -> int | None:
        """Where to go on, if no span can or should begin with this tag."""
        tag = self.tags[index]
        end = self.tags[self.pairs.get(index, index)].end
        is_whole = tag.kind != "opaque" and self.stops[index] > tag.begin
        if is_whole and self._span_fits(tag.begin, end) and not self._wraps_paragraphs(index):
            return None
        # Without its tags, nothing would tell the provider to leave the content alone.
        return end if tag.kind == "open" and is_untranslatable(self.text, tag) else tag.end

    def _wraps_paragraphs(self, index: int) -> bool:
        tag, ends = self.tags[index], self.paragraph_ends
        closer = self.tags[self.pairs.get(index, index)]
        wraps = tag.name in _WRAPPERS and bisect_right(ends, tag.end) < bisect_left(ends, closer.begin)
        return wraps and not readable_attributes(self.text[tag.begin : tag.end])  # those are translated only in place

    def _paragraph_end(self, begin: int, stop: int) -> int:
        ends = self.paragraph_ends
        for at in range(bisect_right(ends, begin), bisect_left(ends, min(stop, begin + self.size + 1))):
            if self.depth[ends[at]] == self.depth[begin]:
                return ends[at]
        return stop

    def _span_fits(self, begin: int, end: int) -> bool:
        # In every unit a character counts for at least one.
        return end - begin <= self.size and self.fits(self.text[begin:end])

    def _cut(self, begin: int, index: int) -> int:
        stop = self._paragraph_end(begin, self.stops[index])
        if self._span_fits(begin, stop):
            return stop
        room = min(stop - begin, self.size)
        if not self._span_fits(begin, begin + room):
            room = bisect_left(range(1, room), True, key=lambda length: not self._span_fits(begin, begin + length))
        near = self.tags[index : bisect_right(self.begins, begin + room)]
        blocks = [tag for tag in near if BLOCK.fullmatch(tag.name)]
        window = self.text[begin : begin + room + LOOKAHEAD]
        for offsets in cuts(window, _edges(blocks, begin), _edges(near, begin)):
            for offset in reversed(offsets):
                if 0 < offset <= room and self.depth[begin + offset] == self.depth[begin]:
                    return begin + offset
        raise Unsplittable("a single placeholder, entity or grapheme is larger than the provider's limit")


def _edges(tags: list[Tag], origin: int) -> list[int]:
    return [edge - origin for tag in tags for edge in (tag.begin, tag.end)]
