"""The Markdown that is read: CommonMark, and those of GitHub's additions that it would take for something else."""

import re

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, reference
from markdown_it.rules_inline import StateInline

from streams.documents.formats.inline import MAX_DEPTH

# A formula has no space inside its dollar signs and no digit outside them, which tells it from two prices.
_VERBATIM = re.compile(
    r"(\$\$)[^$]+\$\$|(?<![0-9A-Za-z])\$(?!\s)[^$\n]+(?<!\s)\$(?![0-9A-Za-z])|<(code|kbd|samp|var)>[^<]*</\2>"
)


def _verbatim(state: StateInline, silent: bool) -> bool:
    if not (found := _VERBATIM.match(state.src, state.pos, state.posMax)):
        return False
    if not silent:
        token = state.push("verbatim", "", 0)
        token.content, token.markup = found[0], found[1] or ""
    state.pos = found.end()
    return True


def _reference(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """A footnote of one word has the form of a link's definition."""
    is_footnote = state.src.startswith("[^", state.bMarks[start] + state.tShift[start])
    return not is_footnote and reference(state, start, end, silent)


PARSER = MarkdownIt("commonmark", {"store_labels": True, "maxNesting": MAX_DEPTH + 2})
PARSER.enable(["table", "strikethrough"])
PARSER.inline.ruler.before("escape", "verbatim", _verbatim)
PARSER.block.ruler.at("reference", _reference)
