"""What a spreadsheet or a database's export leaves in a cell in place of the value."""

import re

import regex

NULLS = frozenset({"NULL", "\\N", "(null)", "[NULL]", "<null>", "NaN", "<NA>"})

# Excel saves them in the language of its user. Their shape alone would not tell them from a text such as #SALE!.
_ERROR_NAMES = (
    "NAME|NOM|NOME|NOMBRE|NAAM|NAMN|NAVN|NAZWA|NIMI|NÁZEV|NÁZOV|NÉV|AD|ИМЯ|"
    "VALUE|VALEUR|VALOR|VALORE|WERT|WAARDE|VÄRDEFEL|VÆRDI|VERDI|ARG|ARVO|HODNOTA|ÉRTÉK|DEĞER|ЗНАЧ|"
    "REF|BEZUG|RIF|VERW|REFERENS|REFERENCE|ADR|ODKAZ|VIITTAUS|HIV|BAŞV|ССЫЛКА|"
    "NUM|ZAHL|NÚM|GETAL|LICZBA|ČÍSLO|OGILTIGT|LUKU|SZÁM|SAYI|ЧИСЛО|NULL|NUL|NULO|NULLO|NULLA|LEEG|PUSTE|BOŞ|ПУСТО|"
    r"[^\W\d]+/0|DĚLENÍ_NULOU|DELENIE_NULOU|ZÉRÓOSZTÓ|SAKNAS|PUUTTUU|SPILL|ÜBERLAUF|PROPAGATION|DESBORDAMIENTO|"
    "CALC|FIELD|BLOCKED|CONNECT|BUSY|UNKNOWN|ERROR"
)
_UNMARKED_ERRORS = "N/[ABDV]!?|NV|Н/Д|Δ/Υ|I/T|YOK|HIÁNYZIK|NENÍ_K_DISPOZICI|NEDOSTUPN[ÉÝ]|GETTING_DATA|#{4,}"
_ERROR = re.compile(rf"#[¡¿]?(?:{_ERROR_NAMES})[!?]|#(?:{_UNMARKED_ERRORS})|Err:5\d\d")

# Saved in a code page that lacks a letter, a text has a question mark for each. One at the end of a word is a question.
_LOST_WORDS = regex.compile(r"^\W*?\?\?|(?<!\S)\?\?++[,.:;]? ++\?|(?<!\S)\?{4,}+ ++\d")
_LOST_LETTERS = regex.compile(r"(?<=\p{Latin})\?++(?=\p{Ll})")
# One mark in a word may be a question with no space after it, but not in Stra?e or Dzi?kuj?.
_LOST_NEAR_THE_END = regex.compile(r"(?<=\p{Latin})\?(?:\p{Ll}[.,!]?|\p{Ll}++\?)$")
_ADDRESS = re.compile(r"[/=&]|\w\.\w")


def problem(cell: str, *, is_needed: bool = True, is_wording: bool = True) -> str | None:
    """Why the cell is not what somebody wrote there, as the rest of a sentence that begins with its column."""
    text = cell.strip()
    if _ERROR.fullmatch(text):
        return "holds a spreadsheet error"
    if is_needed and text in NULLS:
        return f"is {text}, which an export writes where there is no value"
    if is_wording and _has_lost_letters(text):
        return "lost letters when the file was saved: save the original again, in UTF-8"
    return None


def _has_lost_letters(text: str) -> bool:
    if "\ufffd" in text:
        return True
    if "?" not in text:
        return False
    words = [word for word in text.split() if "?" in word and not _ADDRESS.search(word)]
    return (
        bool(_LOST_WORDS.search(text))
        or any(map(_LOST_NEAR_THE_END.search, words))
        or sum(len(run) for word in words for run in _LOST_LETTERS.findall(word)) > 1
    )
