"""The tags of Jinja, Liquid, Hugo, Handlebars, FreeMarker, ERB and PHP, which must keep their spelling."""

import re
from collections.abc import Iterable

from streams.core.formats.inline import Mark

# In every pattern a search for the end stops at the next start, so that many with no end take linear time.


def _enclosed(start: str, end: str) -> str:
    return rf"{start}(?:(?!{start}|{end})(?s:.))*+{end}"


def _tag(start: str, end: str) -> str:
    """A blank line or a closing HTML tag shows that the start was only text."""
    return rf"""{start}(?:<?/)?(?:"[^"\n]*+"|'[^'\n{{}}]*+'|(?!{start}|{end}|\n[ \t\r]*+\n|</[A-Za-z])(?s:.))*+{end}"""


_OF_CODE = r"(?:highlight|code(?:block|-block|-toggle)?|comment|mermaid|plantuml|katex|math|latex)(?![\w-])"
_OF_LIQUID_CODE = rf"(?:{_OF_CODE}|(?:schema|javascript|style|stylesheet)(?![\w-]))"
# A pair of tags, and the code between them.
ENCLOSED_CODE = "|".join(
    (
        _enclosed(rf"\{{%-? *+{_OF_LIQUID_CODE}", rf"\{{%-? *+end{_OF_LIQUID_CODE} *+-?%\}}"),
        _enclosed(r"\{\{< *+tab(?=\s)[^{}]*?\s(?:code)?lang=", r"\{\{< *+/ *+tab *+>\}\}"),
        _enclosed(r"<CodeBlock[\s>]", "</CodeBlock>"),
        _enclosed(r"\{::comment\}", r"\{:/(?:comment)?\}"),  # of kramdown, which Jekyll uses
        _enclosed(rf"\{{\{{[<%] *+{_OF_CODE}", rf"\{{\{{[<%] *+/ *+{_OF_CODE} *+[>%]\}}\}}"),
    )
)
TEMPLATE = r"(?=[{<$])(?:%s)" % "|".join(  # noqa: UP031
    (
        ENCLOSED_CODE,
        r"\{\{\{[^{}]*+\}\}\}",
        _enclosed(r"\{\{-? ?/\*", r"\*/ ?-?\}\}"),
        _enclosed(r"\{\{!--", r"--\}\}"),
        _enclosed(r"\{#[\s-]", r"#\}"),
        r"\{#[^{}#\n]++#\}",
        _enclosed("<%", "%>"),
        _enclosed("<#--", "-->"),
        r"</?[#@][a-z][\w.]*+(?=[\s/>])(?:\([^()\n]*+\)|[^<>\n])*+>",
        r"\$\{[^{}\n<>&]*+[<>&][^{}\n]*+\}",  # without those signs it is a placeholder, which may stay in the text
        _enclosed(r"<\?(?:php\b|=)", r"\?>"),
        _tag(r"\{\{", r"\}\}"),
        _tag(r"\{%", r"%\}"),
    )
)

_PARTS = re.compile(r"(\{\{[<%]|\{\{\{?|\{%|<%=?|<\?=?|<)?[-~\s]*+([#/^]?)\s*+([\w/-]*+)")
_CONTROLS = re.compile(r"if|unless|el(?:se|s?if)|for|case|when|range|with|end\w*|define|block|php")


def names_closed_in(tags: Iterable[str]) -> set[str]:
    return {name.removeprefix("end") for _, sign, name in map(_parts, tags) if sign == "/" or name.startswith("end")}


def template_mark(tag: str, value: object, closed: set[str]) -> Mark:
    """A variable moves with its sentence. A condition, or half of a pair, stays in its order."""
    opening, sign, name = _parts(tag)
    ordered = bool(sign or _CONTROLS.fullmatch(name)) or name in closed or opening == "<%"
    return Mark(value, ordered=ordered, is_word=not ordered and opening in ("{{", "{{{", "<%=", "<?="))


def _parts(tag: str) -> tuple[str, ...]:
    found = _PARTS.match(tag)
    assert found, "every part is optional"
    return found.groups("")
