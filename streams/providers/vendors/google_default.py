"""Google's application default credentials: a key file, a gcloud login, workload identity or the metadata server."""

from datetime import UTC, datetime
from typing import Any

from msgspec import Struct

from streams.config.providers import ProviderSettings, is_identifier
from streams.core.calls import Failure
from streams.errors import ConfigError
from streams.providers.credentials import Grant, RenewedCredentials, sign_in_failed

_SCOPE = "https://www.googleapis.com/auth/cloud-platform"  # the one that every kind of credential can be given
_MARGIN_S = 30  # so that no token expires on its way
_UNKNOWN_LIFE_S = 300


class Access(Struct, frozen=True):
    token: str
    project: str
    quota_project: str | None = None  # which a person's own login needs


class DefaultCredentials:
    """Nothing is looked up before the first call."""

    def __init__(self, settings: ProviderSettings) -> None:
        try:
            import google.auth.transport.requests
        except ImportError:
            raise ConfigError("`default_credentials` needs google-auth: pip install 'retranslate[google]'.") from None
        self._auth: Any = google.auth
        self._configured_project = settings.project
        self._found: tuple[Any, str | None] = (None, None)
        self.renewed = RenewedCredentials(self._look_up, settings.timeout)

    def _look_up(self, afresh: bool) -> Grant[Access] | Failure:
        errors, request = self._auth.exceptions, self._auth.transport.requests.Request()
        try:
            if afresh:
                self._found = self._auth.default([_SCOPE], request)
            credentials, project = self._found
            project = self._configured_project or project or credentials.quota_project_id
            if not project or not is_identifier(project):
                return sign_in_failed("The application default credentials name no project: set `project`.")
            credentials.refresh(request)
        except errors.DefaultCredentialsError as error:
            return sign_in_failed(f"No application default credentials can be used. {error.args[0]}")
        except errors.GoogleAuthError as error:
            # Its text quotes the server, which may quote the secret that it was sent.
            said = error.args[-1].get("error") if error.args and isinstance(error.args[-1], dict) else None
            cause = said if isinstance(said, str) and is_identifier(said) else type(error).__name__
            passing = error.retryable or any(isinstance(one, errors.TransportError) for one in (error, error.__cause__))
            return sign_in_failed(f"The application default credentials gave no token ({cause}).", passing=passing)
        expiry = credentials.expiry
        life_s = (expiry.replace(tzinfo=UTC) - datetime.now(UTC)).total_seconds() if expiry else _UNKNOWN_LIFE_S
        return Grant(Access(credentials.token, project, credentials.quota_project_id), max(0, life_s - _MARGIN_S))
