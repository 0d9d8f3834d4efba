"""Documents through the whole product, on a real broker."""

import io
import json
from pathlib import Path
from urllib.parse import unquote, urlsplit

import docx
import pytest

from streams.local.sandbox.pseudo import restore, translate
from tests.documents.support import FIXTURES, files, noted, running, stubborn_parser
from tests.support.pipeline import failure

TEXTS = json.loads((FIXTURES / "texts.json").read_text("utf-8"))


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

    def event(self, name, text=None):
        path = self.folder / name
        path.write_bytes((FIXTURES / name).read_bytes() if text is None else text.encode())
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


def test_one_stuck_document_in_a_hundred_is_quarantined_and_holds_up_nothing(pipeline, inbox):
    pipeline.configure(documents={"timeout": "3s"})
    pipeline.send(
        inbox.event("0.stuck", "Never read"), *(inbox.event(f"{n}.txt", f"Words of {n}") for n in range(1, 100))
    )
    pipeline.start()

    pipeline.wait_for(lambda: running(inbox.pids))
    pipeline.send(*(failure(f"text{n}") for n in range(20)))
    done = pipeline.expect("success", 119, timeout_s=90)
    [letter] = pipeline.expect("dlq", timeout_s=60)

    documents = [each for each in done if each["artifact"]]
    assert {each["id"]: artifact(each).read_text("utf-8") for each in documents} == {
        f"{n}.txt": translate(f"Words of {n}", "es") for n in range(1, 100)
    }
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
        assert each["elapsed_s"] >= each["deadline_s"] == 3
    assert len({each["artifact_id"] for each in evidence}) == 3
    assert (len(noted(inbox.pids)), running(inbox.pids)) == (9, [])


def test_real_files_survive_a_killed_worker_and_no_paragraph_is_paid_for_twice(pipeline, sandbox, inbox):
    names = [f"{script}.{suffix}" for script in TEXTS for suffix in ("pdf", "docx")]
    long = "".join(f"Paragraph {n} of the long file.\n\n" for n in range(30))
    sandbox.fail(match="Paragraph 20 ", status=503, delay=60)
    pipeline.send(*map(inbox.event, [*names, "report.docx", "guide.md", "page.html", "encrypted.pdf"]))
    run = pipeline.start()
    pipeline.expect("success", 9)
    [letter] = pipeline.expect("dlq")
    pipeline.send(inbox.event("long.txt", long), inbox.event("a.stuck", "Never read"))
    pipeline.wait_for(lambda: len(running(inbox.pids)) == 3)
    pipeline.expect("audit", 29, id="long.txt", kind="attempt")

    run.kill()
    pipeline.wait_for(lambda: not running(inbox.pids))
    sandbox.clear()
    pipeline.start("worker", config={"documents": {"parsers": {".stuck": ["cat", "{input}"]}}})

    done = {each["id"]: artifact(each).read_bytes() for each in pipeline.expect("success", 11)}
    assert restore(done["long.txt"].decode()) == long
    assert len(sandbox.calls("of the long file")) == 31
    for script, paragraphs in TEXTS.items():
        expected = [translate(paragraph, "es") for paragraph in paragraphs]
        assert done[f"{script}.pdf"].decode().strip().split("\n\n") == expected
        assert [each.text for each in docx.Document(io.BytesIO(done[f"{script}.docx"])).paragraphs] == expected
    assert restore(done["guide.md"].decode()) == (FIXTURES / "guide.md").read_text("utf-8")
    assert (letter["id"], letter["reason"], letter["error_code"]) == ("encrypted.pdf", "invalid", "document_encrypted")


def test_a_remote_job_is_resumed_after_a_kill_and_a_lost_accept_goes_to_review(pipeline, sandbox, inbox, deepl):
    deepl.fail(kind="lost_accept", match="Lost")
    deepl.fail(kind="queued", match="Resumed")
    pipeline.send(inbox.event("lost.txt", "Lost words"), inbox.event("resumed.txt", "Resumed words"))
    run = pipeline.start()
    [letter] = pipeline.expect("dlq")
    pipeline.wait_for(lambda: any(job.polls for job in list(deepl.jobs.values())))

    run.kill()
    deepl.faults.clear()
    pipeline.start("worker", state="another-disk")

    [done] = pipeline.expect("success")
    assert (artifact(done).read_text("utf-8"), done["characters"]) == (translate("Resumed words", "es"), 13)
    assert (letter["id"], letter["reason"], letter["error_code"]) == ("lost.txt", "review", "upload_unknown")
    assert (len(deepl.jobs), sandbox.meter().billed_characters) == (2, 13)
    published = repr([pipeline.read(topic) for topic in ("success", "dlq", "audit")]) + run.output()
    assert not [job for job in deepl.jobs.values() if job.key in published]


def test_a_remote_job_that_never_ends_spends_one_budget_and_a_late_one_is_collected(pipeline, inbox, deepl):
    pipeline.configure(documents={"timeout": "2s", "budget": "3s"})
    deepl.fail(kind="queued", match="For ever")
    deepl.fail(kind="queued", match="Late", seconds=2.1)
    others = [inbox.event(f"{n}.txt", f"Words of {n}") for n in range(4)]
    pipeline.send(inbox.event("never.txt", "For ever"), inbox.event("late.txt", "Late"), *others)
    pipeline.start()

    [letter] = pipeline.expect("dlq")
    pipeline.expect("success", 5)

    first, second = pipeline.expect("timeout-evidence", 2, id="never.txt")
    [job] = [job for job in deepl.jobs.values() if job.text == "For ever"]
    assert (letter["id"], letter["reason"], len(deepl.jobs)) == ("never.txt", "expired", 6)
    assert (first["deadline_s"], second["deadline_s"], second["budget_left_s"]) == (2, first["budget_left_s"], 0)
    for each, following in ((first, "retry"), (second, "dlq")):
        facts = each["stage"], each["stop_confirmed"], each["remote_job_id"], each["next"]
        assert facts == ("remote", False, job.id, following)
    assert [each["next"] for each in pipeline.read("timeout-evidence", id="late.txt")] == ["retry"]
    assert job.key not in repr([letter, first, second])


def test_a_quotation_may_come_back_unchanged_but_a_whole_document_may_not(pipeline, sandbox, inbox):
    quotation = "Esta frase ya está escrita en el idioma de destino."
    prose = "\n\n".join(f"Paragraph {n} is long enough to be taken for real prose." for n in range(4))
    sandbox.fail(match="Esta frase", action="unchanged")
    events = inbox.event("quotes.txt", f"{prose}\n\n{quotation}"), inbox.event("echo.txt", quotation)
    pipeline.send(*(event | {"language_from": "en"} for event in events))
    pipeline.start()

    [done], [letter] = pipeline.expect("success"), pipeline.expect("dlq")
    assert artifact(done).read_text("utf-8").endswith(f"\n\n{quotation}")
    assert (letter["id"], letter["error_code"]) == ("echo.txt", "unchanged_output")


def test_no_file_is_uploaded_past_the_masking_rules(pipeline, inbox, deepl):
    pipeline.configure(masking={"kinds": ["email"]})
    pipeline.send(inbox.event("private.txt", "Write to ann@example.com"))
    pipeline.start()

    assert (pipeline.expect("dlq")[0]["error_code"], deepl.jobs) == ("document_unmasked", {})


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
