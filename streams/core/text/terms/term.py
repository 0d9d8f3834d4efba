"""One term, and the jobs that it is for."""

from functools import lru_cache

from msgspec import Struct
from msgspec.structs import replace

from streams.core.languages import Language, language_of
from streams.core.text.terms.spelling import Spelling


class Term(Struct, frozen=True, gc=False):
    """What is empty is no condition. Tags are in lower case with `-`. A target that is the source keeps the term."""

    source: str
    target: str
    language_to: str = ""
    tenant: str = ""
    language_from: str = ""

    def identity(self) -> object:
        """Two terms that agree on this must agree on their target."""
        languages = (language_and_wider(tag)[0] for tag in (self.language_from, self.language_to))
        return Spelling(self.source).cased, self.tenant, *languages


@lru_cache(1024)
def language_and_wider(tag: str) -> tuple[Language | str, ...]:
    """es-MX, es, and then all. The script stays, so a term for zh, which is Simplified, is not one for zh-TW."""
    if not (language := language_of(tag)):
        return tag, ""
    return *dict.fromkeys((language, replace(language, variants=()), Language(language.code, language.script))), ""
