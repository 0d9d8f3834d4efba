"""Documents through the whole product, on a real broker."""

import io
import json
import sys
from pathlib import Path
from urllib.parse import unquote, urlsplit

import docx
import pytest

from streams.local.sandbox.pseudo import restore, translate
from tests.documents.support import FIXTURES, files, noted, pdf_of, running, stubborn_parser
from tests.documents.word_files import Piece, inserted, paragraph, run, word_file
from tests.support.pipeline import failure

TEXTS = json.loads((FIXTURES / "texts.json").read_text("utf-8"))

DIES_AFTER_THE_MOVE = """
import os, runpy, signal
from streams.documents import artifacts

def publish(verified, destination, attempt, publish=artifacts.publish):
    publish(verified, destination, attempt)
    if attempt.document.uri.endswith("last.txt"):
        os.kill(os.getpid(), signal.SIGKILL)

artifacts.publish = publish
runpy.run_module("streams", run_name="__main__")
"""


class Inbox:
    def __init__(self, pipeline):
        self.folder, self.output = pipeline.folder / "inbox", pipeline.folder / "output"
        self.pids = pipeline.folder / "pids"
        self.folder.mkdir()
        table = {
            "roots": [str(self.folder)],
            "output": str(self.output),
            "stop_grace": "100ms",
            "poll_interval": "50ms",
        }
        pipeline.configure(documents=table | {"parsers": {".stuck": stubborn_parser(self.pids)}})
        pipeline.configure(retry={"tiers": ["50ms"]})

    def event(self, name, data=None):
        path = self.folder / name
        path.write_bytes(data.encode() if isinstance(data, str) else data or (FIXTURES / name).read_bytes())
        return failure(name, source_text=None, version="1", document={"uri": path.as_uri()})


@pytest.fixture
def inbox(pipeline):
    return Inbox(pipeline)


@pytest.fixture
def deepl(pipeline, sandbox):
    pipeline.configure(providers={"default": {"kind": "deepl"}}, documents={"route": "remote"})
    return sandbox.documents


def artifact(success):
    return Path(unquote(urlsplit(success["artifact"]["uri"]).path))


def test_one_stuck_document_in_a_hundred_is_quarantined_and_holds_up_nothing(pipeline, sandbox, inbox):
    pipeline.configure(documents={"timeout": "2s"}, providers={"second": {"kind": "http", "url": sandbox.url}})
    stuck = inbox.event("0.stuck", "Never read") | {"priority": 9}  # so that each retry goes ahead of the others
    pipeline.send(stuck, *(inbox.event(f"{n}.txt", f"Words of {n}") for n in range(1, 100)))
    pipeline.start()

    pipeline.wait_for(lambda: running(inbox.pids))
    pipeline.send(
        *(failure(f"text{n}") for n in range(20)), inbox.event("100.txt", "Words of 100") | {"provider": "second"}
    )
    done = pipeline.expect("success", 120, timeout_s=90)
    [letter] = pipeline.expect("dlq", timeout_s=60)

    documents = [each for each in done if each["artifact"]]
    assert {each["id"]: artifact(each).read_text("utf-8") for each in documents} == {
        f"{n}.txt": translate(f"Words of {n}", "es") for n in range(1, 101)
    }
    last = sorted(documents, key=lambda each: each["occurred_at"])[-10:]
    assert {each["provider"] for each in last} == {"default"}, "the second provider waited for the first one's backlog"
    assert files(inbox.output) == sorted(map(artifact, documents))
    assert (letter["id"], letter["reason"]) == ("0.stuck", "quarantined")
    assert "needs attention" in letter["advice"]
    assert max(each["occurred_at"] for each in done if not each["artifact"]) < letter["occurred_at"]
    evidence = pipeline.expect("timeout-evidence", 3)
    assert [(each["id"], each["attempt"], each["next"]) for each in evidence] == [
        ("0.stuck", 1, "retry"),
        ("0.stuck", 2, "retry"),
        ("0.stuck", 3, "dlq"),
    ]
    for each in evidence:
        facts = each["stage"], each["stop_requested"], each["stop_confirmed"], each["deliverable"]
        assert facts == ("parse", True, True, False)
        assert each["elapsed_s"] >= each["deadline_s"] == 2
    assert len({each["artifact_id"] for each in evidence}) == 3
    assert (len(noted(inbox.pids)), running(inbox.pids)) == (9, [])


def test_real_files_survive_a_killed_worker_with_nothing_paid_for_twice_or_left_unnamed(pipeline, sandbox, inbox):
    names = [f"{script}.{suffix}" for script in TEXTS for suffix in ("pdf", "docx")]
    long = "".join(f"Paragraph {n} of the long file.\n\n" for n in range(30))
    sandbox.fail(match="Paragraph 20 ", status=503, delay=60)
    pipeline.send(*map(inbox.event, [*names, "report.docx", "guide.md", "page.html", "encrypted.pdf"]))
    sandbox.fail(match="This quotation", action="unchanged")
    quotes = "Many more words. " * 20 + "\n\nThis quotation is left by the provider as it was."
    pipeline.send(
        inbox.event("scan.pdf", pdf_of(latin=9, scan=1)), inbox.event("quotes.txt", quotes) | {"language_from": "en"}
    )
    process = pipeline.start(command=[sys.executable, "-c", DIES_AFTER_THE_MOVE])
    pipeline.expect("success", 11)
    [letter] = pipeline.expect("dlq")
    pipeline.send(inbox.event("long.txt", long), inbox.event("a.stuck", "Never read"))
    pipeline.wait_for(lambda: len(running(inbox.pids)) == 3)
    pipeline.expect("audit", 29, id="long.txt", kind="attempt")

    pipeline.send(inbox.event("last.txt", "Last words"))
    process.wait()
    assert len(files(inbox.output)) == 12
    pipeline.wait_for(lambda: not running(inbox.pids))
    sandbox.clear()
    pipeline.start("worker", config={"documents": {"parsers": {".stuck": ["cat", "{input}"]}}})

    done = {each["id"]: artifact(each).read_bytes() for each in pipeline.expect("success", 14)}
    assert files(inbox.output) == sorted(map(artifact, pipeline.read("success")))
    repaired = {each["id"]: each["repairs"] for each in pipeline.read("success") if each["repairs"]}
    assert repaired == {"scan.pdf": ["image_pages_left_out"], "quotes.txt": ["unchanged_paragraphs_kept"]}
    assert restore(done["long.txt"].decode()) == long
    assert len(sandbox.calls("of the long file")) == 31
    for script, paragraphs in TEXTS.items():
        expected = [translate(paragraph, "es") for paragraph in paragraphs]
        assert done[f"{script}.pdf"].decode().strip().split("\n\n") == expected
        assert [each.text for each in docx.Document(io.BytesIO(done[f"{script}.docx"])).paragraphs] == expected
    assert restore(done["guide.md"].decode()) == (FIXTURES / "guide.md").read_text("utf-8")
    assert (letter["id"], letter["reason"], letter["error_code"]) == ("encrypted.pdf", "invalid", "document_encrypted")


def test_a_success_names_what_was_left_out_and_a_file_that_would_lose_more_is_refused_unpaid(pipeline, sandbox, inbox):
    lost = inserted("a.txt", "text/plain", "Lost words")
    little = word_file([Piece(paragraph(run("Many words are found. " * 10))), lost])
    much = word_file([Piece(paragraph(run("Few words"))), lost])
    pipeline.send(inbox.event("little.docx", little), inbox.event("much.docx", much))
    pipeline.start()

    [success], [letter] = pipeline.expect("success"), pipeline.expect("dlq")
    assert (success["id"], success["left_out"]) == ("little.docx", [{"place": "inserted file 1", "characters": 10}])
    assert (letter["id"], letter["error_code"], sandbox.calls("Few words")) == ("much.docx", "document_left_out", [])
    pipeline.wait_for(lambda: "Left out: inserted" in pipeline.cli("trace", "little.docx", status=None).stdout)


def test_a_remote_job_is_resumed_after_a_kill_and_no_upload_is_repeated_or_gets_past_masking(
    pipeline, sandbox, inbox, deepl
):
    deepl.fail(kind="lost_accept", match="Lost")
    deepl.fail(kind="queued", match="Resumed")
    pipeline.send(inbox.event("lost.txt", "Lost words"), inbox.event("resumed.txt", "Resumed words"))
    process = pipeline.start()
    [letter] = pipeline.expect("dlq")
    pipeline.wait_for(lambda: any(job.polls for job in list(deepl.jobs.values())))

    process.kill()
    deepl.faults.clear()
    pipeline.start(state="another-disk", config={"masking": {"kinds": ["email"]}})
    pipeline.send(inbox.event("private.txt", "Write to ann@example.com"))

    pipeline.expect("dlq", id="private.txt", error_code="document_unmasked")
    [done] = pipeline.expect("success")
    assert (artifact(done).read_text("utf-8"), done["characters"]) == (translate("Resumed words", "es"), 13)
    assert (letter["id"], letter["reason"], letter["error_code"]) == ("lost.txt", "review", "upload_unknown")
    assert (len(deepl.jobs), sandbox.meter().billed_characters) == (2, 13)
    [lost] = pipeline.read("audit", id="lost.txt", kind="attempt")
    assert (lost["possibly_billed"], lost["characters"]) == (True, 10)
    published = repr([pipeline.read(topic) for topic in ("success", "dlq", "audit")]) + process.output()
    assert not [job for job in deepl.jobs.values() if job.key in published]


def test_a_remote_job_that_never_ends_spends_one_budget_while_99_finish_and_a_late_one_is_collected(
    pipeline, inbox, deepl
):
    pipeline.configure(documents={"timeout": "1500ms", "budget": "2200ms"})
    deepl.fail(kind="queued", match="For ever")
    deepl.fail(kind="queued", match="Late", seconds=1.6)
    others = [inbox.event(f"{n}.txt", f"Words of {n}") for n in range(99)]
    pipeline.send(
        inbox.event("never.txt", "For ever") | {"priority": 9},
        inbox.event("late.txt", "Late") | {"priority": 9},
        *others,
    )
    pipeline.start()

    [letter] = pipeline.expect("dlq")
    pipeline.expect("success", 100)

    first, second = pipeline.expect("timeout-evidence", 2, id="never.txt")
    [job] = [job for job in deepl.jobs.values() if job.text == "For ever"]
    assert (letter["id"], letter["reason"], len(deepl.jobs)) == ("never.txt", "expired", 101)
    assert "`budget`" in letter["advice"]
    assert (first["deadline_s"], second["deadline_s"], second["budget_left_s"]) == (1.5, first["budget_left_s"], 0)
    for each, following in ((first, "retry"), (second, "dlq")):
        facts = each["stage"], each["stop_confirmed"], each["remote_job_id"], each["next"]
        assert facts == ("remote", False, job.id, following)
    assert [each["next"] for each in pipeline.read("timeout-evidence", id="late.txt")] == ["retry"]
    assert job.key not in repr([letter, first, second])


def test_the_daily_budget_gets_back_a_refused_upload_and_pays_all_of_a_finished_one(pipeline, inbox, deepl):
    pipeline.configure(providers={"default": {"daily_characters": 100_000}})
    deepl.fail(kind="refuse", step="upload", status=413, times=1)
    pipeline.send(inbox.event("latin.docx"))
    pipeline.start()
    pipeline.expect("dlq", reason="too_large")

    pipeline.send(inbox.event("chinese.docx"), inbox.event("page.html", "Word " * 9800))
    assert sum(each["characters"] for each in pipeline.expect("success", 2)) == 99_000

    pipeline.send(inbox.event("over.txt", "Word " * 400))
    pipeline.expect("audit", kind="held", error_code="daily_budget")
    assert len(deepl.jobs) == 2


def test_a_result_that_arrives_after_its_job_was_ended_is_not_left_under_output(pipeline, inbox, deepl):
    pipeline.configure(rules=[{"match": {"error_code": "SENSITIVE"}, "class": "review"}])
    deepl.fail(kind="hang", step="fetch")
    pipeline.send(event := inbox.event("a.txt", "Words"))
    pipeline.start()
    pipeline.wait_for(lambda: deepl.faults[0].held)
    pipeline.send(event | {"error_code": "SENSITIVE"})
    pipeline.expect("dlq", reason="review")

    deepl.faults.clear()

    pipeline.expect("audit", kind="attempt", failure_class=None, characters=5)
    pipeline.wait_for(lambda: not files(inbox.output))
    assert pipeline.read("success") == []
