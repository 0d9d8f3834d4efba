"""Today's code takes over from release 0.1.0, whose worker was killed with jobs in every state. See record.py."""

import csv
import json
import re
import shutil
import sqlite3
from collections import Counter
from contextlib import closing, suppress
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from streams.local.sandbox.pseudo import restore
from tests.upgrade import recording
from tests.upgrade.installation import Installation, folders, jobs_in
from tests.upgrade.recording import RELEASED

FACTS = json.loads((RELEASED / "facts.json").read_text())  # as the release's own ledger and commands gave them
KEYS = {job["id"]: key for key, job in FACTS["jobs"].items()} | {"unread": FACTS["unread_key"]}
LATER_S = FACTS["began_s"] + 3600  # every wait is over, and the budget's day is not

IN_THE_TOPICS = {"unread", "in-tier-0", "in-tier-1", "in-tier-2", "commanded"}
PART_WAY = {"long-text", "template", "linked", "document"}
IN_THE_TABLE = {"waiting", "009", "queued", "calling", *PART_WAY}
HELD = {"paused", "over-budget"}
REDRIVEN = {"exhausted", "suspect", "permanent", "labelled", "withdrawn"}


@pytest.fixture
def upgraded(kafka, sandbox, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with Installation(kafka.bootstrap, sandbox.url, tmp_path, now_s=LATER_S) as pipeline:
        recording.load(pipeline, RELEASED, round(FACTS["began_s"] * 1000))
        yield pipeline


def test_every_job_ends_once_and_nothing_is_paid_for_twice(upgraded, sandbox):
    earlier = {topic: len(upgraded.read(topic)) for topic in ("success", "dlq")}
    the_ledger_opens_whole_or_is_rebuilt(upgraded)
    running = unfinished_jobs_end_on_the_old_disk(upgraded, sandbox)
    the_old_jobs_can_be_traced_exported_and_redriven(upgraded)
    the_sink_and_the_spend_have_both_releases(upgraded, sandbox)
    assert [each.terminate() for each in running] == [0, 0]
    held_jobs_end_and_a_replay_is_free_on_a_new_disk(upgraded)

    new = {topic: upgraded.read(topic)[count:] for topic, count in earlier.items()}
    assert named(new["success"]) == with_keys(IN_THE_TOPICS | IN_THE_TABLE | HELD | REDRIVEN)
    assert named(new["dlq"]) == with_keys({"verdict"})
    for success in new["success"]:
        if artifact := success["artifact"]:
            assert restore(Path(urlsplit(artifact["uri"]).path).read_text()) == Path("inbox/document.md").read_text()
        else:
            assert restore(success["translated_text"]) == success["source_text"]
    assert sent_again(sandbox) == ["Text of job suspect. Hello {name}.", "Text of job withdrawn."]


def test_the_unfinished_jobs_end_from_kafka_alone(upgraded, sandbox):
    earlier, unfinished = len(upgraded.read("success")), IN_THE_TOPICS | IN_THE_TABLE
    shutil.rmtree("cache")
    running = upgraded.run("classifier", "worker")
    upgraded.expect("success", earlier + len(unfinished))
    assert running.terminate() == 0
    assert named(upgraded.read("success")[earlier:]) == with_keys(unfinished)
    assert sent_again(sandbox) == []


def test_an_exported_table_goes_on_under_a_new_prefix(kafka, sandbox, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    recording.unpack(RELEASED, tmp_path)
    shutil.rmtree("cache")
    with Installation(kafka.bootstrap, sandbox.url, tmp_path, now_s=LATER_S, prefix="moved.") as pipeline:
        pipeline.cli("setup")
        assert pipeline.json("table", "import", "table.gz", "--yes")["states"] == Counter(FACTS["rows"].values())
        pipeline.run("worker")
        assert named(pipeline.expect("success", len(IN_THE_TABLE))) == with_keys(IN_THE_TABLE)
    assert sent_again(sandbox) == []


def the_ledger_opens_whole_or_is_rebuilt(pipeline):
    for home in (pipeline.folder, pipeline.folder / "lost"):
        status = pipeline.json("status", env=folders(home))
        assert (status["jobs"], status["dead_letters"]) == (FACTS["status"]["jobs"], FACTS["status"]["dead_letters"])
        assert {each["name"]: each["state"] for each in status["providers"]}["paused"] == "paused"
        now = jobs_in(home / "data/retranslate/released/ledger.db")
        assert {key: {name: now[key][name] for name in job} for key, job in FACTS["jobs"].items()} == FACTS["jobs"]


def unfinished_jobs_end_on_the_old_disk(pipeline, sandbox):
    """The changelog's steps: the configuration stays, `setup` is not run, and the workers come first."""
    pipeline.configure(sink={"url": "sqlite:///shop.db"})
    worker = pipeline.run("worker")
    pipeline.expect("success", id="commanded")
    others = pipeline.run("classifier", "ledger", "sink")
    for name in IN_THE_TOPICS | IN_THE_TABLE:
        pipeline.expect("success", id=name)
    assert not [name for name in HELD if sandbox.calls(f"job {name}.")]
    assert [call.idempotency_key for call in sandbox.calls("job calling")] == [FACTS["cut_off"]["Text of job calling."]]
    assert {each["id"] for each in pipeline.read("audit", kind="interrupted")} == {"calling", *PART_WAY}
    return worker, others


def the_old_jobs_can_be_traced_exported_and_redriven(pipeline):
    trace = pipeline.cli("trace", "withdrawn").stdout
    assert KEYS["withdrawn"] in trace
    assert "Wrong glossary." in trace

    sheet = csv.DictReader(
        pipeline.cli("export", "-", "--import", FACTS["import_id"]).stdout.lstrip("\ufeff").splitlines()
    )
    assert [(row["SKU"], row["Notes"], restore(row["translated_text"]), row["status"]) for row in sheet] == [
        ("007", "keep", '"Red" coat of the sheet', "success"),
        ("008", "empty", "", "rejected"),
        ("009", "slow", "Blue coat of the sheet", "success"),
        ("007", "again", '"Red" coat of the sheet', "success"),
    ]

    pipeline.cli("dlq", "redrive", *(f"--id={name}" for name in REDRIVEN), "--yes")
    for name in REDRIVEN:
        pipeline.expect("success", id=name, round=2)


def the_sink_and_the_spend_have_both_releases(pipeline, sandbox):
    current = {each["id"]: each["translated_text"] for each in pipeline.read("success") if each["id"] != "purged"}
    pipeline.wait_for(lambda: written() == current)

    spend = pipeline.json("spend")
    assert sum(line["characters"] for line in spend) == sum(map(len, billed(sandbox)))
    assert {line["tenant"] for line in spend} == {None, "acme", "gone"}


def held_jobs_end_and_a_replay_is_free_on_a_new_disk(pipeline):
    for folder in ("cache", "data"):
        shutil.rmtree(folder)
    duplicates = len(pipeline.read("audit", kind="duplicate"))
    pipeline.cli("replay", "--to-earliest", "--yes")
    pipeline.configure(providers={"budget": {"daily_characters": 1000}})
    running = pipeline.run("classifier", "worker")
    pipeline.cli("resume", "paused")
    for name in HELD:
        pipeline.expect("success", id=name)
    # An event that was reported as a third try is in the last tier, for ten minutes.
    pipeline.expect("audit", duplicates + len(pipeline.records("failures")) - 1, kind="duplicate")
    pipeline.cli("reconcile")
    assert running.terminate() == 0


def written():
    with closing(sqlite3.connect("shop.db")) as shop, suppress(sqlite3.OperationalError):  # until it has the table
        return dict(shop.execute("SELECT id, translated_text FROM translations"))


def named(outcomes):
    return sorted((each["id"], each["job_key"]) for each in outcomes)


def with_keys(ids):
    return sorted((name, KEYS[name]) for name in ids)


def billed(sandbox):
    """The texts of both releases' calls, without the probes."""
    return FACTS["billed"] + [call.text for call in sandbox.calls() if call.text != "hello"]


def sent_again(sandbox):
    """The sentences that were paid for and then sent once more, however a text was cut or masked each time."""
    texts = billed(sandbox)
    sentences = Counter(
        sentence.split(" tells ")[0] for text in texts for sentence in re.split(r"(?<=today\.) ", text.strip())
    )
    return sorted(sentence for sentence, count in sentences.items() if count > 1)
