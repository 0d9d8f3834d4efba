"""What statuses and error names mean, whether a producer reports them or a provider answers our own call."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import TypeAlias

from streams.core import error_text
from streams.core.calls import FailureClass

# A name either settles the class, or says as much as an HTTP status does and leaves the rest to the message.
_Meaning: TypeAlias = FailureClass | int

_LONGEST_CODE = 200
_LONGEST_MESSAGE = 1000  # only this much is read

# The names that blame the job, whatever the state of its provider.
_LANGUAGE = """
    unsupported_language UnsupportedLanguagePair language_not_supported invalid_language 400019 400023 400035 400036
"""
_FORMAT = "unsupported_format"
_CONTENT = """
    sensitive_content pii_detected content_filter content_filtered content_policy_violation
    DetectedLanguageLowConfidence
"""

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
    "permanent": f"""
        {_LANGUAGE} {_FORMAT}
        UnsupportedMediaType NOT_FOUND UNIMPLEMENTED InvalidRequest InvalidRequestException ResourceNotFoundException
        400001 400002 400003 400004 400006 400018 400021 400042 400043 400064 400070
        400071 400073 400074 400075 400079 400080 405000 415000
    """,
    "review": f"{_CONTENT} ResourceNotFound 400000",
    400: "BadRequest INVALID_ARGUMENT invalid_request_error UnprocessableEntity",
    403: "Forbidden PERMISSION_DENIED",
    404: "NotFoundError",
    429: "TooManyRequests RESOURCE_EXHAUSTED rate_limit rate_limited rate_limit_exceeded",
}

# Wrappers that say nothing themselves: the real code, if there is one, is in the message.
_WRAPPERS = """
    error exception unknown failed client http httpstatus api apistatus deepl statusruntime rpc httpresponse runtime
""".split()  # noqa: SIM905

_STATUSES: dict[int, FailureClass] = {
    **dict.fromkeys((401, 403, 404, 405, 407), "auth"),
    402: "quota",
    408: "transient",
    409: "transient",
    413: "fixable",
    422: "review",
    429: "rate_limited",
    499: "transient",
}
_VENDOR_STATUSES: dict[int, FailureClass] = {425: "transient", 456: "quota", 529: "rate_limited"}

# For the statuses that vendors use for several things. The first match wins, and every gap is bounded.
_WORDINGS: dict[int, dict[FailureClass, str]] = {
    400: {
        "auth": r"api.?key (is )?(not valid|invalid|expired|required|missing)"
        r"|(valid|incorrect|missing|get an) api.?key"
        r"|\bmodel\b.{0,80}(decommissioned|retired|has been deprecated|end of life|does not exist|not found)",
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
_STATUS = re.compile(r"(?:(?:https?(?:/[0-9.]{1,3})?|status|code|error)[\s_:=-]{0,3}){0,3}([1-5]\d\d)(\d{3}$)?\b")
_LANGUAGE_NAMES = frozenset(map(_plain, _LANGUAGE.split()))
_ABOUT_THE_JOB = _LANGUAGE_NAMES | frozenset(map(_plain, [*_FORMAT.split(), *_CONTENT.split()]))
_FINAL = ("permanent", "review")
_NETWORK = re.compile(r"timed?.?out|connection (?:was )?(?:reset|refused|dropped|closed|aborted|lost)", re.I)
# Exceptions, errno and client libraries' codes cover many causes, and these words name a passing one.
_GENERAL = re.compile(
    r"(?:Exception|Error)$|^E[A-Z]{4,}$|^(?:UND_)?ERR_|(?i:time|conn|network|socket|limit|quota|busy|overload|unavail"
    r"|retry|tempor|transient|internal|server|upstream|gateway|unknown|other|auth|credit|billing|throttl|maint)"
)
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


def classify_error(code: str | None, message: str | None, *, has_fallback: bool = False) -> FailureClass:
    """What a producer reports. What is unknown is transient, since one call of our own will tell.

    `permanent` and `review` end the job with no call, so they take a name that blames the job itself. A status, a
    wording or any other name may be about the provider or the producer's request, and only picks the tier.
    """
    code = (code or "")[:_LONGEST_CODE].strip()
    message = error_text.without_urls((message or "")[:_LONGEST_MESSAGE]).strip()
    meaning, name = _reported(code)
    if meaning is None or (isinstance(meaning, int) and meaning < 500):
        meaning, name = _stated(message, meaning)
    if name in _ABOUT_THE_JOB and isinstance(meaning, str):
        return "fixable" if has_fallback and name in _LANGUAGE_NAMES else meaning
    was_refused = meaning is not None and not (isinstance(meaning, int) and meaning >= 500)
    if meaning is None and _is_silent(code) and not _NETWORK.search(message):
        meaning = _first_name(message) or _by_wording(400, message)
    if isinstance(meaning, int):
        meaning = _by_status(400 if meaning == 422 else meaning, message, bare_400="fixable")
    if meaning not in _FINAL:
        return meaning or "transient"
    if not was_refused:
        return "transient"
    # The producer's request may have been at fault; ours is built afresh from repaired text.
    worded = _by_wording(400, message)
    return worded if worded and worded not in _FINAL else "fixable"


def is_teams_own(code: str) -> bool:
    """Whether nothing here, and nothing in the code's own words, says what became of the call."""
    return _reported(code)[0] is None and not _is_silent(code) and not _GENERAL.search(code)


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


def _last_part(name: str) -> str:
    """Without its package or namespace: java.net.SocketTimeoutException, com.amazonaws.translate#Throttling."""
    last = re.split(r"[.#$]|::", name)[-1]
    return name if last.isdigit() else last


def _is_silent(code: str) -> bool:
    stem = _stem(_plain(_last_part(code)))
    return not stem or stem in _WRAPPERS


def _as_name(text: str) -> tuple[_Meaning | None, str]:
    """The meaning of a text that is a name and nothing else, and that name as the tables have it."""
    plain = _plain(name := _last_part(text))
    if plain.isdigit() and not name.isdigit():
        return None, ""
    known = plain if plain in _NAMES else _stem(plain)
    return (_NAMES[known], known) if known in _NAMES else (None, "")


@lru_cache(maxsize=4096)
def _reported(code: str) -> tuple[_Meaning | None, str]:
    """The meaning of a producer's code, and its name if the code is one, with at most a status before it."""
    status = _STATUS.match(code.lower())
    for name in [code, *([status[1] + (status[2] or ""), code[status.end() :]] if status else [])]:
        if (found := _as_name(name))[0]:
            return found
    return _first_name(code) or (int(status[1]) if status else None), ""


def _stated(message: str, status: int | None) -> tuple[_Meaning | None, str]:
    """What the message's structure adds to the status of a refusal, or says in place of an unknown code."""
    if not message:
        return status, ""
    status = status or error_text.stated_status(message)
    if status and status >= 500:
        return status, ""
    names = [found for name in error_text.stated_names(message) if (found := _as_name(name))[0]]
    if _NETWORK.search(message):  # "invalid_language: the detector timed out"
        names = [found for found in names if found[0] != "permanent"]
    settled = [found for found in names if isinstance(found[0], str)]
    return settled[0] if settled else (status or (names[0][0] if names else None), "")


def _first_name(text: str) -> _Meaning | None:
    return next(filter(None, (_as_name(name)[0] for name in error_text.identifiers(text))), None)
