"""Checking the sink's database and statements. Nothing is run, changed or created."""

from collections.abc import Iterator

from sqlalchemy import Connection, inspect, text

from streams.config.settings import Settings
from streams.config.sink import SinkSettings
from streams.core.delivery.statement import parse
from streams.operations.doctor.findings import Finding
from streams.sink import tables
from streams.sink.sink import Sink
from streams.sink.store import Store

_LANGUAGE = {"language_to", "locale", "job_key"}
_RIGHTS = ("SELECT", "INSERT", "UPDATE", "DELETE")


def examine(settings: Settings, options: SinkSettings) -> Iterator[Finding]:
    with Sink(settings) as sink:
        if sink.statements.are_own and sink.database.file and not sink.database.file.exists():
            yield Finding("ok", "sink", f"{sink.database.name} will be created.")
            return
        sink.database.check_writable()
        with sink.database.read() as connection:
            sink.statements.check(connection)
            if (store := Store(connection, sink.name)).exists():
                store.row(sink.key_fields)
            lacking = [] if sink.database.file else list(_rights(connection, sink.statements.are_own))
    yield from lacking or [Finding("ok", "sink", f"{sink.database.name} accepts the statements of {sink.name}.")]
    yield from _advice(options)


def _rights(connection: Connection, own_table: bool) -> Iterator[Finding]:
    for name in [*tables.bookkeeping.tables, *([tables.translations.name] if own_table else [])]:
        if not inspect(connection).has_table(name):
            if not connection.scalar(text("SELECT has_schema_privilege(current_schema(), 'CREATE')")):
                fix = "GRANT CREATE on the first schema of its search_path."
                yield Finding("error", "sink", f"The database user may not create the table {name}.", fix)
                return
            continue
        query = text("SELECT has_table_privilege(:name, :right)")
        if lacking := [right for right in _RIGHTS if not connection.scalar(query, {"name": name, "right": right})]:
            fix = f"GRANT {', '.join(lacking)} ON {name} to it."
            yield Finding("error", "sink", f"The database user may not use the table {name}.", fix)


def _advice(options: SinkSettings) -> Iterator[Finding]:
    if options.deliver and not options.withdraw:
        yield Finding("warning", "sink", "A rollback cannot reach the table.", "Set sink.withdraw.")
    if options.deliver and not _LANGUAGE & set(parse(options.deliver).names):
        detail = "sink.deliver writes every target language to the same place."
        yield Finding("warning", "sink", detail, "Unless there is only one, compare :language_to or :locale.")
    if not _LANGUAGE & set(options.key_fields):
        detail = "sink.key takes a translation into one language for a newer version of that into another."
        yield Finding("warning", "sink", detail, "Unless there is only one, add language_to.")
