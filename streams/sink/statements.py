"""Running `deliver` and `withdraw`: many rows at once, with an answer for each."""

import re
from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, inspect

from streams.config.sink import OWN_TABLE, SinkSettings
from streams.core.delivery import fields
from streams.core.delivery.entries import Action, Entry, Problem
from streams.core.delivery.statement import Statement, compared_column, parse, with_backticks
from streams.errors import ConfigError, RetranslateError
from streams.sink.database import Database, TransactionRefused
from streams.sink.tables import TRANSLATION_COLUMNS, translations

Row = tuple[str, Entry]  # a thing's key, and the entry that is due

_UNMATCHED = Problem("unmatched", "no_row", "The statement matched no row.")
_NO_STATEMENT = Problem("refused", "no_statement", "sink.withdraw is not set, so the translation is still there.")
_DOCUMENT = Problem("refused", "document", "It is a document, and sink.deliver does not bind :artifact_uri.")
_TEXT = Problem("refused", "text", "It is a text, and sink.deliver does not bind :translated_text.")
_PURGED = Problem(
    "refused",
    "purged",
    "Its text and metadata were purged, and sink.withdraw matched no row without them. It may still be there.",
)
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
        driver: Any = connection.connection.driver_connection
        for action, statement in self._parsed.items():
            driver.execute("SAVEPOINT retranslate")
            try:
                self._plan(driver, action, statement)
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
        answers: dict[str, Problem | None] = {}
        together: dict[str, list[Any]] = {}
        for key, entry in rows:
            if action == "deliver" and (problem := self._wrong_kind(entry)):
                answers[key] = problem
            elif entry.purged and not self.are_own:
                answers[key] = self._withdraw_purged(connection, key, entry)
            else:
                together[key] = self._values(action, key, entry)
        sql = self._sql(self._parsed[action].pieces)
        answers.update(zip(together, self._in_halves(connection, sql, [*together.values()]), strict=True))
        if any(answer and answer.cause == "refused" for answer in answers.values()):
            self.check(connection)
        return [answers[key] for key, _ in rows]

    def _plan(self, driver: Any, action: Action, statement: Statement) -> None:
        sql, nulls = self._sql(statement.pieces), [None] * len(statement.names)
        if self._database.file:
            steps = driver.execute(f"EXPLAIN {with_backticks(sql)}", nulls).fetchall()
            if not any(opcode == "Transaction" and writes for _, opcode, _, writes, *_ in steps):
                raise RetranslateError(f"sink.{action} writes nothing: use INSERT, UPDATE or DELETE.")
            return
        plan = "\n".join(line for (line,) in driver.execute(f"EXPLAIN (VERBOSE, COSTS OFF) {sql}", nulls))
        for sequence in re.findall(r"nextval\('([^']+)'::regclass\)", plan):  # planning checks only tables' rights
            if not driver.execute("SELECT has_sequence_privilege(%s, 'USAGE, UPDATE')", [sequence]).fetchone()[0]:
                raise RetranslateError(f"The database cannot run sink.{action}: GRANT USAGE ON SEQUENCE {sequence}.")

    def _wrong_kind(self, entry: Entry) -> Problem | None:
        """A statement that is only for texts would write NULL for a document, and the other way round."""
        names = self._parsed["deliver"].names
        for_texts, for_documents = "translated_text" in names, any(name.startswith("artifact") for name in names)
        if for_texts and not for_documents and "translated_text" not in entry.fields:
            return _DOCUMENT
        return _TEXT if for_documents and not for_texts and "artifact" not in entry.fields else None

    def _withdraw_purged(self, connection: Connection, key: str, entry: Entry) -> Problem | None:
        """In `column = :name`, the column stands in for a purged value if it has that value's digest."""
        statement, values = self._parsed["withdraw"], self._values("withdraw", key, entry)
        pieces, lacks_a_value = [*statement.pieces], False
        for at, name in enumerate(statement.names):
            if name in entry.digests and (column := compared_column(statement.pieces[at])):
                pieces[at] += f"CASE WHEN {self._database.sha256_of(column)} = "
                pieces[at + 1] = f" THEN {column} END{pieces[at + 1]}"
                values[at] = entry.digests[name]
            elif fields.is_erased(name):
                lacks_a_value = True
        [answer] = self._in_halves(connection, self._sql(pieces), [values])
        return _PURGED if answer is _UNMATCHED and lacks_a_value else answer

    def _in_halves(self, connection: Connection, sql: str, rows: Sequence[list[Any]]) -> list[Problem | None]:
        """One savepoint for all, and more only to find a refused row: PostgreSQL slows down when there are many."""
        if not rows:
            return []
        driver: Any = connection.connection.driver_connection
        driver.execute("SAVEPOINT retranslate")
        try:
            changed = self._execute(driver, sql, rows)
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
        return self._in_halves(connection, sql, rows[:half]) + self._in_halves(connection, sql, rows[half:])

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

    def _sql(self, pieces: Sequence[str]) -> str:
        return "?".join(pieces) if self._database.file else "%s".join(piece.replace("%", "%%") for piece in pieces)

    def _values(self, action: Action, key: str, entry: Entry) -> list[Any]:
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
