"""What to say when Kafka denies something. Its own words name neither the right nor, mostly, the resource."""

from confluent_kafka import KafkaError

from streams.errors import RetranslateError

LISTED = "docs/operating/security.md lists what each role needs"


def denial(error: KafkaError, operation: str, topic: str | None = None) -> RetranslateError:
    """`operation` is what was being done with topics; `topic` is the one, where that is known."""
    if error.code() == KafkaError.GROUP_AUTHORIZATION_FAILED:
        lacking = "Read on its consumer group, or Describe on the group `reader`, both after the topic prefix"
    elif error.code() == KafkaError.TRANSACTIONAL_ID_AUTHORIZATION_FAILED:
        lacking = "Write on its transactional ids, which start with the topic prefix and the role"
    else:
        lacking = f"{operation} on {f'the topic {topic}' if topic else 'a topic of the pipeline'}"
    return RetranslateError(f"The Kafka user lacks {lacking}: {LISTED}.")
