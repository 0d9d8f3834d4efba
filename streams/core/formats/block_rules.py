"""Parser rules for the blocks of documentation sites and templates, which CommonMark takes for text or for code."""

import re

from markdown_it.rules_block import StateBlock, fence, html_block
from markdown_it.token import Token
from mdit_py_plugins.dollarmath.index import math_block_dollar

from streams.core.formats.html_tokens import BRACES
from streams.core.formats.templates import ENCLOSED_CODE, TEMPLATE

# In the patterns of lines, the group that matches is a title, and the only part that is translated.
_NOTE = (
    "(?i:note|abstract|summary|info|todo|tip|hint|important|success|question|help|faq|warning|caution|attention"
    "|failure|danger|error|bug|example|quote|seealso|details|admonition)"
)
_ADMONITION = re.compile(
    rf"""(?:!!!|\?\?\?\+?)\ ?(?: (?:[\w-]++\ ++)++"(.*)" | {_NOTE}(?:\ inline(?:\ end)?|\ ++(.++))? | [a-z][\w-]*+ )
       | ===[!+]{{0,2}}\ ++"(.*)" """,
    re.VERBOSE,
)
_OTHER_ADMONITION = re.compile(r"(?:!!!|\?\?\?\+?) ?[\w-]++(?: ++(.++))?")  # told from prose by its indented body
_DIRECTIVE = re.compile(
    rf"(?:`{{3,}}+|~{{3,}}+)\{{(?:(?:{_NOTE}|dropdown|(?:grid-item-)?card|tab(?:-item)?|topic|margin|sidebar|epigraph)"
    r"\} *+(.*+)|(?:figure|grid|grid-item|tab-set|list-table|toggle|only|versionadded|versionchanged|deprecated)\}.*+)"
)
_OPTION = re.compile(r":[\w-]++:(?: |$)")
_OWN_LINE = re.compile(
    rf"""(?!:::.*[ ]:::$):{{3,}}+\ *+
         (?: [\w-]++\[(.*)\](?:\{{[^{{}}]*+\}})? | (?:[\w-]++|\{{{_NOTE}\}})\ ++(?!\{{|.*=")(.++) | .*+ )
       | \{{:[^{{}}]*+\}} | \[TOC\] | \[\[_?(?:TOC|toc)_?\]\] | -++8<-++\ ["'\[].* | \([\w.:/-]++\)=
       | <<<\ *+[@.]*+/.* | \^
       | /{{3,}}+(?:\ *+(?:html\ *+\|.*+|[\w-]++(?:\ *+\|\ *+(?:\#++\ )?(?![\^<\#]|[0-9.]++$)(.*+)|\ *+\|.*+)?))?
       | \*\[[^\[\]]++\]:\ *+(.*+)""",
    re.VERBOSE,
)

_CODE_LINES = re.compile(rf"(?:{ENCLOSED_CODE})[ \t]*+$", re.MULTILINE)
_TEMPLATE_LINE = re.compile(rf"(?:{TEMPLATE})[ \t]*+$", re.MULTILINE)
_INCLUDED_FILES = re.compile(r"-++8<-++\n(?:.++\n)*? *+-++8<-++$", re.MULTILINE)
_SCRIPT = re.compile(
    r"""(?:import\ (?:(?:\w++,\ )?(?:\w++|\*\ as\ \w++|\{[^{}]*+\})\ from\ )?["'][^\s"']++["'];?$
         | export\ (?:(?:const|let)\ \w++\ =|(?:default\ )?function\b[\w\ ]*+\() ) .*+ (?:\n.++)*+""",
    re.VERBOSE | re.MULTILINE,
)
_PROPERTIES = rf"""(?:\s++(?:[\w:@#.-]++(?:=(?:"[^"]*+"|'[^']*+'|{BRACES}))?|{BRACES}))*+\s*+/?>"""
# A component of MDX or Vue, whose name has a capital and whose attributes may be expressions.
COMPONENT_TAG = rf"</?[A-Z][a-z][\w.]*+{_PROPERTIES}"
# An element with an attribute such as `@click` or `style={{top: 1}}`, which CommonMark does not take for a tag.
SCRIPTED_TAG = rf"<[a-z][\w-]*+(?=[^<>]*\s(?:@[\w:.-]++=|#[\w-]++[=>]|[\w-]++=\{{)){_PROPERTIES}"
_AROUND_MARKDOWN = re.compile(
    rf"(?:{COMPONENT_TAG}|<[a-z][a-z0-9]*+(?=[^<>]*\smarkdown(?!=.?0)[\s=>])[^<>]*+>)[ \t]*+$", re.MULTILINE
)
_MAX_TERMS = 10  # above one definition
_DOLLAR_BLOCK = math_block_dollar(allow_blank_lines=True)

# What follows the `<` of an element that is not to be translated.
KEPT_ELEMENT = r"""(?:code|kbd|pre|samp|tt|var)[\s>]|[^<>]*\s(?:translate=["']?no\b|class=[^<>=]*\bnotranslate\b)"""
_KEPT_START = re.compile(rf"<(?=(?:script|style|textarea|svg|math)[\s>]|{KEPT_ELEMENT})", re.IGNORECASE)
_TAG_START = re.compile("</?[A-Za-z]")
_HOLDS_HTML = re.compile(r"<(?:div|section|[duo]l|table|form|nav|figure)[\s>]")
_TAG = re.compile(r"<(/?)([A-Za-z][A-Za-z0-9-]*+)(?:=>|[^<>])*+(?<!/)>")


def admonition(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """A note or a tab of MkDocs, whose body is indented.

    The rule in mdit-py-plugins has no tabs, takes "!!! Great value" for a note, and ends a body at two blank lines.
    """
    body = start + 2 if start + 2 < end and state.isEmpty(start + 1) else start + 1
    has_body = body < end and not state.isEmpty(body) and state.sCount[body] >= state.sCount[start] + 4
    found = _line(_ADMONITION, state, start) or (_line(_OTHER_ADMONITION, state, start) if has_body else None)
    if not found:
        return False
    if not silent:
        state.push("admonition_open", "div", 1)
        _push_title(state, start, found)
        outer, state.blkIndent, state.line = state.blkIndent, state.sCount[start] + 4, start + 1
        state.md.block.tokenize(state, start + 1, end)
        state.blkIndent = outer
        state.push("admonition_close", "div", -1)
    return True


def own_line(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """The edge of a `:::` or `///` container, a list of attributes, a table of contents, an inclusion, and the like."""
    if not (found := _line(_OWN_LINE, state, start)):
        return False
    if not silent:
        state.push("own_line", "", 0)
        _push_title(state, start, found)
        state.line = _after_options(state, start, end) if re.match(r":++\{", found[0]) else start + 1
    return True


def directive(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """A fence of MyST that holds prose, such as ```{note}."""
    if not (found := _line(_DIRECTIVE, state, start)) or not fence(state, start, end, silent):
        return False
    after, marks = state.line, state.tokens.pop().markup
    last = after - 1 if after - 1 > start and _text(state, after - 1).startswith(marks) else after
    state.push("directive_open", "div", 1)
    _push_title(state, start, found)
    outer, state.lineMax = state.lineMax, last
    state.md.block.tokenize(state, _after_options(state, start, last), last)
    state.lineMax, state.line = outer, after
    state.push("directive_close", "div", -1)
    return True


def _after_options(state: StateBlock, start: int, end: int) -> int:
    return next((line for line in range(start + 1, end) if not _OPTION.match(_text(state, line))), end)


def code_lines(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Code between a template's tags, files to include, MDX's script, or a long tag. The first two end a paragraph."""
    patterns = (_CODE_LINES, _INCLUDED_FILES) if silent else (_CODE_LINES, _INCLUDED_FILES, _SCRIPT, _TEMPLATE_LINE)
    for pattern in patterns:
        found = _lines(pattern, state, start, end)
        # A tag of one line may be the first word of a sentence.
        if found and (pattern is not _TEMPLATE_LINE or "\n" in found[0]):
            if not silent:
                state.push("code_lines", "", 0)
                state.line = start + found[0].count("\n") + 1
            return True
    return False


def formula(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Only from a `$$` that is alone on its line: "$$ for lunch" is a price."""
    return _text(state, start) == "$$" and _DOLLAR_BLOCK(state, start, end, silent)


def earlier_term(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """One of several terms above a definition. The rule in mdit-py-plugins knows only the last."""
    for line in range(start + 1, min(start + _MAX_TERMS, end)):
        if state.isEmpty(line) or state.sCount[line] != state.sCount[start]:
            return False
        if re.match(r":[ \t]", _text(state, line)):
            state.push("earlier_term", "dt", 0)
            _push_text(state, start, _text(state, start).strip())
            state.line = start + 1
            return True
    return False


def next_term(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Ends a definition that the next term follows with no blank line. It is asked only within a paragraph."""
    is_outside = state.ddIndent >= 0 and 0 <= state.sCount[start] < state.blkIndent
    return silent and is_outside and start + 1 < end and bool(re.match(r":[ \t]", _text(state, start + 1)))


def tag_around_markdown(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """`<TabItem>` or `<div markdown>` on a line of its own. What follows is Markdown, even with no blank line."""
    found = _lines(_AROUND_MARKDOWN, state, start, end)
    if not found or _KEPT_START.match(found[0]):
        return False
    if not silent:
        state.line = start + found[0].count("\n") + 1
        token = state.push("html_block", "", 0)
        token.map, token.content = [start, state.line], state.getLines(start, state.line, state.blkIndent, True)
        if found[0][1].isupper():
            _note_end(state, found.start(), "component_end", "html_end")
    return True


def indented_in_element(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """MDX has no indented code, and nor has HTML that goes on after a blank line."""
    within = "html_end" if _TAG_START.match(_text(state, start)) else "component_end"
    if not state.is_code_block(start) or state.bMarks[start] >= state.env.get(within, 0):
        return False
    state.push("indented_open", "div", 1)
    outer, state.blkIndent = state.blkIndent, state.sCount[start]
    state.md.block.tokenize(state, start, end)
    state.blkIndent = outer
    state.push("indented_close", "div", -1)
    return True


def whole_html_block(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """A blank line does not end an HTML block within an element that is kept, such as <pre>."""
    if not html_block(state, start, end, silent):
        return False
    if silent:
        return True
    if _HOLDS_HTML.match(_text(state, start)):
        _note_end(state, state.bMarks[start] + state.tShift[start], "html_end")
    kept = [
        found.start() for found in _KEPT_START.finditer(state.src, state.bMarks[start], state.eMarks[state.line - 1])
    ]
    last = max((_element_end(state, begin) for begin in kept), default=0)
    if state.eMarks[state.line - 1] < last <= state.eMarks[end - 1]:
        while state.eMarks[state.line - 1] < last:
            state.line += 1
        token = state.tokens[-1]
        token.map, token.content = [start, state.line], state.getLines(start, state.line, state.blkIndent, True)
    return True


def _note_end(state: StateBlock, start: int, *names: str) -> None:
    for name in names:
        state.env[name] = max(state.env.get(name, 0), _element_end(state, start))


def _element_end(state: StateBlock, start: int) -> int:
    if "element_ends" not in state.env:
        state.env["element_ends"] = _element_ends(state.src)
    return int(state.env["element_ends"].get(start, 0))


def _element_ends(source: str) -> dict[int, int]:
    ends: dict[int, int] = {}
    opened: dict[str, list[int]] = {}
    for tag in _TAG.finditer(source):
        starts = opened.setdefault(tag[2].lower(), [])
        if not tag[1]:
            starts.append(tag.start())
        elif starts:
            ends[starts.pop()] = tag.end()
    return ends


def _line(pattern: re.Pattern[str], state: StateBlock, line: int) -> re.Match[str] | None:
    return None if state.is_code_block(line) else pattern.fullmatch(_text(state, line))


def _text(state: StateBlock, line: int) -> str:
    return state.src[state.bMarks[line] + state.tShift[line] : state.eMarks[line]].rstrip()


def _lines(pattern: re.Pattern[str], state: StateBlock, start: int, end: int) -> re.Match[str] | None:
    begin = state.bMarks[start] + state.tShift[start]
    return None if state.is_code_block(start) else pattern.match(state.src, begin, state.eMarks[end - 1])


def _push_title(state: StateBlock, line: int, found: re.Match[str]) -> None:
    if found.lastindex and (title := found[found.lastindex].strip()):
        ends_at = state.bMarks[line] + state.tShift[line] + found.end(found.lastindex)
        _push_text(state, line, title).meta["ends_at"] = ends_at


def _push_text(state: StateBlock, line: int, text: str) -> Token:
    token = state.push("inline", "", 0)
    token.content, token.map, token.children = text, [line, line + 1], []
    return token
