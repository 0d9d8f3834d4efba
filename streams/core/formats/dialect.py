"""The Markdown that is read: CommonMark, and the common extensions that it would take for something else."""

import re
from typing import Any

from markdown_it import MarkdownIt, helpers
from markdown_it.rules_inline import StateInline
from mdit_py_plugins.deflist import deflist_plugin
from mdit_py_plugins.footnote import footnote_plugin

from streams.core.formats import block_rules
from streams.core.formats.inline import MAX_DEPTH

_FORMULA = re.compile(
    # One in single dollar signs has no space inside them and no digit outside them, which tells it from two prices.
    r"(\$\$)[^$]+\$\$|(?<![0-9A-Za-z])\$(?!\s)[^$\n]+(?<!\s)\$(?![0-9A-Za-z])"
    r"|(\\\[)(?:(?!\\[\[\]])(?s:.))++\\\]|\\\((?:(?!\\[()])(?s:.))++\\\)"
)
_PRICES = re.compile(r"\$[0-9][^$\\^=]*+\$\s?[0-9]")  # $10, or CA$ 14
_TEX = re.compile(r"\\[A-Za-z]++(?:\{[^{}]*+\})?")
_MATH_SIGN = re.compile(r"\\[A-Za-z]|[=^+<>]|_[{0-9]|\b\w_")
_WORD = re.compile(r"[^\W\d_]{3}|[\u3040-\ud7af]")
_PHRASE = re.compile(r"\b(?:[^\W\d_]{2,}+,? ){2}[^\W\d_]{3}")
_VERBATIM = re.compile(
    r"\*\|[A-Z][A-Z0-9_:]*\|\*"  # a mail-merge tag, which is no emphasis
    rf"|{block_rules.ENCLOSED_CODE}"
    # An element that is not to be translated. It may hold others of its own name, one level deep.
    rf"|(?i:<(?={block_rules.KEPT_ELEMENT})"
    r"([a-z][a-z0-9]*+)[^<>]*+>(?:[^<]++|<(?!/?\1\b)|<\1\b[^<>]*+>[^<]*+</\1>)*+</\1\s*>)"
)
_ATTRIBUTES = re.compile(r"\{(?::| ?[.#][A-Za-z])[^{}\n]*+(?<!#)\}")
_TEMPLATED_ADDRESS = re.compile(r"(?:[^\s(){}<>]*+\{[{%][^{}\n]*+\}\}?)++[^\s()<>]*+")


def _is_prose(formula: re.Match[str]) -> bool:
    """The same signs stand in prices, and around words in brackets that were escaped."""
    text = formula[0]
    edge = 1 if text[0] == "$" and not formula[1] else 2
    inner = text[edge:-edge]
    if _PRICES.match(formula.string, formula.start()):
        return True
    if inner[0] == "\n":
        return False
    if _MATH_SIGN.search(inner):
        return bool(_PHRASE.search(_TEX.sub("?", inner)))
    return bool(_WORD.search(inner)) and (text[0] != "$" or " " in inner or not inner.isascii())


def _verbatim(state: StateInline, silent: bool) -> bool:
    """The token's `markup` is set for a formula that has lines of its own."""
    where = state.src, state.pos, state.posMax
    if (found := _FORMULA.match(*where)) and not _is_prose(found):
        kind, markup = "verbatim", found[1] or found[2] or ""
    elif found := _VERBATIM.match(*where):
        kind, markup = "verbatim", ""
    elif found := _ATTRIBUTES.match(*where):
        kind, markup = "attributes", ""
    else:
        return False
    if not silent:
        token = state.push(kind, "", 0)
        token.content, token.markup = found[0], markup
    state.pos = found.end()
    return True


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
PARSER.use(deflist_plugin).use(footnote_plugin, inline=False, move_to_end=False)
PARSER.disable("footnote_ref")  # a mark is kept whether or not this text has its note
_INTERRUPTS = ["paragraph", "reference", "blockquote"]
PARSER.block.ruler.at("html_block", block_rules.whole_html_block, {"alt": _INTERRUPTS})
for _rule in (block_rules.admonition, block_rules.own_line, block_rules.enclosed_code):
    PARSER.block.ruler.before("fence", _rule.__name__, _rule, {"alt": _INTERRUPTS})
