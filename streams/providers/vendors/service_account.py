"""Access tokens for a Google service account: google-auth signs the grant, and our own transport exchanges it."""

import asyncio
import time
from typing import Annotated
from urllib.parse import urlencode

import httpx
import msgspec
from msgspec import Meta, Struct

from streams.config.providers import ProviderSettings
from streams.core.calls import Failure
from streams.errors import ConfigError
from streams.providers.adapter import FORM, UNREADABLE, Endpoint, failure_of
from streams.providers.transport import Reply, Transport, deadline, timed_out

_SCOPE = "https://www.googleapis.com/auth/cloud-translation"
_GRANT = "urn:ietf:params:oauth:grant-type:jwt-bearer"
_USED_SHARE = 0.9  # of a token's life, so that none expires on its way


class _KeyFile(Struct):
    client_email: str
    private_key: str
    token_uri: Annotated[str, Meta(pattern=r"^https?://")]
    private_key_id: str | None = None
    project_id: str | None = None


class _Token(Struct):
    access_token: Annotated[str, Meta(pattern=r"^[!-~]+\Z")]
    expires_in: float = 3600


class ServiceAccount:
    def __init__(self, key_file: str, settings: ProviderSettings) -> None:
        try:
            from google.auth import crypt, jwt
        except ImportError:
            raise ConfigError("`credentials_file` needs google-auth: pip install 'retranslate[google]'.") from None
        try:
            key = msgspec.json.decode(key_file, type=_KeyFile)
            signer = crypt.RSASigner.from_string(key.private_key, key.private_key_id)  # type: ignore[no-untyped-call]
        except (*UNREADABLE, ValueError, TypeError):
            raise ConfigError(f"{settings.credentials_file} is not the JSON key of a service account.") from None
        self.project = key.project_id
        self._sign = lambda claims: jwt.encode(signer, claims)  # type: ignore[no-untyped-call]
        self._claims = {"iss": key.client_email, "aud": key.token_uri, "scope": _SCOPE}
        self._endpoint = Endpoint(httpx.URL(key.token_uri), {}, FORM)
        self._timeout_s = settings.timeout
        self._lock = asyncio.Lock()
        self._latest: str | Failure = ""
        self._asked = 0
        self._good_until_s = 0.0

    def forget_token(self) -> None:
        self._good_until_s = 0.0

    async def token(self, transport: Transport, started_s: float) -> str | Failure:
        """Calls that find no token share one exchange and its result. No text is sent, so no failure is billed."""
        if time.monotonic() < self._good_until_s:
            return self._latest
        asked = self._asked
        try:
            async with deadline(started_s, self._timeout_s), self._lock:
                if asked == self._asked:
                    self._latest = await self._exchange(transport)
                    self._asked += 1
                return self._latest
        except TimeoutError:
            return timed_out("connect", self._timeout_s, time.monotonic() - started_s)

    async def _exchange(self, transport: Transport) -> str | Failure:
        now, asked_s = int(time.time()), time.monotonic()
        assertion = (await asyncio.to_thread(self._sign, {**self._claims, "iat": now, "exp": now + 3600})).decode()
        post = self._endpoint.post(urlencode({"grant_type": _GRANT, "assertion": assertion}).encode())
        reply = await transport.send(post, max_bytes=65_536, timeout_s=self._timeout_s, stage="connect")
        if isinstance(reply, Failure):
            return msgspec.structs.replace(reply, failure_class="transient", possibly_billed=False, billed=False)
        if reply.status != 200:
            return _refusal(Reply(reply.status, reply.headers, reply.body.replace(assertion.encode(), b"***")))
        try:
            token = msgspec.json.decode(reply.body, type=_Token)
        except UNREADABLE:
            return Failure("transient", "sign_in_failed", "The token endpoint answered without a token.")
        self._good_until_s = asked_s + token.expires_in * _USED_SHARE
        return token.access_token


def _refusal(reply: Reply) -> Failure:
    passing = reply.status >= 500 or reply.status in (408, 429)
    failure = failure_of(reply, "transient" if passing else "auth", "sign_in_failed")
    return msgspec.structs.replace(failure, possibly_billed=False)
