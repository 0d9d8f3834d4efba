"""A cell is read as the person saw it, or rejected by line. Nothing is paid for that was cut, garbled or guessed."""

import io
import re
import zipfile
from pathlib import Path
from types import SimpleNamespace

import openpyxl
import pytest

from streams.operations import sheets
from streams.operations.importing.number_formats import shown
from tests.importing.support import planned, workbook
from tests.operations import commands

SAMPLES = Path(__file__).with_name("samples")
HEADER = "id,language_to,source_text,error_code\n"
NAMES = ["id", "language_to", "source_text"]


def ids_and_rejected(plan):
    return [event["id"] for event in plan.events], [row["line"] for row in plan.rejected_rows]


@pytest.mark.parametrize(
    ("name", "ids", "rejected", "said"),
    [
        ("comma-then-empty.csv", [], [2], "more cells than the header"),
        ("excel-errors.csv", [], [2, 3, 4, 5, 6], "line 5: source_text is NULL"),
        ("lost-by-ansi.csv", [], [2], "lost letters when the file was saved"),
        ("ids.csv", ["007", "007", "12345678901234567890"], [3, 4, 5], "rounded"),
        (
            "formatted-ids.xlsx",
            ["0007", "INV-0007", "CRN-0007", "00000-1234", "1.10", "123456789012345", "007"],
            [8, 9],
            "too long",
        ),
        ("nested.json", [], [1], "nested under data.items"),
        ("same-text-two-fields.csv", ["001304"], [], "differ only in metadata or options: line 3 from 2"),
    ],
)
def test_a_sample(settings, name, ids, rejected, said):
    plan = planned(settings, SAMPLES / name)
    assert ids_and_rejected(plan) == (ids, rejected)
    assert said in plan.text


@pytest.mark.parametrize("name", ["mixed.csv", "mac-roman.csv", "short-cp1252.csv"])
def test_nothing_is_sent_on_a_guess_that_nobody_has_seen(tmp_path, name):
    config = tmp_path / "retranslate.toml"
    config.write_text(f'[kafka]\n"bootstrap.servers" = "127.0.0.1:1"\n[state]\ndir = "{tmp_path}"\n')
    run = SimpleNamespace(config_path=config), "import", SAMPLES / name

    plan = commands.document(*run, "--offline")
    assert plan["encoding_is_guess"]
    assert "line 2 should read «a1,en," in commands.run(*run, "--offline").stdout
    assert f"--encoding {plan['source']['encoding']}" in commands.run(*run, "--yes", status=2).stderr
    assert not commands.document(*run, "--offline", "--encoding", "latin-1")["encoding_is_guess"]
    assert not list(tmp_path.glob("*/imports/*"))


def test_a_guess_is_shown_wherever_it_matters_and_unicode_is_none(plan_of):
    assert "«café,es,Plain,504»" in plan_of(f"{HEADER}café,es,Plain,504\n".encode("cp1252"), encoding=None).text
    japanese = f"{HEADER}1,en,ご注文の商品を発送しました,504\n"
    assert "ご注文の商品" in plan_of(japanese.encode("iso-2022-jp")).text
    assert not any(plan_of(japanese.encode(name)).encoding_is_guess for name in ("utf-8", "utf-8-sig", "utf-16"))


@pytest.mark.parametrize(
    "text",
    [
        *("#REF!", " #DIV/0! ", "#WERT!", "#¡VALOR!", "#Н/Д", "########", "Err:502", "(null)", "NaN"),
        *("???", "?? ???!", "Order 15: ????? ??????", "iPhone ?????? 15", "Za?ó?? g??l? ja??", "Caf\ufffd"),
        *("#ÜBERLAUF!", "#HIÁNYZIK", "#NÉV?", "#PUUTTUU!", "#SAYI/0!", "#NENÍ_K_DISPOZICI", "#DĚLENÍ_NULOU!", "#Δ/Υ"),
        *("Hauptstra?e 5", "It?s here", "Dzi?kuj?"),
    ],
)
def test_a_leftover_is_rejected(plan_of, text):
    assert ids_and_rejected(plan_of(f"{HEADER}1,es,{text},504\n")) == ([], [2])


@pytest.mark.parametrize(
    "text",
    [
        *("#SALE!", "#1", "None", "Null", "NULL means no value", "N/A", "Really??? Why??", "Quoi ??? Non !"),
        *("Ready?go", "See a.example/p?id=1 or /q?x=2", "好吗?我很好?是", "¿Qué? ¿Cómo?", "=A1+B1", "'Tis", "'-5"),
        *("#BLACK_FRIDAY", "#WHY?", "Use c?d:e or a ?? b", "Ready?Go?"),
    ],
)
def test_a_text_that_only_looks_like_one_is_sent(plan_of, text):
    assert plan_of(f"{HEADER}1e15,es,{text},504\n").events[0]["source_text"] == text


def test_a_text_is_not_cut_at_a_separator_or_a_line_break(plan_of):
    plan = plan_of(f"{HEADER}1,es,Do not ship\nunless it is paid,504\n2,es,Short row\n3,es,A, b,,\n4,es,Short row\n")
    assert ids_and_rejected(plan) == (["2", "4"], [2, 3, 5])
    assert ids_and_rejected(plan_of(HEADER.replace("\n", ",,\n") + "1,es,Padded,504,,\n")) == (["1"], [])


def test_an_exported_csv_gives_the_same_jobs_again(plan_of):
    columns = [*NAMES, "translated_text", "status", "reason"]
    sheets.write_csv(file := io.BytesIO(), columns, [["+1", "es", "-20% today", None, "dlq", ""]])
    assert plan_of(file.getvalue()).events == [{"id": "+1", "language_to": "es", "source_text": "-20% today"}]


@pytest.mark.parametrize(
    ("number", "number_format", "text"),
    [
        (12345, "000", "12345"),
        (5551234, r"\(000\)\ 000\-0000", "(000) 555-1234"),
        (7, '[Red]"No. "#;"none"', "No. 7"),
        (0.5, "0.0##_ ", "0.5"),
        (0, "0", "0"),
        (-7, "000", "-007"),
        (7, 'General" kg"', "7 kg"),
        (7, "@", "7"),
        *((1234, each, None) for each in ("#,##0", "0%", "0.00E+00", "[$€-407]0", "# ?/?", "[<9]0;00", ";;;")),
        (1.234, "0.00", None),
        (-7, "0;(0)", None),
    ],
)
def test_a_number_is_shown_as_a_spreadsheet_shows_it_or_not_at_all(number, number_format, text):
    assert shown(number, number_format) == text


def test_a_format_counts_only_for_what_names_a_job(settings, tmp_path):
    rows = [[*NAMES, "error_code", "priority"], [1234, "es", "Hi"], ["a", "es", "Hi", 504, 2]]
    plan = planned(settings, workbook(tmp_path / "a.xlsx", {"A2": "#,##0", "D3": "0.00", "E3": "#,##0"}, data=rows))
    assert "row 2: id is a number in the format #,##0" in plan.text
    assert [(event["error_code"], event["priority"]) for event in plan.events] == [("504", 2)]


def test_a_merged_cell_counts_for_each_of_its_rows_and_fills_no_other_column(settings, tmp_path):
    plan = planned(settings, SAMPLES / "merged-language.xlsx", sets=["language_to=es"])
    assert [event["language_to"] for event in plan.events] == ["de", "de"]

    book = openpyxl.Workbook()
    for row in (["id", "source_text", "language_to"], [], ["Shoes"], [1, "One", "de"], [2, "Two"], [], [3, "Both"]):
        book.active.append(row)
    for cells in ("A1:A2", "B1:B2", "C1:C2", "A3:C3", "C4:C6", "B7:C7"):
        book.active.merge_cells(cells)
    book.save(tmp_path / "a.xlsx")
    plan = planned(settings, tmp_path / "a.xlsx", sets=["language_to=es"])
    assert ids_and_rejected(plan) == (["1", "2"], [3, 7])
    assert "row 7: language_to is merged with the cell to its left" in plan.text


def test_a_literal_escape_in_a_workbooks_shared_texts_is_kept(settings, tmp_path):
    """Excel keeps every text in one shared part, which openpyxl does not write."""
    main = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
    kind = "application/vnd.openxmlformats-officedocument.spreadsheetml.sharedStrings+xml"
    plain = zipfile.ZipFile(workbook(tmp_path / "plain.xlsx", data=[NAMES, ["a", "es", 0]]))
    with plain, zipfile.ZipFile(tmp_path / "a.xlsx", "w") as changed:
        for name in set(plain.namelist()) - {"xl/sharedStrings.xml"}:
            xml = plain.read(name).decode().replace('r="C2" t="n"', 'r="C2" t="s"')
            part = f'<Override PartName="/xl/sharedStrings.xml" ContentType="{kind}"/></Types>'
            changed.writestr(name, xml.replace("</Types>", part))
        changed.writestr("xl/sharedStrings.xml", f'<sst xmlns="{main}"><si><t>a_x005F_x000D_b_x000D_c</t></si></sst>')
    assert planned(settings, tmp_path / "a.xlsx").events[0]["source_text"] == "a_x000D_b\rc"


def test_an_event_within_each_line_is_named(plan_of):
    plan = plan_of('{"id": "x", "_source": {"id": "1", "source_text": "Hi", "language_to": "es"}}\n', "a.jsonl")
    assert "line 1: Its fields are nested under _source" in plan.text


LAST, NO_LANGUAGE = "id,language_to,source_text\n", "id,source_text,error_code,tenant\n"


@pytest.mark.parametrize(
    ("content", "ids", "rejected"),
    [
        (f"{LAST}1,es,Do not ship\nunless it is paid\n2,es,Whole\n", ["2"], [2, 3]),
        (f"{LAST}1,es,Dear Ann\n\nthanks, and bye\nred, green, blue\n2,es,Whole\n", ["2"], [2, 4, 5]),
        ("id,source_text\n1,Dear Ann\nthanks, and bye\n2,Whole\n", ["2"], [2, 3]),
        ("id,source_text\n1,Dear Ann\nsend 2 of them, please\n2,Whole\n", ["2"], [2, 3]),
        ("id,source_text,language_to\n1,Do not\nship, unless paid,es\n2,Whole,es\n", ["2"], [2, 3]),
        ("source_text,id\nDo not\nship,1\nWhole,2\n", ["2"], [2, 3]),
        (f"{NO_LANGUAGE}1,Do not\nship\nunless paid,504,acme\n2,Whole,504,acme\n", ["2"], [2, 3, 4]),
        (f"{NO_LANGUAGE}1,Do not ship\nunless paid,504,acme\n2,Whole\n", ["2"], [2, 3]),
        (f"{NO_LANGUAGE}1,Do not\nship, unless paid,504,acme\n2,Whole\n", ["2"], [2, 3]),
        (f"{NO_LANGUAGE}1,Do not ship, unless paid,504\n2,Whole\n", ["2"], [2]),
    ],
)
def test_no_part_of_a_text_without_quotes_is_sent(plan_of, content, ids, rejected):
    assert ids_and_rejected(plan_of(content, sets=["language_to=de"])) == (ids, rejected)


@pytest.mark.parametrize(
    ("content", "ids"),
    [
        (f'{LAST}1,es,"Whole"\nExported on Monday\n', ["1"]),
        (f"{LAST}1,es,Whole\n\n(1 row affected)\n", ["1"]),
        (f"{LAST}1,es,Whole\n```\n", ["1"]),
        (f"{LAST}1,es,Whole\nTotal,1\n", ["1"]),
        (f"{LAST}1,es,Whole\n2,es\nc, pt-BR, Whole\n", ["1", "c"]),
        ("id,source_text,note\na,Whole\nb,Whole\n3, Whole\nmy key,Whole,x\n", ["a", "b", "3", "my key"]),
        ('id,source_text,error_message\n1,"Whole", timed out\n2,Whole, timeout\n', ["1", "2"]),
    ],
)
def test_a_whole_text_is_sent_whatever_follows_it(plan_of, content, ids):
    assert ids_and_rejected(plan_of(content, sets=["language_to=de"]))[0] == ids


def test_long_ids_are_rejected_if_all_of_them_end_in_a_spreadsheets_zeros(plan_of):
    def plan(*ids):
        return ids_and_rejected(plan_of(HEADER + "".join(f"{each},es,Hi,504\n" for each in ids)))

    assert plan("1234567890123450000", "7", "2234567890123450000") == (["7"], [2, 4])
    assert plan("1234567890123450", "2234567890123450", "3234567890123450") == ([], [2, 3, 4])
    assert not plan("1234567890123450000", "1234567890123450001")[1]
    assert not plan("1234567890123450", "1E5", "12e3")[1]


def test_what_an_export_writes_for_no_value_is_no_language_tenant_or_text_of_a_document(plan_of):
    rows = "".join(f"1,Hi {mark},{mark},{mark}\n" for mark in ("NaN", "NA", "None", "null", "(null)"))
    plan = plan_of(f"id,source_text,language_to,language_from\n{rows}", sets=["language_to=de"])
    assert plan.languages == {"auto>de": 5}
    plan = plan_of("id,language_to,source_text,document.uri,tenant,version\n1,de,\\N,file:///a.txt,NaN,2\n")
    assert plan.events == [{"id": "1", "language_to": "de", "version": "2", "document": {"uri": "file:///a.txt"}}]


@pytest.mark.parametrize(
    ("saved", "recalculate", "rejected"),
    [("><v/>", "0", [2, 3]), ("><v>0</v>", "1", [2, 3]), ("><v>0</v>", "0", []), (' t="str"><v/>', "0", [])],
    ids=["openpyxl", "xlsxwriter", "a real zero", "a real empty text"],
)
def test_a_formula_that_was_never_calculated_is_not_an_empty_cell(settings, tmp_path, saved, recalculate, rejected):
    rows = [[*NAMES, "tenant"], ["a", "es", "Hi", "=Z1"], ["b", "es", "Ho", "=Z2"]]
    kind, value = saved.split(">", 1)
    plain = zipfile.ZipFile(workbook(tmp_path / "plain.xlsx", data=rows))
    with plain, zipfile.ZipFile(tmp_path / "a.xlsx", "w") as changed:
        for name in plain.namelist():
            xml = re.sub(r">(<f>Z\d</f>)<v ?/?>(</v>)?", rf"{kind}>\1{value}", plain.read(name).decode())
            changed.writestr(name, xml.replace('fullCalcOnLoad="1"', f'fullCalcOnLoad="{recalculate}"'))
    plan = planned(settings, tmp_path / "a.xlsx")
    assert ids_and_rejected(plan)[1] == rejected
    assert all("tenant is a formula that was never calculated" in row["cause"] for row in plan.rejected_rows)


def test_a_text_cell_is_read_with_what_its_format_adds(settings, tmp_path):
    formats = {"A2": '"INV-"@', "A3": '0;-0;0;"CRN-"@', "A4": '_(* #,##0_);_(* (#,##0);_(* "-"_);_(@_)'}
    plan = planned(settings, workbook(tmp_path / "a.xlsx", formats, data=[NAMES, *[["7", "es", "Hi"]] * 3]))
    assert ids_and_rejected(plan) == (["INV-7", "CRN-7", "7"], [])
