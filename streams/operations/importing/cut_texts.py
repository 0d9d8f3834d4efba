"""In a CSV, a text without quotes is cut at its first separator or line break. The parts show where that happened."""

import re
from collections.abc import Iterable, Sequence

from streams.core.languages import language_of
from streams.operations.importing.fields import Unusable

_AT_SEPARATOR = Unusable("The text seems to go on in the next cell: is a separator in a text without quotes?")
_AT_LINE_BREAK = Unusable("The text seems to go on in the next line: is a line break in a text without quotes?")
_REST = Unusable("The line seems to be the rest of a text above it: is a line break in a text without quotes?")
_FOOTER = re.compile(r"\W*+(?:\d+ rows?(?: affected)?\W*)?")  # a rule, or a database client's count
_WORDS = re.compile(r" (\w)\S* \S")


class TextRow(list[str]):
    """A row's cells, and its last line as the file has it, which shows the quotes."""

    def __init__(self, cells: Iterable[str], raw: str) -> None:
        super().__init__(cells)
        self.raw = raw


class CutTexts:
    """Is shown each row of one file, in order. `fields` has an entry for each column."""

    def __init__(self, fields: Sequence[str | None]) -> None:
        at = {name: position for position, name in enumerate(fields)}
        self._width, self._text_at, self._language_at = len(fields), at.get("source_text"), at.get("language_to")
        self._needed = 1 + max(at.get(name, 0) for name in ("id", "language_to", "source_text"))
        self._is_rest = False  # of the row that comes next

    def fault(self, row: TextRow, following: object) -> Unusable | None:
        if self._text_at is None:
            return None
        is_rest = self._is_rest
        ends_in_text = len(row) == self._text_at + 1 or (is_rest and (len(row) == 1 or _is_prose(row)))
        self._is_rest = ends_in_text and isinstance(following, TextRow) and self._goes_on(row, following, self._text_at)
        if is_rest or self._is_rest:
            return _REST if is_rest else _AT_LINE_BREAK
        return _AT_SEPARATOR if _goes_on_in_next_cell(row, self._text_at) else None

    def _goes_on(self, row: TextRow, following: TextRow, text_at: int) -> bool:
        if row.raw.endswith('"') or _FOOTER.fullmatch(following.raw):
            return False
        if text_at == 0:  # the text has a line to itself, so the rest of its row comes later
            return len(row) < self._needed
        if len(following) == 1:
            return True
        if self._has_language(following):  # it is a row, or a rest whose own comma puts the language in its place
            return not self._has_language(row) and _is_prose(following)
        lacking = self._width - text_at - 1
        if lacking and len(following) < self._needed:
            return True
        has_what_is_lacking = len(following) == lacking + 1 and " " in following[0].strip()
        return has_what_is_lacking or _is_prose(following)

    def _has_language(self, row: TextRow) -> bool:
        at = self._language_at
        return at is not None and at < len(row) and language_of(row[at].strip()) is not None


def _is_prose(row: TextRow) -> bool:
    """A sentence has a space after its comma. One word with a digit before the comma is more likely an id."""
    return row[1].startswith(" ") and (" " in row[0].strip() or not any(map(str.isdigit, row[0])))


def _goes_on_in_next_cell(row: TextRow, text_at: int) -> bool:
    """A row that leaves out its last cells has room for one too many, so their number does not show it."""
    words = _WORDS.match(row[text_at + 1]) if text_at + 1 < len(row) else None
    if not words or not words[1].islower() or any(cell.startswith(" ") for cell in row[: text_at + 1]):
        return False
    return f"{row[text_at]},{row[text_at + 1]}" in row.raw
