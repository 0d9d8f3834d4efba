"""An import spends nothing unasked, and nothing twice."""

from tests.operations import commands


def test_an_import_needs_consent_and_reopens_the_dead_only_when_told(pipeline, sandbox, tmp_path):
    pipeline.configure(retry={"max_attempts": 1})
    pipeline.setup()
    sandbox.fail(match="Fails once", status=500, times=1)
    source = tmp_path / "failures.csv"
    source.write_text("id,source_text,language_to\n1,Fails once,es\n")

    assert "--yes" in commands.run(pipeline, "import", source, status=2).stderr
    assert not list(tmp_path.glob("state/*/imports/*"))
    assert "Sent 1 job as" in commands.run(pipeline, "import", source, "--yes").stdout
    # Nothing has read the first one yet.
    assert commands.document(pipeline, "import", source, "--yes")["left_out"] == {"unfinished": 1}
    assert len(pipeline.records("failures")) == 1

    pipeline.start()
    pipeline.expect("dlq", 1)
    plan = commands.run(pipeline, "import", source, "--reopen-dead", "--yes", "--wait")
    assert "1 of them are dead letters that get another round" in plan.stderr
    assert "Every row has ended: 1 translated." in plan.stdout
    pipeline.expect("success", 1, round=2)
