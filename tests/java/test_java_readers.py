"""Java compiles the public schemas together, and reads what the pipeline writes, also with version 1."""

import json
import shutil
import subprocess

from fastavro.schema import expand_schema

from streams.local.sandbox.pseudo import translate
from streams.wire import avro
from tests.deploy.tools import ROOT, output, require
from tests.java.union import PUBLIC, SCHEMAS, UNION, newest, union
from tests.support.pipeline import failure

EXAMPLE = ROOT / "docs/examples/java"
JAVA_OPTIONS = "-XX:TieredStopAtLevel=1", "-Dfile.encoding=UTF-8", "-Dstdout.encoding=UTF-8"


def test_the_union_is_the_newest_version_of_each_public_schema():
    shipped = json.loads(UNION.read_text())
    assert shipped == union(), "Write it again: python tests/java/union.py"
    for name, record in zip(PUBLIC, expand_schema(shipped), strict=True):  # so a shared type is the same in each
        assert record == expand_schema(json.loads(newest(name).read_text()))


def test_the_example_names_every_version_of_a_success():
    source = (EXAMPLE / "src/main/java/example/ReadSuccesses.java").read_text()
    assert [path.name for path in SCHEMAS.glob("success.v*.avsc") if path.name not in source] == []


def build(folder):
    """The example and Check.java, compiled by the example's own pom.xml. Returns the class path."""
    shutil.copytree(EXAMPLE, folder, ignore=shutil.ignore_patterns("target"))
    shutil.copy(ROOT / "tests/java/Check.java", folder / "src/main/java")
    printed = folder / "classpath"
    echo = "-Dexec.executable=echo", "-Dexec.args=%classpath", f"-Dexec.outputFile={printed}"
    output(require("mvn"), "-B", "-q", "-f", folder, f"-Dschemas={SCHEMAS}", "compile", "exec:exec", *echo)
    return printed.read_text().strip()


def test_java_reads_what_the_pipeline_wrote(pipeline, sandbox, tmp_path):
    require("mvn")
    pipeline.configure(topics={"format": "avro"})
    sandbox.fail(match="job dead", status=400)
    pipeline.start()
    event = failure("done", source_text="Café con job done.", failed_at=1_700_000_000_000)
    pipeline.send(event, failure("dead"))
    java = require("java"), *JAVA_OPTIONS, "-cp", build(tmp_path / "java")
    pipeline.expect("success", id="done")
    pipeline.expect("dlq", id="dead")

    topic = pipeline.topic("success")
    command = [*java, "example.ReadSuccesses", pipeline.client["bootstrap.servers"], topic]
    with subprocess.Popen(command, stdout=subprocess.PIPE, encoding="utf-8") as reader:
        try:
            assert reader.stdout.readline() == f"done\tes\t{translate(event['source_text'], 'es')}\n"
        finally:
            reader.kill()

    values = {name: pipeline.records(name)[-1].value() for name in ("success", "dlq", "audit")}
    values["failure"] = avro.schema("failure").encode(event)
    files = []
    for name, value in values.items():
        (tmp_path / name).write_bytes(value)
        files += [tmp_path / name, SCHEMAS / f"{name}.v1.avsc", newest(name)]
    lines = output(*java, "Check", *files).splitlines()
    for (name, value), line in zip(values.items(), lines, strict=True):
        is_written_back_alike, needs_the_writers_schema, by_version_1 = json.loads(line)
        assert is_written_back_alike, name
        assert needs_the_writers_schema, name
        first = [field["name"] for field in json.loads((SCHEMAS / f"{name}.v1.avsc").read_text())["fields"]]
        assert list(by_version_1) == first
        ours = avro.schema(name).decode(value)
        plain = [field for field in first if not isinstance(ours[field], dict | list)]
        assert [by_version_1[field] for field in plain] == [ours[field] for field in plain]
