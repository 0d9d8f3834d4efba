"""Apertium's APy server."""

import re
from urllib.parse import urlencode

import httpx
import msgspec
from msgspec import Struct

from streams.core.calls import Failure, Limits, Request, Translated
from streams.core.text.markup import ENTITY, unescape
from streams.providers.adapter import FORM, Adapter, Endpoint, error_body, join_url, refused
from streams.providers.languages import UnsupportedLanguage
from streams.providers.transport import Reply

DEFAULT_URL = "http://127.0.0.1:2737"

_CODES = {"fil": "tl", "zh-hans": "zh", "hbs": "hbs", "sh": "hbs"}
# APy removes its marks on unknown words by pattern, and real asterisks with them: 2*3 would come back as 23.
# So an asterisk travels as a look-alike that the text does not use.
_ASTERISKS = "∗⁎✱✲✳✻✼✽"
# It leaves in the marks on words that it could not inflect (#) or carry over (@).
_MARK = re.compile(r"[#@](?=\w)|(?<=\w)#")


class _Data(Struct, rename="camel"):
    translated_text: str


class _Answer(Struct, rename="camel"):
    response_data: _Data


class Apertium(Adapter):
    # APy enforces no limit: it drops the rest of a longer text and answers 200.
    most = Limits(max_texts=1, max_text=4000, max_request=4000, unit="utf8")
    sources = _CODES
    targets = _CODES | {"ca-valencia": "cat_valencia"}

    def prepare(self, secret: str) -> None:
        self._endpoint = Endpoint(join_url(self.settings.url or DEFAULT_URL, "/translate"), {}, FORM)

    def build(self, request: Request) -> httpx.Request | Failure:
        if request.source is None:
            raise UnsupportedLanguage("Apertium cannot detect a language, and the job has no `language_from`.")
        text = request.items[0].text
        if len(text.encode()) > self.most.max_text:
            return Failure("fixable", "too_long", f"APy may silently cut a text of over {self.most.max_text} bytes.")
        if request.format == "html":
            text = ENTITY.sub(_as_letter, text)
        form = {
            "q": text.replace("*", _asterisk(request.items[0].text)),
            "langpair": f"{self.source(request.source)}|{self.target(request.target)}",
            "markUnknown": "no",
            # `format=html` would turn every accented letter into an entity.
            **({"deformat": "html", "reformat": "html-noent"} if request.format == "html" else {"format": "txt"}),
        }
        return self._endpoint.post(urlencode(form).encode())

    def read(self, reply: Reply, request: Request) -> Translated:
        source = request.items[0].text
        text = msgspec.json.decode(reply.body, type=_Answer).response_data.translated_text
        text = _MARK.sub(lambda mark: mark[0] if mark[0] in source else "", text)
        return Translated([text.replace(_asterisk(source), "*")])

    def refusal(self, reply: Reply) -> Failure:
        body = error_body(reply)
        return refused(reply, body.get("explanation") or body.get("message"))


def _as_letter(entity: re.Match[str]) -> str:
    """Apertium turns `&eacute;` into garbage, but reads é well."""
    decoded = unescape(entity[0])
    return entity[0] if any(char.isascii() for char in decoded) else decoded


def _asterisk(text: str) -> str:
    return next((stand_in for stand_in in _ASTERISKS if stand_in not in text), "*")
