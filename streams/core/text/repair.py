"""Undo damage to a text's encoding, and nothing else: spelling, quotes, entities and normal forms stay."""

import re
from collections.abc import Callable
from functools import cache

import regex

from streams.core.text.scripts import UNSPACED

_SURROGATE = re.compile("[\ud800-\udfff]")
_C0 = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]")
_C1 = re.compile("[\x80-\x9f]")

# The byte order mark and two noncharacters. Joiners, direction marks, soft hyphens and tag characters carry meaning,
# so the Cf category as a whole is never touched.
_INVISIBLE = re.compile("[\ufeff\ufffe\uffff]")
# Scripts written without spaces, where a zero width space is how a word ends. Elsewhere it is a stray.
_UNSPACED = regex.compile(UNSPACED)

_COMMON_PAGES = frozenset({"latin-1", "sloppy-windows-1252"})
_WINDOWS_1252 = "\x80-\xff" + bytes(range(0x80, 0xA0)).decode("cp1252", "ignore")
_WESTERN_WORD = re.compile(f"[!-~{_WINDOWS_1252}]+")
# Misread UTF-8 is at least two characters of some single-byte code page in a row.
_MAY_BE_MOJIBAKE = re.compile("[\x80-\u04ff\u2010-\u25ff\ufb01\ufb02]{2}|[\x80-\x9f]")
_ANY_SUSPECT = re.compile("[^\t\n\r -~]")


def repair(text: str) -> tuple[str, tuple[str, ...]]:
    """The repaired text, and the names of the repairs that changed it. Repairing the result changes nothing."""
    if (text.isascii() and text.isprintable()) or not _ANY_SUSPECT.search(text):
        return text, ()
    made: set[str] = set()
    before = None
    # One repair can uncover another, as with a byte order mark that was itself misread.
    while text != before:
        before = text
        for name, step in _STEPS:
            if (fixed := step(text)) != text:
                made.add(name)
                text = fixed
    return text, tuple(sorted(made))


def _surrogates(text: str) -> str:
    if not _SURROGATE.search(text):
        return text
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")


def _controls(text: str) -> str:
    # A vertical tab or form feed separates words, so dropping it would join them.
    return _C0.sub(lambda found: "\n" if found[0] in "\v\f" else "", text)


def _invisibles(text: str) -> str:
    if "\u200b" in text and not _UNSPACED.search(text):
        text = text.replace("\u200b", "")
    return _INVISIBLE.sub("", text)


def _mojibake(text: str) -> str:
    if not _MAY_BE_MOJIBAKE.search(text):
        return text
    looks_bad, decode = _ftfy()
    if not looks_bad(text):
        return text
    if (whole := decode(text)) != text:
        return whole
    # Sound and damaged text were joined. Only whole words are decoded: ftfy's own search within words turns the
    # Portuguese MAÇÃ” into MAÇÔ.
    decode_word = cache(decode)
    return _WESTERN_WORD.sub(lambda word: word[0] if word[0].isascii() else decode_word(word[0]), text)


@cache
def _ftfy() -> tuple[Callable[[str], bool], Callable[[str], str]]:
    # Imported on first use: it takes longer to load than the rest of the text code, and most texts never need it.
    import ftfy.badness

    exact = ftfy.TextFixerConfig(
        restore_byte_a0=False, replace_lossy_sequences=False, decode_inconsistent_utf8=False, fix_c1_controls=False
    )

    def decode(text: str) -> str:
        fixed, steps = ftfy.fix_encoding_and_explain(text, exact)
        pages = {page for action, page in steps or () if action == "encode"}
        # Under a rarer code page, one or two characters decode by chance: in Mac Roman the German »Ü is an Ȇ.
        return fixed if pages <= _COMMON_PAGES or sum(not each.isascii() for each in fixed) >= 3 else text

    return ftfy.badness.is_bad, decode


# C1 controls go last, because they are often half of a misread character.
_STEPS: tuple[tuple[str, Callable[[str], str]], ...] = (
    ("lone_surrogates", _surrogates),
    ("control_characters", _controls),
    ("invisible_characters", _invisibles),
    ("mojibake", _mojibake),
    ("control_characters", lambda text: _C1.sub("", text)),
)
