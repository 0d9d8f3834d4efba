"""The manual leaves the commands to `--help`, so that must say what each one does."""

import subprocess
import sys

import pytest


@pytest.mark.parametrize("group", [[], ["dlq"]])
def test_a_list_of_commands_cuts_no_sentence_off(group):
    shown = subprocess.check_output([sys.executable, "-m", "streams", *group, "--help"], text=True)
    listed = shown.partition("Commands:")[2]
    assert "export" in listed
    assert "..." not in listed
