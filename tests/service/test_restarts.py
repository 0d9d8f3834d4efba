import pytest

from streams.errors import ConfigError, Crashed, RetranslateError
from streams.service.restarts import Restarts, layout


def test_two_workers_share_a_classifier_and_the_other_roles_run_once():
    assert " ".join(layout(["classifier", "worker", "sink"], 2)) == "classifier-0 worker-0 worker-1 sink-0"
    assert list(layout(["classifier", "worker"], 3).values()) == ["classifier"] * 2 + ["worker"] * 3
    with pytest.raises(ConfigError, match="--role worker"):
        layout(["ledger"], 2)


def test_the_wait_doubles_up_to_a_limit_and_a_steady_run_clears_it():
    restarts = Restarts()
    assert [restarts.next_wait_s(1) for _ in range(9)] == [0, 0.5, 1, 2, 4, 8, 16, 30, 30]
    assert [restarts.next_wait_s(ran_s) for ran_s in (60, 1)] == [0, 0.5]


@pytest.mark.parametrize(
    ("status", "error", "has_started", "ends_the_first", "ends_a_replacement"),
    [
        (-9, None, False, False, False),
        (-9, None, True, False, False),
        (0, None, True, False, False),  # someone sent it SIGTERM
        (1, Crashed(), True, False, False),
        (1, None, False, True, False),  # it cannot even be imported
        (1, RetranslateError("Cannot reach Kafka"), False, True, False),
        (1, RetranslateError("The disk is full"), True, True, True),
        (2, ConfigError(), False, True, True),
    ],
)
def test_what_ends_the_run(status, error, has_started, ends_the_first, ends_a_replacement):
    assert Restarts().ends_the_run(status, error, has_started) == ends_the_first
    restarts = Restarts()
    restarts.ends_the_run(-9, None, True)
    assert restarts.ends_the_run(status, error, has_started) == ends_a_replacement
