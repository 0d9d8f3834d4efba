"""A slip of the hand gets a sentence, and never a wider command."""

from types import SimpleNamespace

import pytest
from confluent_kafka import KafkaError

from streams.cli.shared.options import TIME
from streams.config.load import load
from streams.kafka import clients
from streams.ledger.filters import JobFilter
from streams.ledger.ledger import Ledger
from streams.ledger.queries import dead_letters
from tests.operations.commands import run


@pytest.fixture
def unconnected(tmp_path):
    """No client can be made from it, so a command that gets past its usage fails with another sentence."""
    path = tmp_path / "retranslate.toml"
    path.write_text(f'kafka."no.such.property" = 1\nstate.dir = "{tmp_path}"')
    return SimpleNamespace(config_path=path)


@pytest.mark.parametrize(
    ("arguments", "sentence"),
    [
        (["dlq", "discard", "--all", "--reason", "obsolete"], "Give your own reason as --note"),
        (["dlq", "discard", "--id", "a", "--reason", "permanant"], "'permanant' is not one of"),
        (["dlq", "discard", "--id", "a", "--reason", "invalid"], "add --note"),
        (["dlq", "discard", "--id", "a"], "add --note"),
        (["dlq", "discard", "--search", "", "--note", "x"], "'--search': it is empty"),
        (["dlq", "redrive", "--reason", "expired", "--import", ""], "'--import': it is empty"),
        (["dlq", "redrive", "--tenant", ""], "Say which jobs"),
        (["dlq", "redrive", "--error-code", ""], "Say which jobs"),
        (["rollback", "--provider", "default", "--since", "1h", "--import", ""], "'--import': it is empty"),
    ],
)
def test_a_filter_that_may_be_a_slip_is_refused(unconnected, arguments, sentence):
    assert sentence in run(unconnected, *arguments, "--yes", status=2).stderr


def test_a_filter_that_no_database_could_hold_finds_nothing(unconnected):
    long_ago = TIME.convert("9" * 400 + "d", None, None)
    with Ledger(load(unconnected.config_path, {})) as ledger:
        assert dead_letters.count(ledger, JobFilter(ids=("\udcff",), tenant="\udcff", since_ms=long_ago)) == 0


def test_an_error_says_that_nothing_was_sent_and_has_none_of_the_clients_inner_words(unconnected):
    assert run(unconnected, "dlq", "redrive", "--all", "--yes", status=2).stderr.endswith(" Nothing was sent.\n")
    assert run(unconnected, "import", "missing.csv", "--yes", status=2).stderr.endswith(" Nothing was sent.\n")
    assert clients.sentence(KafkaError(KafkaError._TRANSPORT)) == "the connection to Kafka failed"
    assert clients.sentence(KafkaError(KafkaError._MSG_TIMED_OUT)) == "Kafka did not answer in time"
