"""Makes the recording: runs a release's own code until it has jobs in every state, and saves all that it stored.

git worktree add --detach ../released 179126b
python -m tests.upgrade.record ../released tests/upgrade/0.1.0
"""

import hashlib
import json
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from datetime import UTC, datetime
from pathlib import Path

from streams.local.broker import Broker
from streams.local.sandbox.server import Sandbox
from tests.support.pipeline import environment, failure
from tests.support.topics import decode
from tests.upgrade import recording
from tests.upgrade.installation import HOME, Installation, jobs_in

BEGAN_S = datetime(2026, 3, 1, 12, tzinfo=UTC).timestamp()

SHEET = '''SKU,Body,Notes
007,"""Red"" coat of the sheet",keep
008,,empty
009,Blue coat of the sheet,slow
007,"""Red"" coat of the sheet",again
'''

REPORT = """
import json, sys, streams
with streams.Reporter("retranslate.toml") as reporter:
    print(reporter.report(**json.loads(sys.argv[1])).job_key)
"""


def prose(name, sentences, about="the weather"):
    """Sentences that all differ, so that each call can be told from the others."""
    return " ".join(f"Sentence {n} of the {name} tells the reader about {about} today." for n in range(sentences))


def document(id):
    path = HOME / "inbox" / f"{id}.md"
    path.parent.mkdir(exist_ok=True)
    path.write_text("\n\n".join(f"Paragraph {n} of the **{id}** file is here." for n in range(4)))
    source = {"uri": path.as_uri(), "sha256": hashlib.sha256(path.read_bytes()).hexdigest()}
    return {"id": id, "language_to": "es", "document": source}


def table_of(pipeline):
    return {each.key().decode(): each.value() for each in pipeline.records("dedupe-changelog")}


def finish_jobs(pipeline, sandbox):
    sandbox.fail(match="job exhausted", status=503)
    sandbox.fail(match="job suspect", action="drop_placeholder")
    sandbox.fail(match="job timed-out", action="hang", times=1)
    succeeding = [
        failure("succeeded", tenant="acme", version="2", language_from="en", language_to="de_DE", metadata={"a": 1}),
        failure("timed-out", provider="impatient"),
        failure("withdrawn"),
        failure("purged", tenant="gone"),
        failure("budget-spent", provider="budget"),
        document("finished-document"),
    ]
    dying = [
        failure("exhausted"),
        failure("suspect", source_text="Text of job suspect. Hello {name}."),
        failure("permanent", error_code="NEVER"),
        failure("compressed", error_code="NEVER", source_text="So long that it is stored compressed. " * 15_000),
        *(
            failure(name, error_code="LEGAL")
            for name in ("labelled", "discarded", "resolved", "corrected", "commanded")
        ),
        {"id": "invalid", "source_text": "It names no language."},
        b"\xff no event",
    ]
    pipeline.send(*succeeding, *dying, failure("ruled-out", error_code="TEST"), key=b"key", headers={"from": "shop"})
    pipeline.expect("success", len(succeeding))
    pipeline.expect("dlq", len(dying))
    sandbox.clear()
    for command in [
        ("dlq", "label", "ask-legal", "--id=labelled"),
        ("dlq", "discard", "--id=discarded", "--note=Not needed."),
        ("dlq", "resolve", "--id=resolved", "--text=Traducido a mano."),
        ("dlq", "redrive", "--id=corrected", "--language-to=fr"),
        ("rollback", "--id=withdrawn", "--note=Wrong glossary."),
        ("purge", "--tenant=gone"),
        ("pause", "paused", "--note=Contract ended."),
    ]:
        pipeline.cli(*command, "--yes")
    pipeline.expect("success", id="corrected")


def leave_jobs_in_the_table(pipeline, sandbox):
    for text in ("job waiting", "Blue coat"):
        sandbox.fail(match=text, status=429, retry_after=1200)
    hanging = ["job calling", "Sentence 150 of the long text", "Paragraph 2 of the <", "Sentence 9 of the template"]
    hanging += ["Sentence 9 of the linked text"]
    for text in hanging:
        sandbox.fail(match=text, action="hang")
    (HOME / "sheet.csv").write_text(SHEET)
    columns = ["--map=SKU=id", "--map=Body=source_text", "--set=language_to=es"]
    import_id = pipeline.json("import", "sheet.csv", *columns, "--yes")["import_id"]
    pipeline.send(
        failure("waiting"),
        failure("paused", provider="paused"),
        failure("over-budget", provider="budget"),
        failure("calling", provider="one-slot"),
        failure("long-text", source_text=prose("long text", 200)),
        failure("template", source_text=prose("template", 16, "{name}"), provider="protecting"),
        failure("linked", source_text=prose("linked text", 16, "https://example.com/a"), provider="protecting"),
        document("document"),
    )
    pipeline.wait_for(lambda: all(map(sandbox.calls, hanging)))
    pipeline.send(failure("queued", provider="one-slot"))
    pipeline.expect("success", id="007")
    for name in ("waiting", "009"):
        pipeline.expect("audit", kind="attempt", id=name)
    # Nothing shows that the worker has no more to write, so this waits until the table has stopped changing.
    table = None
    while table != (table := table_of(pipeline)):
        time.sleep(2)
    return import_id


def leave_jobs_in_the_topics(pipeline):
    pipeline.cli("dlq", "redrive", "--id=commanded", "--wait=0", "--yes")
    classifier = pipeline.run("classifier")
    pipeline.send(*(failure(f"in-tier-{n}", retry_count=n) for n in range(3)), failure("verdict", error_code="NEVER"))
    pipeline.expect("audit", kind="scheduled", id="in-tier-2")
    classifier.terminate()
    report = [sys.executable, "-c", REPORT, json.dumps(failure("unread", tenant="acme"))]
    return subprocess.check_output(report, env=environment(pipeline.env), text=True).strip()


def record(pipeline, sandbox, folder):
    pipeline.cli("setup")
    running = pipeline.run()
    finish_jobs(pipeline, sandbox)
    import_id = leave_jobs_in_the_table(pipeline, sandbox)
    running.kill()
    billed = sorted(call.text for call in sandbox.calls() if call.billed and call.text != "hello")
    cut_off = {call.text: call.idempotency_key for call in sandbox.calls() if call.status is None}
    unread_key = leave_jobs_in_the_topics(pipeline)
    pipeline.wait_for(lambda: not pipeline.cli("table", "export", "table.gz", "--leave-unread", status=None).returncode)
    recording.save_files(pipeline, folder)  # with a ledger that has not read the last events
    status = pipeline.json("status")
    recording.save_topics(pipeline, folder, round(BEGAN_S * 1000) - pipeline.shift_ms)

    jobs = jobs_in(pipeline.folder / recording.STATE / "ledger.db")
    rows = {key[2:]: decode(value) for key, value in table_of(pipeline).items() if key.startswith("r/")}
    facts = {
        "began_s": BEGAN_S,
        "import_id": import_id,
        "unread_key": unread_key,
        "status": status,
        "rows": {jobs[key]["id"] or "": row["state"] for key, row in rows.items()},
        "jobs": jobs,
        "billed": billed,
        "cut_off": cut_off,
    }
    (folder / "facts.json").write_text(json.dumps(facts, indent=1, ensure_ascii=False) + "\n")


if __name__ == "__main__":
    code, folder = (Path(each).resolve() for each in sys.argv[1:])
    folder.mkdir(exist_ok=True)
    with (
        tempfile.TemporaryDirectory(prefix="retranslate-") as home,
        chdir(home),
        Broker(Path(home, "kafka")) as kafka,
        Sandbox() as sandbox,
        Installation(kafka.bootstrap, sandbox.url, Path(home), now_s=BEGAN_S, code=code) as pipeline,
    ):
        try:
            record(pipeline, sandbox, folder)
        except BaseException:
            print(*(text for log in pipeline.logs() for text in log), sep="\n")
            raise
