"""Structured logs on standard error. Callers pass codes and keys, never a secret or a user's text.

An exception's text can quote either, so a log has its types and its frames and nothing else of it.
"""

import logging
import os
import sys
import threading
import traceback
from typing import Any, cast

import structlog
from structlog.typing import EventDict

_MAX_EXCEPTIONS, _MAX_FRAMES = 8, 30


class _Log:
    """Until it is configured, structlog prints every level on standard output, which belongs to the API's caller."""

    def __init__(self) -> None:
        self._configured = structlog.get_logger()
        self._standard = structlog.wrap_logger(logging.getLogger("retranslate"), [_as_text])

    def __getattr__(self, name: str) -> Any:
        return getattr(self._configured if structlog.is_configured() else self._standard, name)


def _as_text(logger: object, level: str, line: EventDict) -> str:
    line = _exception(logger, level, line)
    return " ".join([line.pop("event"), *(f"{name}={value}" for name, value in line.items())])


log = cast(structlog.typing.FilteringBoundLogger, _Log())


def configure(level: str, **every_line: str) -> None:
    """One JSON object a line, or columns where a person is watching."""
    renderer = structlog.dev.ConsoleRenderer() if sys.stderr.isatty() else structlog.processors.JSONRenderer()
    structlog.configure(
        processors=[
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper("iso"),
            _exception,
            lambda _, __, line: {**line, **every_line},
            renderer,
        ],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=structlog.WriteLoggerFactory(sys.stderr),
        cache_logger_on_first_use=True,
    )


def guard() -> None:
    """For a process that runs unattended: what libraries and the interpreter would print goes through `log` too."""
    logging.basicConfig(handlers=[_Libraries()], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    sys.excepthook = lambda _, error, __: log.error("crashed", exc_info=error)
    sys.unraisablehook = lambda hook: log.warning("an exception was ignored", exc_info=hook.exc_value)
    threading.excepthook = lambda hook: log.error("a thread crashed", exc_info=hook.exc_value)


def summary(error: BaseException) -> str:
    """An exception's type, with the system's or Kafka's own name for the cause where there is one."""
    cause: Any = error.args[0] if error.args else None
    if isinstance(error, OSError) and isinstance(error.errno, int):
        return f"{type(error).__name__}: {os.strerror(error.errno)}"
    if type(cause).__name__ == "KafkaError":  # by name, so that commands which need no Kafka do not import it
        return f"{type(error).__name__}: {cause.name()}"
    return type(error).__name__


def _exception(_: object, __: str, line: EventDict) -> EventDict:
    given = line.pop("exc_info", None)
    errors = [sys.exception() if given is True else given[1] if isinstance(given, tuple) else given]
    described: list[dict[str, object]] = []
    while errors and len(described) < _MAX_EXCEPTIONS:
        if isinstance(error := errors.pop(0), BaseException):
            frames = [
                f"{frame.f_globals.get('__name__')}:{number} in {frame.f_code.co_name}"
                for frame, number in traceback.walk_tb(error.__traceback__)
            ]
            described.append({"type": summary(error), "frames": frames[-_MAX_FRAMES:]})
            errors += [*getattr(error, "exceptions", ()), error.__cause__ or error.__context__]
    if described:
        line["exceptions"] = described
    return line


class _Libraries(logging.Handler):
    """A library's message says where it came from and shows its template. The values may be anything, so they go."""

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno < logging.WARNING:
            return
        write = log.error if record.levelno >= logging.ERROR else log.warning
        write(
            "a library reports a problem",
            logger=record.name,
            at=f"{record.filename}:{record.lineno}",
            template=str(record.msg)[:200] if record.args else None,  # one with no arguments is filled in already
            exc_info=record.exc_info,
        )
