import pytest

from streams.local.sandbox.server import Sandbox
from tests.support.pipeline import Pipeline


@pytest.fixture(scope="module")
def shared(kafka, tmp_path_factory):
    """A pipeline and its sandbox for a whole file, whose tests each use jobs of their own."""
    with Sandbox() as sandbox, Pipeline(kafka.bootstrap, sandbox.url, tmp_path_factory.mktemp("shared")) as pipeline:
        pipeline.sandbox = sandbox
        yield pipeline
