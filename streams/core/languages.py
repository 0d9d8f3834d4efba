"""What a job's language tag means: BCP 47, and the spellings of Android, Java, .NET and POSIX."""

import re
from functools import lru_cache

import langcodes
from langcodes import data_dicts as cldr
from msgspec import Struct

MAX_TAG_CHARS = 100
_CACHED_TAGS = 1024

_SHAPE = re.compile(r"(?:[a-z]{2,8}|[xi](?=-)|b(?=\+))(?:(?:[-+.@]|--?#)[a-z0-9]{1,15})*")
_SEPARATORS = re.compile(r"[-+@#]+")
_CHARSET = re.compile(
    r"\.(?:utf-?8|iso-?8859-?\d\d?|cp\d{3,4}|euc-?[a-z]{2}|koi8-?[rut]|gb(?:k|2312|18030)|big5(?:-?hkscs)?|sjis|tis-?620)"
    r"(?=@|$)"
)
_ANDROID_REGION = re.compile(r"r([a-z]{2}|\d{3})")
# Unicode's keywords for sorting, calendars, clocks, currencies, units and time zones, which no translation follows.
_FORMATTING = re.compile(r"-u(?:-(?:ca|co|cu|fw|hc|k[a-z]|ms|mu|tz)(?:-[a-z0-9]{3,8})*)+(?=-x-|$)")
# Other names for scripts: those of POSIX and .NET, and codes for one style or part of a script.
_SCRIPTS = {
    "latin": "latn",
    "cyrillic": "cyrl",
    "devanagari": "deva",
    "arabic": "arab",
    "chs": "hans",
    "cht": "hant",
    "aran": "arab",
    "hang": "kore",
}
# These name a currency, a sort order, or the spelling that is in use anyway.
_NO_DIFFERENCE = {"euro", "posix", "tradnl", "phoneb", "1996", "ao1990"}
_NOT_A_LANGUAGE = re.compile(r"und|mul|mis|zxx|q[a-t][a-z]")
_PRIVATE_REGION = re.compile(r"aa|q[m-z]|x[a-jl-z]|zz")


class UnknownLanguage(ValueError):
    """The text is a sentence that says which part of the tag is not understood."""


class Language(Struct, frozen=True):
    """All in lower case, with outdated and three-letter codes replaced by the usual ones."""

    code: str
    script: str | None  # ISO 15924, as named or implied; None if it is not named and the usual one is not known
    region: str | None = None
    variants: tuple[str, ...] = ()  # registered ones, such as `valencia`

    @property
    def in_usual_script(self) -> bool:
        """Whether the bare code means this script. Never for Chinese, where vendors differ on that."""
        return self.code != "zh" and self.script == _implied_script(self.code, None)

    @property
    def tag(self) -> str:
        """As BCP 47 writes it."""
        script = (
            None if self.in_usual_script and self.script == _implied_script(self.code, self.region) else self.script
        )
        parts = (self.code, script and script.title(), self.region and self.region.upper(), *self.variants)
        return "-".join(filter(None, parts))

    @property
    def name(self) -> str:
        """In English, such as `Chinese (Traditional, Taiwan)`."""
        return _english_name(self.tag)


@lru_cache(_CACHED_TAGS)
def language_of(tag: str | None) -> Language | None:
    """None for no tag, and for one that is private or not wholly understood."""
    try:
        return parse_tag(tag) if tag else None
    except UnknownLanguage:
        return None


def parse_tag(tag: str) -> Language:
    """Raises UnknownLanguage, rather than leave out a part that may change what is asked for."""
    spelled = tag.lower().replace("_", "-")
    if not _well_formed(spelled):
        raise UnknownLanguage(f"{tag[:40]!r} is not a language tag.")
    code, subtags = _language_and_rest(spelled)
    if len(code) > 3 or not _registered(code) or _NOT_A_LANGUAGE.fullmatch(code):
        raise UnknownLanguage(f"{tag!r} is not a known language.")
    script = region = None
    variants: list[str] = []
    # Platforms differ on the order, so each subtag is known by its form.
    for subtag in subtags:
        as_script = _SCRIPTS.get(subtag, subtag)
        if as_script.title() in cldr.ALL_SCRIPTS and script in (None, as_script):
            script = as_script
        elif subtag in _NO_DIFFERENCE or (subtag == code and not _has_own_country(code)):
            pass
        elif region is None and (found := _region(subtag)):
            region = "419" if (code, found) == ("es", "la") else found  # es_LA is meant as Latin America, not Laos
        elif len(subtag) > 3 and _registered(subtag):
            variants.append(subtag)
        else:
            raise UnknownLanguage(f"The part {subtag!r} of the language tag {tag!r} is not understood.")
    script = script or ("hant" if code == "zh" and ".big5" in spelled else _implied_script(code, region))
    # Windows calls Central Kurdish ku-Arab.
    return Language("ckb" if (code, script) == ("ku", "arab") else code, script, region, tuple(variants))


@lru_cache(_CACHED_TAGS)
def tag_problem(tag: str) -> str | None:
    """Why no job may have this tag, which is in lower case with `-`: the rest of a sentence that quotes none of it.

    An unknown tag is no problem yet, since a team's own provider may know it.
    """
    if code := _code_for_name(tag):
        return f"is a language's name. Write its BCP 47 tag: {code}, or one with a region, as in pt-BR."
    return None if _well_formed(tag) else "is not a language tag. Write one of BCP 47, such as es or pt-BR."


@lru_cache(_CACHED_TAGS)
def _english_name(tag: str) -> str:
    return langcodes.Language.get(tag, normalize=False).display_name()


def _well_formed(tag: str) -> bool:
    return len(tag) <= MAX_TAG_CHARS and _SHAPE.fullmatch(tag) is not None


def _registered(subtag: str) -> bool:
    return cldr.VALIDITY.match(subtag) is not None


def _language_and_rest(tag: str) -> tuple[str, list[str]]:
    tag = _FORMATTING.sub("", _CHARSET.sub("", tag.removeprefix("b+")))
    subtags = _SEPARATORS.split(tag)
    if len(subtags) > 1 and cldr.MACROLANGUAGES.get(subtags[1]) == subtags[0]:
        del subtags[0]  # zh-yue is yue
    for length in (3, 2, 1):
        if replacement := cldr.LANGUAGE_REPLACEMENTS.get("-".join(subtags[:length])):
            code, *implied = replacement.lower().split("-")
            rest = subtags[length:]
            # sh means sr-Latn, but sh-Cyrl does not.
            subtags = [code, *(one for one in implied if len(one) not in map(len, rest)), *rest]
            break
    code = subtags[0]
    if len(code) == 3 and len(wider := cldr.NORMALIZED_MACROLANGUAGES.get(code, "")) == 2:
        code = wider  # cmn is zh
    return "nb" if code == "no" else code, subtags[1:]


def _region(subtag: str) -> str | None:
    if android := _ANDROID_REGION.fullmatch(subtag):
        subtag = android[1]
    if len(subtag) != (3 if subtag.isdigit() else 2):
        return None
    region = cldr.TERRITORY_REPLACEMENTS.get(subtag, subtag).lower()
    return region if _registered(region.upper()) and not _PRIVATE_REGION.fullmatch(region) else None


def _has_own_country(code: str) -> bool:
    """de-DE names a region. en-EN and ar-AR, which are common too, only say the language twice."""
    return code == "pt" or cldr.LIKELY_SUBTAGS.get(code, "").endswith(f"-{code.upper()}")


def _implied_script(code: str, region: str | None) -> str | None:
    if code == "zh":
        # CLDR has Traditional for zh-US and zh-GB too, where those who write such a tag seldom mean it.
        return "hant" if region in ("tw", "hk", "mo") else "hans"
    likely = (region and cldr.LIKELY_SUBTAGS.get(f"{code}-{region.upper()}")) or cldr.LIKELY_SUBTAGS.get(code)
    script = likely.split("-")[1] if likely else cldr.DEFAULT_SCRIPTS.get(code)
    return script.lower() if script else None


def _code_for_name(tag: str) -> str | None:
    """`es` for Spanish or español. Thousands of small languages have names such as Pira, so only the large count."""
    if len(tag) > MAX_TAG_CHARS or not re.match(r"[^\W\d]{4}|[^\0-\x7f]", tag) or not tag.isprintable():
        return None
    try:
        found = langcodes.find(tag).prefer_macrolanguage()
    except LookupError:
        return None
    return str(found) if len(found.language or "") == 2 or found.language in ("fil", "yue") else None
