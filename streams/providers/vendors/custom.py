"""Any JSON API: the request comes from a template, and a JMESPath finds the translation in the reply."""

import sys

import httpx
import jmespath
import msgspec

from streams.config.templates import filled, names_in
from streams.core.calls import Failure, Limits, Request, Translated
from streams.core.options import options_set
from streams.providers.adapter import Adapter, Endpoint, as_object, error_body, refused, unreadable
from streams.providers.transport import Reply
from streams.providers.vendors.http import idempotency_key, set_idempotency_key

_ADVICE = "Check the provider's `url`, `body` and `answer` against this reply."


class Custom(Adapter):
    most = Limits(max_texts=sys.maxsize, max_text=sys.maxsize, max_request=sys.maxsize)
    default_texts = 1

    def prepare(self, secret: str) -> None:
        settings = self.settings
        as_bearer = secret and not settings.places_api_key
        headers = {"Accept": "application/json"} | ({"Authorization": f"Bearer {secret}"} if as_bearer else {})
        self._endpoint = Endpoint(httpx.URL(settings.url or ""), headers)
        self._secret = secret
        self._takes_list = "texts" in names_in(settings.body)
        self._answer = jmespath.compile(settings.answer or "")

    def build(self, request: Request) -> httpx.Request | Failure:
        texts, key = [item.text for item in request.items], idempotency_key(request.items)
        if len(texts) > 1 and not self._takes_list:
            return Failure("fixable", "too_many_texts", "One request takes at most 1.")
        values = {
            "text": texts[0],
            "texts": texts,
            # Tags are sent as they are, unless the configuration says otherwise.
            "source": self.source.override(request.source or "") or request.source,
            "target": self.target.override(request.target) or request.target,
            "format": request.format,
            "key": key,
            "api_key": self._secret,
            **options_set(request.options),
        }
        post = self._endpoint.post(msgspec.json.encode(filled(self.settings.body, values)))
        set_idempotency_key(post, key)
        return post

    def read(self, reply: Reply, request: Request) -> Translated | Failure:
        body = msgspec.json.decode(reply.body)
        try:
            found = self._answer.search(body)
        except (ValueError, TypeError, ArithmeticError):  # a function or a comparison met a value of another type
            found = None
        if isinstance(found, str):
            if (self.settings.max_texts or 1) == 1:
                return Translated([found])
            # Told for a single text too, so that a probe finds it.
            return unreadable(reply, "`answer` finds one text, and `max_texts` needs a list", _ADVICE)
        if isinstance(found, list) and found and all(isinstance(text, str) for text in found):
            return Translated(found)
        return unreadable(reply, "`answer` finds no text", _ADVICE)

    def refusal(self, reply: Reply) -> Failure:
        body = error_body(reply)
        error = as_object(body.get("error")) or body
        said = (error.get(name) for name in ("message", "detail", "error"))
        # A number would be taken for one of Azure's codes.
        names = [
            name for name in (error.get("code"), error.get("type")) if isinstance(name, str) and not name.isdigit()
        ]
        return refused(reply, next((text for text in said if isinstance(text, str)), None), names)
