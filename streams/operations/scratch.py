"""Working space for plans that must not grow in memory."""

import sqlite3


def scratch(tables: str) -> sqlite3.Connection:
    """A private database that spills to a temporary file past 32 MB, and is gone with the process."""
    database = sqlite3.connect("")
    database.executescript(f"PRAGMA cache_size = -32000; PRAGMA journal_mode = OFF; {tables}")
    return database
