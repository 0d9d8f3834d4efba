"""The project's own protocol, for an in-house translation service."""

import sys
from hashlib import sha256

import httpx
import msgspec
from msgspec import Struct

from streams.core.calls import NO_OPTIONS, Failure, Item, Limits, Request, Translated
from streams.core.error_codes import classify_status
from streams.core.options import options_set
from streams.providers.adapter import Adapter, Endpoint, failure_of, suspect
from streams.providers.transport import Reply

DEFAULT_URL = "http://127.0.0.1:8089"


class _Answer(Struct, gc=False):
    items: list[Item]


_decode = msgspec.json.Decoder(_Answer).decode


class Http(Adapter):
    most = Limits(max_texts=sys.maxsize, max_text=sys.maxsize, max_request=sys.maxsize)
    default_texts = 1

    def prepare(self, secret: str) -> None:
        headers = {"Authorization": f"Bearer {secret}"} if secret else {}
        self._endpoint = Endpoint(httpx.URL(self.settings.url or DEFAULT_URL), headers)
        # Tags are sent as they are, unless the configuration says otherwise.
        self._sources, self._targets = self.source.overrides, self.target.overrides

    def build(self, request: Request) -> httpx.Request:
        body: dict[str, object] = {
            "source": request.source and self._sources.get(request.source, request.source),
            "target": self._targets.get(request.target, request.target),
            "format": request.format,
            "items": request.items,
        }
        if request.options != NO_OPTIONS:
            body["options"] = options_set(request.options)
        post = self._endpoint.post(msgspec.json.encode(body))
        set_idempotency_key(post, idempotency_key(request.items))
        return post

    def read(self, reply: Reply, request: Request) -> Translated | Failure:
        items = _decode(reply.body).items
        if len(items) != len(request.items):
            return Translated([item.text for item in items])
        texts = {item.key: item.text for item in items}
        try:
            return Translated([texts[item.key] for item in request.items])
        except KeyError:
            return suspect("wrong_item_keys", "The answer's keys are not those that were sent.", reply)

    def refusal(self, reply: Reply) -> Failure:
        return failure_of(reply, classify_status(reply.status), str(reply.status))


def idempotency_key(items: list[Item]) -> str:
    """A producer's own key can be any text, so one that a header cannot carry is hashed, as those of a batch are."""
    key = items[0].key
    if len(items) > 1 or len(key) > 255 or not (key.isascii() and key.isprintable()):
        return sha256(msgspec.json.encode([item.key for item in items])).hexdigest()
    return key


def set_idempotency_key(post: httpx.Request, key: str) -> None:
    """As an RFC 8941 string."""
    post.headers["Idempotency-Key"] = '"' + key.replace("\\", "\\\\").replace('"', '\\"') + '"'
