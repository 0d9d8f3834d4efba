import pytest

from tests.importing.support import planned, settings_in


@pytest.fixture
def settings(tmp_path):
    return settings_in(tmp_path)


@pytest.fixture
def plan_of(settings, tmp_path):
    """Plans a file with this content, text or bytes."""

    def plan(content, name="failures.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return planned(settings, tmp_path / name, **options)

    return plan
