"""Bring the Spanish titles of a SQLite catalogue up to date.

python catalogue.py DATABASE STATE_FOLDER
"""

import sqlite3
import sys

import streams

# Both may run twice after a crash, and both leave alone a row that has been edited since.
SET = "UPDATE listing SET title_es = :translation WHERE sku = :sku AND title = :source"
UNSET = "UPDATE listing SET title_es = NULL WHERE sku = :sku AND is_translation(title_es)"

database = sqlite3.connect(sys.argv[1])
for change in streams.changes(sys.argv[2]):
    success = change.success
    if success.locale == "es_ES":
        values = {"sku": success.id, "source": success.source_text, "translation": success.translated_text}
        database.create_function("is_translation", 1, change.is_translation)  # it also knows a purged one
        with database:
            database.execute(SET if change.action == "set" else UNSET, values)
