"""The settings at the top of a page. Sites show its title and description, so those are translated in place."""

import json
import re
from collections.abc import Iterator, Mapping

from streams.core.formats.inline import Mark, Paragraph
from streams.core.formats.templates import TEMPLATE

_FRONT_MATTER = re.compile(
    r"""\n*+\+\+\+[ \t]*+\n (?:.*+\n)*? \+\+\+[ \t]*+(?:\n|$)
      | \{\n (?:\ .*+\n)++ \}\n (?=\s*+\S)
      # Slides and letters may start with a rule too, so each line must look like YAML.
      | \n*+---[ \t]*+\n (?=\S) (?:\#.*+\n|\n)*+ (?=[^\s:]++(?:\ [^\s:]++)?\ ?:\s|\{)
        (?: (?: [^\s:]++(?:\ [^\s:]++){0,2}\ *+:(?=\s) | [ \t\#\]{}] | -(?=\s) | (?=\n) ) .*+\n )*+
        (?:---|\.\.\.)[ \t]*+(?:\n|$)""",
    re.VERBOSE,
)
_SHOWN = (
    r"(?i:(?:link|sub|nav|menu|short|seo|meta|page)?[_-]?(?:title|description)|summary|excerpt|lead|tagline"
    r"|about|abstract|intro|heading|caption|alt|(?:sidebar|pagination)_label)"
    r"""|^(?:grand_)?parent(?=:[ ]*+["']?[A-Z])"""  # the title of another page, which it must go on matching
    r"""|(?:text|details)(?=:[ ]*+["']?[^\x00-@\[-\x7f])"""  # unless it starts as a setting does, in lower case
)
_QUOTED = r"""(?P<double>"(?:[^"\\]|\\.)*+"(?!"))|'(?P<single>(?:[^']|'')*+)'"""
_FURTHER_LINE = r"\n++(?P=margin)(?(dash)\ \ )\ "
_YAML_VALUE = re.compile(
    rf"""^(?P<margin>\ *+)(?P<dash>-\ )?(?:{_SHOWN})\ *+:(?:\ *+{_FURTHER_LINE}|\ )\ *+
         (?P<value> {_QUOTED}
                  | (?P<style>[>|])[+-]?\ *+ (?P<lines>(?:{_FURTHER_LINE}.*+)++)
                  | (?!(?:null|true|false)$|-\s)
                    (?P<plain>[^\s"'\[{{&*!|>\#](?:(?!\ \#|:\s).|{_FURTHER_LINE}(?!\ *+\#))*+) (?!:) )""",
    re.VERBOSE | re.MULTILINE,
)
_TOML_OR_JSON_VALUE = re.compile(rf"^ *+\"?(?:{_SHOWN})\"? *+[=:] *+(?P<value>{_QUOTED})", re.MULTILINE)
_NOT_PROSE = re.compile(rf"({TEMPLATE}|`[^`]++`|</?[A-Za-z][^<>]*+>|(?<=\])\([^\s()]*+\)|\n++)")
_NEEDS_NO_QUOTES = re.compile(r"(?!(?i:null|true|false|yes|no|on|off|y|n)$)[^\W\d_](?:[^:#\n]|:(?=\S))*+")


def front_matter_of(text: str) -> str:
    return found[0] if (found := _FRONT_MATTER.match(text)) else ""


class Value:
    def __init__(self, found: re.Match[str], text: str) -> None:
        self._was_plain = found.groupdict().get("plain") is not None
        self.start = found.start("value")
        self.end = self.start + len(found["value"].rstrip())
        parts = enumerate(_NOT_PROSE.split(text))
        self.paragraph = Paragraph(
            [Mark(part, breaks="\n" in part, is_word=part[0] in "`{") if at % 2 else part for at, part in parts]
        )

    def render(self, translations: Mapping[str, str]) -> str:
        nodes = self.paragraph.translated(translations)
        text = "".join(re.sub(r"\s*\n\s*", " ", node) if isinstance(node, str) else node.value for node in nodes)
        if self._was_plain and text.isprintable() and _NEEDS_NO_QUOTES.fullmatch(text):
            return text
        # A JSON string is one in YAML and TOML too, once these characters are escaped.
        spelled = json.dumps(text, ensure_ascii=False)
        return re.sub("[\x7f-\x9f\u2028\u2029\ufffe\uffff]", lambda found: f"\\u{ord(found[0]):04x}", spelled)


def _text(found: re.Match[str]) -> str:
    groups = found.groupdict()
    if groups.get("style") == "|":
        return "\n".join(line.strip() for line in found["lines"].strip().split("\n"))
    written = groups["double"] or groups.get("lines") or groups.get("plain") or found["single"].replace("''", "'")
    folded = "\n".join(" ".join(part.split()) for part in written.strip().split("\n\n"))
    try:
        return str(json.loads(folded, strict=False)) if groups["double"] else folded
    except ValueError:  # an escape that only YAML has. The value is named as left out
        return ""


def shown_values(front: str) -> Iterator[Value]:
    is_yaml = front.lstrip().startswith("---")
    for found in (_YAML_VALUE if is_yaml else _TOML_OR_JSON_VALUE).finditer(front):
        if (value := Value(found, _text(found))).paragraph.block:
            yield value
