"""What one row of a review sheet asks for, given its job as it is now."""

import re
import unicodedata
from typing import Any, NamedTuple

from msgspec.structs import replace

from streams.core.job import Command
from streams.core.text.measure import measure
from streams.core.text.repair import repair
from streams.errors import ConfigError
from streams.ledger.queries import json_views
from streams.ledger.queries.timeline import letter_of
from streams.ledger.records import Entry
from streams.operations.commands.plans import new_command
from streams.operations.importing.fields import Unusable
from streams.operations.importing.grid import shown
from streams.operations.review.answers import Answers, Unacceptable, damage_in, spaced_like
from streams.operations.review.code_pages import doubt
from streams.operations.review.sheet import Sheet
from streams.operations.sheets import CUT, MAX_CELL_UNITS, unguarded

ACCEPTED = "(The suspect answer was accepted.)"
DECISIONS = ("accept", "resolve", "redrive", "discard")

_WORDS = {name: name for name in DECISIONS} | {"translate": "resolve", "retry": "redrive", "skip": None}
_QUESTION_MARK = re.compile("[?？؟]")
# What a spreadsheet saves in a CSV for a cell that it took for a number or a date: 3.4E+11, 20%, 04-Mar.
_NUMBER_OR_DATE = re.compile(r"[-+]?\d[\d.,/:-]*(?:E[-+]\d+| ?%)?|\d\d?(?:-|\. )[^\W\d]{3,4}|[^\W\d]{3,4}-\d\d")
_LINE_END = re.compile(r"\r\n?|\n")
_ENDED = {"success": "has its translation by now", "discarded": "was discarded"}


class LeftOut(Exception):
    """Says why a row cannot be carried out."""


class Decision(NamedTuple):
    name: str  # one of DECISIONS
    command: Command | None  # none if it has been carried out already


class Decider:
    def __init__(self, answers: Answers, sheet: Sheet, note: str, *, skip_checks: bool) -> None:
        self._answers, self._note, self._skip_checks = answers, note, skip_checks
        self._code_page, self._is_guess, self._is_csv = sheet.code_page, sheet.is_guess, sheet.unit == "line"

    def decide(self, row: dict[str, Any], entry: Entry | None) -> Decision | None:
        """None if the row asks for nothing. Raises LeftOut."""
        name, typed = _asked(row)
        if entry is None:
            if name is None:
                return None
            raise LeftOut("No job has its job_key: copy that cell again from the export.")
        if name is None:
            if (
                not shown(row.get("decision")).strip()
                and _is_current(row, entry)
                and self._has_other_answer(row, entry)
            ):
                raise LeftOut("Its answer was edited: type your text under translation.")
            return None
        text = self._translation(row, entry) if typed else ""
        if not _is_current(row, entry):
            if _is_done(name, text or _answer_cell(row), entry):
                return Decision(name, None)
            raise LeftOut(_why_stale(row, entry))
        try:
            return Decision(name, self._command(name, text, row, entry))
        except Unacceptable as error:
            raise LeftOut(f"Its answer cannot be accepted. {error} Type the translation, or redrive it.") from None
        except ConfigError as error:
            raise LeftOut(str(error)) from None

    def _command(self, name: str, text: str, row: dict[str, Any], entry: Entry) -> Command:
        self._require_own_job(row, entry)
        note = shown(row.get("note")).strip() or self._note
        if name == "discard":
            return new_command("discard", note or "Decided in a review sheet.", "dead")
        if not entry.language_to:
            raise LeftOut("Its event could not be read as a job, so it can only be discarded.")
        if name == "redrive":
            return new_command("redrive", note, "dead")
        if name == "accept":
            answer = self._answers.accepted(entry)
            if self._has_other_answer(row, entry):
                raise LeftOut("Its answer was edited: type your text under translation, and decide resolve.")
            if text and not self._is_same(text, answer):
                raise LeftOut("It says accept, and has another translation: decide resolve, or empty that cell.")
            return replace(new_command("resolve", note, "dead"), text=answer, note=f"{note} {ACCEPTED}".lstrip())
        command = replace(new_command("resolve", note, "dead"), text=text)
        if not (problem := damage_in(entry, text)):
            return command
        if not self._skip_checks:
            raise LeftOut(f"{problem} Correct it, or add --skip-checks if it is right as it is.")
        return replace(command, note=f"{note} (The checks of placeholders and tags were skipped.)".lstrip())

    def _require_own_job(self, row: dict[str, Any], entry: Entry) -> None:
        """The decision is about the text that the reviewer saw, and a sort of some columns parts that from its key."""
        for name, text in (("source_text", entry.source_text), ("language_to", entry.language_to)):
            if shown(cell := row.get(name)).strip() and not self._is_same(cell, text or ""):
                or_misread = ", or needs --encoding" if self._code_page and self._is_guess else ""
                raise LeftOut(
                    f"Its {name} is not that of its job_key: it was edited, or sorted without that column{or_misread}. "
                    "To correct a job, use `dlq redrive`."
                )

    def _is_converted(self, cell: Any) -> bool:
        """Whether a spreadsheet may have taken it for a number, a date or a formula."""
        return not isinstance(cell, str) or (self._is_csv and bool(_NUMBER_OR_DATE.fullmatch(cell)))

    def _translation(self, row: dict[str, Any], entry: Entry) -> str:
        cell, source = row["translation"], entry.source_text or ""
        if isinstance(cell, Unusable):
            raise LeftOut(f"Its translation {cell.cause}. Format the cell as text, and type it again.")
        if self._is_converted(cell) and cell != source.strip():
            raise LeftOut("Its translation has become a number or a date: type it again, in a text cell of an XLSX.")
        if CUT.strip(" []") in cell or _fills_a_cell(cell):
            raise LeftOut("Its translation was cut to fit a cell: give the whole with `dlq resolve --text-file`.")
        if "\ufffd" in cell or (self._code_page and cell.count("?") > len(_QUESTION_MARK.findall(source))):
            raise LeftOut("Its translation seems to have lost letters when it was saved: save it as XLSX or UTF-8.")
        if self._code_page and self._is_guess and (why := doubt(cell, entry.language_to or "", self._code_page)):
            raise LeftOut(why)
        if not self._skip_checks and "mojibake" in repair(cell)[1]:
            raise LeftOut(
                f"Its translation «{cell[:40]}» seems to have been opened in the wrong encoding: type it again."
            )
        if _has_guards(row, entry):
            cell = unguarded(cell)
        text = _LINE_END.sub("\r\n" if "\r\n" in source else "\n", cell.strip())
        return spaced_like(source, text)

    def _has_other_answer(self, row: dict[str, Any], entry: Entry) -> bool:
        letter, cell = letter_of(entry), row.get("answer")
        return bool(shown(cell).strip()) and not self._is_same(cell, (letter and letter.answer) or "")

    def _is_same(self, cell: Any, text: str) -> bool:
        """But for what exporting, opening and saving do to a text."""
        if self._is_converted(cell):
            return True
        if self._code_page:
            text = text.encode(self._code_page, "replace").decode(self._code_page)
        whole = _comparable(text)
        if cell.endswith(CUT) or _fills_a_cell(cell):
            return whole.startswith(_comparable(cell.removesuffix(CUT)))
        return whole in (_comparable(cell), _comparable(unguarded(cell)))


def _asked(row: dict[str, Any]) -> tuple[str | None, bool]:
    """The decision, and whether a translation is typed."""
    word, typed = shown(row.get("decision")).strip(), bool(shown(row.get("translation")).strip())
    if not word:
        return "resolve" if typed else None, typed
    if word.casefold() not in _WORDS:
        raise LeftOut(f"“{word[:40]}” is not a decision: write {', '.join(DECISIONS)} or skip.")
    name = _WORDS[word.casefold()]
    if name == "resolve" and not typed:
        raise LeftOut(f"It says {word}, and has no translation.")
    if name in ("redrive", "discard") and typed:
        raise LeftOut(f"It says {word}, and has a translation: decide resolve, or empty that cell.")
    return name, typed


def _fills_a_cell(text: str) -> bool:
    """A spreadsheet cuts a longer text without a word."""
    return MAX_CELL_UNITS - 10 < measure(text, "utf16") <= MAX_CELL_UNITS


def _round(row: dict[str, Any]) -> int | None:
    found = re.fullmatch(r"(\d{1,9})(?:[.,]0+)?", shown(row.get("round")).strip())
    return int(found[1]) if found else None


def _is_current(row: dict[str, Any], entry: Entry) -> bool:
    """Whether the row is about the job's present dead letter. A job has at most one in a round."""
    if entry.status != "dlq":
        return False
    if (round_ := _round(row)) is not None:
        return round_ == entry.round
    return entry.round == 1 or shown(row.get("since")).strip() == json_views.time(entry.changed_ms)


def _is_done(name: str, text: str, entry: Entry) -> bool:
    if name in ("accept", "resolve"):
        is_resolved = entry.status == "success" and entry.resolved_by is not None
        return is_resolved and (not text or _comparable(text) == _comparable(entry.translated_text or ""))
    if name == "discard":
        return entry.status == "discarded"
    return entry.status not in ("dlq", "discarded")


def _answer_cell(row: dict[str, Any]) -> str:
    return unguarded(shown(row.get("answer")))


def _why_stale(row: dict[str, Any], entry: Entry) -> str:
    if entry.status != "dlq":
        return f"The job has changed since the export: it {_ENDED.get(entry.status, 'is being tried again')}."
    if _round(row) is None:
        return "The job has died more than once, and the row has no round to tell which time it means: export it again."
    return "The job has changed since the export: it has a newer dead letter. Export it again."


def _has_guards(row: dict[str, Any], entry: Entry) -> bool:
    """A CSV that was opened and saved as a workbook keeps the apostrophes that stood before its formulas."""
    letter = letter_of(entry)
    known = {"source_text": entry.source_text, "answer": letter and letter.answer}
    return any(text and row.get(name) == f"'{text}" for name, text in known.items())


def _comparable(text: str) -> str:
    """An emoji that a code page lacks becomes one question mark or two."""
    return re.sub(r"\?+", "?", " ".join(unicodedata.normalize("NFC", text).split()))
