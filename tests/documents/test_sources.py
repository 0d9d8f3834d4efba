"""Documents are read from `roots` and `hosts`, and from nowhere else."""

import asyncio
import gzip
import hashlib
import os

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer
from yarl import URL

from streams.config.documents import DocumentSettings
from streams.core.calls import Document
from streams.documents.attempt import AttemptFailed
from streams.documents.sources import check_host
from tests.documents.support import content, files

pytestmark = pytest.mark.anyio


class FileServer(RawTestServer):
    def __init__(self):
        super().__init__(self.answer)
        self.asked = []

    async def answer(self, request):
        self.asked.append(request.raw_path)
        match request.path:
            case "/redirect":
                return web.Response(status=302, headers={"Location": request.query.get("to", "/redirect")})
            case "/status":
                return web.Response(status=int(request.query["is"]))
            case "/packed.txt":
                return web.Response(body=gzip.compress(b"a" * 3_000_000), headers={"Content-Encoding": "gzip"})
            case "/cut.txt" | "/trickle.txt":
                reply = web.StreamResponse(headers={"Content-Length": "100000"})
                await reply.prepare(request)
                await reply.write(b"Half of")
                while request.path == "/trickle.txt":
                    await asyncio.sleep(0.02)
                    await reply.write(b".")
                request.transport.close()
                return reply
        return web.Response(text="<p>Served words</p>", content_type="text/html")


@pytest.fixture
async def servers(bench):
    """One server that is in `hosts`, and one that is not."""
    async with FileServer() as allowed, FileServer() as other:
        bench.options["hosts"] = (f"127.0.0.1:{allowed.port}",)
        allowed.url, other.url = (f"http://127.0.0.1:{server.port}" for server in (allowed, other))
        yield allowed, other


def refused(failure):
    assert (failure.failure_class, failure.reason) == ("permanent", "invalid")
    assert failure.advice
    return failure.code.removeprefix("document_")


async def test_no_spelling_of_a_path_leaves_the_roots(bench, tmp_path):
    for name in ("outside.txt", "inbox-two/a.txt"):
        bench.put(f"../{name}", "Private")
    (bench.inbox / "link.txt").symlink_to(tmp_path / "outside.txt")
    (bench.inbox / "up").symlink_to(tmp_path)
    for tail in ("/../outside.txt", "/%2e%2e/outside.txt", "/link.txt", "/up/outside.txt", "-two/a.txt", "/../none"):
        assert refused(await bench.run(bench.inbox.as_uri() + tail)) == "source_refused", tail
    assert bench.sent == []


async def test_a_link_that_stays_within_a_root_is_followed(bench):
    bench.put("real/a b.txt", "Words")
    (bench.inbox / "latest").symlink_to("real")
    content(await bench.run(f"{bench.inbox.as_uri()}/latest/a%20b.txt"))
    assert bench.sent == ["Words"]


async def test_nothing_is_read_by_default(bench, servers):
    bench.options |= {"roots": (), "hosts": ()}
    for uri in (bench.put("a.txt", "Words"), servers[0].url):
        assert refused(await bench.run(uri)) == "source_refused"
    assert servers[0].asked == []


@pytest.mark.parametrize("tenant", ["other", None, "", ".", "..", "other/../acme", "*", "acme\0"])
async def test_a_tenant_cannot_read_the_folder_of_another(bench, tenant):
    bench.options["roots"] = (str(bench.inbox / "{tenant}"),)
    assert refused(await bench.run(bench.put("acme/a.txt", "Private"), tenant=tenant)) == "source_refused"


@pytest.mark.parametrize("tenant", [None, "..", "../elsewhere", ".incoming", "x" * 300])
async def test_a_tenant_cannot_write_outside_its_folder(bench, tmp_path, tenant):
    bench.options["output"] = str(bench.output / "{tenant}")
    assert refused(await bench.run(bench.put("a.txt", "Words"), tenant=tenant)) == "tenant"
    assert files(tmp_path) == [bench.inbox / "a.txt"]


async def test_what_is_not_a_file_is_refused_without_waiting_on_it(bench):
    os.mkfifo(bench.inbox / "pipe.txt")
    inbox = bench.inbox.as_uri()
    for uri in (
        f"{inbox}/pipe.txt",
        inbox,
        f"{inbox}/a%00.txt",
        "file:a.txt",
        "s3://bucket/a.txt",
        "a.txt",
        "http://[",
    ):
        assert refused(await bench.run(uri)) == "source_refused", uri
    assert refused(await bench.run(f"{inbox}/absent.txt")) == "source_missing"


async def test_the_checksum_must_match_in_either_case(bench):
    uri, sha256 = bench.put("a.txt", "Words"), hashlib.sha256(b"Words").hexdigest()
    assert refused(await bench.run(Document(uri, "0" * 64))) == "checksum"
    assert bench.sent == []
    content(await bench.run(Document(uri, sha256.upper())))


async def test_size_is_capped_on_disk_and_after_decompression(bench, servers):
    bench.options["max_file_mb"] = 1
    for uri in (bench.put("a.txt", "a" * (1024 * 1024 + 1)), f"{servers[0].url}/packed.txt"):
        failure = await bench.run(uri)
        assert (failure.reason, failure.message) == ("too_large", "The file is larger than 1 MB.")


async def test_a_download_keeps_its_signature_and_is_parsed_as_the_type_that_it_is_served_as(bench, servers):
    allowed, _ = servers
    result = await bench.run(f"{allowed.url}/redirect?to=/get%3Fsig%3Da%252Fb%257E")
    assert allowed.asked[1] == "/get?sig=a%2Fb%7E"
    assert content(result).startswith(b"<p>")
    assert (bench.sent, result.artifact.uri[-5:]) == (["Served words"], ".html")


async def test_a_host_that_is_not_listed_is_never_asked_even_by_a_redirect(bench, servers):
    allowed, other = servers
    for uri in (
        f"{other.url}/a.txt?sig=sesame",
        f"{allowed.url}/redirect?to={other.url}/a.txt",
        f"{allowed.url}/redirect?to={bench.put('a.txt', 'Private')}",
        f"{allowed.url}@127.0.0.1:{other.port}/a.txt",
        f"{allowed.url}/redirect",
    ):
        failure = await bench.run(uri)
        assert refused(failure) == "source_refused", uri
        assert "sesame" not in failure.message
    assert other.asked == []


async def test_a_host_without_a_port_opens_no_other_service_of_that_machine(bench, servers):
    bench.options["hosts"] = ("127.0.0.1",)
    failure = await bench.run(f"{servers[1].url}/a.html")
    assert (refused(failure), servers[1].asked) == ("source_refused", [])
    assert failure.message == f"'127.0.0.1:{servers[1].port}' is not in `hosts`."


def test_a_host_without_a_port_stands_for_the_port_of_the_scheme():
    settings = DocumentSettings(hosts=("Files.test", "[::1]", "only.test:443"))
    for address in ("http://files.test/a", "https://FILES.test:443/a", "http://[::1]/a", "https://only.test/a"):
        check_host(URL(address), settings)
    for address in ("http://files.test:443/a", "https://files.test:8443/a", "http://only.test/a"):
        with pytest.raises(AttemptFailed, match="source_refused"):
            check_host(URL(address), settings)


@pytest.mark.parametrize(
    ("path", "kind"),
    [
        ("status?is=404", "permanent"),
        ("status?is=403", "permanent"),
        ("status?is=429", "transient"),
        ("cut.txt", "transient"),
    ],
)
async def test_a_file_server_in_trouble_is_never_taken_for_the_provider(bench, servers, path, kind):
    failure = await bench.run(f"{servers[0].url}/{path}")
    assert (failure.failure_class, failure.code.startswith("document_"), bench.sent) == (kind, True, [])


async def test_a_download_that_trickles_meets_the_deadline(bench, servers):
    timeout = (await bench.run(f"{servers[0].url}/trickle.txt", deadline_s=0.3)).timeout
    assert (timeout.stage, timeout.stop_requested, timeout.stop_confirmed) == ("download", True, True)
    assert files(bench.scratch) == []
