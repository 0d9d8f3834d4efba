"""On a broker with ACLs, a user who may only read is told which right is lacking."""

import json

import pytest

from streams.config.load import load
from streams.kafka import clients, writing
from tests.operations.commands import run
from tests.security.cluster import SecuredCluster, documented_rights
from tests.support.pipeline import Pipeline, failure


@pytest.mark.broker
def test_an_import_and_a_command_name_the_right_that_they_lack(sandbox, tmp_path):
    (tmp_path / "cluster").mkdir()
    cluster, rows = SecuredCluster(tmp_path / "cluster"), tmp_path / "rows.jsonl"
    rows.write_text(json.dumps(failure("a")))
    with cluster.broker, Pipeline(cluster.inside, sandbox.url, tmp_path) as pipeline:
        pipeline.setup()
        reader = cluster.user(pipeline.prefix, [r for r in documented_rights("operator") if r.operation != "Write"])

        for command, topic in [(["import", rows], "failures"), (["pause"], "control")]:
            refusal = run(pipeline, *command, "--yes", env=reader, status=1).stderr
            assert f"lacks Write on the topic {pipeline.topic(topic)}" in refusal
        assert not list(tmp_path.glob("state/*/imports/*"))

        # As if the right were taken away after the check: the producer's fatal error is no traceback either.
        records = [writing.Outgoing("key", "value")] * 3
        written = writing.write(
            clients.producer(load(pipeline.config_path, reader)), pipeline.topic("failures"), records
        )
        assert written.confirmed == 0
        assert "authorization failed" in written.problem
