"""Who is asking: the two tokens, and the signed cookie that stands for one."""

import hashlib
import secrets

from itsdangerous import BadData, URLSafeTimedSerializer
from msgspec import Struct
from starlette.requests import Request
from starlette.responses import Response

from streams.config.console import ConsoleSettings

SESSION_S = 7 * 24 * 3600

_LOOPBACK = ("localhost", "127.0.0.1", "[::1]")


class Session(Struct, frozen=True):
    may_change: bool
    csrf: str  # also tells one browser's plans from another's; empty with a bearer token
    name: str = ""  # as the person gave it with their last command


def same_secret(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), secret.encode())


class Access:
    def __init__(self, settings: ConsoleSettings) -> None:
        self.token = settings.token or secrets.token_urlsafe(24)
        self.read_only_token = settings.read_only_token or secrets.token_urlsafe(24)
        self.hosts = {host.lower() for host in (*_LOOPBACK, settings.address()[0], *settings.hosts)} - {"0.0.0.0"}
        self._tokens = {True: self.token, False: self.read_only_token}
        # A cookie is signed with the token that it stands for, so changing a token ends its sessions.
        self._signers = {
            may_change: URLSafeTimedSerializer(token, "console 1", signer_kwargs={"digest_method": hashlib.sha256})
            for may_change, token in self._tokens.items()
        }

    def of_token(self, given: str, csrf: str = "") -> Session | None:
        return next((Session(may, csrf) for may, token in self._tokens.items() if same_secret(given, token)), None)

    def of_cookie(self, request: Request) -> Session | None:
        for may_change, signer in self._signers.items():
            try:
                return Session(may_change, *signer.loads(request.cookies.get(_cookie(request), ""), SESSION_S))
            except BadData:
                continue
        return None

    def sign_in(self, request: Request, token: str) -> Session | None:
        """Opening the link again keeps the session, and so the forms and plans in the browser's other tabs."""
        new, old = self.of_token(token.strip(), secrets.token_urlsafe(16)), self.of_cookie(request)
        return old if new and old and old.may_change == new.may_change else new

    def remember(self, request: Request, response: Response, session: Session) -> None:
        value = self._signers[session.may_change].dumps([session.csrf, session.name])
        secure = request.headers.get("x-forwarded-proto", request.url.scheme) == "https"
        # Lax, so that a link in an alert opens signed in. Nothing changes on a GET.
        response.set_cookie(_cookie(request), value, SESSION_S, httponly=True, samesite="lax", secure=secure)

    def forget(self, request: Request, response: Response) -> None:
        response.delete_cookie(_cookie(request))


def _cookie(request: Request) -> str:
    """Browsers share cookies between ports, and two consoles on one machine must not sign each other out."""
    return f"retranslate-{request.url.port or 'console'}"
