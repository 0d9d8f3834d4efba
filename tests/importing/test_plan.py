"""The plan, the snapshot, and the sources that are not files."""

import json
import sqlite3
from contextlib import closing
from hashlib import sha256

import psycopg
import pytest

from streams.core.keys import job_key
from streams.errors import ConfigError, RetranslateError
from streams.operations.importing import snapshots
from tests.importing.support import planned, settings_in
from tests.support.postgres import postgres, postgres_url  # noqa: F401


def on_disk(settings):
    return b"".join(path.read_bytes() for path in settings.state_dir().rglob("*") if path.is_file())


def test_the_plan_groups_as_the_classifier_does_and_prices_only_what_is_called(tmp_path):
    rules = [{"match": {"error_code": "E1"}, "class": "permanent"}]
    settings = settings_in(tmp_path, {"price_per_million_chars": 20_000.0, "requests_per_second": 0.1}, rules=rules)
    source = tmp_path / "a.csv"
    source.write_text(
        "id,source_text,language_to,error_code,priority\n"
        "1,Red jacket,es,504\n2,Blue jeans,es,504\n3,Shoes,de,429,5\n4,Never sent,es,E1\n1,Red jacket,ES,503\n"
    )
    plan = planned(settings, source)
    assert (plan.rows, plan.jobs, plan.left_out) == (5, 4, {"repeated": 1})
    assert [tuple(group.values()) for group in plan.groups] == [
        ("504", "transient", 0, "translate", 2),
        ("429", "rate_limited", 5, "translate", 1),
        ("E1", "permanent", 0, "dead_letter", 1),
    ]
    assert (plan.characters, plan.cost, plan.seconds) == (25, 0.5, 5 + 3 / 0.1)
    assert "Tenants: none (4)" in plan.text


def test_each_target_of_a_cell_is_counted_left_out_or_rejected_by_itself(plan_of):
    plan = plan_of(
        "id,source_text,language_to,priority\n"
        '1,Hello,"de, pt_BR;DE",high\n1,Hello,fr|de\n2,Hello,"[""it"", ""?""]"\n3,Hello,pt BR\n,Hello,de;fr\n'
    )
    assert [event["language_to"] for event in plan.events] == ["de", "pt_BR", "fr", "it"]
    assert (plan.rows, plan.jobs, plan.characters, plan.left_out, plan.ignored) == (5, 4, 20, {"repeated": 1}, 1)
    assert [(row["line"], row["cause"][:11]) for row in plan.rejected_rows] == [
        (4, "Target 2: l"),
        (5, "language_to"),
        (6, "id is missi"),
    ]


def test_options_and_resolved_are_read_from_cells(plan_of):
    plan = plan_of(
        "id,source_text,language_to,options.formality,Resolved\n1,Hi,de,More,FALSE\n2,Hi,de,,yes\n3,Hi,de,,soon\n"
    )
    assert [(event.get("options"), event["resolved"]) for event in plan.events] == [
        ({"formality": "More"}, False),
        (None, True),
    ]
    assert (plan.characters, plan.rejected_rows) == (2, [{"line": 4, "cause": "resolved must be true or false."}])


def test_a_snapshot_is_private_read_only_and_says_who_took_it(plan_of):
    content = b"id,source_text,language_to\n1,Hi,es\n"
    folder = plan_of(content, keep=True).folder
    manifest = json.loads((folder / "manifest.json").read_text())
    assert (manifest["operator"], manifest["plan"]["source"]["sha256"]) == ("oncall", sha256(content).hexdigest())
    assert (folder / "source.csv").read_bytes() == content
    assert {path.stat().st_mode & 0o777 for path in folder.iterdir()} == {0o400}


def test_erasing_takes_out_a_job_or_a_tenant_and_nothing_else(plan_of, settings):
    header = "id,source_text,language_to,tenant\n"
    mixed = plan_of(header + "1,First,es,a\n2,Second,es,a\n3,Third,es,b\n4,Rejected,,a\n", keep=True).folder
    other = plan_of(header + "5,Fifth,es,b\n", keep=True).folder
    plan_of(header + "6,Torn, apart,es,a\n7,Seventh,es,b\n", keep=True)

    assert snapshots.erase(settings, {job_key(id="1", language_to="es", text="First", tenant="a")}, None) == (1, [])
    assert b"First" not in on_disk(settings)
    assert b"Second" in on_disk(settings)

    assert snapshots.may_hold(settings, "nobody", set())  # the torn row may be anyone's
    assert snapshots.erase(settings, set(), "a") == (1, [])
    assert [word for word in (b"Second", b"Rejected", b"Torn", b"Third") if word in on_disk(settings)] == [b"Third"]
    assert [snapshots.may_hold(settings, tenant, set()) for tenant in ("b", "nobody")] == [True, False]
    assert (other / "source.csv").exists()
    assert json.loads((mixed / "manifest.json").read_text())["rows_sha256"] == snapshots.checksum(mixed / "rows.jsonl")


def test_erasing_finds_an_id_that_the_table_does_not_know(plan_of, settings):
    plan_of("id,source_text,language_to,tenant\n1,First,es,a\n1,Other,es,b\n2,Second,es,a\n", keep=True)
    plan_of("id,source_text,language_to,tenant\n1,Rejected,,a\n3,Third,es,a\n", keep=True)

    assert snapshots.erase(settings, set(), "a", {"1"}) == (2, [])
    left = [word for word in (b"First", b"Rejected", b"Other", b"Second") if word in on_disk(settings)]
    assert left == [b"Other", b"Second"]


@pytest.mark.parametrize("row", ["1,Secret, torn,es,a,", "1,Secret,es,a,{not json"])
@pytest.mark.parametrize("tenant", [None, "a"])
def test_erasing_an_id_deletes_a_source_with_a_row_whose_id_could_not_be_read(plan_of, settings, row, tenant):
    header = "id,source_text,language_to,tenant,metadata\n"
    assert plan_of(f"{header}{row}x\n2,Second,es,a,\n", keep=True).rejected == 1
    other = plan_of(f"{header}3,Rejected,,a,\n4,Fourth,es,a,\n", keep=True).folder

    assert snapshots.erase(settings, set(), tenant, {"1"}) == (0, [])
    assert [word for word in (b"Secret", b"Second") if word in on_disk(settings)] == [b"Second"]
    assert (other / "source.csv").exists()


def test_erasing_names_the_snapshots_that_it_cannot_change_and_does_the_others(plan_of, settings):
    damaged, _ = (plan_of(f"id,source_text,language_to,tenant\n{n},Hi,es,a\n", keep=True).folder for n in (1, 2))
    (damaged / "rows.jsonl").unlink()
    with snapshots.draft(settings) as running:
        assert snapshots.erase(settings, set(), "a") == (1, sorted([str(damaged), str(running.folder)]))


def test_a_folder_gives_a_job_for_each_document_that_a_worker_would_take(tmp_path):
    inbox = tmp_path / "inbox"
    (inbox / "legal").mkdir(parents=True)
    for path in (inbox / "legal/terms 1.md", inbox / ".DS_Store", inbox / "logo.png", tmp_path / "outside.txt"):
        path.write_text("Terms")
    (inbox / "link.txt").symlink_to(tmp_path / "outside.txt")
    settings = settings_in(tmp_path, documents={"roots": [str(inbox)]})

    plan = planned(settings, inbox, sets=["language_to=es"])

    document = {"uri": (inbox / "legal/terms 1.md").as_uri(), "sha256": sha256(b"Terms").hexdigest()}
    assert plan.events == [{"id": "legal/terms 1.md", "document": document, "language_to": "es"}]
    assert [row["cause"][:19] for row in plan.rejected_rows] == ["link.txt is outside", "logo.png is of a ki"]
    with pytest.raises(ConfigError, match="--set language_to"):
        planned(settings, inbox)


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request, tmp_path):
    """The URL of a database with one failure, and a function that counts its rows."""
    is_sqlite = request.param == "sqlite"
    url = f"sqlite:///{tmp_path}/app.db" if is_sqlite else request.getfixturevalue("postgres_url")
    with closing(sqlite3.connect(tmp_path / "app.db") if is_sqlite else psycopg.connect(url)) as connection:
        connection.execute("CREATE TABLE failed (id TEXT, body TEXT, language_to TEXT, priority NUMERIC)")
        connection.execute("INSERT INTO failed VALUES ('007', '100% sure: yes', 'es', 2)")
        connection.commit()
        yield url, lambda: connection.execute("SELECT count(*) FROM failed").fetchone()[0]


def test_a_query_is_imported_and_its_password_kept_nowhere(settings, database):
    url, _ = database
    query = "SELECT * FROM failed WHERE body LIKE '%: yes';"
    plan = planned(settings, url, query=query, maps=["body=source_text"], keep=True)
    assert plan.events == [{"id": "007", "source_text": "100% sure: yes", "language_to": "es", "priority": 2}]
    if password := psycopg.conninfo.conninfo_to_dict(url)["password"] if "@" in url else None:
        with pytest.raises(RetranslateError) as refused:
            planned(settings, url.replace("ledger:", "nobody:") + f"?password={password}", query=query)
        assert password not in f"{vars(plan)} {on_disk(settings)} {refused.value}"


def test_a_query_cannot_change_its_database(settings, database, tmp_path):
    url, count = database
    for query in (
        "DELETE FROM failed RETURNING *",
        "WITH gone AS (DELETE FROM failed RETURNING *) SELECT * FROM gone",
        "SELECT 1; COMMIT; BEGIN READ WRITE; DELETE FROM failed; COMMIT",
        "SELECT * FROM failed FOR UPDATE",
        f"VACUUM INTO '{tmp_path}/copy.db'",
    ):
        with pytest.raises(RetranslateError, match="one SELECT that changes nothing"):
            planned(settings, url, query=query)
    assert count() == 1
    assert not (tmp_path / "copy.db").exists()
