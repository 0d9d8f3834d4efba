"""The configuration file and the environment."""

import pytest

from streams.config.load import load
from streams.errors import ConfigError
from streams.kafka import clients

PROVIDER = '[providers.in-house]\nkind = "http"\n'


@pytest.fixture
def read(tmp_path):
    def read(text, **environment):
        path = tmp_path / "retranslate.toml"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return load(path, environment)

    return read


def test_the_defaults_are_the_documented_ones(read):
    settings = read(PROVIDER)

    assert settings.retry.tier_names == ["retry-5s", "retry-1m", "retry-10m"]
    assert (settings.topics.name("dlq"), settings.topics.partitions) == ("translation.dlq", 12)
    assert settings.kafka_properties() == {"bootstrap.servers": "127.0.0.1:9092"}
    assert settings.drain_s() == 40


def test_any_value_can_come_from_the_environment_and_a_secret_from_a_file(read, tmp_path):
    (tmp_path / "password").write_text("s3cret\r\n")
    settings = read(
        f'[kafka]\nbootstrap.servers = "a:1"\nclient.rack = "r1"\n'
        f'"sasl.password_file" = "{tmp_path}/password"\n{PROVIDER}',
        RETRANSLATE_KAFKA__BOOTSTRAP_SERVERS="b:2",
        RETRANSLATE_TOPICS__PARTITIONS="3",
        RETRANSLATE_RETRY__TIERS='["1s", "2m"]',
        RETRANSLATE_PROVIDERS__IN_HOUSE__API_KEY="0123",
        RETRANSLATE_PROVIDERS__IN_HOUSE__REUSE_PRODUCER_KEY="true",
        RETRANSLATE_STATE__DIR_FILE=str(tmp_path / "password"),
    )

    assert settings.kafka_properties() == {"bootstrap.servers": "b:2", "client.rack": "r1", "sasl.password": "s3cret"}
    assert (settings.topics.partitions, settings.retry.tiers, settings.state.dir) == (3, (1, 120), "s3cret")
    assert (settings.providers["in-house"].api_key, settings.providers["in-house"].reuse_producer_key) == ("0123", True)


def test_a_file_from_windows_reads_the_same(read):
    assert read(b"\xef\xbb\xbf" + PROVIDER.replace("\n", "\r\n").encode()) == read(PROVIDER)


@pytest.mark.parametrize(
    ("text", "sentence"),
    [
        ("[retry]\nmax_atempts = 2", "retry.max_atempts: did you mean max_attempts?"),
        ("[provider.default]", "provider: did you mean providers?"),
        (PROVIDER + "timeout = 30", "providers.in-house.timeout: 30 is not a duration"),
        ('[providers.default]\nurl = "http://a"', "providers.default: missing the key `kind`"),
        ('[retry]\ntiers = ["1m", "5s"]', "each longer than the one before"),
        ('[topics]\nformat = "xml"', "'xml' is not one of avro, json"),
        ("[topics]\npartitions = 0", "topics.partitions"),
        ('[kafka]\n"enable.auto.commit" = true', 'kafka."enable.auto.commit" cannot be true'),
        ("[kafka]\nacks = 1", "can be lost"),
        ('[[rules]]\nmatch = { error_message = "(" }\nclass = "review"', "not a regular expression"),
        ('[[rules]]\nmatch = { tenant = "a" }\ntier = "2m"', "retry.tiers has 5s, 1m, 10m"),
        ("[topics", "not valid TOML"),
        (PROVIDER.encode("utf-16"), "save it as UTF-8"),
    ],
)
def test_a_mistake_gets_one_sentence(read, text, sentence):
    with pytest.raises(ConfigError) as refusal:
        read(text)

    assert sentence in str(refusal.value)
    assert "\n" not in str(refusal.value)


def test_a_kafka_timeout_may_be_a_float_as_it_may_for_the_client(read):
    settings = read('[kafka]\n"max.poll.interval.ms" = 6e5\n"session.timeout.ms" = 2e4\n"transaction.timeout.ms" = 3e4')

    assert clients.rebalance_timeout_s(settings) == 600
    assert clients.session_timeout_s(settings) == 20
    assert clients.transaction_timeout_s(settings) == 30
