"""Whether a typed translation can be believed, in a file whose code page had to be guessed.

A sheet is mostly ASCII, and a few typed words read as well in one code page as in another. Their language tells more.
"""

import codecs
import re

_WESTERN = "cp1252"
_OF_WINDOWS = {
    "cp1250": "bs cs hr hu pl ro sk sl sq",
    "cp1251": "be bg kk mk ru sr uk",
    _WESTERN: "af ca da de en es et eu fi fr ga gl id is it ms nb nl nn no pt sv sw",
    "cp1253": "el",
    "cp1254": "az tr",
    "cp1255": "he",
    "cp1256": "ar fa ur",
    "cp1257": "lt lv",
    "cp874": "th",
    "cp932": "ja",
    "cp949": "ko",
    "gb18030": "zh",
}
_BY_LANGUAGE = {language: page for page, languages in _OF_WINDOWS.items() for language in languages.split()}
# What the accented letters of a Mac's or of DOS's code page look like in the Western one.
_MISREAD = re.compile(r"[‚ƒ†‡ˆ‰ŠŽ˜šžŸ¤¢]|[^\W\d][‘“”„•–—…™‹›¡£§\xa0][^\W\d]|[^\W\d][‘ƒ¡]")
_ELIDED = re.compile(r"[^\W\d]’")  # a Mac's í, in the languages that have that letter and no apostrophe


def doubt(text: str, language_to: str, guessed: str) -> str | None:
    """Why the text may have been misread."""
    if text.isascii():
        return None
    language = language_to.partition("-")[0]
    usual = _BY_LANGUAGE.get(language)
    is_misread = _MISREAD.search(text) or (language in ("es", "pt", "gl") and _ELIDED.search(text))
    if usual == codecs.lookup(guessed).name and not (usual == _WESTERN and is_misread):
        return None
    example = "mac-roman" if usual == codecs.lookup(guessed).name else usual or "cp1252"
    return (
        f"The file does not say its encoding, and as {guessed} the translation reads «{text[:40]}». "
        f"Save it as XLSX or UTF-8, or give --encoding, such as {example}."
    )
