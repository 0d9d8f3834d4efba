"""An import's event opens only the round that its plan showed. That must not hold back anyone else's event."""

import pytest
from msgspec.structs import replace

from streams.core.calls import Failure
from streams.core.job import ROUND_HEADER, Retry
from tests.unit.lifecycle.world import World


def send(world, import_id, offset=None):
    world.now_ms += 1
    original = {"key": None, "value": b"{}", "headers": [{"key": ROUND_HEADER, "value": b"1"}]}
    job = replace(world.event(offset), original=original, import_id=import_id)
    world.step(Retry(job, 0, world.now_ms, world.now_ms))


@pytest.mark.parametrize(
    ("import_id", "offset", "state"),
    [
        pytest.param("second", None, "dead", id="another import at the same time"),
        pytest.param("first", 1, "queued", id="a replay"),
        pytest.param("first", None, "queued", id="the dead letter's original, sent again with its headers"),
        pytest.param("", None, "queued", id="a producer that has copied the header"),
    ],
)
def test_what_reopens_an_imported_job(import_id, offset, state):
    world = World()
    send(world, "first")
    world.fail(Failure("permanent", "400"))
    send(world, import_id, offset)
    assert world.row.state == state
