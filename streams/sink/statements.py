"""Running `deliver` and `withdraw`: many rows at once, with an answer for each."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, inspect

from streams.config.sink import OWN_TABLE, SinkSettings
from streams.core.delivery import fields
from streams.core.delivery.entries import Action, Entry, Problem
from streams.core.delivery.statement import parse
from streams.errors import ConfigError, RetranslateError
from streams.sink.database import Database, TransactionRefused
from streams.sink.tables import TRANSLATION_COLUMNS, translations

Row = tuple[str, Entry]  # a thing's key, and the entry that is due

_UNMATCHED = Problem("unmatched", "no_row", "The statement matched no row.")
_NO_STATEMENT = Problem("refused", "no_statement", "sink.withdraw is not set, so the translation is still there.")
_DOCUMENT = Problem("refused", "document", "It is a document, and sink.deliver does not bind :artifact_uri.")
_TEXT = Problem("refused", "text", "It is a text, and sink.deliver does not bind :translated_text.")
_ONLY_THE_NULLS = ("NotNullViolation", "CheckViolation")  # a PostgreSQL domain checks a value as it is bound

_OWN: dict[Action, str | None] = {
    "deliver": f"""INSERT INTO {OWN_TABLE} (key, sink, {", ".join(TRANSLATION_COLUMNS)})
        VALUES (:key, :sink, {", ".join(f":{name}" for name in TRANSLATION_COLUMNS)})
        ON CONFLICT (key, sink) DO UPDATE SET {", ".join(f"{n} = excluded.{n}" for n in TRANSLATION_COLUMNS)}""",
    "withdraw": f"DELETE FROM {OWN_TABLE} WHERE key = :key AND sink = :sink",
}


class Statements:
    def __init__(self, database: Database, options: SinkSettings, name: str) -> None:
        self._database, self._name = database, name
        self.are_own = options.deliver is None
        given: dict[Action, str | None] = {"deliver": options.deliver, "withdraw": options.withdraw}
        self._parsed = {action: parse(sql) for action, sql in (_OWN if self.are_own else given).items() if sql}
        self.digest = fields.digest(*(" ".join((sql or "").split()) for sql in given.values()))

    def check(self, connection: Connection) -> None:
        """Has the database plan each statement, which runs nothing. Raises if it could run for no row at all."""
        if self.are_own:
            if not inspect(connection).has_table(OWN_TABLE):
                return
            if set(translations.c.keys()) - {column["name"] for column in inspect(connection).get_columns(OWN_TABLE)}:
                raise ConfigError(
                    f"{self._database.name} has a table {OWN_TABLE} that is not the sink's: "
                    "set sink.deliver and sink.withdraw, or use another schema or database."
                )
        explain = "EXPLAIN " if self._database.file else "EXPLAIN (COSTS OFF) "
        driver: Any = connection.connection.driver_connection
        for action, statement in self._parsed.items():
            driver.execute("SAVEPOINT retranslate")
            try:
                driver.execute(explain + self._sql(action), [None] * len(statement.names)).close()
            except self._database.driver_error as error:
                if not (problem := self._database.refusal(error)):
                    raise
                if problem.code not in _ONLY_THE_NULLS:
                    raise RetranslateError(f"The database cannot run sink.{action}: {problem.message}") from None
            _undo(driver)

    def run(self, connection: Connection, action: Action, rows: Sequence[Row]) -> list[Problem | None]:
        """For each row, why it changed nothing. Raises if the fault is the database's or the statement's."""
        if action not in self._parsed:
            return [_NO_STATEMENT] * len(rows)
        binds = {name.partition("_")[0] for name in self._parsed[action].names} & {"translated", "artifact"}
        # A statement that is only for texts would write NULL for a document, and the other way round.
        needed = {"translated": "translated_text", "artifact": "artifact"}[binds.pop()] if len(binds) == 1 else None
        runnable = [row for row in rows if action == "withdraw" or needed is None or needed in row[1].fields]
        answers = self._in_halves(connection, action, [self._values(action, row) for row in runnable])
        if any(answer and answer.cause == "refused" for answer in answers):
            self.check(connection)
        by_key = {key: answer for (key, _), answer in zip(runnable, answers, strict=True)}
        return [by_key.get(key, _TEXT if needed == "artifact" else _DOCUMENT) for key, _ in rows]

    def _in_halves(self, connection: Connection, action: Action, rows: Sequence[list[Any]]) -> list[Problem | None]:
        """One savepoint for all, and more only to find a refused row: PostgreSQL slows down when there are many."""
        if not rows:
            return []
        driver: Any = connection.connection.driver_connection
        driver.execute("SAVEPOINT retranslate")
        try:
            changed = self._execute(driver, self._sql(action), rows)
        except self._database.driver_error as error:
            if not (problem := self._database.refusal(error)):
                raise
            if self._database.file and not driver.in_transaction:  # ON CONFLICT ROLLBACK, or RAISE(ROLLBACK)
                raise TransactionRefused(problem) from None
        else:
            driver.execute("RELEASE retranslate")
            return [None if count or self.are_own else _UNMATCHED for count in changed]
        _undo(driver)
        if len(rows) == 1:
            return [problem]
        half = len(rows) // 2
        return self._in_halves(connection, action, rows[:half]) + self._in_halves(connection, action, rows[half:])

    def _execute(self, driver: Any, sql: str, rows: Sequence[list[Any]]) -> list[int]:
        """How many rows each run changed. SQLAlchemy would give only the sum."""
        counts = []
        if self._database.file:
            for row in rows:  # `rowcount` misses a statement that starts with WITH, and a view's trigger
                before = driver.total_changes
                driver.execute(sql, row).fetchall()
                counts.append(driver.total_changes - before)
            return counts
        with driver.cursor() as cursor:
            cursor.executemany(sql, rows, returning=True)
            for _ in rows:
                counts.append(cursor.rowcount)
                cursor.nextset()
        return counts

    def _sql(self, action: Action) -> str:
        pieces = self._parsed[action].pieces
        return "?".join(pieces) if self._database.file else "%s".join(piece.replace("%", "%%") for piece in pieces)

    def _values(self, action: Action, row: Row) -> list[Any]:
        key, entry = row
        given = {**entry.fields, "key": key, "sink": self._name} if self.are_own else entry.fields
        return [self._bound(fields.value(given, name)) for name in self._parsed[action].names]

    def _bound(self, value: fields.Value) -> fields.Value:
        if value is None:
            return None
        if self._database.file:
            return str(value) if isinstance(value, int) and abs(value) >= 2**63 else value
        # PostgreSQL gives text the type that its place needs, so an id suits an integer column and a number a text one.
        text = fields.as_text(value)
        return text.replace("\0", "␀") if self.are_own else text


def _undo(driver: Any) -> None:
    driver.execute("ROLLBACK TO retranslate")
    driver.execute("RELEASE retranslate")
