"""While the registry hangs, answers 503 or answers 401, a record waits. It is never dead-lettered for that."""

from tests.registry.servers import JOB, framed, job


def test_an_outage_holds_one_partition_and_loses_nothing(pipeline, server):
    # A loop that stopped polling for as long as the registry hangs would be thrown out of its group.
    kafka = {"max.poll.interval.ms": 3000}
    pipeline.configure(registry={"url": server.url, "timeout": "4s"})
    number = server.add(JOB)
    server.fault = "hang"
    pipeline.send(job("before"), framed(number, JOB, job("held")), job("behind"), partition=0)
    classifier = pipeline.start("classifier", config={"kafka": kafka})
    pipeline.wait_for(lambda: server.requests)
    pipeline.send(job("beside"), partition=1)
    pipeline.send(framed(404, JOB, job("unknown")), framed(number, JOB, job("cut"))[:-2], job("last"), partition=0)
    pipeline.expect("audit", id="beside")

    for server.fault in [(503, b"busy"), (401, {"error_code": 40101})]:
        pipeline.wait_for(lambda: server.requests[-1][1] == server.fault)
    [alert] = pipeline.expect("audit", kind="registry_down")
    assert alert["origin"]["offset"] == 1
    assert {each["id"] for each in pipeline.read("audit") if each != alert} == {"before", "beside"}

    server.fault = None
    pipeline.expect("audit", id="last")
    decided = [each for each in pipeline.read("audit") if each != alert and each["origin"]["partition"] == 0]
    assert sorted((each["origin"]["offset"], each["id"], each["kind"]) for each in decided) == [
        (0, "before", "scheduled"),
        (1, "held", "scheduled"),
        (2, "behind", "scheduled"),
        (3, None, "verdict"),
        (4, None, "verdict"),
        (5, "last", "scheduled"),
    ]
    assert classifier.output().count("classifier assigned") == 1
