"""From a job's language tag to the code that one vendor wants."""

from collections.abc import Mapping

from streams.core import keys
from streams.core.languages import Language, UnknownLanguage, language_of, parse_tag

_CACHED_TAGS = 1024
# Where Portuguese is written as in Portugal, for the vendors whose bare `pt` is Brazilian.
EUROPEAN_PORTUGUESE = (
    "pt-pt",
    "pt-ao",
    "pt-ch",
    "pt-cv",
    "pt-gq",
    "pt-gw",
    "pt-lu",
    "pt-mo",
    "pt-mz",
    "pt-st",
    "pt-tl",
)


class UnsupportedLanguage(Exception):
    """Known without a call. The text is a sentence for the dead letter."""


class LanguageMap:
    """One direction at one vendor. `codes` lists the exceptions; any other language goes by its bare code.

    A region that the vendor does not tell apart is dropped. A target's script or variant never is: Serbian in Cyrillic
    is no answer to a request for Latin.
    """

    def __init__(self, codes: Mapping[str, str], overrides: Mapping[str, str], *, target: bool) -> None:
        self._codes = codes
        self._target = target
        self.overrides = {keys.language(tag): code for tag, code in overrides.items()}
        self._overrides_by_meaning = {found: code for tag, code in overrides.items() if (found := language_of(tag))}
        self._known: dict[str, str] = {}

    def __call__(self, tag: str) -> str:
        code = self._known.get(tag)
        if code is None:
            code = self.override(tag) or self._codes.get(tag) or self._look_up(known_language(tag))
            if len(self._known) < _CACHED_TAGS:
                self._known[tag] = code
        return code

    def override(self, tag: str) -> str | None:
        """The configuration's code for this tag, or for another spelling of it."""
        language = language_of(tag)
        return self.overrides.get(tag) or (self._overrides_by_meaning.get(language) if language else None)

    def _look_up(self, language: Language) -> str:
        script = () if language.in_usual_script else (language.script or "",)
        if essential := (*script, *language.variants):
            if code := self._codes.get("-".join((language.code, *essential))):
                return code
            if self._target:
                raise UnsupportedLanguage(f"This provider is not known to write {language.tag}.")
        return self._codes.get(f"{language.code}-{language.region}") or self._codes.get(language.code, language.code)


def known_language(tag: str) -> Language:
    try:
        return parse_tag(tag)
    except UnknownLanguage as error:
        raise UnsupportedLanguage(str(error)) from None
