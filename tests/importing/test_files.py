"""Files as people save them give the same events, or a message that names the cause."""

import csv
import io
import json
from datetime import datetime

import pytest
from hypothesis import HealthCheck, given
from hypothesis import settings as examples
from hypothesis import strategies as st

from streams.errors import ConfigError
from tests.importing.support import planned, workbook

EVENTS = [
    {"id": "007", "source_text": "Crème brûlée, à 5 €", "language_to": "es", "retry_count": 1},
    {"id": "120", "source_text": "Größe wählen", "language_to": "en", "retry_count": 0},
]
HEADER = "id,source_text,language_to,retry_count\n"
BODY = '007,"Crème brûlée, à 5 €",es,1\n120,Größe wählen,en,0\n'
CSV = HEADER + BODY
LINES = "".join(json.dumps(event, ensure_ascii=False) + "\n" for event in EVENTS)


def separated(by):
    return CSV.replace(",", by).replace(f"{by} à", ", à")


SAME = {
    "plain.csv": CSV,
    "semicolons.csv": separated(";"),
    "tabs.tsv": separated("\t"),
    "pipes.txt": separated("|"),
    "spaces.csv": separated(", "),
    "sep-line.csv": "sep=;\n" + separated(";"),
    "crlf.CSV": CSV.replace("\n", "\r\n"),
    "cr.csv": CSV.replace("\n", "\r"),
    "bom.csv": CSV.encode("utf-8-sig"),
    "utf-16.txt": separated("\t").encode("utf-16"),
    "utf-16-no-bom.csv": CSV.encode("utf-16-le"),
    "windows.csv": CSV.encode("cp1252"),
    "title.csv": 'Failures; "last night"\nid,export 17\n\n' + CSV,
    "empty-rows.csv": HEADER + "\n,,,\n  \n" + BODY + ",,,\n",
    "words.csv": "ID ,Source Text,targetLanguage,Retry-Count\n" + BODY,
    "decimals.csv": CSV.replace(",1\n", ",1.0\n"),
    "joined.csv": CSV.replace("\n120", "\n" + HEADER + "120"),
    "array.json": json.dumps(EVENTS, indent=2),
    "bom.json": json.dumps(EVENTS, ensure_ascii=False).encode("utf-8-sig"),
    "utf-16.json": json.dumps(EVENTS, ensure_ascii=False).encode("utf-16"),
    "wrapped.json": json.dumps({"count": 2, "tags": ["a"], "failures": EVENTS}),
    "one-after-another.json": "".join(json.dumps(event, indent=1) for event in EVENTS),
    "lines.json": LINES,
    "lines.jsonl": LINES + "\n \n",
    "array.jsonl": json.dumps(EVENTS),
    "no-suffix": LINES,
}


@pytest.mark.parametrize("name", SAME)
def test_every_form_of_a_file_gives_the_same_events(plan_of, name):
    plan = plan_of(SAME[name], name)
    assert (plan.events, plan.rejected_rows) == (EVENTS, [])


@examples(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.text("0 a'é,;\t\"\n\r=", min_size=1).filter(lambda text: text.strip() and text[0] != "="),
    st.sampled_from(",;\t|"),
)
def test_an_id_and_a_text_stay_as_typed(plan_of, typed, separator):
    file = io.StringIO()
    csv.writer(file, delimiter=separator).writerows([["id", "source_text", "language_to"], [typed, typed, "es"]])
    assert plan_of(file.getvalue()).events == [{"id": typed, "source_text": typed, "language_to": "es"}]


def test_a_legacy_encoding_is_found_far_down_and_shown_for_checking(plan_of):
    rows = "".join(f"{n},{'Plain text. ' * 1000},es,0\n" for n in range(30))
    plan = plan_of((HEADER + rows + "x,Привет и добро пожаловать,es,0\n").encode("cp1251"))
    assert plan.events[-1]["source_text"] == "Привет и добро пожаловать"
    assert "line 32 should read «x,Привет и добро пожаловать,es,0»" in plan.text
    assert plan_of(HEADER.encode() + b"1,\xe4,es,0", encoding="cp1253").events[0]["source_text"] == "δ"


def test_a_lone_surrogate_in_json_is_sent_as_the_producer_would(plan_of):
    event = {"id": "1", "language_to": "es", "source_text": "cut \ud83d"}
    assert plan_of(json.dumps([event]), "a.json").events == [event]


def test_bad_rows_are_rejected_by_line_and_cause_and_the_rest_go_on(plan_of):
    plan = plan_of(
        "id,source_text,language_to,metadata\n"
        '1,"Two\nlines",es\n2,No language,\n3,Hello, world,es,{}\n1.23457E+11,Rounded,es\n'
        '4,"Hello" she said,es\n5,Text,es,{oops\n6,Text,e$\n7,' + "x" * 1_100_000 + ",es\n8,Last,es\n"
    )
    assert [event["id"] for event in plan.events] == ["1", "8"]
    causes = ["language_to is missing", "more cells", "rounded", "--no-quotes", "not JSON", "BCP 47", "bytes"]
    assert [row["line"] for row in plan.rejected_rows] == [4, 5, 6, 7, 8, 9, 10]
    assert all(cause in row["cause"] for cause, row in zip(causes, plan.rejected_rows, strict=True))


@pytest.mark.parametrize(
    ("field", "value"), [("priority", "1.000"), ("failed_at", "01/02/2026"), ("failed_at", "46095.4")]
)
def test_an_ambiguous_hint_is_named_and_not_guessed(plan_of, field, value):
    plan = plan_of(f"id,source_text,language_to,{field}\n1,Hi,es,{value}\n")
    assert (plan.jobs, plan.ignored_values) == (1, [{"line": 2, "field": field}])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "", "is empty"),
        ("a.csv", "id;Body;language_to\n1;Hi;es\n", "No column holds source_text.*id, Body, language_to.*--map"),
        ("a.csv", "id,source_text,Source Text,language_to\n", "Columns 2 and 3 .* both source_text"),
        ("a.csv", HEADER + '1,"Open,es,0\n2,Swallowed,es,0\n', "line 2 has a quote that is not closed"),
        ("a.csv", CSV.encode() * 200 + b"9,caf\xe9,es,0\n", "not all utf-8.*--encoding"),
        ("a.json", json.dumps(EVENTS)[:-20], "not valid JSON"),
        ("a.json", json.dumps({"old": EVENTS, "new": EVENTS}), "several arrays"),
        ("a.json", "[" * 100_000, "nested more than 64"),
        ("a.xlsx", "not a workbook", "not a readable XLSX"),
        ("a.xls", "old", "save it as XLSX or CSV"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_file_that_cannot_be_read_safely_stops_with_the_cause(plan_of, settings, name, content, message):
    with pytest.raises(ConfigError, match=message):
        plan_of(content, name)
    assert not list(settings.state_dir().glob("imports/*"))


def test_quotes_can_be_ordinary_characters(plan_of):
    plan = plan_of('id\tsource_text\tlanguage_to\n1\t"Hello" she said\tes\n', quotes=False)
    assert plan.events[0]["source_text"] == '"Hello" she said'


def test_map_renames_and_set_fills_in_only_what_is_missing(plan_of):
    plan = plan_of(
        "id,Key,Body,language_to,Order,Notes\n1,a,Hi,,17,x\n2,b,Ho,de,NULL,y\n",
        maps=["Key=id", "source_text=Body", "Order=metadata.order"],
        sets=["language_to=es"],
    )
    assert plan.events == [
        {"id": "a", "source_text": "Hi", "language_to": "es", "metadata": {"order": "17"}},
        {"id": "b", "source_text": "Ho", "language_to": "de"},
    ]
    assert plan.ignored_columns == ["id", "Notes"]
    with pytest.raises(ConfigError, match="did you mean language_to"):
        plan_of(CSV, sets=["langauge_to=es"])


def test_a_workbook_is_read_as_a_person_sees_it(settings, tmp_path):
    when = datetime.fromisoformat("2026-03-01T22:00")
    rows = [
        ["Failures"],
        [],
        [None, "ID", "Source Text", "Language To", "Error Code", "Failed At"],
        [None, 7, "One_x000D_\nTwo", "es", 504.0, when],
        [None, "0120", 42, "es", "#N/A"],
        [None, 12345678901234567, "Long id", "es"],
        [None, "4", when, "es"],
        [None, 12.0, 42, "es"],
    ]
    plan = planned(settings, workbook(tmp_path / "a.xlsx", {"B4": "00000"}, notes=[["Read me"]], data=rows))
    assert plan.events == [
        {"id": "00007", "source_text": "One\r\nTwo", "language_to": "es", "error_code": "504"}
        | {"failed_at": "2026-03-01T22:00:00"},
        {"id": "12", "source_text": "42", "language_to": "es"},
    ]
    assert [(row["line"], row["cause"].split()[0]) for row in plan.rejected_rows] == [
        (5, "error_code"),
        (6, "id"),
        (7, "source_text"),
    ]


def test_two_sheets_with_the_columns_need_a_choice(settings, tmp_path):
    header = ["id", "source_text", "language_to"]
    path = workbook(tmp_path / "a.xlsx", monday=[header, ["m", "Hi", "es"]], tuesday=[header, ["t", "Hi", "es"]])
    with pytest.raises(ConfigError, match="'monday', 'tuesday' all have the columns"):
        planned(settings, path)
    assert [event["id"] for event in planned(settings, path, sheet="tuesday").events] == ["t"]
