"""The letters of each script, by its ISO 15924 code in lower case."""

from functools import lru_cache

import regex

# Codes that stand for several of Unicode's scripts, or for one style of one.
_PARTS = {"hans": "hani bopo", "hant": "hani bopo", "jpan": "hira kana hani", "kore": "hang", "latf": "latn"}

# For the regex module: one character of a script that is written without spaces between words. ー is Japanese too.
UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Line_Break=SA}\p{Tibetan}\p{Javanese}\p{Balinese}]"

LATIN = regex.compile(r"\p{Latin}+")
KANA = regex.compile(r"[\p{Hiragana}\p{Katakana}]")


@lru_cache(256)
def letters(script: str | None, *, outside: bool = False) -> regex.Pattern[str] | None:
    """Matches a run of the script's letters and marks, or of those of all others. None if Unicode lacks the script."""
    if script is None:
        return None
    own = "".join(rf"\p{{Script_Extensions={part}}}" for part in _PARTS.get(script, script).split())
    wanted = rf"--[{own}\p{{Common}}\p{{Inherited}}]" if outside else f"&&[{own}]"
    try:
        return regex.compile(rf"(?V1)[[\p{{L}}\p{{M}}]{wanted}]+")
    except regex.error:
        return None


def chinese_forms(text: str) -> dict[str, int]:
    """How many different characters only Simplified Chinese has, and how many only Traditional."""
    han = "".join(character for character in set(text) if "\u4e00" <= character <= "\u9fff")
    simplified, traditional = (set(han.encode(codec, "ignore").decode(codec)) for codec in ("gb2312", "big5"))
    return {"hans": len(simplified - traditional), "hant": len(traditional - simplified)}
