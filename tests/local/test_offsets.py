"""The one reset of a group's offsets, which the drill, the demo, the tests and `replay` all use."""

from contextlib import closing

from confluent_kafka import Consumer

from streams.kafka import offsets


def test_a_reset_is_refused_while_the_group_has_a_member_and_then_taken(pipeline):
    pipeline.setup()
    first, second = (pipeline.topic("failures"), 0), (pipeline.topic("failures"), 1)
    in_group = pipeline.client | {"group.id": pipeline.topic("group"), "enable.auto.commit": False}
    with closing(Consumer(in_group)) as outsider:
        with closing(Consumer(in_group)) as member:
            member.subscribe([pipeline.topic("failures")])
            pipeline.wait_for(lambda: member.poll(0.05) or member.assignment())
            assert not offsets.reset(outsider, {first: 7})
            assert offsets.committed(outsider, [first], 10) == {first: 0}
        assert offsets.reset(outsider, {first: 7})
        assert offsets.committed(outsider, [first, second], 10) == {first: 7, second: 0}
