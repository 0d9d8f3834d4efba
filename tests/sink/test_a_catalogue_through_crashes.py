"""From a table of failures to a translated catalogue, with real processes, Kafka and PostgreSQL."""

import json
import re
import subprocess
import sys
import tomllib
from concurrent.futures import wait
from contextlib import closing
from pathlib import Path

import pytest
from confluent_kafka import TopicPartition

import streams
from streams.local.sandbox.pseudo import translate
from tests.monitoring.support import ANY_PORT, Endpoint, lines
from tests.sink.shop import LISTING, Shop, success
from tests.support.pipeline import environment, failure

DOCS = Path(__file__).parents[2] / "docs"
ROWS = 300

# Each listing has failed in two versions, but for `edited`, whose second version was translated at once.
CATALOGUE = f"""
{LISTING};
INSERT INTO listing SELECT 's' || n, 'Bar ' || n || ', contains nuts' FROM generate_series(1, {ROWS}) n;
INSERT INTO listing VALUES ('edited', 'Ash', 'Fresno'), ('refused', 'Secret oak', NULL);
ALTER TABLE listing ADD CONSTRAINT closed CHECK (sku <> 'refused' OR title_es IS NULL);
CREATE TABLE failed AS
    SELECT sku AS id, '2' AS version, title AS source_text, CASE WHEN sku LIKE '%0' THEN 'bad' END AS tenant
    FROM listing WHERE sku <> 'edited'
    UNION ALL SELECT 's' || n, '1', 'Nut free bar ' || n, CASE WHEN n % 10 = 0 THEN 'bad' END
    FROM generate_series(1, {ROWS}) n
    UNION ALL VALUES ('edited', '1', 'Elm', NULL);

-- Records each write, and holds the sink within its transaction once it has made as many as the gate allows.
CREATE TABLE writes (sku text, title_es text);
CREATE TABLE gate AS SELECT 100 AS allowed;
CREATE SEQUENCE begun;
CREATE FUNCTION watch() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE this bigint := nextval('begun');
BEGIN
    INSERT INTO writes VALUES (NEW.sku, NEW.title_es);
    WHILE this > (SELECT allowed FROM gate) LOOP PERFORM pg_sleep(0.02); END LOOP;
    RETURN NEW;
END $$;
CREATE TRIGGER watch AFTER UPDATE ON listing FOR EACH ROW EXECUTE FUNCTION watch();
"""


def documented_statements():
    blocks = re.findall(r"```toml\n(.*?)```", (DOCS / "using/sink.md").read_text(), re.DOTALL)
    table = next(table for table in map(tomllib.loads, blocks) if "deliver" in table["sink"])["sink"]
    return {name: table[name] for name in ("deliver", "withdraw")}


def test_the_catalogue_ends_with_every_current_translation_and_no_other(pipeline, sandbox, postgres, tmp_path):
    shop = Shop(postgres.new_database())
    shop.sql(CATALOGUE)
    pipeline.configure(topics={"format": "avro"}, sink={"url": shop.url, **documented_statements()})
    sandbox.fail(match="Nut free bar 7", status=503, times=1)
    pipeline.start("classifier", "worker")
    first = pipeline.start("sink")
    query = "SELECT *, 'es_ES' AS language_to, 504 AS error_code FROM failed"
    pipeline.cli("import", shop.url, "--query", query, "--yes")

    def wait_until_it_is_held():
        pipeline.wait_for(lambda: shop.sql("SELECT last_value > allowed FROM begun, gate") == [(True,)])

    wait_until_it_is_held()
    first.kill()
    shop.sql("UPDATE gate SET allowed = 220")
    sinks = [pipeline.start("sink", config={"metrics": ANY_PORT}) for _ in range(2)]
    wait_until_it_is_held()
    assert 0 < len(shop.sql("SELECT * FROM writes")) < ROWS
    postgres.kill()
    try:
        pipeline.wait_for(lambda: all(lines(sink, "the sink is waiting") for sink in sinks))
        assert {each["locale"] for each in pipeline.expect("success", 2 * ROWS + 2)} == {"es_ES"}
    finally:
        postgres.start()
    shop.sql("UPDATE gate SET allowed = 10000")

    right = {f"s{n}": translate(f"Bar {n}, contains nuts", "es-ES") for n in range(1, ROWS + 1)}
    right |= {"edited": "Fresno", "refused": None}
    pipeline.wait_for(lambda: shop.titles() == right)
    assert shop.sql("SELECT count(*), count(DISTINCT sku) FROM writes") == [(ROWS, ROWS)]

    # A team's own consumer gets the same, from the same topics.
    with closing(streams.changes(tmp_path / "feed", pipeline.config)) as feed:
        done, _ = next(feed), next(feed)
        with pytest.raises(streams.RetranslateError, match="Another reader"):
            next(streams.changes(tmp_path / "feed", pipeline.config))
    rest = list(streams.changes(tmp_path / "feed", pipeline.config))
    assert sorted(change.success.id for change in [done, *rest]) == sorted(right)
    assert {(c.action, c.success.version) for c in rest if c.success.id != "edited"} == {("set", "2")}
    own = Shop(f"sqlite:///{tmp_path}/own.db")
    own.list(**{f"s{n}": f"Bar {n}, contains nuts" for n in (10, 11, 20)})

    def example():
        command = [sys.executable, DOCS / "examples" / "catalogue.py", tmp_path / "own.db", tmp_path / "example"]
        subprocess.run(command, env=environment({"RETRANSLATE_CONFIG": str(pipeline.config_path)}), check=True)
        return own.titles()

    assert example() == {sku: right[sku] for sku in ("s10", "s11", "s20")}

    pipeline.cli("purge", "--id", "s20", "--yes")
    assert example()["s20"] == shop.titles()["s20"] == right["s20"]
    pipeline.cli("rollback", "--provider", "default", "--since", "1h", "--tenant", "bad", "--note", "Wrong", "--yes")
    withdrawn = {f"s{n}": None for n in range(10, ROWS + 1, 10)}
    pipeline.wait_for(lambda: shop.titles() == right | withdrawn)
    assert example() == {"s10": None, "s11": right["s11"], "s20": None}
    pipeline.cli("dlq", "redrive", "--id", "s10", "--yes")
    del withdrawn["s10"]
    pipeline.wait_for(lambda: shop.titles() == right | withdrawn)

    endpoint = Endpoint.of(pipeline, sinks[0])
    pipeline.wait_for(lambda: endpoint.value("sink_kept_rows") == 2 and endpoint.get("/readyz").status_code == 200)
    status = json.loads(pipeline.cli("status", "--json").stdout)["sink"]
    assert (status["codes"], status["stale"]) == ({"CheckViolation": 1, "no_row": 1}, False)
    assert re.search(r'Sink: deliver was refused .* constraint "closed"', pipeline.cli("trace", "refused").stdout)
    shop.sql("ALTER TABLE listing DROP CONSTRAINT closed")
    assert pipeline.cli("sink", "retry", "--all", "--yes", status=1).stdout == "1 written, 0 refused, 1 unmatched.\n"
    assert shop.titles() == right | withdrawn | {"refused": translate("Secret oak", "es-ES")}
    assert len(shop.sql("SELECT * FROM writes")) == ROWS + ROWS // 10 + 2
    told = "".join(sink.output() for sink in (first, *sinks)) + endpoint.get("/metrics").text
    assert not re.search(f"Secret|nuts|{shop.url.split(':')[2].partition('@')[0]}", told)


def test_retention_is_reported_and_re_created_topics_are_read_from_their_start(pipeline, tmp_path):
    shop = Shop(f"sqlite:///{tmp_path}/shop.db")
    pipeline.configure(sink={"url": shop.url})

    def wait_for_rows(*ids):
        pipeline.wait_for(lambda: shop.sql("SELECT id FROM translations ORDER BY id") == [(each,) for each in ids])

    sink = pipeline.start()  # with no role named
    pipeline.wait_for(lambda: "the sink is new" in sink.output())
    pipeline.send(b"junk", {"not": "a success"}, topic="success")
    pipeline.send(failure("a"))
    wait_for_rows("a")
    assert sink.terminate() == 0

    *_, last = pipeline.send(success("b", "Lost"), success("c", "Hi"), topic="success", partition=0)
    cut = TopicPartition(last["topic"], 0, last["offset"])
    wait(pipeline.admin.delete_records([cut]).values(), 30)
    sink = pipeline.start("sink")
    wait_for_rows("a", "c")
    assert shop.sql("SELECT lost_offsets > 0 FROM retranslate_sinks") == [(True,)]

    wait(pipeline.admin.delete_topics([last["topic"]]).values(), 30)
    pipeline.wait_for(lambda: lines(sink, "the sink is waiting"))
    pipeline.cli("setup")
    pipeline.send(success("d", "Hi"), topic="success", partition=0)
    wait_for_rows("a", "c", "d")
    with pytest.warns(UserWarning, match="not an outcome"):  # `d` lacks fields that a `Success` has
        assert not list(streams.changes(tmp_path / "feed", pipeline.config))
