"""HTML. Only text is replaced: every tag, comment and script keeps the spelling that it had."""

import html
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace

from streams.core.calls import Format
from streams.core.formats.coverage import Sent, not_sent, visible_in_html
from streams.core.formats.html_tokens import Token, element_ends, text_tokens, tokens_of
from streams.core.formats.inline import MAX_DEPTH, Mark, Node, Paragraph, plain, right_to_left
from streams.core.formats.templates import names_closed_in, template_mark
from streams.core.left_out import LeftOut
from streams.core.text.markup import Tag, prose_attributes

_INLINE = (
    "a abbr acronym b bdi bdo big cite data del dfn em font i ins mark nobr q s small span strike strong sub sup time u"
)
_IN_TEXT = "br code img input kbd math samp svg tt var wbr"
_VERBATIM = "code kbd math pre samp svg tt var xml"  # Office writes its settings in <xml>
INLINE, IN_TEXT, VERBATIM = (frozenset(names.split()) for names in (_INLINE, _IN_TEXT, _VERBATIM))
_SPACE = re.compile(r"[ \t\r\n\f]+")
_MEANT_SPACE = re.compile(r"([ \t\r\n\f]{2,}|[\t\r\n\f])")
_PRESERVES = re.compile(r"white-space(?:-collapse)?\s*+:\s*+(?:pre|break-spaces)", re.IGNORECASE)
_PRESERVING_CLASS = re.compile(r"(?:whitespace|text|ws)-(?:pre|break-spaces)(?:-|$)|pre-?(?:wrap|line)")


def _element_end(tokens: list[Token], ends: dict[int, int], index: int) -> int:
    """One with no closing tag, such as <p> or <li>, ends with its paragraph."""
    if index in ends or not tokens[index].opens:
        return ends.get(index, index)
    while index + 1 < len(tokens) and _in_paragraph(tokens[index + 1]):
        index += 1
    return index


def _in_paragraph(token: Token) -> bool:
    return not token.name or token.name in INLINE or token.name in IN_TEXT


def _is_kept(token: Token) -> bool:
    marked = (token.get("translate") or "").lower() == "no" or "notranslate" in (token.get("class") or "").split()
    # On <html> and <body> the mark is aimed at browsers, and whoever submitted the page wants it translated.
    return token.name in VERBATIM or (marked and token.name not in ("html", "body"))


def _fold_kept(tokens: list[Token]) -> Iterator[Token]:
    """Make one token of each element that is not to be translated, or of its parts around `translate="yes"`."""
    ends, index = element_ends(tokens), 0
    resumes: dict[int, int] = {}  # where a kept element goes on, and where it ends
    while index < len(tokens):
        token, first = tokens[index], index
        if index in resumes or (not token.closes and _is_kept(token)):
            end = resumes.get(index) or _element_end(tokens, ends, index)
            while index < end:
                index += 1
                if index in ends and ends[index] < end and (tokens[index].get("translate") or "").lower() == "yes":
                    resumes[ends[index]] = end
                    break
            name = "code" if token.name in INLINE else token.name
            raw = "".join(part.raw for part in tokens[first : index + 1])
            token = replace(token, name=name, raw=raw, opens=False, closes=False)
        yield token
        index += 1


def _preserving_selectors(tokens: list[Token]) -> set[str]:
    """The tags, `.classes` and `#ids` whose space the page's style sheets show as it is typed.

    Only the last name of a selector is looked at, since a line break that is kept needlessly does not show.
    """
    sheets = "".join(token.raw for token in tokens if token.name == "style")
    rules = (rule.rpartition("{") for rule in sheets.split("}"))
    selectors = (each for before, _, body in rules if _PRESERVES.search(body) for each in before.split(","))
    names = (re.findall(r"(?<![\w:-])[\w-]++|[.#][\w-]++", each.partition("[")[0]) for each in selectors)
    return {each[-1].lower() for each in names if each}


def _keep_meant_space(tokens: list[Token]) -> Iterator[Token]:
    """Where space shows as it is typed, each line break and each gap becomes a token, like <br>."""
    selectors, ends, until = _preserving_selectors(tokens), element_ends(tokens), -1
    for index, token in enumerate(tokens):
        if token.opens and (index > until or index in ends):
            classes = (token.get("class") or "").lower().split()
            names = {token.name, f"#{token.get('id')}".lower(), *(f".{name}" for name in classes)}
            styled = _PRESERVES.search(token.get("style") or "") or any(map(_PRESERVING_CLASS.match, classes))
            if styled or names & selectors:
                until = max(until, _element_end(tokens, ends, index))
        if token.text is None or index > until:
            yield token
            continue
        for at, raw in enumerate(_MEANT_SPACE.split(token.raw)):
            yield Token(raw, text=None if at % 2 else html.unescape(raw))


def _nest(tokens: list[Token]) -> list[Node]:
    """Pair the tags of one paragraph. A tag without a partner stays where it is."""
    nodes: list[Node] = []
    opened: list[tuple[Token, int]] = []
    closed = names_closed_in(token.raw for token in tokens if token.is_template)
    for token in tokens:
        if token.text is not None:
            nodes.append(_SPACE.sub(" ", token.text))
        elif token.is_template:
            nodes.append(template_mark(token.raw, (token,), closed))
        elif token.closes and opened and opened[-1][0].name == token.name:
            opening, at = opened.pop()
            nodes[at:] = [Mark((opening, token), nodes[at + 1 :])]
        else:
            if token.opens and token.name in INLINE and len(opened) < MAX_DEPTH:
                opened.append((token, len(nodes)))
            breaks = token.name == "br" or token.raw.isspace()
            nodes.append(Mark((token,), breaks=breaks, ordered=token.name in INLINE or token.raw.isspace()))
    return nodes


class _Label:
    """An attribute that a reader sees or hears."""

    def __init__(self, token: Token, name: str, spelled: str) -> None:
        self._token, self._name = token, name
        parts = text_tokens(spelled[1:-1] if spelled[0] in "\"'" else spelled)
        self._quote = "'" if spelled[0] == "'" and len(parts) > 1 else '"'  # a template's tag may hold the other
        closed = names_closed_in(part.raw for part in parts if part.is_template)
        self.paragraph = Paragraph(
            [template_mark(part.raw, part.raw, closed) if part.text is None else part.text for part in parts]
        )

    def translate(self, translations: Mapping[str, str]) -> None:
        nodes = self.paragraph.translated(translations)
        value = "".join(html.escape(node) if isinstance(node, str) else node.value for node in nodes)
        self._token.set(self._name, self._quote + value + self._quote)


def _labels(token: Token) -> Iterator[_Label]:
    if not token.attributes or token.name in ("link", "style"):  # their titles name sets of styles
        return
    names = prose_attributes(Tag(0, 0, "open", token.name), token.attributes)
    for name, value, begin, end in token.attributes:
        if name in names and value and token.raw[begin] != "{":
            names.remove(name)  # a browser reads only the first
            if (label := _Label(token, name, token.raw[begin:end])).paragraph.block:
                yield label


class Page:
    format: Format = "html"

    def __init__(self, source: str) -> None:
        self._source = source
        self.tokens = tokens = list(_keep_meant_space(list(_fold_kept(list(tokens_of(source))))))
        self.shape: object = Counter((token.name, token.closes) for token in tokens if token.name not in ("", "meta"))
        self._runs: list[list[Token]] = [[]]
        for token in tokens:
            if _in_paragraph(token):
                self._runs[-1].append(token)
            else:
                self._runs += [[token], []]
        self._paragraphs = [Paragraph(_nest(run)) for run in self._runs]
        self._labels: list[_Label] = []
        self._sent: list[Sent] = []
        end = 0
        for run, paragraph in zip(self._runs, self._paragraphs, strict=True):
            labels = [label for token in run for label in _labels(token)]
            self._labels += labels
            start, end = end, end + sum(len(token.raw) for token in run)
            if blocks := [each.block for each in (paragraph, *(label.paragraph for label in labels)) if each.block]:
                self._sent.append(Sent(start, end, blocks))
        every = [*self._paragraphs, *(label.paragraph for label in self._labels)]
        self.blocks = [paragraph.block for paragraph in every if paragraph.block]

    def left_out(self) -> list[LeftOut]:
        return not_sent(visible_in_html(self._source), self._sent)

    def first(self, name: str) -> Token | None:
        return next((token for token in self.tokens if token.name == name), None)

    def render(self, translations: Mapping[str, str], language: str = "") -> str:
        for label in self._labels:
            label.translate(translations)
        translated = [paragraph.translated(translations) for paragraph in self._paragraphs]
        if root := self.first("html"):
            for name in ("lang", "xml:lang"):
                if language and (was := root.get(name)) is not None and len(text_tokens(was)) == 1:
                    root.set(name, f'"{html.escape(language)}"')
            rtl = right_to_left("".join(map(plain, translated)))
            if rtl != (root.get("dir") == "rtl"):
                root.set("dir", '"rtl"' if rtl else '"ltr"')
        return "".join(
            _write(nodes, run) if paragraph.block else "".join(token.raw for token in run)
            for run, paragraph, nodes in zip(self._runs, self._paragraphs, translated, strict=True)
        )


def _markup(nodes: list[Node]) -> str:
    return "".join(
        html.escape(node, quote=False).replace("\xa0", "&nbsp;")
        if isinstance(node, str)
        else node.value[0].raw + _markup(node.children or []) + "".join(token.raw for token in node.value[1:])
        for node in nodes
    )


def _write(nodes: list[Node], run: list[Token]) -> str:
    """The paragraph, with the indentation that it had."""
    raw, blank = "".join(token.raw for token in run), " \t\r\n\f"
    return raw.removesuffix(raw.lstrip(blank)) + _markup(nodes).strip(blank) + raw.removeprefix(raw.rstrip(blank))
