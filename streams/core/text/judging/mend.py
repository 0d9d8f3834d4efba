"""Put right what a provider did to the syntax of a text, where only one repair can be meant. The checks come after."""

import re
from itertools import pairwise

from streams.core.calls import Format
from streams.core.text.judging.garbled import without_escapes
from streams.core.text.judging.tag_changes import identity
from streams.core.text.markup import tags_in
from streams.core.text.protection.mask import Masked

_ESCAPED_BRACKET = re.compile("&(?:lt|LT|#0*60|#[xX]0*3[cC]);")

_LINK_END = re.compile(r"\](?:\(([^\s()]++)[ )]|\[([^\[\]]++)\])")
_LOOSE_LINK_END = re.compile(r"\] ?(?:[(（] ?([^\s()（）]{1,2000}+)(?: ?[)）]|(?= \"))|\[ ?([^\[\]]{1,100}?) ?\])")

_BRACED = r"\{[^{}]*+\}"
_BEFORE_SYNTAX = re.compile("'[{}#]")
_ELISION = re.compile(rf"(?<=[\w}}])'(?=({_BRACED}|[{{}}#].?))")
_QUOTATION = re.compile(rf"(?<![\w'}}])'(?=({_BRACED}))([^']*+)('(?![\w'])|)")
_WITHIN_WORD = re.compile(r"(?<=[\w}])'(?=\w)")
_ICU_ARGUMENT = re.compile(r"\{\w*(?:\}|, ?\w)")
_TOKEN_OR_HASH = re.compile(r"\{#?[0-9]+\}|#+")
_OPENS = re.compile(r"\{\s*\w+\s*,\s*(plural|selectordinal|select)\s*,")


def mend(source: str, answer: str, masked: Masked, format: Format) -> str:
    """`source` is the segment of `masked` that was sent."""
    if format == "text":
        answer = without_escapes(source, answer)
    if "<" in answer and "&" in source:
        answer = _escape_again(source, answer)
    if "]" in source:
        answer = _close_up_links(source, answer)
    if "'" in answer and "{" in source:
        answer = _curl_apostrophes(source, answer, masked)
    if masked.icu and masked.originals and "#" in answer:
        answer = _quote_hashes(answer, masked.originals)
    return answer


def _escape_again(source: str, answer: str) -> str:
    """LibreTranslate decodes entities, which turns `&lt;img` into a tag."""
    decoded = len(_ESCAPED_BRACKET.findall(source)) - len(_ESCAPED_BRACKET.findall(answer))
    if decoded <= 0:
        return answer
    known = {identity(source, tag) for tag in tags_in(source)}
    edges = [0, *(at for tag in tags_in(answer) if identity(answer, tag) in known for at in tag[:2]), len(answer)]
    pieces = [answer[begin:end] for begin, end in pairwise(edges)]
    if not 0 < sum(piece.count("<") for piece in pieces[::2]) <= decoded:
        return answer
    closing = "&gt;" if "&gt;" in source else ">"
    pieces[::2] = [piece.replace("<", "&lt;").replace(">", closing) for piece in pieces[::2]]
    return "".join(pieces)


def _close_up_links(source: str, answer: str) -> str:
    """Engines write a Markdown link as `[text] (target)`, or with the brackets of Chinese and Japanese."""
    targets = set(_LINK_END.findall(source))

    def closed_up(found: re.Match[str]) -> str:
        if found.groups("") not in targets or found[0] in loose:
            return found[0]
        return f"][{found[2]}]" if found[2] else f"]({found[1]}{')' if found[0][-1] in ')）' else ''}"

    loose = {found[0] for found in _LOOSE_LINK_END.finditer(source)}
    return _LOOSE_LINK_END.sub(closed_up, answer) if targets else answer


def _curl_apostrophes(source: str, answer: str, masked: Masked) -> str:
    """To ICU `d'{author}` has no argument. `d’{author}` is right there, and in every other syntax with braces."""

    def is_syntax(following: str) -> bool:
        original = masked.restore(following)
        return bool(_ICU_ARGUMENT.match(original)) or (masked.icu and original[0] in "{}#")

    def curled(found: re.Match[str]) -> str:
        return f"‘{found[2]}{'’' if found[3] else ''}" if is_syntax(found[1]) else found[0]

    if not _BEFORE_SYNTAX.search(source):
        if not masked.icu:
            answer = _QUOTATION.sub(curled, answer)
        answer = _ELISION.sub(lambda found: "’" if is_syntax(found[1]) else "'", answer)
    # Doubled apostrophes show Java's dialect, in which a single one starts a quotation wherever it stands.
    if "''" in source and not _WITHIN_WORD.search(source):
        answer = _WITHIN_WORD.sub("’", answer)
    return answer


def _quote_hashes(answer: str, originals: dict[str, str]) -> str:
    """In a branch of a plural # is the number. Those of the source are tokens, so any other is meant as a sign."""
    in_plural = [False]

    def quoted(found: re.Match[str]) -> str:
        if found[0][0] == "#":
            return f"'{found[0]}'" if in_plural[-1] else found[0]
        original = originals.get(found[0], "")
        if opens := _OPENS.match(original):
            in_plural.append(opens[1] != "select")
        elif "".join(original.split()) == "}}" and len(in_plural) > 1:
            in_plural.pop()
        return found[0]

    return _TOKEN_OR_HASH.sub(quoted, answer)
