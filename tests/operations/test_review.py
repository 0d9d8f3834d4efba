"""Accepting suspect answers, and reading a review sheet back as people save it. No broker is needed."""

import csv
import io

import openpyxl
import pytest

from streams.core.calls import Failure
from streams.errors import ConfigError
from streams.ledger.filters import JobFilter
from streams.ledger.ledger import Ledger
from streams.ledger.queries import dead_letters
from streams.operations.exporting.dead_letters import WRITERS
from streams.operations.importing.sources import Options
from streams.operations.review import plans, sheet
from streams.operations.review.answers import Unacceptable
from streams.operations.review.code_pages import doubt
from streams.operations.sheets import CUT
from tests.ledger.world import REFUSED, World, settings_for

HIDDEN = {"masking": {"patterns": [r"acct \d+"]}, "terms": {"keep": ["Ray-Ban"]}}


def suspect(answer, code="numbers_changed", whole=True):
    return Failure("review", code, "Suspect.", billed=True, answer=answer, answer_is_whole=whole)


@pytest.fixture
def ledger(tmp_path):
    with Ledger(settings_for(f"sqlite:///{tmp_path}/ledger.db", **HIDDEN)) as opened:
        yield opened


@pytest.fixture
def world(ledger):
    world = World(ledger.settings)
    world.keys = {
        "007": world.report("007", suspect("-20 % en artículos"), source_text="-25% on items"),
        "typed": world.report("typed", REFUSED, source_text="Hello {name},\nwelcome "),
        "again": world.report("again", REFUSED, source_text="x" * 100),
        "drop": world.report("drop", REFUSED),
        "later": world.report("later", suspect("Más tarde")),
    }
    world.feed(ledger)
    return world


DECIDED = {
    "007": {"decision": " Accept "},
    "typed": {"translation": "Hola {name},\nbienvenida a España"},
    "again": {"decision": "REDRIVE"},
    "drop": {"decision": "discard", "note": "Sold out."},
}
COMMANDS = {
    "007": ("resolve", "-20 % en artículos", "(The suspect answer was accepted.)"),
    "typed": ("resolve", "Hola {name},\nbienvenida a España ", ""),
    "again": ("redrive", None, ""),
    "drop": ("discard", None, "Sold out."),
}


def exported(ledger, decided):
    """The rows as a spreadsheet shows the CSV, with these cells typed in."""
    WRITERS["csv"](dead_letters.each(ledger, full=True), file := io.BytesIO())
    rows = csv.DictReader(io.StringIO(file.getvalue().decode("utf-8-sig"), newline=""))
    return [row | decided.get(row["id"], {}) for row in rows]


def as_csv(path, rows, encoding="utf-8", columns=None, **dialect):
    with path.with_suffix(".csv").open("w", encoding=encoding, errors="replace", newline="") as file:
        writer = csv.DictWriter(file, columns or list(rows[0]), extrasaction="ignore", **dialect)
        writer.writeheader()
        writer.writerows(rows)
    return path.with_suffix(".csv")


def as_xlsx(path, rows):
    book = openpyxl.Workbook()
    book.active.append(["Review of Monday"])
    book.active.append([name.replace("_", " ").title() for name in rows[0]])
    for row in rows:
        book.active.append([int(v) if isinstance(v, str) and v.isdigit() and len(v) < 9 else v for v in row.values()])
    book.create_sheet("Notes").append(["Ask legal"])
    book.save(path.with_suffix(".xlsx"))
    return path.with_suffix(".xlsx")


def planned(ledger, path, **options):
    return plans.apply(ledger, sheet.read(path, Options()), **options)


def commands(plan):
    own = {target.id: plan.own_commands[target.job_key] for target in plan.targets}
    return {id_: (command.action, command.text, command.note) for id_, command in own.items()}


@pytest.mark.parametrize(
    "save",
    [
        as_csv,
        as_xlsx,
        lambda path, rows: as_csv(path, rows, "cp1252", delimiter=";"),
        lambda path, rows: as_csv(path, rows, "utf-16", delimiter="\t"),
        lambda path, rows: as_csv(path, rows[:0:-1], "utf-8-sig", columns=list(rows[0])[::-1]),
        lambda path, rows: as_csv(path, rows, columns=["translation", "note", "job_key", "decision"]),
        lambda path, rows: as_csv(path, rows + rows),
        lambda path, rows: as_csv(path, [row | {"source_text": "", "answer": ""} for row in rows]),
    ],
)
def test_a_sheet_gives_one_plan_however_it_was_saved(ledger, world, tmp_path, save):
    found = planned(ledger, save(tmp_path / "sheet", exported(ledger, DECIDED)))
    assert (commands(found.plan), found.left_out) == (COMMANDS, [])
    assert (found.plan.characters, found.plan.cost) == (100, 100)
    assert "accept 1 job as translated; resolve 1 job with the typed translation; redrive 1 job" in found.plan.summary


def test_the_exported_workbook_is_read_back_and_a_cut_cell_is_no_translation(ledger, tmp_path):
    world, long = World(ledger.settings), "Palabra. " * 5000
    for id_ in ("copied", "accepted"):
        world.report(id_, suspect(long.strip()), source_text="Word. " * 5000 + id_)
    world.feed(ledger)
    with (path := tmp_path / "sheet.xlsx").open("wb") as file:
        WRITERS["xlsx"](dead_letters.each(ledger, full=True), file)
    book = openpyxl.load_workbook(path)
    cells = {head.value: rest for head, *rest in book.active.columns}
    assert cells["answer"][1].value.endswith(CUT)
    cells["decision"][0].value, cells["translation"][1].value = "accept", cells["answer"][1].value
    book.save(path)
    found = planned(ledger, path)
    assert commands(found.plan)["accepted"][1] == long.strip()
    assert [(row.line, row.id, "was cut" in row.why) for row in found.left_out] == [(3, "copied", True)]


@pytest.mark.parametrize(
    ("save", "cell", "text"),
    [
        (as_csv, "'-20 % hoy", "-20 % hoy"),
        (as_csv, "''=hoy", "'=hoy"),
        (as_csv, "'Hoy' -20 %", "'Hoy' -20 %"),
        (as_xlsx, "'-20 % hoy", "-20 % hoy"),  # the row's other cells show that it was the CSV once
    ],
)
def test_the_formula_guard_is_undone_exactly(ledger, world, tmp_path, save, cell, text):
    found = planned(ledger, save(tmp_path / "sheet", exported(ledger, {"007": {"translation": cell}})))
    assert commands(found.plan)["007"][1] == text


@pytest.mark.parametrize(
    ("id", "cells", "why"),
    [
        ("later", {"decision": "acept"}, "“acept” is not a decision"),
        ("later", {"decision": "resolve"}, "has no translation"),
        ("later", {"decision": "discard", "translation": "Luego"}, "has a translation"),
        ("later", {"decision": "accept", "translation": "Luego"}, "another translation"),
        ("later", {"decision": "accept", "answer": "Mucho más tarde"}, "answer was edited"),
        ("later", {"answer": "Mucho más tarde"}, "answer was edited"),
        ("later", {"decision": "redrive", "source_text": "Mended"}, "source_text is not that of its job_key"),
        ("later", {"translation": "#¿NOMBRE?"}, "spreadsheet error"),
        ("later", {"translation": "Позже"}, "lost letters"),
        ("later", {"translation": "Luego { 0 }"}, "0 }"),
        ("later", {"translation": "x" * 32_767}, "was cut"),
        ("later", {"decision": "discard", "job_key": "1.23E+63"}, "No job has its job_key"),
        ("later", {"decision": "discard", "note": "x" * 1001}, "at most 1,000"),
        ("typed", {"translation": "Hola {nombre}"}, "lacks “{name}”"),
        ("typed", {"decision": "accept"}, "no suspect answer"),
    ],
)
def test_a_row_that_is_in_doubt_is_named_by_its_line_and_left_out(ledger, world, tmp_path, id, cells, why):
    rows = exported(ledger, {id: cells, "drop": DECIDED["drop"]})
    found = planned(ledger, as_csv(tmp_path / "sheet", rows, "cp1252"))
    [row] = found.left_out
    assert why in row.why
    assert row.line == {"later": 2, "typed": 5}[id]
    assert list(commands(found.plan)) == ["drop"]


@pytest.mark.parametrize(
    ("language", "encoding", "text"),
    [
        *(("pl", "cp1250", "Żółta łódź"), ("ru", "cp1251", "Позже"), ("zh", "gbk", "你好")),
        *(("es", "mac-roman", text) for text in ("García", "El paquete llegó ayer", "¡Hola!")),
        *(("it", "mac-roman", "È vero"), ("de", "cp850", "Die Straße"), ("fr", "iso8859-15", "Le cœur")),
        ("ru", "mac-cyrillic", "Доставка это твоя забота"),
    ],
)
def test_a_translation_is_never_published_in_a_wrongly_guessed_code_page(ledger, tmp_path, language, encoding, text):
    world = World(ledger.settings)
    world.report("a", REFUSED, language_to=language)
    world.feed(ledger)
    path = as_csv(tmp_path / "sheet", exported(ledger, {"a": {"translation": text}}), encoding)
    guessed = planned(ledger, path)
    assert [each[1] for each in commands(guessed.plan).values()] == [text] or "--encoding" in guessed.left_out[0].why
    assert commands(plans.apply(ledger, sheet.read(path, Options(encoding=encoding))).plan)["a"][1] == text


@pytest.mark.parametrize("decided", [{"translation": "Hola"}, {"decision": "discard"}])
@pytest.mark.parametrize("other", [{"source_text": "Goodbye"}, {"language_to": "de"}])
def test_rows_that_were_sorted_without_their_keys_are_left_out(ledger, tmp_path, decided, other):
    world = World(ledger.settings)
    world.report("a", REFUSED, source_text="Hello")
    world.report("b", REFUSED, **{"source_text": "Hello"} | other)
    world.feed(ledger)
    b, a = exported(ledger, {"a": decided})
    found = planned(ledger, as_xlsx(tmp_path / "s", [a | {"job_key": b["job_key"]}, b | {"job_key": a["job_key"]}]))
    assert found.plan.targets == []
    assert "is not that of its job_key" in found.left_out[0].why


@pytest.mark.parametrize("saved", ["04-Mar", "Mar-04", "04. Mrz", "03/04/27", "3.4E+11", "-20.00%", "46085"])
def test_a_date_or_number_that_a_spreadsheet_has_made_in_a_csv_is_no_translation(ledger, tmp_path, saved):
    world = World(ledger.settings)
    for id_ in ("changed", "kept"):
        world.report(id_, REFUSED, source_text="3-4")
    world.feed(ledger)
    decided = {"changed": {"translation": saved}, "kept": {"translation": "3 a 4", "source_text": saved}}
    found = planned(ledger, as_csv(tmp_path / "sheet", exported(ledger, decided)))
    assert [(row.id, "a number or a date" in row.why) for row in found.left_out] == [("changed", True)]
    assert commands(found.plan)["kept"][1] == "3 a 4"


@pytest.mark.parametrize(
    ("language", "text"), [("es", "¡Ya está!"), ("es", "¿Qué tal?"), ("de", "Schöne Grüße"), ("fr", "L’été à 5 €")]
)
def test_what_excel_saves_on_a_western_windows_needs_no_encoding(ledger, tmp_path, language, text):
    world = World(ledger.settings)
    world.report("a", REFUSED, language_to=language, source_text="Well?")
    world.feed(ledger)
    found = planned(ledger, as_csv(tmp_path / "sheet", exported(ledger, {"a": {"translation": text}}), "cp1252"))
    assert commands(found.plan)["a"][1] == text


def test_a_guess_of_another_page_is_believed_where_it_reads_like_the_usual_one():
    assert doubt("Señor, más", "es", "cp1258") is None


def test_a_csv_that_was_opened_in_the_wrong_encoding_and_saved_again_publishes_nothing(ledger, world, tmp_path):
    rows = exported(ledger, {"later": {"translation": "Más tarde, señor".encode().decode("cp1252"), "answer": ""}})
    found = planned(ledger, as_xlsx(tmp_path / "sheet", rows))
    assert (found.plan.targets, "wrong encoding" in found.left_out[0].why) == ([], True)


def test_two_rows_that_disagree_about_a_job_are_both_left_out(ledger, world, tmp_path):
    first = exported(ledger, {})[0]
    found = planned(ledger, as_csv(tmp_path / "s", [first | {"decision": word} for word in ("accept", "discard")]))
    assert ([row.line for row in found.left_out], found.plan.targets) == ([2, 3], [])


def test_a_row_whose_job_has_changed_is_left_out_and_one_that_is_done_is_counted(ledger, world, tmp_path):
    rows, keys = exported(ledger, DECIDED), world.keys
    world.call(world.command(keys["007"], "redrive"), suspect("Una respuesta que nadie ha leído"))
    world.command(keys["typed"], "resolve", text="Hola {name}")
    world.command(keys["again"], "redrive")
    world.command(keys["drop"], "discard")
    world.feed(ledger)
    for columns in (None, ["job_key", "decision", "translation"]):
        found = planned(ledger, as_csv(tmp_path / "sheet", rows, columns=columns))
        assert ([row.id for row in found.left_out], found.plan.targets, found.done_before) == (["typed", "007"], [], 2)
    fresh = exported(ledger, {"007": {"decision": "accept"}})
    for column in ("round", "since"):
        found = planned(ledger, as_csv(tmp_path / "sheet", fresh, columns=["job_key", "decision", column]))
        assert [(target.id, target.round) for target in found.plan.targets] == [("007", 2)]


def test_a_sheet_without_its_keys_is_refused(ledger, world, tmp_path):
    with pytest.raises(ConfigError, match=r"has no column job_key\. Start from"):
        planned(ledger, as_csv(tmp_path / "sheet", exported(ledger, DECIDED), columns=["id", "decision"]))


@pytest.mark.parametrize(
    ("source", "failure", "why"),
    [
        ("One. Two.", suspect("Uno.", whole=False), "only a part"),
        ("Hello {name}", suspect("Hola", "short_output"), "lacks “{name}”"),
        ("Pay acct 12 now", suspect("Paga { 0 } ya", "short_output"), "0 }"),
        ("Pay acct 12 now", suspect("Paga ｛０｝ ya", "short_output"), "marker"),
        ("Pay acct 12 now", suspect("Paga acct 12 y {1}", "short_output"), "{1}"),
        ("Pay acct 12 now", suspect("Paga (0) ya", "short_output"), "lost a masked value"),
        ("Buy a Ray-Ban now", suspect("Compra (0) ya", "short_output"), "or a term"),
        ("Pay a masked value now", suspect("Paga (0) ya", "placeholders_changed"), "placeholder"),
    ],
)
def test_an_answer_that_is_a_part_or_has_a_marker_is_not_accepted(ledger, source, failure, why):
    world = World(ledger.settings)
    world.report("bad", failure, source_text=source)
    world.report("good", suspect("Paga acct 12 ya, {0}"), source_text=" Pay acct 12 now, {0}\n")
    world.feed(ledger)
    with pytest.raises(Unacceptable) as refusal:
        plans.accept(ledger, JobFilter(ids=("bad",)))
    assert why in str(refusal.value)
    plan = plans.accept(ledger, JobFilter(reasons=("review",)))
    assert {id_: text for id_, (_, text, _) in commands(plan).items()} == {"good": " Paga acct 12 ya, {0}\n"}
    assert "leaves out 1 dead letter" in plan.summary
