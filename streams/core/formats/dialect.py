"""The Markdown that is read: CommonMark, and the common extensions that it would take for something else."""

import re
from typing import Any

from markdown_it import MarkdownIt, helpers
from markdown_it.rules_inline import StateInline, backtick, newline
from mdit_py_plugins.amsmath import amsmath_plugin
from mdit_py_plugins.deflist import deflist_plugin
from mdit_py_plugins.footnote import footnote_plugin

from streams.core.formats import block_rules
from streams.core.formats.inline import MAX_DEPTH
from streams.core.formats.templates import TEMPLATE

_FORMULA = re.compile(
    # One in single dollar signs has no space inside them and no digit outside them, which tells it from two prices.
    r"(\$\$)[^$]+\$\$|(?<![0-9A-Za-z])\$(?!\s)[^$\n]+(?<!\s)\$(?![0-9A-Za-z])"
    r"|(\\\[)(?:(?!\\[\[\]])(?s:.))++\\\]|\\\((?:(?!\\[()])(?s:.))++\\\)"
)
_PRICES = re.compile(r"\$[0-9][^$\\^=]*+\$\s?[0-9]|\$[0-9.,]++ [^\W\d_]{2,}+ [0-9.,]++ ?\$")  # $10, or CA$ 14
_TEX = re.compile(r"\\[A-Za-z]++(?:\{[^{}]*+\})?")
_MATH_SIGN = re.compile(r"\\[A-Za-z]|[=^+<>]|_[{0-9]|\b\w_")
_WORD = re.compile(r"[^\W\d_]{3}|[\u3040-\ud7af]")
_PHRASE = re.compile(r"\b(?:[^\W\d_]{2,}+,? ){2}[^\W\d_]{3}")
_VERBATIM = re.compile(
    r"\*\|[A-Z][A-Z0-9_:]*\|\*"  # a mail-merge tag, which is no emphasis
    r"|\{[a-z][\w:-]*+\}`[^`]++`"  # a role of MyST
    r"|\[\[[^\[\]|\n]++\]\](?![(\[])"  # a wiki's link, whose words are its address
    r"|\{/\*(?:(?!\{/\*|\*/\})(?s:.))*+\*/\}"  # a comment of MDX
    r"|\{(?:new \w++|\w++(?:\.\w++)++)\([^{}\n]*+\}"  # a call in MDX
    r"|\\begin\{([a-zA-Z]++\*?)\}(?:(?!\\(?:begin|end)\{\1\})(?s:.)){0,5000}+\\end\{\1\}"
    # An element that is not to be translated. It may hold others of its own name, one level deep.
    rf"|(?i:<(?={block_rules.KEPT_ELEMENT})"
    r"([a-z][a-z0-9]*+)[^<>]*+>(?:[^<]++|<(?!/?\2\b)|<\2\b[^<>]*+>[^<]*+</\2>)*+</\2\s*>)"
)
_ATTRIBUTES = re.compile(r"""\{(?::| ?[.#][A-Za-z]| ?[a-z][\w-]*+=[\w"'])[^{}\n]*+(?<!#)\}""")
_SYNTAX = (
    ("template", re.compile(TEMPLATE)),
    ("verbatim", _VERBATIM),
    ("attributes", _ATTRIBUTES),
    ("html_inline", re.compile(f"{block_rules.COMPONENT_TAG}|{block_rules.SCRIPTED_TAG}")),
)
_LABEL = re.compile(r"\[[^\s\[\]^][^\s\[\]]*+\](?![(\[])|\[\]")
_TEMPLATED_ADDRESS = re.compile(r"(?:[^\s(){}<>]*+\{[{%][^{}]*+\}\}?)++[^\s()<>]*+")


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
    if state.src[state.pos] not in "$\\*{[<":
        return False
    where = state.src, state.pos, state.posMax
    if (found := _FORMULA.match(*where)) and not _is_prose(found):
        kind, markup = "verbatim", found[1] or found[2] or ""
    else:
        kind, found = next(((kind, hit) for kind, each in _SYNTAX if (hit := each.match(*where))), ("", None))
        markup = ""
    if not found:
        return False
    if not silent:
        token = state.push(kind, "", 0)
        token.content, token.markup = found[0], markup
    state.pos = found.end()
    return True


def _code(state: StateInline, silent: bool) -> bool:
    """Code keeps its spaces and line breaks, which some sites read as a language or a block."""
    start, count = state.pos, len(state.tokens)
    if not backtick(state, silent):
        return False
    if len(state.tokens) > count and state.tokens[-1].type == "code_inline":
        state.tokens[-1].content = state.src[start : state.pos]
    return True


def _line_break(state: StateInline, silent: bool) -> bool:
    """The token holds the next line's indent, without which that line might start a block."""
    start = state.pos
    if not newline(state, silent):
        return False
    if not silent:
        state.tokens[-1].content = state.src[start : state.pos]
    return True


def _link_defined_elsewhere(state: StateInline, silent: bool) -> bool:
    """`[text][label]` whose definition the site adds, as mkdocstrings and included files do."""
    start, maximum = state.pos, state.posMax
    if state.src[start] != "[" or state.src[start + 1 : start + 2] == "^" or state.linkLevel:
        return False
    end = helpers.parseLinkLabel(state, start, True)
    if end < 0 or not (label := _LABEL.match(state.src, end + 1, maximum)):
        return False
    if not silent and label[0] == "[]":
        state.push("verbatim", "", 0).content = state.src[start : label.end()]
    elif not silent:
        state.pos, state.posMax = start + 1, end
        state.push("link_open", "a", 1).meta["spelled"] = f"]{label[0]}"
        state.md.inline.tokenize(state)
        state.push("link_close", "a", -1)
    state.pos, state.posMax = label.end(), maximum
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


PARSER = _Parser("commonmark", {"store_labels": True, "inline_definitions": True, "maxNesting": MAX_DEPTH + 2})
PARSER.helpers = _LinkHelpers  # type: ignore[assignment]
PARSER.enable(["table", "strikethrough"])
PARSER.inline.ruler.before("escape", "verbatim", _verbatim)
PARSER.inline.ruler.at("backticks", _code)
PARSER.inline.ruler.at("newline", _line_break)
PARSER.inline.ruler.after("link", "link_defined_elsewhere", _link_defined_elsewhere)
PARSER.use(amsmath_plugin).use(deflist_plugin).use(footnote_plugin, inline=False, move_to_end=False)
PARSER.disable("footnote_ref")  # a mark is kept whether or not this text has its note
_INTERRUPTS = ["paragraph", "reference", "blockquote"]
PARSER.block.ruler.at("html_block", block_rules.whole_html_block, {"alt": _INTERRUPTS})
for _rule in (block_rules.admonition, block_rules.code_lines, block_rules.own_line, block_rules.tag_around_markdown):
    PARSER.block.ruler.before("fence", _rule.__name__, _rule, {"alt": _INTERRUPTS})
PARSER.block.ruler.before("code", "indented_in_element", block_rules.indented_in_element)
PARSER.block.ruler.before("fence", "directive", block_rules.directive)
PARSER.block.ruler.before("fence", "formula", block_rules.formula)
PARSER.block.ruler.before("paragraph", "earlier_term", block_rules.earlier_term)
PARSER.block.ruler.before("paragraph", "next_term", block_rules.next_term, {"alt": ["paragraph"]})
