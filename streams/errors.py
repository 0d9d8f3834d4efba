"""Errors that reach a person as one sentence."""

NOTHING_SENT = "Nothing was sent."


class RetranslateError(Exception):
    """The work failed. The message says why, and what to do."""

    exit_status = 1


class ConfigError(RetranslateError):
    """The usage or the configuration is wrong."""

    exit_status = 2


class Crashed(RetranslateError):
    """A role stopped on an error that nobody foresaw, so a restart may cure it."""


class Interrupted(RetranslateError):
    """Ctrl-C. The message says what had been done by then."""

    exit_status = 130


def with_nothing_sent(sentence: str) -> str:
    """For the error of a command that would have sent something, unless it says so already."""
    return sentence if "Nothing was" in sentence else f"{sentence} {NOTHING_SENT}"
