"""JSON that someone else wrote, read within limits."""

import json
from typing import Any

from streams.core.intake.validate import Refused

MAX_DEPTH = 64

# Python's own json module writes NaN for a missing number.
_loads = json.JSONDecoder(parse_constant=lambda _: None).decode


def parse_json(text: str, what: str) -> Any:
    too_deep = f"{what} is nested more than {MAX_DEPTH} levels deep."
    try:
        value = _loads(text)
    except json.JSONDecodeError as error:
        raise Refused(
            "unreadable", f"{what} is not JSON: {error.msg.removesuffix(' at')} at character {error.pos}."
        ) from None
    except RecursionError:
        raise Refused("unreadable", too_deep) from None
    except ValueError:
        raise Refused("unreadable", f"{what} holds a number with too many digits.") from None
    if text.count("{") + text.count("[") > MAX_DEPTH and _is_too_deep(value):
        raise Refused("unreadable", too_deep)
    return value


def _is_too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(MAX_DEPTH):
        level = [
            child
            for node in level
            if isinstance(node, dict | list)
            for child in (node.values() if isinstance(node, dict) else node)
        ]
    return any(isinstance(node, dict | list) for node in level)
