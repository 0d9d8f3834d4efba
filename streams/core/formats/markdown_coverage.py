"""What a reader sees of Markdown, found without its parser: see coverage.py."""

import re
from collections.abc import Iterator

from streams.core.formats.coverage import (
    FOR_PEOPLE,
    LETTER,
    PHRASE,
    TEMPLATE_CODE,
    TEMPLATE_TAG,
    between,
    blank,
    blank_kept,
    without_tags,
)

_FRONT_MATTER = re.compile(
    r"\n*+(---|\+\+\+)[ \t]*+\n(?=\S)(?:.*+\n)*?(?:\1|\.\.\.)[ \t]*+$|\{\n(?: .*+\n)++\}(?=\n\s*+\S)", re.MULTILINE
)
_ENTRY = re.compile(r"""\s*+(?:- )?(?:(?P<key>[^\s:=]++(?: [^\s:=]++){0,2}) *+[:=](?!\S)\s*+["']*+)?""")
_QUOTES = re.compile(r" *+(?:> {0,3}(?=>)|> ?)++")
_BULLETS = re.compile(r" *+(?:(?:[-*+:]|[0-9]{1,9}[.)])(?: {1,4}(?! )| |$))*+")
_FENCE = re.compile(r"`{3,}+(?!.*`)|~{3,}+")
# A directive of MyST is fenced as code is, and holds prose unless it is one of these.
_PROSE_FENCE = re.compile(
    r"(`{3,}+|~{3,}+)\{(?!code|math|mermaid|eval|raw|toctree|include|literalinclude|image|auto|graphviz|test|doctest|csv"
    r"|ipython|jupyter|plot|bibliography|glue|(?:r|python|julia|bash|sh|sql|js|ojs|dot)\b)[a-z-]++\}(?: \S*[./]\S*$)?"
)
# Under such a line, indented lines may be the body of some construct.
_UNUSUAL_START = re.compile(r"""\[\^|[^\w\s#*`\[("'“|!=-]|[!=-]{2}.*\w""")
_CODE_SIGN = re.compile(r"[={}]|;$|\w\(|^\s*+(?:[$#<]|//|[\w-]++: )")
_OF_NO_WORDS = re.compile(
    r"<<< *+[@.]*+/.*|\[(?://|_|(?i:comment))\]: .*"  # an included file, a comment
    r"|\[(?!\^)[^\[\]]++\]: *+(?:<[^<>]*+>|(?:\{\{[^{}]*+\}\}|\S)*+)"  # a link's definition, up to its title
    r"|\*\[[^\[\]]++\]:|\[\[?_?(?i:toc)_?\]\]?$|\[![\w-]++\]|\[[xX]\]"
    r"|(?:[A-Za-z]|[ivx]++)[.)] |\([\w.:/-]++\)=$|-++8<-++ .*|:(?!alt|caption)[\w-]++:(?: [^A-Z]*+)?$"
    r"""|(?:!!!|\?\?\?\+?|===)(?:[\w +!-]*+(?="|$)| ?[\w-]++)"""
    r"|(?::{3,}+|/{3,}+) *+(?:\{[^{}]*+\}.*|html *+\|.*|\S++(?<!\])|[\w-]*+)"
)
_SCRIPT = re.compile(r"""import\s(?:[{*"']|.*\sfrom\s+["'])|export (?:const|default|function|let)\b""")
_BRACES = r"\{(?:[^{}]|\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*+\})*+\})*+\})*+\}"
_KEPT = re.compile(
    "|".join(
        (
            r"\\[\\`$]|^ *+-++8<-++$(?:\n.++)*?\n *+-++8<-++$",
            r"(?:\{[\w:-]++\})?(?<!`)(?P<ticks>`{1,9}+)(?!`)"  # code, which ends with its paragraph
            r"(?:(?!\n[ \t]*+(?:\n|[-*+] |#|\|))(?s:.)){1,2000}?(?<!`)(?P=ticks)(?!`)",
            TEMPLATE_CODE,
            r"\{(?:new |\w++\.)[\w.]++\([^{}\n]*+\}",  # a call in MDX
            rf"""(?P<arguments>{TEMPLATE_TAG}|={_BRACES}|\{{ ?(?:[:.#]|[\w-]++=)[^{{}}]*+\}})""",
            r"(?P<formula>\$\$[^$]++\$\$|\$[^$\n]++\$|" + between(r"\\[\[(]", r"\\[\])]") + ")",
            r"\\begin\{(?P<environment>\w++\*?)\}(?s:.){0,5000}?\\end\{(?P=environment)\}",
            r"\]\(\s*+(?:<[^<>\n]*+>|(?:\{[{%][^{}]*+\}|[^\s()]|\([^\s()]*+\))*+)",  # up to a link's title
            r"\[[^\s\[\]]++\]\[\]|\]\[[^\[\]]*+\](?![(\[])|\[\^[^\s\[\]]++\]|\[\[[^\[\]|\n]++(?:\||\]\])",
            r"<[\w.+-]++[:@][^\s<>=]*+(?:=[^\s<>]*+)?>|\b(?:[a-z]{2,9}://|www\.)[^\s<>\"'`{\u0e00-\uffff]++",
            r"(?<![\w.+-])[\w.+-]++@[\w-]++\.[\w.-]++|:[a-z0-9_+-]++:|(?<!\{)\+\+[\w+-]{1,60}\+\+|\*\|\w[\w:]*+\|\*",
        )
    ),
    re.MULTILINE,
)
_TEX = re.compile(r"\\(?!text|mbox)[A-Za-z]++(?:\{[^{}]*+\})?")
_WORDS = re.compile(rf"(?<!\w){LETTER}{{2,}}+,? {LETTER}{{2,}}+,? {LETTER}{{3}}")


def _front_matter(text: str) -> Iterator[str]:
    """Its values are settings, but for titles and sentences."""
    for line in text.split("\n"):
        found = _ENTRY.match(line)
        assert found, "every part is optional"
        value, key = line[found.end() :].partition(" #")[0], found["key"] or ""
        is_label = re.search(f"(?i){FOR_PEOPLE}$", key) and value[:1].isupper()
        is_prose = is_label or (PHRASE.search(value) and len(value.split()) > 3)
        is_shown = is_prose and line.lstrip()[0] != "#" and value[0] != "["
        yield (blank(found[0]) + value * bool(is_shown)).ljust(len(line))


def _lines(text: str) -> Iterator[tuple[str, bool]]:
    """Each line without its code and marks, and whether it may be code after all, by its indent or its fence."""
    fence, fence_margin, fence_depth, in_script = "", 0, 0, False
    # The lines that later ones may be indented under: their indent, their content's, and whether they are unusual.
    above: list[tuple[int, int, bool]] = []
    directives: list[str] = []  # the marks of those that are open
    depth, after_text = 0, False  # a line after one of text goes on with it, however far it is indented
    for line in text.split("\n"):
        rest, goes_on, after_text = line.expandtabs(4).rstrip(), after_text, False
        quotes = _QUOTES.match(rest) if fence_depth or not fence else None
        if quotes and not depth and len(rest) - len(rest.lstrip()) >= (above[-1][1] if above else 0) + 4:
            quotes = None
        if depth != (depth := quotes[0].count(">") if quotes else 0) and not fence:
            above = []
        rest = rest[quotes.end() :] if quotes else rest
        indent = len(rest) - len(body := rest.lstrip(" "))
        if fence and depth >= fence_depth and (not body or indent >= fence_margin):
            fence = "" if body.startswith(fence) and not body.strip(fence[0]) else fence
            yield blank(line), False
            continue
        fence, fence_depth, in_script = "", 0, bool(body) and (in_script or bool(_SCRIPT.match(rest)))
        if in_script or not body:
            yield blank(line), False
            continue
        while above and above[-1][0] >= indent:
            above.pop()
        _, margin, doubtful = above[-1] if above else (0, 0, False)
        start = found.end() if (found := _BULLETS.match(rest)) else 0
        content = rest[start:].lstrip("> ")
        if directives and content == directives[-1]:
            directives.pop()
            yield blank(line), False
        elif prose := _PROSE_FENCE.match(content):
            directives.append(prose[1])
            yield line.replace(prose[0], blank(prose[0]), 1), False
        elif (opening := _FENCE.match(content)) and (doubtful or goes_on or indent < margin + 4):
            fence, fence_depth = opening[0], depth
            fence_margin = start if start > indent else 0 if doubtful or indent < margin else margin
            yield blank(line), False
        elif (indent >= margin + 4 and not goes_on) or rest[start:].startswith("   "):
            yield blank(line), False
        else:
            syntax = _OF_NO_WORDS.match(content)
            at = line.find(syntax[0]) if syntax else -1
            if syntax and at >= 0:
                line = line[:at] + blank(syntax[0]) + line[at + syntax.end() :]
            after_text = (
                (not syntax or syntax[0].endswith(" ")) and not content.startswith("#") and bool(content.strip("-=*_ "))
            )
            yield line, bool(directives) or (doubtful and indent >= margin)
        if not fence and indent < margin + 4:
            unusual = bool(_UNUSUAL_START.match(content))
            above.append((indent, start + 4 if unusual else start if start > indent else margin, unusual or doubtful))
        elif fence and start > indent:
            above.append((indent, start, doubtful))


def _blank_kept(found: re.Match[str]) -> str:
    is_prose = found["formula"] and _WORDS.search(_TEX.sub("?", found[0])) and "\\" not in found[0][2:-2]
    return found[0] if is_prose else blank_kept(found)


def visible_in_markdown(source: str) -> str:
    front = found[0] if (found := _FRONT_MATTER.match(source)) and re.search(r"\S ?[:=]\s", found[0]) else ""
    lines = list(_lines(source[len(front) :]))
    text = "\n".join(_front_matter(front)) + "\n".join(line for line, _ in lines)
    shown = without_tags(_KEPT.sub(_blank_kept, text)).split("\n")
    for at, (line, doubtful) in enumerate(lines, front.count("\n")):
        if doubtful and (_CODE_SIGN.search(line) or not (PHRASE.search(line.strip()) or line.strip().istitle())):
            shown[at] = blank(shown[at])
    return "\n".join(shown)
