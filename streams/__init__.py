"""Report failed translation jobs, and read what became of them. docs/reference/api.md describes these names.

Each is imported when it is first used, so that `import streams` loads no Kafka client.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from streams.api.changes import Change as Change
    from streams.api.changes import changes as changes
    from streams.api.events import FailureFields as FailureFields
    from streams.api.events import InvalidFailure as InvalidFailure
    from streams.api.events import failure as failure
    from streams.api.reader import outcomes as outcomes
    from streams.api.records import Audit as Audit
    from streams.api.records import DeadLetter as DeadLetter
    from streams.api.records import Success as Success
    from streams.api.records import TimeoutEvidence as TimeoutEvidence
    from streams.api.reporter import DeliveryError as DeliveryError
    from streams.api.reporter import Receipt as Receipt
    from streams.api.reporter import Reporter as Reporter
    from streams.core.keys import job_key as job_key
    from streams.errors import ConfigError as ConfigError
    from streams.errors import RetranslateError as RetranslateError
else:
    _NAMES = {
        "api.changes": ("Change", "changes"),
        "api.events": ("FailureFields", "InvalidFailure", "failure"),
        "api.reader": ("outcomes",),
        "api.records": ("Audit", "DeadLetter", "Success", "TimeoutEvidence"),
        "api.reporter": ("DeliveryError", "Receipt", "Reporter"),
        "core.keys": ("job_key",),
        "errors": ("ConfigError", "RetranslateError"),
    }
    _MODULES = {name: module for module, names in _NAMES.items() for name in names}
    __all__ = sorted(_MODULES)

    def __getattr__(name):
        if name not in _MODULES:
            raise AttributeError(f"module 'streams' has no attribute {name!r}")
        globals()[name] = value = getattr(import_module(f"streams.{_MODULES[name]}"), name)
        return value

    def __dir__():
        return __all__
