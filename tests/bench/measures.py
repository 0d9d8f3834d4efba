"""Each measure is one run, and returns its figures by name."""

import json
import os
import sys
import time
from contextlib import suppress
from pathlib import Path
from random import Random
from statistics import quantiles

from tests.bench import table
from tests.bench.arena import PARTITIONS, PEERS, US, Arena, cpu_s, text
from tests.scenarios.helpers import logged, reset_offsets

_FIRST_TIER_S = 5
_KAFKAS_OWN = ("__consumer_offsets", "__transaction_state")


def sustained(kafka, contender, open_jobs, window_s, **shape):
    """A new job is reported for each that is called, so `open_jobs` always wait.

    The window opens when the first `open_jobs` are done. From then on jobs come in as fast as they go out, so it holds
    every stage of the work, and no start-up. A backlog alone would let us classify it before the window.
    """
    with Arena(kafka, contender, **shape) as arena:

        def feed():
            called = arena.meter()["texts"]
            arena.send(called + open_jobs - arena.sent)
            return called

        def cpu():
            harness_s = cpu_s(arena.stub.pid) + cpu_s(os.getpid(), children=False)
            return arena.cpu_s(), cpu_s(kafka.nodes[0].process.pid), harness_s

        feed()
        arena.start()
        arena.wait_for(lambda: feed() >= open_jobs, pause_s=0.07)
        opened_s, before = time.time(), cpu()
        arena.wait_for(lambda: feed() and time.time() >= opened_s + window_s, window_s + 60, pause_s=0.07)
        closed_s, after = time.time(), cpu()
        arena.stop()
        records, meter = arena.pipeline.records("success"), arena.meter()
        assert len({record.key() for record in records}) == len(records), "A job succeeded twice"
        assert meter["texts"] == meter["distinct"], "A text was sent twice"
        assert meter["most_in_flight"] <= arena.in_flight, f"{meter['most_in_flight']} calls were in flight"
        jobs = sum(opened_s <= record.timestamp()[1] / 1000 < closed_s for record in records)
        assert jobs, "No job succeeded in the window"
        rate = jobs / (closed_s - opened_s)
        if contender not in PEERS and rate * (_FIRST_TIER_S + 2) > open_jobs:
            print(f"Too few jobs may have been open to keep {contender} busy: raise --scale.", file=sys.stderr)
        names = ("CPU µs a job", "the broker's CPU µs a job", "the stub's and the feed's CPU µs a job")
        spent = {name: (end - start) / jobs * 1e6 for name, start, end in zip(names, before, after, strict=True)}
        return {"jobs/s": rate} | spent


def backlog(kafka, contender, jobs, **shape):
    with Arena(kafka, contender, **shape) as arena:
        arena.send(jobs)
        started_s = time.time()
        arena.start()
        records = arena.successes()
        assert len(records) == arena.meter()["texts"] == jobs
        return {
            "jobs/s from launch": jobs / (max(record.timestamp()[1] for record in records) / 1000 - started_s),
            "jobs/s in the middle": _middle_rate(records),
            "CPU µs a job": arena.cpu_s() / jobs * 1e6,
        }


def provider_use(kafka, contender, window_s, latency_s, away_ms=0, in_flight=64):
    """Jobs come at the rate that the provider could take, after a first second's worth, so some always wait."""
    ceiling = in_flight / latency_s
    with Arena(kafka, contender, latency_s=latency_s, in_flight=in_flight, away_ms=away_ms) as arena:
        arena.start()
        arena.send(round(ceiling))
        started_s = time.monotonic()

        def feed_until(condition):
            def feed():
                arena.send(round((time.monotonic() - started_s + 1) * ceiling) - arena.sent)
                return condition()

            arena.wait_for(feed, pause_s=0.05)
            return time.monotonic(), arena.meter()

        first_call_s, _ = feed_until(lambda: arena.meter()["texts"])
        opened_s, before = feed_until(lambda: time.monotonic() > first_call_s + 4)
        closed_s, after = feed_until(lambda: time.monotonic() > opened_s + window_s)
        assert after["texts"] == after["distinct"], "A text was sent twice"
        assert after["most_in_flight"] <= in_flight, f"{after['most_in_flight']} calls were in flight"
        return {"% of the time busy": (after["texts"] - before["texts"]) / (closed_s - opened_s) / ceiling * 100}


def delay(kafka, per_s, duration_s):
    with Arena(kafka, US) as arena:
        _await_working(arena, arena.start())
        _send_evenly(arena, per_s, duration_s)
        arena.successes()
        arrivals, scheduled = arena.arrivals(), arena.pipeline.read("audit", kind="scheduled")
        delays = [(arrivals[text(event["id"])] - event["due_at"].timestamp()) * 1000 for event in scheduled]
        assert len(delays) == arena.sent
        percentiles = quantiles(delays, n=100)
        return {"p99 ms": percentiles[98], "p50 ms": percentiles[49], "least ms": min(delays), "at jobs/s": per_s}


def kill(kafka, contender, jobs, *, replay=False):
    """Killed 40% into a backlog, and started again at once. It works again when its first call reaches the stub."""
    with Arena(kafka, contender) as arena:
        arena.send(jobs)
        victim = arena.start()
        arena.wait_for(lambda: arena.meter()["distinct"] >= jobs * 0.4, pause_s=0.02)
        victim.kill()
        killed_s = time.monotonic()
        arena.start()
        time.sleep(0.1)  # for the stub to read what was on its way; no contender starts so fast
        before = arena.meter()["texts"]
        arena.wait_for(lambda: arena.meter()["texts"] > before, pause_s=0.02)
        figures = {"working again after s": time.monotonic() - killed_s}
        arena.await_calls(jobs)
        with suppress(AssertionError):  # what is still missing by then counts as lost
            arena.successes(timeout_s=20)
        arena.stop()
        calls = arena.meter()["texts"]
        keys = [record.key() for record in arena.pipeline.records("success")]
        figures["lost jobs"], figures["repeated successes"] = jobs - len(set(keys)), len(keys) - len(set(keys))
        figures["repeated calls"] = calls - jobs
        if not replay:
            return figures

        reset_offsets(arena.pipeline, "peer" if contender in PEERS else "classifier", "failures")
        arena.start()
        if contender in PEERS:
            arena.wait_for(lambda: arena.meter()["texts"] >= calls + jobs)
        else:
            arena.wait_for(lambda: len(arena.pipeline.read("audit", kind="duplicate")) >= jobs)
        return figures | {"% called on replay": (arena.meter()["texts"] - calls) / jobs * 100}


def broker_bytes(kafka, jobs, per_s=None):
    """Keys, values and headers of all that we write, before compression; and what the broker's log files hold.

    With `per_s` the jobs come evenly and find a free slot. Without it they come at once, and most must queue.
    """
    with Arena(kafka, US) as arena:
        pipeline, own_before = arena.pipeline, sum(map(kafka.log_bytes, _KAFKAS_OWN))
        _await_working(arena, arena.start())
        if per_s:
            _send_evenly(arena, per_s, jobs / per_s)
        else:
            arena.send(jobs)
        arena.successes()
        arena.stop()
        names = sorted(name for name in pipeline.admin.list_topics().topics if name.startswith(pipeline.prefix))
        topics = [name.removeprefix(pipeline.prefix) for name in names if name != pipeline.topic("failures")]
        written = {topic: sum(map(_size, pipeline.records(topic))) for topic in topics}
        stored = {topic: kafka.log_bytes(pipeline.topic(topic)) for topic in topics}
        stored["Kafka's own topics"] = sum(map(kafka.log_bytes, _KAFKAS_OWN)) - own_before
        figures = {"records a job": sum(len(pipeline.records(topic)) for topic in topics) / arena.sent}
        for name, sizes in (("bytes a job", written), ("log file bytes a job", stored)):
            figures[name] = sum(sizes.values()) / arena.sent
            figures |= {f"{name}: {topic}": size / arena.sent for topic, size in sizes.items() if size >= arena.sent}
        return figures


def on_a_table(kafka, finished, jobs):
    with Arena(kafka, US, in_flight=64, batch=50) as arena:
        table.fill(arena, "succeeded", finished)
        _await_working(arena, arena.start("worker"))
        before_s = arena.cpu_s()
        arena.send(jobs)
        arena.start("classifier")
        return {
            "µs a job": 1e6 / _middle_rate(arena.successes()),
            "CPU µs a job": (arena.cpu_s() - before_s) / jobs * 1e6,
        }


def memory(kafka, each):
    """From a lost disk: the worker restores and indexes it all, and calls too slowly to shrink the backlog."""
    with Arena(kafka, US) as arena:
        table.fill(arena, "succeeded", each)
        table.fill(arena, "queued", each)
        started_s = time.monotonic()
        worker = arena.start("worker", requests_per_second=200)
        assert sum(line["unfinished"] for line in _await_working(arena, worker)) > each * 0.98
        restored_s = time.monotonic() - started_s
        arena.await_calls(arena.meter()["distinct"] + 1000)
        status = dict(line.split(":") for line in Path(f"/proc/{worker.pid}/status").read_text().splitlines())
        resident, peak = (int(status[name].split()[0]) / 1024 for name in ("VmRSS", "VmHWM"))
        return {"resident MiB": resident, "peak MiB": peak, "cold restore s": restored_s}


def repeats(kafka, jobs):
    """An import in which each text comes ten times, in random order."""
    with Arena(kafka, US, in_flight=64, batch=50) as arena:
        rows = [f"{number},en,es,{text(number % (jobs // 10))}" for number in Random(1).sample(range(jobs), jobs)]
        sheet = arena.pipeline.folder / "failures.csv"
        sheet.write_text("\n".join(["id,language_from,language_to,source_text", *rows]))
        plan = json.loads(arena.pipeline.cli("import", str(sheet), "--yes", "--json").stdout)
        arena.start()
        arena.wait_for(lambda: len(arena.pipeline.records("success")) >= jobs)
        meter = arena.meter()
        return {
            "jobs/s": _middle_rate(arena.pipeline.records("success")),
            "texts billed": meter["texts"],
            "characters billed": meter["characters"],
            "characters estimated": plan["characters"],
        }


def idle(kafka, duration_s):
    with Arena(kafka, US) as arena:
        arena.start()
        arena.send(100)
        arena.successes()
        time.sleep(3)
        before_s = arena.cpu_s()
        time.sleep(duration_s)
        return {"% of a core": (arena.cpu_s() - before_s) / duration_s * 100}


def _await_working(arena, worker):
    arena.wait_for(lambda: len(logged(worker, "working")) == PARTITIONS)
    return logged(worker, "working")


def _send_evenly(arena, per_s, duration_s):
    started_s = time.monotonic()
    while (elapsed_s := time.monotonic() - started_s) < duration_s:
        arena.send(int(elapsed_s * per_s) - arena.sent)
        time.sleep(0.02)


def _middle_rate(records):
    """Between the 20th and the 95th percentile of a backlog's successes. We do part of the work before that."""
    times = sorted(record.timestamp()[1] for record in records)
    first, last = int(len(times) * 0.2), int(len(times) * 0.95)
    return (last - first) / (times[last] - times[first]) * 1000


def _size(record):
    headers = sum(len(name.encode()) + len(value or b"") for name, value in record.headers() or ())
    return len(record.key() or b"") + len(record.value() or b"") + headers
