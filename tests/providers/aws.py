"""Amazon Translate's side of a request: the signature, worked out here without botocore, and the service model."""

import hashlib
import hmac
import json
import re
from functools import cache

from botocore.session import Session
from botocore.validate import validate_parameters

REGION = "eu-west-1"
ACCESS_KEY = "AKIDOFTHETESTS"
_AUTHORIZATION = re.compile(r"AWS4-HMAC-SHA256 Credential=\w+/(\S+), SignedHeaders=(\S+), Signature=(\w+)")


def environment(secret_key):
    return {"AWS_ACCESS_KEY_ID": ACCESS_KEY, "AWS_SECRET_ACCESS_KEY": secret_key}


def is_signed_with(secret_key, http, raw):
    scope, signed, signature = _AUTHORIZATION.fullmatch(http.headers["Authorization"]).groups()
    moment, names = http.headers["X-Amz-Date"], signed.split(";")
    assert scope == f"{moment[:8]}/{REGION}/translate/aws4_request"
    assert {"host", *(name.lower() for name in http.headers if name.lower().startswith("x-amz-"))} <= set(names)
    headers = "".join(f"{name}:{http.headers[name]}\n" for name in names)
    query = "&".join(sorted(http.rel_url.raw_query_string.split("&")))
    canonical = "\n".join(("POST", http.rel_url.raw_path, query, headers, signed, hashlib.sha256(raw).hexdigest()))
    statement = "\n".join(("AWS4-HMAC-SHA256", moment, scope, hashlib.sha256(canonical.encode()).hexdigest()))
    key = f"AWS4{secret_key}".encode()
    for part in (*scope.split("/"), statement):
        key = hmac.digest(key, part.encode(), "sha256")
    return key.hex() == signature


@cache
def _operation():
    return Session().get_service_model("translate").operation_model("TranslateText")


def checked_fields(http, raw):
    fields, operation = json.loads(raw), _operation()
    assert http.headers["X-Amz-Target"] == f"{operation.metadata['targetPrefix']}.TranslateText"
    assert http.content_type == f"application/x-amz-json-{operation.metadata['jsonVersion']}"
    validate_parameters(fields, operation.input_shape)
    formalities = operation.input_shape.members["Settings"].members["Formality"].enum
    assert fields.get("Settings", {}).get("Formality") in (None, *formalities)
    return fields


def checked_answer(answer):
    validate_parameters(answer, _operation().output_shape)
    return answer
