"""From a job's BCP 47 tag to the code that one vendor wants."""

import re
from collections.abc import Mapping

# The two-letter codes of ISO 639-1 are a closed set, so any other pair of letters is a mistake at every vendor.
# Which languages a vendor has changes every few months, and is left to the vendor to say.
_TWO_LETTER_CODES = """
    aa ab ae af ak am an ar as av ay az ba be bg bh bi bm bn bo br bs ca ce ch co cr cs cu cv cy da de dv dz ee el en
    eo es et eu fa ff fi fj fo fr fy ga gd gl gn gu gv ha he hi ho hr ht hu hy hz ia id ie ig ii ik io is it iu ja jv
    ka kg ki kj kk kl km kn ko kr ks ku kv kw ky la lb lg li ln lo lt lu lv mg mh mi mk ml mn mr ms mt my na nb nd ne
    ng nl nn nr nv ny oc oj om or os pa pi pl ps pt qu rm rn ro ru rw sa sc sd se sg sh si sk sl sm sn so sq sr ss st
    su sv sw ta te tg th ti tk tn to tr ts tt tw ty ug uk ur uz ve vi vo wa wo xh yi yo za zh zu
"""
_SYNONYMS = {"iw": "he", "in": "id", "ji": "yi", "jw": "jv", "mo": "ro", "no": "nb", "tl": "fil"}
# The script that the bare code already means.
_USUAL_SCRIPTS = {
    "latn": "az bs ca cs da de en es et fi fil fr hr hu id it lt lv ms nb nl pl pt ro sk sl sv sw tr uz vi",
    "cyrl": "be bg kk ky mk mn ru sr tg uk",
    "arab": "ar fa ps ur",
    "deva": "hi mr ne",
    "grek": "el",
    "guru": "pa",
    "hebr": "he",
    "jpan": "ja",
    "kore": "ko",
    "thai": "th",
}
_TAG = re.compile(r"([a-z]{2,3})(?:-([a-z]{4}))?(?:-([a-z]{2}|[0-9]{3}))?(?:-[a-z0-9]{1,8}){0,8}")
_CACHED_TAGS = 1024


class UnsupportedLanguage(Exception):
    """Known without a call. The text is a sentence for the dead letter."""


def parse_tag(tag: str) -> tuple[str, str | None, str | None]:
    """Language, script and region. The script is None where it is the usual one, and always set for Chinese."""
    match = _TAG.fullmatch(tag)
    language = _SYNONYMS.get(match[1], match[1]) if match else ""
    if not match or (len(language) == 2 and language not in _TWO_LETTER_CODES.split()):
        raise UnsupportedLanguage(f"{tag[:40]!r} is not a known language.")
    script, region = match[2], match[3]
    if language == "zh" and script is None:
        script = "hant" if region in ("tw", "hk", "mo") else "hans"
    if script and language in _USUAL_SCRIPTS.get(script, "").split():
        script = None
    return language, script, region


class LanguageMap:
    """One direction at one vendor. `codes` lists the exceptions; any other language goes by its bare code.

    A region that the vendor does not tell apart is dropped. A target's script never is: Serbian in Cyrillic is no
    answer to a request for Latin.
    """

    def __init__(self, codes: Mapping[str, str], overrides: Mapping[str, str], *, target: bool) -> None:
        self._codes = codes
        self._target = target
        self.overrides = {tag.lower().replace("_", "-"): code for tag, code in overrides.items()}
        self._known = dict(self.overrides)

    def __call__(self, tag: str) -> str:
        code = self._known.get(tag)
        if code is None:
            code = self._look_up(tag)
            if len(self._known) < _CACHED_TAGS:
                self._known[tag] = code
        return code

    def _look_up(self, tag: str) -> str:
        language, script, region = parse_tag(tag)
        if code := self._codes.get(f"{language}-{script}"):
            return code
        if script and self._target:
            raise UnsupportedLanguage(f"This provider is not known to write {tag!r}.")
        return self._codes.get(f"{language}-{region}") or self._codes.get(language, language)
