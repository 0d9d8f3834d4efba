"""The tutorial's commands, taken from its page and typed into one shell, print what the page shows."""

import os
import re
import sys
from contextlib import closing
from pathlib import Path

import openpyxl

from streams.local.process import Child
from tests.support.pipeline import environment

PAGE = (Path(__file__).parents[2] / "docs/using/tutorial.md").read_text()


def steps():
    """Each block of commands, and the output that follows it. The fixtures stand in for the first, which installs."""
    blocks = re.findall(r"```sh\n(.*?)```(?:\s*```text\n(.*?)```)?", PAGE, re.DOTALL)
    assert "retranslate broker &" in blocks[0][0]
    return blocks[1:]


def script():
    lines = ["set -e"]
    for commands, shown in steps():
        if "sqlite3" in commands:  # a person types slowly enough for the sink, and a script does not
            lines.append(f"read_table() {{\n{commands}}}")
            lines.append(f'until [ "$(read_table | wc -l)" = {len(shown.splitlines())} ]; do sleep 0.1; done')
        lines.append(commands)
    return "\n".join([*lines, "wait"])


def test_the_tutorial_ends_with_three_translations_in_a_table_and_a_sheet(pipeline, sandbox, kafka, tmp_path):
    folder = tmp_path / "tutorial"
    folder.mkdir()
    # Only addresses, names and waits differ from the page.
    overrides = {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "RETRANSLATE_KAFKA__BOOTSTRAP_SERVERS": kafka.bootstrap,
        "RETRANSLATE_KAFKA__FETCH_WAIT_MAX_MS": "50",
        "RETRANSLATE_PROVIDERS__DEFAULT__URL": sandbox.url,
        "RETRANSLATE_METRICS__LISTEN": "",
        "RETRANSLATE_TOPICS__PREFIX": pipeline.prefix,
        "RETRANSLATE_TOPICS__PARTITIONS": "2",
        "RETRANSLATE_RETRY__TIERS": "200ms",
    }
    shell = Child(["bash", "-c", script()], tmp_path / "shell.log", env=environment(overrides), cwd=folder)
    with closing(shell):
        assert shell.wait(60) == 0, shell.output()

    outputs = [shown for _, shown in steps() if shown]
    assert outputs
    for shown in outputs:
        assert shown in shell.output()
    header, *rows = openpyxl.load_workbook(folder / "translated.xlsx").active.values
    assert [row[header.index("status")] for row in rows] == ["success"] * 3
