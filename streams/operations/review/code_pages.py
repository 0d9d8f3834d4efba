"""Whether a typed translation can be believed, in a file whose code page had to be guessed.

A sheet is mostly ASCII, and a few typed words read as well in one code page as in another. So a guess is believed only
if each page of the language that makes words of these bytes makes the same ones.
"""

import re
from itertools import pairwise

# Windows' page, then those of a Mac, DOS and ISO. Pages with several bytes to a letter can be told apart by guessing.
_LANGUAGES_OF = {
    "cp1250 mac-latin2 cp852 iso8859-2": "bs cs hr hu pl ro sk sl sq",
    "cp1251 mac-cyrillic cp866 iso8859-5": "be bg kk mk ru sr uk",
    "cp1252 mac-roman cp850 iso8859-15": "af ca da de en es et eu fi fr ga gl id is it ms nb nl nn no pt sv sw",
    "cp1253 mac-greek cp737 iso8859-7": "el",
    "cp1254 mac-turkish cp857": "az tr",
    "cp1255 cp862": "he",
    "cp1256 cp720 iso8859-6": "ar fa ur",
    "cp1257 cp775": "lt lv",
    "cp874": "th",
    "cp932": "ja",
    "cp949": "ko",
    "gb18030": "zh",
}
_PAGES = {language: pages.split() for pages, languages in _LANGUAGES_OF.items() for language in languages.split()}
# Any other language may have any letter, so more of its texts are in doubt.
_LETTERS = {"de": "äöüßé", "es": "áéíóúüñ", "fr": "àâæçéèêëîïôœùûüÿ", "it": "àèéìòù", "pt": "áàâãçéêíóôõú"}
_LETTERS["ru"] = "абвгдеёжзийклмнопрстуфхцчшщъыьэюя"
_SIGN = re.compile(r"[¿¡«»“”„‘’–—…©®™×§№،؛؟\xa0]|(?<![^\W\d])[€£·]|\d ?°|[nN]°|l·l")


def doubt(text: str, language_to: str, guessed: str) -> str | None:
    """Why the text may have been misread."""
    if text.isascii():
        return None
    language = language_to.partition("-")[0]
    pages, saved = _PAGES.get(language, []), text.encode(guessed, "replace")
    readings = {page: saved.decode(page, "replace") for page in pages}
    likely = [page for page in pages if len(pages) == 1 or _is_spelled_in(language, readings[page])]
    if {readings[page] for page in likely} == {text}:
        return None
    return (
        f"The file does not say its encoding, and as {guessed} the translation reads «{text[:40]}». "
        f"Save it as XLSX or UTF-8, or give --encoding, such as {' or '.join(likely or pages or ['cp1252'])}."
    )


def _is_spelled_in(language: str, text: str) -> bool:
    letters = _LETTERS.get(language)
    if any(one.islower() and other.isupper() and not (one + other).isascii() for one, other in pairwise(text)):
        return False
    return all(c.isascii() or (c.lower() in letters if letters else c.isalpha()) for c in _SIGN.sub("", text))
