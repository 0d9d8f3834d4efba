"""The Markdown that is read: CommonMark, and those of GitHub's additions that it would take for something else."""

import re
from typing import Any

from markdown_it import MarkdownIt, helpers
from markdown_it.rules_block import StateBlock, reference
from markdown_it.rules_inline import StateInline

from streams.core.formats.inline import MAX_DEPTH

_VERBATIM = re.compile(
    # A formula has no space inside its dollar signs and no digit outside them, which tells it from two prices.
    r"(\$\$)[^$]+\$\$|(?<![0-9A-Za-z])\$(?!\s)[^$\n]+(?<!\s)\$(?![0-9A-Za-z])"
    r"|\*\|[A-Z][A-Z0-9_:]*\|\*"  # a mail-merge tag, which is no emphasis
    # An element that is not to be translated. It may hold others of its own name, one level deep.
    r"""|(?i:<(?=(?:code|kbd|pre|samp|tt|var)[\s>]|[^<>]*\s(?:translate=["']?no\b|class=[^<>=]*\bnotranslate\b))"""
    r"([a-z][a-z0-9]*+)[^<>]*+>(?:[^<]++|<(?!/?\2\b)|<\2\b[^<>]*+>[^<]*+</\2>)*+</\2\s*>)"
)
_TEMPLATED_ADDRESS = re.compile(r"(?:[^\s(){}<>]*+\{[{%][^{}\n]*+\}\}?)++[^\s()<>]*+")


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


class _LinkHelpers:
    """An address keeps its spelling. It may hold a template's tag, which is replaced before the Markdown is read."""

    parseLinkLabel = staticmethod(helpers.parseLinkLabel)
    parseLinkTitle = staticmethod(helpers.parseLinkTitle)

    @staticmethod
    def parseLinkDestination(source: str, start: int, end: int) -> Any:
        found = helpers.parseLinkDestination(source, start, end)
        if (templated := _TEMPLATED_ADDRESS.match(source, start, end)) and templated.end() > found.pos:
            found.ok, found.pos = True, templated.end()
        found.str = source[start : found.pos]
        return found


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        """Other renderers follow a `javascript:` link, so one in an answer must be seen, and escaped."""
        return True

    def normalizeLink(self, url: str) -> str:
        return url

    def normalizeLinkText(self, link: str) -> str:
        return link


PARSER = _Parser("commonmark", {"store_labels": True, "maxNesting": MAX_DEPTH + 2})
PARSER.helpers = _LinkHelpers  # type: ignore[assignment]
PARSER.enable(["table", "strikethrough"])
PARSER.inline.ruler.before("escape", "verbatim", _verbatim)
PARSER.block.ruler.at("reference", _reference)
