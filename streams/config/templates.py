"""A provider's `body` and `headers`: what may stand in them, and filling them in. No error quotes a value."""

import math
import re
from collections.abc import Iterator, Mapping
from typing import Any

from streams.core.calls import Options

API_KEY = "{api_key}"
OPTIONS = Options.__struct_fields__
_NAMES = ("text", "texts", "source", "target", "format", "key", "api_key", *OPTIONS)
_PLACEHOLDERS = {f"{{{name}}}": name for name in _NAMES}
# Also what is likely to have been meant as one: {Text}, { text }, {{text}}, ${text}.
_LIKE_A_PLACEHOLDER = re.compile(r"\{ {0,3}([A-Za-z_][\w.-]{0,30}) {0,3}\}")
_HEADER_NAME = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]{1,200}")
_SET_FOR_EACH_REQUEST = {
    *("accept-encoding", "connection", "content-encoding", "content-length", "transfer-encoding"),
    *("idempotency-key", "traceparent"),
}


def check_body(body: object) -> None:
    for path, value in leaves(body):
        if isinstance(value, float) and not math.isfinite(value):
            raise ValueError(f"`{path}` must be a finite number")
        if any(name.lower() in _NAMES for name in _LIKE_A_PLACEHOLDER.findall(path)):
            raise ValueError(f"`{path}` has a placeholder in a key, and only a value can be one")
        if isinstance(value, str) and value not in _PLACEHOLDERS:
            _check_literal(path, value)
    if len(names_in(body) & {"text", "texts"}) != 1:
        raise ValueError('`body` needs either "{text}", for one text a call, or "{texts}", for a list of them')


def _check_literal(path: str, value: str) -> None:
    for name in _LIKE_A_PLACEHOLDER.findall(value):
        if name.lower() in _NAMES:
            raise ValueError(f'`{path}` must be exactly "{{{name.lower()}}}": a placeholder is a whole value')
    if found := _LIKE_A_PLACEHOLDER.fullmatch(value):
        raise ValueError(f"`{path}` has the unknown placeholder {found[0]}; there are {', '.join(_PLACEHOLDERS)}")


def check_no_placeholder(key: str, value: str) -> None:
    for name in _LIKE_A_PLACEHOLDER.findall(value):
        if name.lower() in _NAMES:
            raise ValueError(f"`{key}` holds {{{name}}}, but it is sent as it is written")


def check_headers(headers: Mapping[str, str], reserved: tuple[str, ...]) -> None:
    """`reserved` holds what the names start with, in lower case, that this kind of provider sets by itself."""
    names = [name.lower() for name in headers]
    for name, value in headers.items():
        if not _HEADER_NAME.fullmatch(name):
            raise ValueError("a name in `headers` has a character that HTTP does not allow, such as a space or a colon")
        if name.lower() in _SET_FOR_EACH_REQUEST or name.lower().startswith(reserved):
            raise ValueError(f"`headers` cannot set {name}, which is worked out for each request")
        if names.count(name.lower()) > 1:
            raise ValueError(f"`headers` has {name} twice")
        if not (value.strip() and len(value) <= 8192 and value.isascii() and value.isprintable()):
            raise ValueError(f"`headers.{name}` must be one line of printable ASCII")
        if _LIKE_A_PLACEHOLDER.search(value.replace(API_KEY, "")) or f"{{{API_KEY}}}" in value:
            raise ValueError(f"`headers.{name}` may hold no placeholder but {API_KEY}")


def leaves(template: object, path: str = "body") -> Iterator[tuple[str, object]]:
    if isinstance(template, dict):
        for key, value in template.items():
            yield from leaves(value, f"{path}.{key}")
    elif isinstance(template, list):
        for at, value in enumerate(template):
            yield from leaves(value, f"{path}[{at}]")
    else:
        yield path, template


def names_in(body: object) -> set[str]:
    return {_PLACEHOLDERS[value] for _, value in leaves(body) if isinstance(value, str) and value in _PLACEHOLDERS}


def filled(template: Any, values: Mapping[str, object]) -> Any:
    """A placeholder that is not in `values` is left out, with its key. What is put in is never looked at again."""

    def is_left_out(value: object) -> bool:
        return isinstance(value, str) and value in _PLACEHOLDERS and _PLACEHOLDERS[value] not in values

    if isinstance(template, dict):
        return {key: filled(value, values) for key, value in template.items() if not is_left_out(value)}
    if isinstance(template, list):
        return [filled(value, values) for value in template if not is_left_out(value)]
    return values[_PLACEHOLDERS[template]] if isinstance(template, str) and template in _PLACEHOLDERS else template
