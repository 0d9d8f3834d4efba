"""The tables that the sink keeps in the team's database. A change here needs a new FORMAT, and a migration."""

from sqlalchemy import BigInteger, Column, Index, Integer, MetaData, Table, Text

from streams.config.sink import OWN_TABLE

FORMAT = 1

bookkeeping = MetaData()

# A sink's row is also its lock.
sinks = Table(
    "retranslate_sinks",
    bookkeeping,
    Column("sink", Text, primary_key=True),
    Column("format", Integer, nullable=False),
    Column("key_fields", Text, nullable=False),
    Column("statements", Text, nullable=False),  # a digest of those that the running sinks have
    Column("seen_ms", BigInteger, nullable=False),  # when one of those last gave a sign of life
    Column("current_ms", BigInteger),  # it has every outcome that was committed by then
    Column("lost_offsets", BigInteger, nullable=False),  # that retention deleted before they were read
)

# By the topic's id, so that a topic that was re-created is read from its start.
positions = Table(
    "retranslate_sink_positions",
    bookkeeping,
    Column("sink", Text, primary_key=True),
    Column("topic_id", Text, primary_key=True),
    Column("partition", Integer, primary_key=True),
    Column("topic", Text, nullable=False),
    Column("next_offset", BigInteger, nullable=False),
)

# Users' text is only in `entry`, as ASCII JSON, so that no character can make the database refuse these rows.
entries = Table(
    "retranslate_sink_entries",
    bookkeeping,
    Column("key", Text, primary_key=True),
    Column("sink", Text, primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("job_key", Text, nullable=False, index=True),
    Column("tenant_digest", Text, nullable=False),
    Column("id_digest", Text, nullable=False),
    Column("state", Text),  # due, refused or unmatched; null if there is nothing to do
    Column("code", Text),
    Column("entry", Text, nullable=False),
)
IS_OPEN = entries.c.state.is_not(None)
Index("retranslate_sink_open", entries.c.sink, entries.c.key, postgresql_where=IS_OPEN, sqlite_where=IS_OPEN)

# What applies to a job wherever its success is, which may not have been read yet.
jobs = Table(
    "retranslate_sink_jobs",
    bookkeeping,
    Column("job_key", Text, primary_key=True),
    Column("sink", Text, primary_key=True),
    Column("purged_ms", BigInteger),
    Column("withdrawal", Text),  # one that lacks the metadata that its key is made of
)

TRANSLATION_COLUMNS = (
    *("tenant", "id", "language_to", "locale", "version", "source_text", "translated_text"),
    *("artifact_uri", "artifact_sha256", "language_from", "format", "metadata", "provider"),
    *("occurred_at", "job_key", "event_id"),
)
translations = Table(
    OWN_TABLE,
    MetaData(),
    *(Column(name, Text) for name in TRANSLATION_COLUMNS),
    Column("key", Text, primary_key=True),
    Column("sink", Text, primary_key=True),
    Index("translations_by_id", "id"),
)
