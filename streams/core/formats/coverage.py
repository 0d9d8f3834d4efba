"""What a reader sees of HTML or Markdown, and which of it the parser did not send.

This is the second reading that streams.core.left_out asks for, so it uses none of the parsers' patterns. It blanks
what is known to be kept on purpose, and takes all that remains for text. Blanking keeps every offset.
"""

import html
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import regex

from streams.core.left_out import LeftOut, Passage, named, text_of, unaccounted
from streams.core.text.markup import Tag, attributes, is_untranslatable, pair_up, prose_attributes, tags_in

LETTER = r"[^\W\d_]"
# Two words that start as a sentence does, four of any kind, or a script without spaces.
PHRASE = re.compile(
    rf"^\W{{0,3}}(?![a-z]){LETTER}[\w'’]*+[,:]? [\[*`]*+{LETTER}{{2}}|(?<!\S)(?:{LETTER}++,? ){{3}}{LETTER}{{2}}"
    r"|[\u0e00-\u0eff\u3040-\ud7af]{2}"
)
FOR_PEOPLE = r"(?:title|label|alt|caption|tip|text|placeholder|description|message|confirm|summary|heading)"
_LABEL = re.compile(rf"(?i:{FOR_PEOPLE}\s?[=:]\s?|trans(?:late)? |_\(|gettext\()$")
# Before a string that a template compares with, or looks for.
_TEST = re.compile(r"(?:[=!]=|\b(?:contains|when|in|is)|\b(?:eq|ne) \S++|\b(?:replace|remove|split)\w*+ ?[:(])\s*+$")
_PRINTS = re.compile(r"(?:\becho|\bprint|<\?=|_e\(|__\()\s*+$")  # before a string of PHP
# Attributes that hold the code of a framework, or names for statistics.
_FOR_PROGRAMS = re.compile(r"[vx]-|.*:|data-(?:ga|gtm|event|track|analytics|test)|.*context$")
_QUOTED = re.compile(r""""([^"]*+)"|(?<!\w)'([^'\n]*+)'(?!\w)|`([^`]*+)`""")


def between(start: str, end: str) -> str:
    return rf"{start}(?:(?!{start}|{end})(?s:.))*+{end}"


_OF_CODE = r"(?:highlight|code|codeblock|code-block|code-toggle|comment|mermaid|plantuml|katex|math|latex)(?![\w-])"
TEMPLATE_CODE = "|".join(
    (
        between(rf"\{{[{{%][<%-]? *+{_OF_CODE}", rf"\{{[{{%][<%-]? *+(?:/ *+|end){_OF_CODE}[^{{}}]*+\}}"),
        between(r"\{\{?[-<%]? ?/\*", r"\*/ ?[->%]?\}"),
        between(r"\{::comment", r"\{:/\w*+\}"),
        between(r"\{%-? *+(?:schema|javascript|style(?:sheet)?)\b", r"\{%-? *+end(?:schema|javascript|style)[^{}]*+\}"),
        between(r"\{\{< *+tab [^{}]*?\b(?:code)?lang=", r"/ *+tab *+>\}\}"),
        between(r"<CodeBlock\b", "</CodeBlock>"),
        r"\{#[^{}#\n]++#\}",
        between("<#--", "-->"),
        r"</?[#@][a-z](?:\([^()\n]*+\)|[^<>\n])*+>",
        r"\$\{[^{}\n]*+\}",
        between(r"\{\{!", r"\}\}"),
        between(r"\{#[\s-]", r"#\}"),
    )
)
_PHP = between(r"<\?(?:php|=)", r"\?>")
TEMPLATE_TAG = "|".join((between(r"\{\{", r"\}\}"), between(r"\{%", r"%\}"), between("<%", "%>"), _PHP))
_TEMPLATES = re.compile(rf"{TEMPLATE_CODE}|(?P<arguments>{TEMPLATE_TAG})")
_FOR_OUTLOOK = re.compile(r"<!--\[if [^\]<>]*?mso[^\]<>]*+\]>")
# A tag that is spelled too loosely for `tags_in`, such as one with a stray quote.
_LOOSE_TAG = re.compile(r"</?[A-Za-z](?:=>|[^<>])*+>")
_SYMBOL = regex.compile(r"[\p{So}\p{Sc}\p{Nl}]")  # such as ™, which would be compared as two letters


class Sent(NamedTuple):
    """The blocks that a parser made of the source between two offsets."""

    start: int
    end: int
    blocks: list[str]


def blank(text: str) -> str:
    return "\n".join(" " * len(line) for line in text.split("\n"))


def blank_spans(text: str, spans: Iterable[tuple[int, int]]) -> str:
    parts, position = list[str](), 0
    for start, end in sorted(spans):
        if end > position:
            parts += text[position:start], blank(text[max(start, position) : end])
            position = end
    return "".join(parts) + text[position:]


def quoted_prose(syntax: str) -> str:
    """All is blanked but for the arguments that are words for a reader, as in `{% include tip text="Hello" %}`."""
    edges = [0]
    for found in _QUOTED.finditer(syntax):
        start, end = found.span(found.lastindex or 0)
        value, before = syntax[start:end], syntax[max(0, start - 40) : found.start()]
        if syntax.startswith("<?"):
            is_shown = _PRINTS.search(before) and (PHRASE.search(value) or value.istitle())
        else:
            is_shown = not _TEST.search(before) and (
                PHRASE.search(value) or (value[:1].isupper() and _LABEL.search(before))
            )
        if is_shown:
            edges += start, end
    return blank_spans(syntax, zip(edges[::2], [*edges[1::2], len(syntax)], strict=True))


def blank_kept(found: re.Match[str]) -> str:
    return quoted_prose(found[0]) if found["arguments"] else blank(found[0])


def _around_labels(text: str, tag: Tag, is_suggestion: bool) -> Iterator[tuple[int, int]]:
    position = tag.begin
    if tag.kind in ("open", "void") and tag.name not in ("link", "style") and "=" in text[tag.begin : tag.end]:
        found = attributes(text, tag)
        known = prose_attributes(tag, found)
        is_marked = bool(not known and tag.name != "textarea" and is_untranslatable(text, tag))
        types = {each.value for each in found if each.name == "type"}
        shows_value = is_suggestion or (tag.name == "input" and types <= {"text", "search"})
        for name, value, begin, end in [] if is_marked else found:
            is_label = re.search(f"{FOR_PEOPLE}$", name) and not _FOR_PROGRAMS.match(name)
            may_show = is_label and (PHRASE.search(value) or value.istitle())
            if (
                name in known
                or may_show
                or name == "srcdoc"
                or (shows_value and name == "value" and PHRASE.search(value))
            ):
                yield position, begin
                position = end
    yield position, tag.end


def without_tags(text: str) -> str:
    text = _FOR_OUTLOOK.sub(lambda found: blank(found[0]), text)
    tags, in_datalist = tags_in(text), False
    pairs, spans = pair_up(tags), list[tuple[int, int]]()
    kept_until: list[tuple[int, bool]] = []  # the open elements that say whether their content is kept
    for index, tag in enumerate(tags):
        if kept_until and kept_until[-1][1]:
            spans.append((tags[index - 1].end, tag.end))
        else:
            spans += _around_labels(text, tag, in_datalist)
        if tag.name == "datalist":
            in_datalist = tag.kind == "open"
        if kept_until and kept_until[-1][0] == index:
            kept_until.pop()
        if tag.kind != "open":
            continue
        # What a <textarea> holds is neither code nor translated.
        if tag.name in ("math", "xmp", "xml", "metadata") or (tag.name != "textarea" and is_untranslatable(text, tag)):
            kept_until.append((pairs.get(index, index + 1), True))
        elif index in pairs and re.search(r"""(?i)\stranslate=["']?yes""", text[tag.begin : tag.end]):
            kept_until.append((pairs[index], False))
    return _LOOSE_TAG.sub(lambda found: quoted_prose(found[0]), blank_spans(text, spans))


def visible_in_html(source: str) -> str:
    return without_tags(_TEMPLATES.sub(blank_kept, source))


def _as_read(line: str) -> str:
    return " ".join(word for word in _SYMBOL.sub("", html.unescape(line)).split() if any(map(str.isalnum, word)))


def not_sent(visible: str, sent: Iterable[Sent]) -> list[LeftOut]:
    """Each stretch is compared by itself, so that words found in one cannot make up for those lost in another."""
    sizes, position, line = Counter[str](), 0, 1
    for start, end, blocks in [*sent, Sent(len(visible), len(visible), [])]:
        for text, accounted in ((visible[position:start], []), (visible[start:end], blocks)):
            if text.strip():
                lines = enumerate(text.split("\n"), line)
                passages = [Passage(f"line {at}", _as_read(each)) for at, each in lines]
                for each in unaccounted(passages, map(text_of, accounted)) if accounted else named(passages):
                    sizes[each["place"]] += each["characters"]
            line += text.count("\n")
        position = end
    return [LeftOut(place=place, characters=characters) for place, characters in sizes.items()]
