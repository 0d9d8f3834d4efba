"""The statuses and error names that a message states by its structure. Other digits and words in it are not codes."""

import re

_URL = re.compile(r"\bhttps?://[^\s'\"]*")
_PHRASE = (
    r"(?:(?:client|server).error|bad.(?:request|gateway)|unauthorized|payment.required|forbidden|not.found|gone"
    r"|method.not.allowed|proxy.authentication|request.timeout|conflict|(?:payload.|content.|request.entity.)?too.large"
    r"|unsupported.media|unprocessable|too.many.requests|quota.exceeded|client.closed|internal.server|not.implemented"
    r"|service.unavailable|gateway.time.?out)"
)
_NUMBER = r"([45]\d\d)(?!\w|[.,]\d)"
# "Error" and "code" also come before counts and product codes, so there the number must end its clause.
_ENDS_CLAUSE = r"(?=\s{0,2}(?:$|[-:;,.()\]}'\"]))"
_LEADING = re.compile(rf"{_NUMBER}(?=$| ?:| {{1,2}}(?:on|from) (?:GET|POST|PUT)\b| null$| {_PHRASE})", re.I)
_STATUS = re.compile(
    rf"\b(?:http(?:/[0-9.]{{1,3}})?(?: error)?|status(?:.?code)?|(?:error|response).?code)[\s:='\"]{{1,4}}{_NUMBER}"
    rf"|\b(?:error[\s:]{{1,2}}|code['\"]?\s?[:=]\s?['\"]?){_NUMBER}{_ENDS_CLAUSE}"
    rf"|(?<![\w.,#-]){_NUMBER}[\s:(-]{{1,3}}{_PHRASE}",
    re.I,
)
_NAME = re.compile(
    r"['\"](?:code|reason|status|type|__type)['\"]\s{0,2}:\s{0,2}['\"]?([\w.#]{1,200})"  # a quoted JSON body
    r"|An error occurred \((\w{1,200})\) when calling"  # botocore
    r"|^(?=[\w.$]{1,99}?[_A-Z])([A-Za-z][\w.$]{0,199})(?::|$)"  # an exception as languages print it, not a word
)
# In a sentence only identifiers can be names, so that a word such as "internal" or "quota" decides nothing.
_IDENTIFIER = re.compile(r"\b(?:[A-Za-z]+_\w+|[A-Z]?[a-z]+[A-Z]\w+|E[A-Z]{4,})\b")


def without_urls(message: str) -> str:
    """A query such as `?status=404` says nothing about the error."""
    return _URL.sub("", message)


def leading_status(message: str) -> int | None:
    found = _LEADING.match(message)
    return int(found[1]) if found else None


def stated_status(message: str) -> int | None:
    found = _LEADING.match(message) or _STATUS.search(message)
    return int(found[found.lastindex or 0]) if found else None


def stated_names(message: str) -> list[str]:
    return [found[found.lastindex or 0] for found in _NAME.finditer(message)]


def identifiers(text: str) -> list[str]:
    """What could be an error's name, wherever it stands."""
    return _IDENTIFIER.findall(text)
