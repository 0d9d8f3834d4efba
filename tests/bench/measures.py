"""Each measure is one run, and returns its figures by name."""

import json
import time
from contextlib import suppress
from pathlib import Path
from random import Random
from statistics import quantiles

from tests.bench import table
from tests.bench.arena import PARTITIONS, SPRING, US, Arena, text
from tests.scenarios.helpers import logged, reset_offsets


def steady_rate(records):
    """Between the 20th and the 95th percentile of a backlog's successes, which leaves out warm-up and the tail."""
    times = sorted(record.timestamp()[1] for record in records)
    first, last = int(len(times) * 0.2), int(len(times) * 0.95)
    return (last - first) / (times[last] - times[first]) * 1000


def throughput(broker, contender, jobs, **shape):
    with Arena(broker, contender, **shape) as arena:
        arena.send(jobs)
        started_s = time.time()
        arena.start()
        records = arena.successes()
        assert len(records) == arena.get("/meter")["texts"] == jobs
        return {
            "jobs/s": steady_rate(records),
            "jobs/s from launch": jobs / (max(record.timestamp()[1] for record in records) / 1000 - started_s),
            "CPU µs/job": arena.cpu_s() / jobs * 1e6,
        }


def slow_provider(broker, contender):
    rate = throughput(broker, contender, 1000 if contender == SPRING else 4000, latency_s=0.2, in_flight=64)["jobs/s"]
    return {"% of the ceiling": rate / (64 / 0.2) * 100}


def delay(broker, per_s, duration_s=12):
    with Arena(broker, US) as arena:
        _await_working(arena, arena.start())
        started_s = time.monotonic()
        while (elapsed_s := time.monotonic() - started_s) < duration_s:
            arena.send(int(elapsed_s * per_s) - arena.sent)
            time.sleep(0.02)
        arena.successes()
        arrivals, scheduled = arena.get("/arrivals"), arena.pipeline.read("audit", kind="scheduled")
        delays = [(arrivals[text(event["id"])] - event["due_at"].timestamp()) * 1000 for event in scheduled]
        percentiles = quantiles(delays, n=100)
        return {"jobs/s": per_s, "least ms": min(delays), "p50 ms": percentiles[49], "p99 ms": percentiles[98]}


def kill_and_replay(broker, contender):
    jobs = 1500 if contender == SPRING else 20_000
    with Arena(broker, contender) as arena:
        arena.send(jobs)
        victim = arena.start()
        arena.await_calls(jobs * 0.4)
        victim.kill()
        killed_s = time.monotonic()
        time.sleep(0.2)  # for the stub to read what was on its way
        before = arena.get("/meter")["texts"]
        successor = arena.start("worker")
        arena.wait_for(lambda: arena.get("/meter")["texts"] > before)
        figures = {"resumes after s": time.monotonic() - killed_s}
        arena.await_calls(jobs)
        with suppress(AssertionError):  # what is still missing by then counts as lost
            arena.successes(timeout_s=20)
        for process in arena.processes:
            process.terminate()
        calls = arena.get("/meter")["texts"]
        keys = [record.key() for record in arena.pipeline.records("success")]
        figures["lost jobs"], figures["repeated successes"] = jobs - len(set(keys)), len(keys) - len(set(keys))
        figures["repeated calls"] = calls - jobs
        if contender == US:
            figures["changelog records read"] = sum(line["records"] for line in logged(successor, "restored"))

        reset_offsets(arena.pipeline, "classifier" if contender == US else "peer", "failures")
        arena.start()
        if contender == US:
            arena.wait_for(lambda: len(arena.pipeline.read("audit", kind="duplicate")) >= jobs)
        else:
            arena.wait_for(lambda: arena.get("/meter")["texts"] >= calls + jobs)
        return figures | {"% called on replay": (arena.get("/meter")["texts"] - calls) / jobs * 100}


def on_a_table(broker, finished, jobs=40_000):
    with Arena(broker, US, in_flight=64, batch=50) as arena:
        table.fill(arena, "succeeded", finished)
        _await_working(arena, arena.start("worker"))
        cpu_s = arena.cpu_s()
        arena.send(jobs)
        arena.start("classifier")
        return {"µs/job": 1e6 / steady_rate(arena.successes()), "CPU µs/job": (arena.cpu_s() - cpu_s) / jobs * 1e6}


def memory(broker, each=1_000_000):
    """From a lost disk: the worker restores and indexes it all, and calls too slowly to shrink the backlog."""
    with Arena(broker, US) as arena:
        table.fill(arena, "succeeded", each)
        table.fill(arena, "queued", each)
        started_s = time.monotonic()
        worker = arena.start("worker", config={"providers": {"default": {"requests_per_second": 200}}})
        assert sum(line["unfinished"] for line in _await_working(arena, worker)) > each * 0.98
        restored_s = time.monotonic() - started_s
        arena.await_calls(arena.get("/meter")["distinct"] + 1000)
        status = dict(line.split(":") for line in Path(f"/proc/{worker.pid}/status").read_text().splitlines())
        resident, peak = (int(status[name].split()[0]) / 1024 for name in ("VmRSS", "VmHWM"))
        return {"resident MiB": resident, "peak MiB": peak, "cold restore s": restored_s}


def repeats(broker, jobs=50_000, distinct=5000):
    """An import in which each text comes ten times, in random order."""
    with Arena(broker, US, in_flight=64, batch=50) as arena:
        rows = [f"{number},en,es,{text(number % distinct)}" for number in Random(1).sample(range(jobs), jobs)]
        sheet = arena.pipeline.folder / "failures.csv"
        sheet.write_text("\n".join(["id,language_from,language_to,source_text", *rows]))
        plan = json.loads(arena.pipeline.cli("import", str(sheet), "--yes", "--json").stdout)
        arena.start()
        arena.wait_for(lambda: len(arena.pipeline.records("success")) >= jobs)
        meter = arena.get("/meter")
        return {
            "jobs/s": steady_rate(arena.pipeline.records("success")),
            "texts billed": meter["texts"],
            "characters billed": meter["characters"],
            "characters estimated": plan["characters"],
        }


def idle(broker, duration_s=15):
    with Arena(broker, US) as arena:
        arena.processes.append(arena.pipeline.start())
        arena.send(100)
        arena.successes()
        time.sleep(3)
        cpu_s = arena.cpu_s()
        time.sleep(duration_s)
        return {"% of a core": (arena.cpu_s() - cpu_s) / duration_s * 100}


def _await_working(arena, worker):
    arena.wait_for(lambda: len(logged(worker, "working")) == PARTITIONS)
    return logged(worker, "working")
