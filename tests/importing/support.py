"""Planning an import without Kafka, as `import --offline` does."""

import json
from dataclasses import asdict
from types import SimpleNamespace

import openpyxl

from streams.config.load import settings_of
from streams.operations.importing import report, snapshots, target
from streams.operations.importing.fields import Columns
from streams.operations.importing.plan import ImportPlanner
from streams.operations.importing.sources import Options, open_source


def settings_in(folder, provider=None, **tables):
    default = {"kind": "http", "url": "http://127.0.0.1:1", **(provider or {})}
    return settings_of({"providers": {"default": default}, "state": {"dir": str(folder / "state")}, **tables})


def planned(settings, source, *, maps=(), sets=(), keep=False, **options):
    """The plan's JSON document as attributes, with the `events` that would be sent and the plan's `text`."""
    columns = Columns.parse(maps, sets)
    with snapshots.draft(settings) as snapshot:
        opened = open_source(str(source), Options(**options), columns, snapshot)
        plan = ImportPlanner(settings, target.without_kafka(), columns, reopen_dead=False).run(opened, snapshot)
        facts = report.document(plan, opened, columns, None)
        events = [json.loads(entry.event) for entry in snapshot.entries() if entry.event]
        if keep:
            snapshot.keep("oncall", {"options": asdict(Options(**options)) | {"map": maps, "set": sets}, "plan": facts})
            snapshot.finish()
    text = "\n".join(report.lines(facts, plan, opened))
    return SimpleNamespace(**facts, events=events, text=text, folder=snapshot.folder)


def workbook(path, formats=None, **sheets):
    """`formats` gives cells of the last sheet a number format."""
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    for cell, number_format in (formats or {}).items():
        sheet[cell].number_format = number_format
    book.save(path)
    return path
