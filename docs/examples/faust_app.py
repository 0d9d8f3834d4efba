"""A Faust app that translates reviews, and hands to retranslate those that fail.

BROKER_URL=kafka://127.0.0.1:9092 TRANSLATE_URL=http://127.0.0.1:8089 python faust_app.py worker
"""

import asyncio
import os

import faust
import httpx

import streams

app = faust.App(os.environ.get("APP_NAME", "reviews"), web_enabled=False, topic_disable_leader=True)
reviews = app.topic(f"{app.conf.id}.written")
translated = app.topic(f"{app.conf.id}.translated")
reporter = streams.Reporter()


@app.agent(reviews)
async def translate(stream: faust.StreamT[dict[str, str]]) -> None:
    async with httpx.AsyncClient(timeout=10) as client:
        async for review in stream:
            review_id, text = review["id"], review["text"]
            request = {"source": None, "target": "es", "format": "text", "items": [{"key": review_id, "text": text}]}
            try:
                response = (await client.post(os.environ["TRANSLATE_URL"], json=request)).raise_for_status()
            except httpx.HTTPError as error:
                await report(error, review_id, text)
            else:
                await (await translated.send(key=review_id, value=response.json()["items"][0]))


async def report(error: httpx.HTTPError, id: str, text: str) -> None:
    """Faust commits a record whose agent has raised, so a delivery error must not leave the agent."""
    while True:
        try:
            await reporter.report_async(error, id=id, source_text=text, language_to="es", tenant="reviews")
        except streams.DeliveryError as problem:
            app.log.warning("Trying again: %s", problem)
            await asyncio.sleep(1)
        else:
            return


if __name__ == "__main__":
    app.main()
