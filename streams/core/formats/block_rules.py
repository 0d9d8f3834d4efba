"""Parser rules for the blocks of documentation sites and templates, which CommonMark takes for text or for code."""

import re

from markdown_it.rules_block import StateBlock, html_block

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
_OWN_LINE = re.compile(
    rf"""(?!:::.*[ ]:::$):{{3,}}+\ *+
         (?: [\w-]++\[(.*)\](?:\{{[^{{}}]*+\}})? | (?:[\w-]++|\{{{_NOTE}\}})\ ++(?!\{{|.*=")(.++) | .*+ )
       | \{{:[^{{}}]*+\}} | \[TOC\] | \[\[_?(?:TOC|toc)_?\]\] | --8<--\ ".*"
       | \*\[[^\[\]]++\]:\ *+(.*+)""",
    re.VERBOSE,
)

# A search for the end stops at the next start, so that many with no end take linear time.
ENCLOSED_CODE = "|".join(
    rf"{start}(?:(?!{start}|{end})(?s:.))*+{end}"
    for start, end in (
        (r"\{%-? *+(?:highlight|codeblock|comment)\b", r"\{%-? *+end(?:highlight|codeblock|comment) *+-?%\}"),
        (r"\{\{< *+highlight\b", r"\{\{< *+/highlight *+>\}\}"),
        (
            r"\\begin\{(?:equation|align|gather|multline|eqnarray)",
            r"\\end\{(?:equation|align|gather|multline|eqnarray)\*?\}",
        ),
    )
)
_CODE_LINES = re.compile(rf"(?:{ENCLOSED_CODE})[ \t]*+$", re.MULTILINE)

# What follows the `<` of an element that is not to be translated.
KEPT_ELEMENT = r"""(?:code|kbd|pre|samp|tt|var)[\s>]|[^<>]*\s(?:translate=["']?no\b|class=[^<>=]*\bnotranslate\b)"""
_KEPT_START = re.compile(rf"<(?=(?:script|style|textarea|svg|math)[\s>]|{KEPT_ELEMENT})", re.IGNORECASE)
_TAG = re.compile(r"<(/?)([A-Za-z][A-Za-z0-9-]*+)[^<>]*+>")


def admonition(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """A note or a tab of MkDocs, whose body is indented.

    The rule in mdit-py-plugins has no tabs, takes "!!! Great value" for a note, and ends a body at two blank lines.
    """
    if not (found := _line(_ADMONITION, state, start)):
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
    """The edge of a `:::` container, a list of attributes, a table of contents, an inclusion or an abbreviation."""
    if not (found := _line(_OWN_LINE, state, start)):
        return False
    if not silent:
        state.push("own_line", "", 0)
        _push_title(state, start, found)
        state.line = start + 1
    return True


def enclosed_code(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    found = _CODE_LINES.match(state.src, state.bMarks[start] + state.tShift[start], state.eMarks[end - 1])
    if not found or state.is_code_block(start):
        return False
    if not silent:
        state.push("enclosed_code", "", 0)
        state.line = start + found[0].count("\n") + 1
    return True


def whole_html_block(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """A blank line does not end an HTML block within an element that is kept, such as <pre>."""
    if not html_block(state, start, end, silent):
        return False
    if silent:
        return True
    kept = [
        found.start() for found in _KEPT_START.finditer(state.src, state.bMarks[start], state.eMarks[state.line - 1])
    ]
    if kept and "element_ends" not in state.env:
        state.env["element_ends"] = _element_ends(state.src)
    last = max((state.env["element_ends"].get(begin, 0) for begin in kept), default=0)
    if state.eMarks[state.line - 1] < last <= state.eMarks[end - 1]:
        while state.eMarks[state.line - 1] < last:
            state.line += 1
        token = state.tokens[-1]
        token.map, token.content = [start, state.line], state.getLines(start, state.line, state.blkIndent, True)
    return True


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
    text = state.src[state.bMarks[line] + state.tShift[line] : state.eMarks[line]]
    return None if state.is_code_block(line) else pattern.fullmatch(text.rstrip())


def _push_title(state: StateBlock, line: int, found: re.Match[str]) -> None:
    if found.lastindex and (title := found[found.lastindex].strip()):
        token = state.push("inline", "", 0)
        token.content, token.map, token.children = title, [line, line + 1], []
        token.meta["ends_at"] = state.bMarks[line] + state.tShift[line] + found.end(found.lastindex)
