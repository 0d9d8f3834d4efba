"""What statuses and error names mean, whether a producer reports them or a provider answers our own call."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import TypeAlias

from streams.core.calls import FailureClass

# A name either settles the class, or says as much as an HTTP status does and leaves the rest to the message.
_Meaning: TypeAlias = FailureClass | int

_LONGEST_CODE = 200
_LONGEST_MESSAGE = 1000  # only this much is read

# Compared without case or punctuation, and then without a trailing "Error" or "Exception".
_NAMES_BY_MEANING: dict[_Meaning, str] = {
    "transient": """
        timeout timedout ETIMEDOUT ESOCKETTIMEDOUT ECONNRESET ECONNREFUSED ECONNABORTED EPIPE ENOTFOUND EAI_AGAIN
        EHOSTUNREACH ENETUNREACH ReadTimeout ConnectTimeout SocketTimeout HttpTimeout APITimeout GatewayTimeout
        Connect Connection APIConnection ConnectionReset ConnectionRefused RemoteDisconnected UnknownHost BadGateway
        DEADLINE_EXCEEDED UNAVAILABLE INTERNAL ABORTED CANCELLED backendError server_error server_is_overloaded
        InternalServer ServiceUnavailable InternalFailure RequestTimeout
    """,
    "rate_limited": """
        userRateLimitExceeded slow_down throttled Throttling RequestRateTooHigh RequestLimitExceeded
    """,
    "fixable": """
        UnicodeError UnicodeDecode UnicodeEncode MalformedInput UnmappableCharacter CharacterCoding EILSEQ
        UnsupportedEncoding encoding invalid_encoding bad_encoding invalid_utf8 invalid_character invalid_characters
        control_characters too_long too_large text_too_long PayloadTooLarge RequestEntityTooLarge ContentTooLarge
        request_too_large context_length_exceeded string_above_max_length TextSizeLimitExceeded LimitExceededException
        400005 400020 400050 400072 400077
    """,
    "auth": """
        auth Unauthorized UNAUTHENTICATED Authentication Authorization invalid_api_key model_not_found
        unsupported_parameter unsupported_value unsupported_country_region_territory API_KEY_INVALID API_KEY_EXPIRED
        keyInvalid keyExpired accessNotConfigured ACCESS_TOKEN_EXPIRED SERVICE_DISABLED CONSUMER_SUSPENDED
        CONSUMER_INVALID USER_PROJECT_DENIED API_KEY_SERVICE_BLOCKED API_KEY_IP_ADDRESS_BLOCKED
        API_KEY_HTTP_REFERRER_BLOCKED AccessDenied UnrecognizedClient ExpiredToken InvalidSignature 403000
        IncompleteSignature MissingAuthenticationToken InvalidClientTokenId NotAuthorized OptInRequired
        SubscriptionRequired RequestExpired UnknownOperation
    """,
    "quota": """
        quota QuotaExceeded PaymentRequired dailyLimitExceeded BILLING_DISABLED insufficient_quota billing_not_active
        billing_hard_limit_reached credit_balance_exhausted organization_spend_limit_exceeded
        project_spend_limit_exceeded api_key_spend_limit_exceeded organization_usage_limit_exceeded
        ServiceQuotaExceeded 403001
    """,
    "permanent": """
        unsupported_language UnsupportedLanguagePair language_not_supported invalid_language unsupported_format
        UnsupportedMediaType NOT_FOUND UNIMPLEMENTED InvalidRequest InvalidRequestException ResourceNotFoundException
        400001 400002 400003 400004 400006 400018 400019 400021 400023 400035 400036 400042 400043 400064 400070
        400071 400073 400074 400075 400079 400080 405000 415000
    """,
    "review": """
        sensitive_content pii_detected content_filter content_filtered content_policy_violation
        DetectedLanguageLowConfidence ResourceNotFound 400000
    """,
    400: "BadRequest INVALID_ARGUMENT invalid_request_error UnprocessableEntity",
    403: "Forbidden PERMISSION_DENIED",
    404: "NotFoundError",
    429: "TooManyRequests RESOURCE_EXHAUSTED rate_limit rate_limited rate_limit_exceeded",
}

# Wrappers that say nothing themselves: the real code, if there is one, is in the message.
_WRAPPERS = """
    error exception unknown failed client http httpstatus api apistatus deepl statusruntime rpc httpresponse runtime
"""

_STATUSES: dict[int, FailureClass] = {
    **dict.fromkeys((401, 403, 404, 405), "auth"),
    402: "quota",
    408: "transient",
    409: "transient",
    413: "fixable",
    422: "review",
    429: "rate_limited",
}
_VENDOR_STATUSES: dict[int, FailureClass] = {407: "auth", 425: "transient", 456: "quota", 529: "rate_limited"}

# For the statuses that vendors use for several things. The first match wins, and every gap is bounded.
_WORDINGS: dict[int, dict[FailureClass, str]] = {
    400: {
        "auth": r"api.?key (is )?(not valid|invalid|expired|required|missing)"
        r"|(valid|incorrect|missing|get an) api.?key",
        "quota": r"(credit|account) balance is too low|insufficient (credit|balance|funds)|out of credits"
        r"|(reached|exceeded) your .{0,30}(usage limit|quota)",
        "fixable": r"too (long|large|big|many (text|elem|char|seg|tok))|exceeds? .{0,40}(limit|maximum)|context length"
        r"|tag handling pars|encoding|utf-?8|surrogate|(invalid|illegal|control|unsupported) char",
        "permanent": r"(unsupported|invalid|unknown|bad) (source |target )?lang|^\S{1,20} is not supported"
        r"|lang.{0,40}(not supported|unsupported|not valid|is invalid|equal)|not available as a target"
        r"|pair is (not installed|invalid)",
        "review": r"sensitive content|content (management )?(policy|filter)",
    },
    403: {
        "rate_limited": r"rate.?limit|too many request",
        "quota": r"daily.?limit|quota (is |has been )?exceeded|exceeded .{0,20}quota|billing",
        "permanent": r"files? translation .{0,10}disabled",
        "review": r"flagged|moderation",
    },
    404: {"review": r"document not found"},
    429: {
        "rate_limited": r"per.?(\d{1,4} )?(sec|min|hour)",
        "quota": r"per.?(\d{1,4} )?(day|month)|daily|insufficient.quota|exceeded your current quota",
    },
    503: {"review": r"already downloaded"},
}


def _plain(name: str) -> str:
    return re.sub(r"[^a-z0-9]", "", name.lower())


_NAMES = {_plain(name): meaning for meaning, names in _NAMES_BY_MEANING.items() for name in names.split()}
_PATTERNS = {status: [(re.compile(p), name) for name, p in rules.items()] for status, rules in _WORDINGS.items()}
_STATUS = re.compile(r"(?:(?:https?(?:/[0-9.]{1,3})?|status|code|error)[\s_:=-]{0,3}){0,3}([1-5]\d\d)(?:\d{3})?\b")
_STATUS_IN_TEXT = re.compile(r"(?:^|\b(?:http(?:/[0-9.]{1,3})?|status|code|error)[\s:='\"]{1,4})([45]\d\d)\b")
# In a sentence only identifiers count as names, so that a word such as "internal" or "quota" decides nothing.
_IDENTIFIER = re.compile(r"\b(?:[A-Za-z]+_\w+|[A-Z]?[a-z]+[A-Z]\w+|E[A-Z]{4,}|[45]\d{5})\b")
_OVER_LIMIT = re.compile(r"request too large.{0,200}?limit (\d{1,12}), requested (\d{1,12})")


def classify_status(status: int) -> FailureClass:
    """The `http` protocol's table. A redirect, like a 404, means that the set-up is wrong and not the job."""
    if 300 <= status < 400:
        return "auth"
    return _STATUSES.get(status, "permanent" if 400 <= status < 500 else "transient")


def classify_reply(status: int, names: Iterable[str], message: str) -> tuple[FailureClass, str]:
    """A vendor's answer to our own call, with its most specific name first. Also gives a code that is safe to log."""
    known = [(name, meaning) for name in names if (meaning := _named(name[:_LONGEST_CODE])) is not None]
    code = next((name for name, _ in known if re.fullmatch(r"\w{1,64}", name, re.ASCII)), str(status))
    for _, meaning in known:
        if isinstance(meaning, str):
            return meaning, code
    # "Bad request" is what vendors call everything that they have no name for, so the real status says more.
    status = next((meaning for _, meaning in known if isinstance(meaning, int) and meaning != 400), status)
    return _by_status(400 if status == 422 else status, message, bare_400="permanent"), code


def classify_error(code: str | None, message: str | None, kind: str | None) -> FailureClass:
    """What a producer reports. What is unknown is transient, since one call of our own will tell."""
    message = (message or "")[:_LONGEST_MESSAGE]
    meaning = _reported((code or "")[:_LONGEST_CODE], kind)
    if meaning is None:
        meaning = _mentioned(message)
    if meaning is None:
        return _by_wording(400, message) or "transient"
    if isinstance(meaning, str):
        return meaning
    # The producer's request was malformed or reused a key; ours is built afresh from repaired text.
    return _by_status(400 if meaning == 422 else meaning, message, bare_400="fixable")


def _by_status(status: int, message: str, *, bare_400: FailureClass) -> FailureClass:
    worded = _by_wording(status, message)
    return worded or (bare_400 if status == 400 else _VENDOR_STATUSES.get(status) or classify_status(status))


def _by_wording(status: int, message: str) -> FailureClass | None:
    if not message or status not in _PATTERNS:
        return None
    text = message[:_LONGEST_MESSAGE].lower()
    # Waiting never helps a request that is larger than a whole minute's allowance.
    if status == 429 and (sizes := _OVER_LIMIT.search(text)) and int(sizes[2]) > int(sizes[1]):
        return "fixable"
    return next((name for pattern, name in _PATTERNS[status] if pattern.search(text)), None)


@lru_cache(maxsize=4096)
def _named(name: str) -> _Meaning | None:
    plain = _plain(name)
    return _NAMES.get(plain) or _NAMES.get(_stem(plain))


def _stem(plain: str) -> str:
    return plain.removesuffix("exception").removesuffix("error")


@lru_cache(maxsize=4096)
def _reported(code: str, kind: str | None) -> _Meaning | None:
    """None if the code says nothing, so that the message may."""
    # Without its package or namespace: java.net.SocketTimeoutException, com.amazonaws.translate#Throttling.
    name = re.split(r"[.#$]|::", code.strip())[-1]
    if not _stem(_plain(name)) or _stem(_plain(name)) in _WRAPPERS.split():
        return None
    if kind == "azure" and name == "InvalidArgument":
        return "permanent"
    if meaning := _named(name) or _first_name(code):
        return meaning
    status = _STATUS.match(code.strip().lower())
    if status and kind == "google" and status[1] == "404":
        return "permanent"
    return int(status[1]) if status else "transient"


def _mentioned(message: str) -> _Meaning | None:
    if meaning := _first_name(message):
        return meaning
    status = _STATUS_IN_TEXT.search(message.lower())
    return int(status[1]) if status else None


def _first_name(text: str) -> _Meaning | None:
    # The cache is bypassed because a message may hold a user's text.
    return next(filter(None, map(_named.__wrapped__, _IDENTIFIER.findall(text))), None)
