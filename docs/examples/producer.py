"""Translate a text, and hand it to retranslate if the call fails.

python producer.py URL ID TEXT
"""

import sys

import httpx

import streams


def translate(reporter: streams.Reporter, url: str, id: str, text: str) -> str:
    request = {"source": None, "target": "es", "format": "text", "items": [{"key": id, "text": text}]}
    try:
        response = httpx.post(url, json=request, timeout=10).raise_for_status()
    except httpx.HTTPError as error:
        receipt = reporter.report(error, id=id, source_text=text, language_to="es", tenant="shop")
        return f"reported as {receipt.job_key}"
    return str(response.json()["items"][0]["text"])


if __name__ == "__main__":
    with streams.Reporter() as reporter:
        print(translate(reporter, *sys.argv[1:4]))
