"""Errors that reach a person as one sentence."""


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
