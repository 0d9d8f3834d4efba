"""What the sink decides, with a table that is one variable."""

from itertools import permutations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streams.config.load import settings_of
from streams.core.delivery.entries import ACTIONS, Entry, Problem, after, due, receive
from streams.core.delivery.statement import parse, target_of
from streams.core.ordering import newest
from streams.errors import ConfigError
from tests.unit.test_ordering import histories

REFUSED = Problem("refused", "no", "No.")


class Table:
    """`withdraw` compares the translation, as the docs' example does."""

    def __init__(self):
        self.thing, self.holds, self.written = (), None, []

    def run(self, refuses=lambda action, stamp: False):
        for action in ACTIONS:
            if entry := due(self.thing, action):
                refused = refuses(action, entry.stamp)
                self.thing = after(self.thing, entry, REFUSED if refused else None, 1)
                if not refused and action == "deliver":
                    self.holds = entry.stamp.event_id
                    self.written.append(entry.stamp)
                elif not refused:
                    assert self.holds == entry.stamp.event_id
                    self.holds = None


def current(stamps):
    top = newest(stamps)
    return None if top.withdrawn else top.event_id


@settings(max_examples=50)
@given(histories())
def test_successes_and_withdrawals_in_every_order_leave_the_current_translation(stamps):
    for order in permutations(stamps):
        table = Table()
        for count, stamp in enumerate(order, 1):
            table.thing = receive(table.thing, Entry(stamp))
            table.run()
            assert table.holds == current(order[:count])
        numbers = [int(stamp.version) for stamp in table.written if (stamp.version or "").isdigit()]
        assert numbers == sorted(numbers)
        written = len(table.written)
        for stamp in order:
            table.thing = receive(table.thing, Entry(stamp))
            table.run()
        assert (table.holds, len(table.written)) == (current(stamps), written)


@given(histories().flatmap(st.permutations), st.data())
def test_whatever_was_refused_on_the_way_a_retry_leaves_the_current_translation(stamps, data):
    table = Table()
    for stamp in stamps:
        table.thing = receive(table.thing, Entry(stamp))
        table.run(lambda *_: data.draw(st.booleans()))
    assert table.holds == current(stamps) or any(entry.problem for entry in table.thing)
    table.thing = [Entry(e.stamp, e.fields, e.written_ms, e.taken_back) for e in table.thing]
    table.run()
    assert table.holds == current(stamps)


def test_parameters_are_found_only_outside_strings_comments_and_casts():
    sql = """UPDATE "a :b" SET t = :translated_text || ' :no it''s' || E'\\' :no' || $x$ :no $x$ -- :no
        /* :no */ WHERE n = :id::int AND part[1:n] = :metadata_größe"""
    assert parse(sql).names == ["translated_text", "id", "metadata_größe"]


@pytest.mark.parametrize(
    ("sql", "table"),
    [
        ('-- into the shop\nUPDATE ONLY shop."Listing" SET a = :id', "listing"),
        ("WITH h AS (INSERT INTO history VALUES (:id)) update listing SET a = (1)", "listing"),
        ("INSERT OR REPLACE INTO listing(a) VALUES (:id) ON CONFLICT DO UPDATE SET a = 1", "listing"),
        ("UPDATE `listing` SET a = :id", "listing"),
        ("DELETE FROM main.[Listing] WHERE a = :id", "listing"),
        ("SELECT shop.save(:id)", "save"),
    ],
)
def test_a_sink_is_named_after_the_table_that_it_writes(sql, table):
    assert target_of(sql) == table


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"url": "mysql://u:hunter2@h/d"}, "url must be"),
        ({"url": "postgresql://u:a@hunter2@h/d"}, "%40"),
        ({"deliver": "UPDATE t SET a = :translation_text"}, "did you mean :translated_text"),
        ({"deliver": "UPDATE t SET a = ?"}, "binds nothing"),
        ({"deliver": "UPDATE t SET a = ':translated_text' WHERE b = :id"}, "has ':translated_text'.* no quotes"),
        ({"deliver": "UPDATE t SET a = :translated_text WHERE b = $1"}, r"has \$1.* such as :id"),
        ({"deliver": "UPDATE t SET a = :metadata_field"}, 'set key .* "metadata.field"'),
        ({"withdraw": "DELETE FROM t WHERE a = :id"}, "withdraw needs deliver"),
        ({"key": ["id", "language_from"]}, "key cannot hold 'language_from'"),
        ({"key": []}, "at least one"),
    ],
)
def test_a_mistake_in_the_table_is_named_and_the_password_is_not(table, message):
    sound = {"url": "postgresql://u:hunter2@h/d"}
    with pytest.raises(ConfigError, match=message) as raised:
        settings_of({"sink": sound | table})
    assert "hunter2" not in str(raised.value) + repr(settings_of({"sink": sound}))
