"""What a spreadsheet or a database's export leaves in a cell in place of the value."""

import re
from typing import Any

import regex

from streams.operations.importing.fields import Unusable

# Excel saves them in the language of its user.
_ERROR_NAMES = (
    "NAME|NOM|NOME|NOMBRE|NAAM|NAMN|NAVN|NAZWA|NIMI|NÁZEV|AD|ИМЯ|"
    "VALUE|VALEUR|VALOR|VALORE|WERT|WAARDE|VÄRDEFEL|VÆRDI|VERDI|ARG|ARVO|HODNOTA|DEĞER|ЗНАЧ|"
    "REF|BEZUG|RIF|VERW|REFERENS|ADR|BAŞV|ССЫЛКА|NUM|ZAHL|NÚM|GETAL|LICZBA|ЧИСЛО|NULL|NUL|NULO|LEEG|ПУСТО|"
    "DIV/0|DEEL/0|DIVISION/0|DZIEL/0|ДЕЛ/0|SPILL|CALC|FIELD|BLOCKED|CONNECT|BUSY|UNKNOWN|ERROR"
)
_ERROR = re.compile(
    rf"#[¡¿]?(?:{_ERROR_NAMES})[!?]|#(?:N/[ABD]!?|NV|Н/Д|SAKNAS!|I/T|YOK|GETTING_DATA|#{{4,}})|Err:5\d\d"
)
_NO_VALUE = frozenset({"NULL", "\\N", "(null)", "[NULL]", "<null>", "NaN", "<NA>"})
_NEEDED = ("id", "source_text")
_NAMES_OR_TEXT = (*_NEEDED, "tenant", "options.context")

# Saved in a code page that lacks a letter, a text has a question mark for each. One at the end of a word is a question.
_LOST_WORDS = regex.compile(r"^\W*?\?\?|(?<!\S)\?\?++[,.:;]? ++\?|(?<!\S)\?{4,}+ ++\d")
_LOST_LETTERS = regex.compile(r"(?<=\p{Latin})\?++(?=\p{Ll})")
_ADDRESS = re.compile(r"[/=&]|\w\.\w")


def checked(field: str, cell: Any) -> Any:
    """The cell, or why it cannot be this field's value."""
    if not isinstance(cell, str):
        return cell
    text = cell.strip()
    if _ERROR.fullmatch(text):
        return Unusable("holds a spreadsheet error", cell)
    if field in _NEEDED and text in _NO_VALUE:
        return Unusable(f"is {text}, which an export writes where there is no value", cell)
    if field in _NAMES_OR_TEXT and _has_lost_letters(text):
        return Unusable("lost letters when the file was saved: save the original again, as XLSX or UTF-8", cell)
    return cell


def _has_lost_letters(text: str) -> bool:
    if "?" not in text or "\ufffd" in text:
        return "\ufffd" in text
    words = (word for word in text.split() if "?" in word and not _ADDRESS.search(word))
    return bool(_LOST_WORDS.search(text)) or sum(len(run) for word in words for run in _LOST_LETTERS.findall(word)) > 1
