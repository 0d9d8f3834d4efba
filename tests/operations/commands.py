"""The commands in this process, which saves the second that an interpreter takes to start for each."""

import json
import os
import sys
from types import SimpleNamespace
from unittest.mock import patch

import pytest
from click.testing import CliRunner
from structlog.testing import capture_logs

from streams import logs
from streams.cli.main import main
from tests.support.pipeline import environment


def run(pipeline, *arguments, status=0, input="", env=None):
    """As `Pipeline.cli`. Of the pipeline it needs only `config_path`."""
    with (
        patch.object(sys, "argv", ["retranslate", "--config", str(pipeline.config_path), *map(str, arguments)]),
        patch.dict(os.environ, environment(env), clear=True),
        patch.object(logs, "configure"),  # it would tie the log to a stream that is about to be closed
        capture_logs(),
        CliRunner().isolation(input) as streams,
    ):
        with pytest.raises(SystemExit) as ended:
            main()
        sys.stdout.flush()
        sys.stderr.flush()
        stdout, stderr = (stream.getvalue().decode() for stream in streams[:2])
    assert ended.value.code == status, f"{arguments} exited {ended.value.code}:\n{stdout}{stderr}"
    return SimpleNamespace(stdout=stdout, stderr=stderr)


def document(pipeline, *arguments, **options):
    return json.loads(run(pipeline, *arguments, "--json", **options).stdout)
