"""A job's text on its way to a page, and back from a form."""

import unicodedata
from typing import NamedTuple

import regex
from markupsafe import Markup, escape

from streams.core.text.repair import repair
from streams.ledger.records import Entry

SHOWN_CHARS = 20_000

_NUL = "␀"  # as the ledger stores it
_JOINING_SCRIPTS = (
    "Arabic Syriac Mongolian Nko Devanagari Bengali Gurmukhi Gujarati Oriya Tamil Telugu Kannada Malayalam Sinhala "
    "Myanmar Khmer"
)
_JOINS = r"[[\p{L}\p{M}]&&[" + "".join(rf"\p{{sc={name}}}" for name in _JOINING_SCRIPTS.split()) + "]]"
# Invisible characters that are part of a word's or an emoji's spelling, where they stand.
_SPELLING = (
    rf"(?<=[\p{{L}}\p{{M}}\p{{N}}])[\u200c\u200d](?={_JOINS})",  # as in Persian, also after a Latin word or a number
    r"(?<=\u0647)\u200d",  # keeps the joined shape of a lone heh, as in the abbreviation of a Persian date's era
    r"(?<=\p{ccc=Virama})[\u200c\u200d]",  # may end a word in the scripts of India
    r"(?<=\p{Extended_Pictographic}[\ufe0f\p{Emoji_Modifier}]?)\u200d(?=\p{Extended_Pictographic})",
    r"(?<=\p{Extended_Pictographic})[\ufe0e\ufe0f]|(?<=[0-9#*])\ufe0f(?=\u20e3)",
    r"(?<=\U0001f3f4)[\U000e0030-\U000e007a]{3,7}\U000e007f",  # a region's flag
    r"(?<=\p{Han})[\ufe00-\ufe02\U000e0100-\U000e01ef]|(?<=[\p{Mongolian}&&\p{L}])[\u180b-\u180f]",
)
_UNSEEN = regex.compile(
    rf"(?V1)(?=[[\p{{Cc}}\p{{Cf}}\p{{Cs}}\p{{Z}}\p{{Default_Ignorable_Code_Point}}{_NUL}]--[ ]])"
    rf"(?:(?P<spelling>{'|'.join(_SPELLING)})|(?s:.))"
)
_PASTED_AROUND = " \t\r\n\xa0\u202f\u3000\u200b\u200e\u200f\u202a\u202b\u202c\ufeff"
_SHORT = {
    "\t": "TAB",
    "\r": "CR",
    "\xa0": "NBSP",
    "\xad": "SHY",
    "\ufeff": "BOM",
    _NUL: "NUL",
    **dict(zip("\u200b\u200c\u200d\u200e\u200f", ("ZWSP", "ZWNJ", "ZWJ", "LRM", "RLM"), strict=True)),
    **dict(zip("\u202a\u202b\u202c\u202d\u202e", ("LRE", "RLE", "PDF", "LRO", "RLO"), strict=True)),
}


class Texts(NamedTuple):
    repaired: str  # of the part that is shown
    repairs: tuple[str, ...]
    editable: str


def texts_of(entry: Entry) -> Texts:
    """A long text is offered for editing as it came: repairing all of it on every refresh would be slow."""
    source = (entry.source_text or "").replace(_NUL, "\0")
    repaired, repairs = repair(source[:SHOWN_CHARS])
    return Texts(repaired, repairs, source.replace("\0", "") if source[SHOWN_CHARS:] else repaired)


def reveal(value: object) -> Markup:
    """Escaped, with a badge in place of each invisible character. So none can reorder or hide the text around it."""
    return Markup(_UNSEEN.sub(_badge, str(escape("" if value is None else value))))


def _badge(found: regex.Match[str]) -> str:
    character = found[0]
    if found["spelling"]:
        return character
    if character == "\n":
        return '<span class="line-end"></span>\n'
    code = f"U+{0 if character == _NUL else ord(character):04X}"
    name = "NULL" if character == _NUL else unicodedata.name(character, "")
    return f'<abbr class="unseen" dir="ltr" title="{code} {name}">{_SHORT.get(character, code)}</abbr>'


def trimmed(typed: str) -> str:
    """Without the spaces and invisible marks that come along when something is copied."""
    return typed.strip(_PASTED_AROUND)


def with_original_line_ends(entry: Entry, text: str) -> str:
    """A browser sends every line end as CRLF. They go back to the kind that the job's text has."""
    return text if "\r\n" in (entry.source_text or "") else text.replace("\r\n", "\n")


def corrected(entry: Entry, text: str) -> str | None:
    """None if the person changed nothing, so that the job keeps its keys and what it has paid for."""
    lines = regex.compile(r"\r\n?|\n").split
    return None if lines(text) == lines(texts_of(entry).editable) else with_original_line_ends(entry, text)
