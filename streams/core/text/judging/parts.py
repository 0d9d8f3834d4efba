"""The parts that a translation must keep one for one: HTML blocks, attributes that people read, and list items.

Sentences are not among them, since translators join and split those.
"""

import re

from streams.core.text.markup import BLOCK, Tag, attributes, prose_attributes, tags_in, unescape

_LETTER = re.compile(r"[^\W\d_]")
_BULLET = re.compile(r"^[ \t]{0,16}[-*•] ", re.MULTILINE)
_MAY_VANISH = 3  # letters, as of an article


def changed_block(source: str, answer: str) -> str | None:
    """The code for a block that has lost its text, or for text before or after all blocks. The tags are the same."""
    before, after = _letters_by_block(source), _letters_by_block(answer)
    if len(before) == 1 or len(before) != len(after):
        return None
    if any(after[edge] and not before[edge] for edge in (0, -1)):
        return "remarks_added"
    emptied = any(was > _MAY_VANISH and not now for was, now in zip(before, after, strict=True))
    return "partly_translated" if emptied else None


def _letters_by_block(html: str) -> list[int]:
    counts, position = [0], 0
    for tag in [*tags_in(html), Tag(len(html), len(html), "opaque", "")]:
        counts[-1] += len(_LETTER.findall(unescape(html[position : tag.begin])))
        position = tag.end
        if tag.name != "br" and BLOCK.fullmatch(tag.name):
            counts.append(0)
    return counts


def readable_attributes(html: str) -> list[str]:
    """Their values, but for blank ones."""
    values = []
    for tag in tags_in(html) if "=" in html else ():
        if tag.kind in ("open", "void") and (found := attributes(html, tag)):
            prose = prose_attributes(tag, found)
            values += [each.value for each in found if each.name in prose and each.value.strip()]
    return values


def lacks_list_item(source: str, answer: str) -> bool:
    """Whether plain text has lost both a line and a bullet. Either alone may be a matter of style."""
    if "\n" not in source or answer.strip().count("\n") >= source.strip().count("\n"):
        return False
    return 0 < len(_BULLET.findall(answer)) < len(_BULLET.findall(source))
