"""The page of output checks lists exactly the codes that the checks give."""

import re
from pathlib import Path

from streams.core.flow.same_answers import SAME_OUTPUT
from streams.core.text.judging.checks import MESSAGES

PAGE = (Path(__file__).parents[2] / "docs/reference/checks.md").read_text()


def test_the_page_has_every_code_once_and_no_other():
    first_cells = " ".join(re.findall(r"^\| (`.+?) \|", PAGE, re.MULTILINE))
    assert sorted(re.findall(r"`(\w+)`", first_cells)) == sorted([*MESSAGES, SAME_OUTPUT])
