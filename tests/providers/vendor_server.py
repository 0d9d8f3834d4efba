"""A loopback server that speaks each provider's protocol, defaults and traps included, and "translates" by prefix."""

import asyncio
import html
import json
import re
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from urllib.parse import parse_qsl

from aiohttp import web
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from google.auth import jwt

from streams.config.load import settings_of
from streams.core.calls import NO_OPTIONS, PROBE_TEXT, Item, Request
from tests.providers import aws

PROTOCOLS = [
    "http",
    "custom",
    "deepl",
    "google_v2",
    "google_v3",
    "azure",
    "amazon",
    "libretranslate",
    "apertium",
    "openai",
]
KEY = "s3cr3t/key+0123"
_GOOGLES_AUDIENCE = "https://oauth2.googleapis.com/token"  # google-auth names it, wherever it sends the grant
# The settings for the server's own invented API.
CUSTOM = {
    "body": {"input": {"q": "{texts}", "type": "{format}"}, "from": "{source}", "to": "{target}"},
    "answer": "results[].text",
}


def provider_table(**table):
    return settings_of({"providers": {"default": table}}).providers["default"]


def request(*texts, source="en", target="es", format="text", traceparent=None, options=NO_OPTIONS):
    items = [Item(f"k{at}", text) for at, text in enumerate(texts)]
    return Request(source, target, format, items, traceparent, options)


PROBE = request(PROBE_TEXT)


@dataclass
class Call:
    """A request, in the same terms for every protocol."""

    key: str | Callable[[str], bool] | None  # or a test of whether a key made the signature
    source: str | None
    target: str
    is_html: bool
    texts: list[str]


def _bearer(http):
    return http.headers.get("Authorization", "").removeprefix("Bearer ")


def _http(http, raw):
    body = json.loads(raw)
    keys, texts = zip(*((item["key"], item["text"]) for item in body["items"]), strict=True)
    call = Call(_bearer(http), body["source"], body["target"], body["format"] == "html", list(texts))
    return call, lambda out: {"items": [{"key": key, "text": text} for key, text in zip(keys, out, strict=False)]}


def _custom(http, raw):
    body, key = json.loads(raw), http.headers.get("X-Api-Key") or _bearer(http)
    if "input" not in body:  # its other form, for one text
        return Call(key, body["from"], body["to"], False, [body["q"]]), lambda out: {"result": {"text": out[0]}}
    call = Call(key, body["from"], body["to"], body["input"]["type"] == "html", body["input"]["q"])
    return call, lambda out: {"results": [{"text": text} for text in out]}


def _amazon(http, raw):
    fields = aws.checked_fields(http, raw)
    source = None if fields["SourceLanguageCode"] == "auto" else fields["SourceLanguageCode"]
    key = partial(aws.is_signed_with, http=http, raw=raw)
    call = Call(key, source, fields["TargetLanguageCode"], False, [fields["Text"]])
    languages = {"SourceLanguageCode": source or "en", "TargetLanguageCode": call.target}
    return call, lambda out: aws.checked_answer({"TranslatedText": out[0], **languages})


def _deepl(http, raw):
    body = json.loads(raw)
    key = http.headers.get("Authorization", "").removeprefix("DeepL-Auth-Key ")
    call = Call(key, body.get("source_lang"), body["target_lang"], body.get("tag_handling") == "html", body["text"])
    return call, lambda out: {"translations": [{"detected_source_language": "EN", "text": text} for text in out]}


def _google_v2(http, raw):
    body = json.loads(raw)
    call = Call(http.headers.get("X-goog-api-key"), body.get("source"), body["target"], True, body["q"])
    call.is_html = body.get("format", "html") == "html"
    found = {"detectedSourceLanguage": "en"}
    return call, lambda out: {"data": {"translations": [{"translatedText": text, **found} for text in out]}}


def _google_v3(http, raw):
    body = json.loads(raw)
    is_html = body.get("mimeType", "text/html") == "text/html"
    call = Call(_bearer(http), body.get("sourceLanguageCode"), body["targetLanguageCode"], is_html, body["contents"])
    return call, lambda out: {"translations": [{"translatedText": text, "detectedLanguageCode": "en"} for text in out]}


def _azure(http, raw):
    query, texts = http.query, [entry["Text"] for entry in json.loads(raw)]
    assert query["api-version"] == "3.0"
    key = http.headers.get("Ocp-Apim-Subscription-Key")
    call = Call(key, query.get("from"), query["to"], query.get("textType") == "html", texts)
    found = {"detectedLanguage": {"language": "en", "score": 1.0}}
    return call, lambda out: [{"translations": [{"text": text, "to": query["to"]}], **found} for text in out]


def _libretranslate(http, raw):
    body = json.loads(raw)
    one = isinstance(body["q"], str)
    source = None if body["source"] == "auto" else body["source"]
    texts = [body["q"]] if one else body["q"]
    call = Call(body.get("api_key"), source, body["target"], body.get("format") == "html", texts)
    found = {"detectedLanguage": {"language": "en", "confidence": 90}} if source is None else {}
    return call, lambda out: {"translatedText": out[0] if one else out, **found}


def _apertium(http, raw):
    assert http.content_type == "application/x-www-form-urlencoded"
    form = dict(parse_qsl(raw.decode()))
    call = Call(None, *form["langpair"].split("|"), form.get("format") != "txt", [form["q"]])
    return call, lambda out: {"responseData": {"translatedText": out[0]}, "responseStatus": 200}


def _openai(http, raw):
    system, *_, user = (message["content"] for message in json.loads(raw)["messages"])
    source = re.search(r"from the language (\S+)", system)
    target = re.search(r"into the language (\S+)", system)[1]
    call = Call(_bearer(http), source and source[1], target, "HTML" in system, [user])
    return call, lambda out: {"choices": [{"finish_reason": "stop", "message": {"content": out[0]}}]}


# By path: how to read a request, and the answer to a wrong key.
_ROUTES = {
    "/http": (_http, 401, {}),
    "/custom": (_custom, 401, {"detail": "Who are you?"}),
    "/amazon": (_amazon, 400, {"__type": "InvalidSignatureException"}),
    "/deepl/v2/translate": (_deepl, 403, {"message": "Forbidden"}),
    "/google_v2/language/translate/v2": (_google_v2, 400, {"error": {"details": [{"reason": "API_KEY_INVALID"}]}}),
    "/google_v3/v3/projects/shop/locations/global:translateText": (_google_v3, 401, {"error": {"code": 401}}),
    "/azure/translate": (_azure, 401, {"error": {"code": 401000}}),
    "/libretranslate/translate": (_libretranslate, 403, {"error": "Invalid API key"}),
    "/apertium/translate": (_apertium, None, None),
    "/openai/chat/completions": (_openai, 401, {"error": {"code": "invalid_api_key"}}),
}


class VendorServer:
    """Runs in a thread of its own. Set `respond` to a handler to answer in place of the protocol."""

    def __enter__(self):
        self.reset()
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        asyncio.run_coroutine_threadsafe(self._start(), self._loop).result()
        return self

    def __exit__(self, *_):
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def reset(self):
        self.key = KEY  # also the access token that a service account is given
        self.calls, self.requests, self.bodies, self.sign_ins = [], [], [], 0
        self.respond = None
        self.translate = lambda texts: [f"es {text}" for text in texts]

    def url_of(self, protocol):
        return f"{self.url}/{protocol}"

    def answer(self, status, body="", headers=None):
        """Give this reply to every request."""
        raw = body if isinstance(body, bytes) else (body if isinstance(body, str) else json.dumps(body)).encode()

        async def respond(_):
            return web.Response(status=status, body=raw, headers=headers)

        self.respond = respond

    async def _start(self):
        self._runner = web.ServerRunner(web.Server(self._handle, handler_cancellation=True), shutdown_timeout=0.1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"

    async def _handle(self, http):
        raw = await http.read()
        if http.path == "/token":
            return self._sign_in(dict(parse_qsl(raw.decode())))
        self.requests.append(http)
        self.bodies.append(raw)
        if self.respond:
            return await self.respond(http)
        if http.method != "POST" or http.path not in _ROUTES:
            return web.Response(status=404, text="<h1>Not Found</h1>")
        read, wrong_key_status, wrong_key_body = _ROUTES[http.path]
        assert read in (_apertium, _amazon) or http.content_type == "application/json"
        call, write = read(http, raw)
        self.calls.append(call)
        if wrong_key_status and not (call.key(self.key) if callable(call.key) else call.key == self.key):
            return web.json_response(wrong_key_body, status=wrong_key_status)
        texts = self.translate(call.texts)
        if call.is_html:
            # As a real service does: in HTML mode, a bare & or < comes back escaped.
            texts = [re.sub(r"&(?!\w+;)|<(?![\w/])", lambda found: html.escape(found[0]), text) for text in texts]
        return web.json_response(write(texts))

    def _sign_in(self, form):
        self.sign_ins += 1
        public = _private_key().public_key()
        pem = public.public_bytes(serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo)
        claims = jwt.decode(form["assertion"], certs=pem, audience=[f"{self.url}/token", _GOOGLES_AUDIENCE])
        if claims["iss"] != "worker@shop.example" or not form["grant_type"].endswith("jwt-bearer"):
            return web.json_response({"error": "invalid_grant", "echo": form["assertion"]}, status=400)
        return web.json_response({"access_token": self.key, "expires_in": 3599, "token_type": "Bearer"})


@cache
def _private_key():
    return rsa.generate_private_key(65537, 1024)  # small, because loading a key checks its primes


def service_account_file(folder, server_url, account="worker@shop.example"):
    pem = _private_key().private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    key = {
        "type": "service_account",
        "project_id": "shop",
        "client_email": account,
        "private_key": pem.decode(),
        "token_uri": f"{server_url}/token",
    }
    path = folder / "service-account.json"
    path.write_text(json.dumps(key, indent=2))
    return path
