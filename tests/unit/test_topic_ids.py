"""A cluster without topic ids is refused."""

import pytest

from streams.errors import ConfigError
from streams.kafka.topology import require_ids

AS_KAFKA_2_7_2_GIVES = "AAAAAAAAAAAAAAAAAAAAAA"


def test_the_refusal_names_the_topic_without_an_id_and_what_to_do():
    ids = {"t.control": "bN3ZB1vXQkSxl0vXcO7qVg", "t.retry-5s": AS_KAFKA_2_7_2_GIVES}

    with pytest.raises(ConfigError, match=r"^Kafka gives t\.retry-5s no topic id, .*: use Kafka 2\.8 or later, .*\.$"):
        require_ids(ids)
