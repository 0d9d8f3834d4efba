"""Fixtures that every folder of tests shares. docs/internals/testing.md describes them."""

import os

import pytest
from hypothesis import HealthCheck, settings

# Cloud libraries must find none of this machine's credentials, and ask no metadata address for any. Set before they
# are imported, and inherited by every process that a test starts.
for name in [name for name in os.environ if name.startswith(("AWS_", "GOOGLE_", "GCLOUD_", "GCE_"))]:
    del os.environ[name]
os.environ.update(AWS_EC2_METADATA_DISABLED="true", NO_GCE_CHECK="true")
for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "BOTO_CONFIG", "CLOUDSDK_CONFIG"):
    os.environ[name] = os.devnull

pytest.register_assert_rewrite("tests.support")

from streams.local.sandbox.server import Sandbox  # noqa: E402
from tests.support.kafka import open_kafka  # noqa: E402
from tests.support.pipeline import Pipeline  # noqa: E402

# The same examples on every run and machine, and no verdict that depends on the machine's speed.
settings.register_profile(
    "derandomized", derandomize=True, database=None, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("derandomized")

_KAFKA_USED = pytest.StashKey[str]()


@pytest.hookimpl(tryfirst=True)  # before `-m` selects
def pytest_collection_modifyitems(items):
    for item in items:
        if "kafka" in getattr(item, "fixturenames", ()):
            item.add_marker(pytest.mark.broker)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.failed:
        for value in getattr(item, "funcargs", {}).values():
            if isinstance(value, Pipeline):
                report.sections += value.logs()
    return report


def pytest_terminal_summary(terminalreporter, config):
    if _KAFKA_USED in config.stash:
        terminalreporter.write_line(f"Kafka came from {config.stash[_KAFKA_USED]}.")


@pytest.fixture(scope="session")
def kafka(tmp_path_factory, pytestconfig):
    """One real broker for the whole run, started by the first test that needs it."""
    description, broker = open_kafka(tmp_path_factory.mktemp("kafka"))
    pytestconfig.stash[_KAFKA_USED] = description
    with broker:
        yield broker


@pytest.fixture
def sandbox():
    with Sandbox() as server:
        yield server


@pytest.fixture
def pipeline(kafka, sandbox, tmp_path):
    with Pipeline(kafka.bootstrap, sandbox.url, tmp_path) as fresh:
        yield fresh
        kafka.start()  # in case the test left it down
