"""Amazon Translate. Botocore checks, writes and signs each request, and our own transport sends it."""

import os
import re
from functools import cache
from typing import Any

import httpx
import msgspec
from botocore import UNSIGNED, exceptions
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.config import Config
from botocore.loaders import create_loader
from botocore.serialize import create_serializer
from botocore.session import Session
from msgspec import Struct

from streams.core.calls import Failure, Limits, Request, Translated
from streams.errors import ConfigError
from streams.providers.adapter import Adapter, Endpoint, error_body, refused
from streams.providers.credentials import Grant, RenewedCredentials, sign_in_failed
from streams.providers.languages import EUROPEAN_PORTUGUESE, UnsupportedLanguage
from streams.providers.transport import Reply, Transport

_SOURCES = {"zh-hans": "zh", "zh-hant": "zh-TW", "fa-af": "fa-AF", "prs": "fa-AF", "fil": "tl", "nb": "no"}
_TARGETS = {**_SOURCES, "es-mx": "es-MX", "es-419": "es-MX", "fr-ca": "fr-CA"}
_TARGETS |= dict.fromkeys(EUROPEAN_PORTUGUESE, "pt-PT")
_FORMALITIES = {"more": "FORMAL", "prefer_more": "FORMAL", "less": "INFORMAL", "prefer_less": "INFORMAL"}
_NO_CREDENTIALS = (
    "No AWS credentials were found in the environment, the shared files, or a role of this container or instance."
)
# So that no signature expires on its way.
_MARGIN_S = 10
_data_loader = cache(create_loader)  # keeps botocore's lists of endpoints and its models, which are slow to read


class _Answer(Struct, rename="pascal"):
    translated_text: str
    source_language_code: str | None = None


class Amazon(Adapter):
    most = Limits(max_texts=1, max_text=10_000, max_request=10_000, unit="utf8")
    sources = _SOURCES
    targets = _TARGETS
    signs_in = True

    def prepare(self, secret: str) -> None:
        region = self.settings.region or os.environ.get("AWS_REGION") or None
        # Unsigned and with these defaults, a client looks nothing up. It only gives the address and the service model.
        config = Config(signature_version=UNSIGNED, defaults_mode="legacy")
        try:
            meta = _session().create_client("translate", region, endpoint_url=self.settings.url, config=config).meta
        except exceptions.NoRegionError:
            raise ConfigError('kind = "amazon" needs `region`, such as "eu-west-1".') from None
        except (exceptions.BotoCoreError, ValueError) as error:
            raise ConfigError(f"The AWS settings cannot be used: {_cause(error)}") from None
        self._region = meta.region_name
        self._operation = meta.service_model.operation_model("TranslateText")
        self._serializer = create_serializer("json", include_validation=True)
        self._endpoint = Endpoint(httpx.URL(meta.endpoint_url).copy_with(fragment=None), {})
        self._chain: Any = None
        self._credentials = RenewedCredentials(self._look_up, self.settings.timeout)
        self._keys: Any = None

    async def sign_in(self, transport: Transport, started_s: float) -> Failure | None:
        keys = await self._credentials.get(started_s)
        if isinstance(keys, Failure):
            return keys
        if keys != self._keys:
            self._keys = keys
            # The refusal of a signature quotes the request, session token and all.
            self.tokens += (keys.access_key, keys.secret_key, keys.token or "")
        return None

    def _look_up(self, afresh: bool) -> Grant[Any] | Failure:
        try:
            if afresh or self._chain is None:
                session = _session()
                session.set_config_variable("region", self._region)  # for the token service
                self._chain = session.get_credentials()
            if self._chain is None:
                return sign_in_failed(_NO_CREDENTIALS)
            keys = self._chain.get_frozen_credentials()
        except (exceptions.ConnectionError, exceptions.HTTPClientError) as error:
            return sign_in_failed(f"AWS credentials could not be fetched ({type(error).__name__}).", passing=True)
        except (exceptions.BotoCoreError, exceptions.ClientError) as error:
            return sign_in_failed(f"AWS credentials could not be had: {_cause(error)}")
        # Botocore tells only whether credentials expire within a given time, and renews them when it is asked for them.
        expire_within = getattr(self._chain, "refresh_needed", lambda _: False)
        return Grant(keys, next((each for each in (300, 40, 5) if not expire_within(each + _MARGIN_S)), 0))

    def build(self, request: Request) -> httpx.Request | Failure:
        text, options = request.items[0].text, request.options
        if len(text.encode()) > self.most.max_text:
            return Failure("fixable", "too_long", f"Amazon takes at most {self.most.max_text:,} bytes a call.")
        fields: dict[str, Any] = {
            "Text": text,
            "SourceLanguageCode": self.source(request.source) if request.source else "auto",
            "TargetLanguageCode": self.target(request.target),
        }
        members = self._operation.input_shape.members
        for name in ("SourceLanguageCode", "TargetLanguageCode"):
            if not _fits(fields[name], members[name]):
                raise UnsupportedLanguage(f"{fields[name]!r} cannot be one of Amazon's language codes.")
        if options.glossary:
            if not _fits(options.glossary, members["TerminologyNames"].member):
                return Failure("permanent", "invalid_glossary", "`glossary` cannot be the name of a terminology.")
            fields["TerminologyNames"] = [options.glossary]
        if options.formality:
            fields["Settings"] = {"Formality": _FORMALITIES[options.formality]}
        try:
            written = self._serializer.serialize_to_request(fields, self._operation)
        except exceptions.ParamValidationError as error:
            return Failure("permanent", "invalid_request", str(error))
        signed = AWSRequest("POST", str(self._endpoint.url), written["headers"], written["body"])
        SigV4Auth(self._keys, self._operation.service_model.signing_name, self._region).add_auth(signed)
        post = self._endpoint.post(written["body"])
        post.headers.update(dict(signed.headers))
        return post

    def read(self, reply: Reply, request: Request) -> Translated:
        answer = msgspec.json.decode(reply.body, type=_Answer)
        return Translated([answer.translated_text], [answer.source_language_code])

    def refusal(self, reply: Reply) -> Failure:
        """Nearly every error is a 400, so its name decides. That may come as `namespace#Name:address`."""
        body = error_body(reply)
        said = (reply.headers.get("x-amzn-errortype"), body.get("__type"), body.get("code"))
        names = [name.partition(":")[0].rpartition("#")[2] for name in said if isinstance(name, str)]
        failure = refused(reply, body.get("Message") or body.get("message"), names)
        if failure.failure_class == "auth":
            self._credentials.forget()  # the probe that follows then reads the chain again
        return failure


def _session() -> Any:
    """A new one reads the environment and the shared files again."""
    session = Session()
    session.register_component("data_loader", _data_loader())
    return session


def _fits(value: str, shape: Any) -> bool:
    """Botocore's own check leaves out the model's longest lengths and patterns."""
    rules = shape.metadata
    return len(value) <= rules["max"] and re.fullmatch(rules.get("pattern", ".*"), value) is not None


def _cause(error: Exception) -> str:
    if isinstance(error, exceptions.ClientError):
        return f"{error.operation_name} was refused with {error.response.get('Error', {}).get('Code')}."
    if isinstance(error, exceptions.CredentialRetrievalError):  # its text quotes what a program or a server said
        return f"the source {error.kwargs.get('provider')} failed."
    return str(error) if isinstance(error, exceptions.BotoCoreError) else "check `url` and `region`."
