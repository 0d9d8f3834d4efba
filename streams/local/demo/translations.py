"""The table that the demo's sink writes."""

import sqlite3
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path

from streams.local.demo.accounts import Outcome

_COLUMNS = "id", "locale", "source_text", "translated_text"


@dataclass
class Translations:
    file: Path
    successes: list[Outcome] = field(default_factory=list)
    rows: list[tuple[str, ...]] = field(default_factory=list)

    def is_whole(self) -> bool:
        """Reads the table again. A sink that is still starting has not made it yet."""
        with suppress(sqlite3.OperationalError), closing(sqlite3.connect(self.file)) as connection:
            self.rows = connection.execute(f"SELECT {', '.join(_COLUMNS)} FROM translations ORDER BY id").fetchall()
        return len(self.rows) >= len(self.successes)

    def discrepancies(self) -> list[str]:
        wrong = set(self.rows) ^ {tuple(success[name] for name in _COLUMNS) for success in self.successes}
        return [f"The sink's table and the successes differ in {len(wrong)} rows."] if wrong else []
