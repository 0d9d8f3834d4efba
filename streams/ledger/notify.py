"""Telling a webhook of new dead letters, held providers and lost records.

An event is marked as sent only after the webhook has taken it, so a message may repeat but is not lost. A message has
counts, reasons, codes and the configuration's names: no text, id, tenant or error message.
"""

import threading
from collections import Counter
from collections.abc import Sequence

from sqlalchemy import Connection, RowMapping, bindparam, select

from streams.config.ledger import NotifySettings
from streams.config.settings import Settings
from streams.core.events import safe_code
from streams.errors import RetranslateError
from streams.ledger.bulk import upsert
from streams.ledger.database import Database
from streams.ledger.descriptions import advice
from streams.ledger.records import Event, event_of
from streams.ledger.tables import events
from streams.logs import log
from streams.wording import counted

_MAX_EVENTS, _MAX_LINES = 100_000, 10  # of one message; the lines, of each part of it
_IDLE_S = 1.0
_KEPT = "news "


def run(ledger: Database, options: NotifySettings, stop: threading.Event) -> None:
    while not stop.is_set():
        try:
            pause_s = options.every if send(ledger, options) else min(_IDLE_S, options.every)
        except RetranslateError as error:
            log.warning("a notification was not sent; it will be tried again", problem=str(error))
            pause_s = options.every
        stop.wait(pause_s)


def send(ledger: Database, options: NotifySettings) -> bool:
    """Post one message, if there is news. No lock is held meanwhile, so a slow webhook delays nothing."""
    news = select(events.c.job_key, events.c.event_id, events.c.body).where(events.c.unsent_ms.is_not(None))
    with ledger.read() as connection:
        rows = connection.execute(news.order_by(events.c.unsent_ms).limit(_MAX_EVENTS)).all()
    if not rows:
        return False
    _post(options, message(ledger.settings, [event_of(row.body) for row in rows]))
    sent = events.update().where(events.c.job_key == bindparam("key"), events.c.event_id == bindparam("id"))
    with ledger.write() as connection:
        connection.execute(sent.values(unsent_ms=None), [{"key": row.job_key, "id": row.event_id} for row in rows])
    return True


def unsent(connection: Connection) -> Sequence[RowMapping]:
    return connection.execute(events.select().where(events.c.unsent_ms.is_not(None))).mappings().all()


def keep(connection: Connection, news: Sequence[RowMapping]) -> None:
    """Through a rebuild, which tells of nothing that it reads again. Under other ids, or it would skip their events."""
    ids = (_KEPT + row["event_id"].removeprefix(_KEPT) for row in news)
    upsert(connection, events, [{**row, "job_key": "", "event_id": id_} for row, id_ in zip(news, ids, strict=True)])


def message(settings: Settings, news: Sequence[Event]) -> str:
    lines = [f"retranslate ({settings.topics.prefix.strip('.') or 'no prefix'})"]
    holds = {event.provider: event for event in news if event.kind in ("held", "resumed")}  # the latest of each
    for name, event in holds.items():
        why = f"is held ({safe_code(event.error_code) or event.failure_class}). {event.detail}"
        lines.append(f"The provider {name} {why if event.kind == 'held' else 'was held, and is being called again.'}")
    lines += [event.detail or "" for event in news if event.kind == "gap"][:_MAX_LINES]
    causes = Counter((event.reason, safe_code(event.error_code)) for event in news if event.kind == "dlq")
    if causes:
        lines.append(f"{counted(causes.total(), 'new dead letter')}; see `retranslate dlq summary`.")
    for (reason, code), count in causes.most_common(_MAX_LINES):
        lines.append(f"• {count:,} {reason}{f' ({code})' if code else ''}: {advice(reason)}")
    if len(causes) > _MAX_LINES:
        lines.append(f"• and {counted(len(causes) - _MAX_LINES, 'more cause')}")
    return "\n".join(lines).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")  # Slack's own markup


def _post(options: NotifySettings, text: str) -> None:
    """The address is a secret, so no error repeats it. The reply's body is never read."""
    import httpx  # which is slow to load, and no command needs it

    try:
        with httpx.stream("POST", options.webhook or "", json={"text": text}, timeout=options.timeout) as reply:
            status = reply.status_code
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise RetranslateError(f"The webhook cannot be reached: {type(error).__name__}.") from None
    if not 200 <= status < 300:
        raise RetranslateError(f"The webhook answered {status}.")
