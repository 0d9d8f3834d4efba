"""The remote route against the sandbox's DeepL: nothing is uploaded twice, and nothing paid for is lost quietly."""

import asyncio
import io

import docx
import httpx
import pytest
from msgspec.structs import replace

from streams.config.providers import ProviderSettings
from streams.config.values import Duration
from streams.core.calls import Document, Failure, Options
from streams.documents.attempt import AttemptFailed, Remote
from streams.local.sandbox.deepl_documents import DocumentJob
from streams.local.sandbox.pseudo import translate
from streams.providers.client import Provider
from streams.providers.transport import Transport
from tests.documents.support import content, files

pytestmark = pytest.mark.anyio
TRANSLATED = translate("Words", "es").encode()


@pytest.fixture
def desk(bench, sandbox):
    sandbox.api.api_key = "key"
    bench.provider = Provider("default", ProviderSettings(kind="deepl", url=sandbox.url, api_key="key"))
    bench.options |= {"route": "remote", "poll_interval": Duration("20ms")}
    return sandbox.documents


@pytest.fixture
def uri(bench):
    return bench.put("a.txt", "Words")


def phases(bench):
    return [remote and remote.phase for remote in bench.phases]


@pytest.mark.parametrize("suffix", [".html", ".docx"])
async def test_a_daily_budget_is_asked_for_the_whole_bill_before_the_upload(bench, desk, sandbox, suffix):
    budgeted = ProviderSettings(kind="deepl", url=sandbox.url, api_key="key", daily_characters=10**6)
    bench.provider, text, file = Provider("default", budgeted), "Many words." * 7000, io.BytesIO()
    written = docx.Document()
    written.add_paragraph(text)
    written.save(file)

    result = await bench.run(bench.put(f"long{suffix}", text if suffix == ".html" else file.getvalue()))
    assert bench.admitted == [result.characters] == [len(text)]


async def test_each_phase_is_committed_before_the_step_that_cannot_be_repeated(bench, desk, sandbox):
    seen = []

    async def remember(remote):
        await asyncio.sleep(0.05)
        seen.append((remote.phase, len(desk.jobs), sandbox.meter().billed_characters))

    result = await bench.run(bench.fixture("report.docx"), remember=remember)
    assert docx.Document(io.BytesIO(content(result))).paragraphs[0].text == translate("Quarterly report", "es")
    assert seen == [("uploading", 0, 0), ("uploaded", 1, 0), ("fetching", 1, 0)]
    assert bench.admitted == [result.characters] == [sandbox.meter().billed_characters] == [50_000]


async def test_a_job_that_stays_queued_times_out_unstopped_and_is_collected_later_without_an_upload(bench, desk, uri):
    desk.fail(kind="queued")
    failure = await bench.run(uri, deadline_s=0.5)
    [job] = desk.jobs.values()
    facts = failure.timeout
    assert (facts.stage, facts.stop_requested, facts.stop_confirmed) == ("remote", False, False)
    assert (facts.remote_job_id, files(bench.output)) == (job.id, [])
    assert job.key not in repr(failure) + repr(bench.phases)

    desk.faults.clear()
    assert content(await bench.run(uri)) == TRANSLATED
    assert (len(desk.jobs), bench.admitted) == (1, [5])


@pytest.mark.parametrize(("status", "is_working"), [("queued", False), ("translating", True)])
async def test_a_timeout_says_whether_the_provider_is_working_on_the_job(bench, desk, uri, status, is_working):
    desk.fail(kind=status)
    assert (await bench.run(uri, deadline_s=0.5)).timeout.remote_is_working is is_working


async def test_the_job_of_an_event_is_collected_without_its_source_whatever_the_route(bench, desk, sandbox):
    async with httpx.AsyncClient(trust_env=False, headers={"Authorization": "DeepL-Auth-Key key"}) as producer:
        form = {"data": {"target_lang": "ES"}, "files": {"file": ("a.txt", b"Words")}}
        handle = (await producer.post(f"{sandbox.url}/v2/document", **form)).json()
    bench.options["route"] = "local"
    document = Document("s3://elsewhere/a.txt", None, handle["document_id"], handle["document_key"])
    assert content(await bench.run(document)) == TRANSLATED
    assert len(desk.jobs) == 1


@pytest.mark.parametrize(
    ("job_id", "job_key", "code"),
    [("A1", "sesame", "remote_job_gone"), ("A1", None, "document_remote_job"), ("../x", "k", "document_remote_job")],
)
async def test_a_job_that_cannot_be_found_is_not_uploaded_again(bench, desk, uri, job_id, job_key, code):
    failure = await bench.run(Document(uri, None, job_id, job_key))
    assert (failure.code, desk.jobs) == (code, {})
    assert "--fresh-key" in failure.advice


async def test_a_lost_accept_reply_is_for_review_now_and_after_a_crash(bench, desk, uri):
    desk.fail(kind="lost_accept", times=1)
    for _ in range(2):
        failure = await bench.run(uri)
        assert (failure.failure_class, failure.code, failure.possibly_billed) == ("review", "upload_unknown", True)
    assert (len(desk.jobs), phases(bench)) == (1, ["uploading"])


async def test_an_upload_with_no_answer_by_the_deadline_is_a_timeout_and_is_not_repeated(bench, desk, uri):
    desk.fail(kind="hang", step="upload", times=1)
    failure = await bench.run(uri, deadline_s=0.5)
    facts = failure.timeout
    assert (facts.stage, facts.stop_requested, facts.stop_confirmed) == ("upload", True, False)
    assert failure.possibly_billed
    assert (await bench.run(uri)).code == "upload_unknown"


async def test_an_upload_that_never_left_is_not_taken_for_a_lost_one(bench, desk, uri):
    async def slow_commit(remote):
        await asyncio.sleep(0.4 if remote else 0)
        bench.phases.append(remote)

    facts = (await bench.run(uri, remember=slow_commit, deadline_s=0.4)).timeout
    assert (facts.stage, facts.stop_confirmed, phases(bench), desk.jobs) == ("upload", True, ["uploading", None], {})


async def test_no_upload_begins_so_late_that_the_deadline_would_cut_it_off(bench, desk, uri):
    async def slow_admission(characters):
        await asyncio.sleep(0.32)

    failure = await bench.run(uri, admit=slow_admission, deadline_s=0.4)
    assert (failure.timeout.stage, failure.possibly_billed, bench.phases, desk.jobs) == ("upload", False, [], {})


async def test_the_one_download_of_a_job_that_ends_just_in_time_is_left_to_the_next_attempt(bench, desk, uri, sandbox):
    desk.fail(kind="queued", seconds=0.61)
    failure = await bench.run(uri, deadline_s=0.8)
    assert (failure.timeout.stage, phases(bench)[-1], sandbox.meter().billed_items) == ("remote", "uploaded", 0)
    assert content(await bench.run(uri)) == TRANSLATED


@pytest.mark.parametrize(
    ("name", "result"), [("a.pdf", b"%PDF-1.7 cut short"), ("a.pdf", b"<html>%%EOF"), ("a.docx", b"PK cut short")]
)
async def test_a_result_that_is_not_whole_is_for_review(bench, desk, name, result):
    desk.jobs["A1"] = DocumentJob("A1", "sesame", "Words", result, 5, 0)
    failure = await bench.run(Document(f"s3://elsewhere/{name}", None, "A1", "sesame"))
    assert (failure.code, failure.billed, files(bench.output)) == ("document_invalid_artifact", True, [])


@pytest.mark.parametrize(
    ("status", "kind"), [(429, "rate_limited"), (456, "quota"), (403, "auth"), (503, "transient"), (413, "permanent")]
)
async def test_a_refused_upload_is_classed_and_may_be_made_again(bench, desk, uri, status, kind):
    desk.fail(kind="refuse", step="upload", status=status, times=1)
    assert (await bench.run(uri)).failure_class == kind
    assert phases(bench) == ["uploading", None]


async def test_nothing_is_uploaded_past_the_budget_or_to_a_provider_that_is_down(bench, desk, uri, sandbox):
    async def spent(characters):
        raise AttemptFailed(Failure("quota", "budget"))

    assert ((await bench.run(uri, admit=spent)).code, bench.phases) == ("budget", [])
    sandbox.stop()
    assert ((await bench.run(uri)).code, phases(bench)) == ("connect_failed", ["uploading", None])


@pytest.mark.parametrize(
    "fault",
    [
        {"kind": "refuse", "step": "poll", "status": 500, "times": 2},
        {"kind": "refuse", "step": "fetch", "status": 503, "times": 1},
        {"kind": "cut_download", "times": 1},
        {"kind": "queued", "seconds": 0.2},
    ],
    ids=["polls fail", "not ready after all", "cut download", "queued for a while"],
)
async def test_passing_trouble_is_ridden_out_and_billed_once(bench, desk, uri, sandbox, fault):
    desk.fail(**fault)
    assert content(await bench.run(uri)) == TRANSLATED
    assert (len(desk.jobs), sandbox.meter().billed_items) == (1, 1)


@pytest.mark.parametrize(("step", "status", "kind"), [("poll", 500, "transient"), ("fetch", 429, "rate_limited")])
async def test_lasting_trouble_ends_the_attempt_and_keeps_the_job(bench, desk, uri, step, status, kind):
    desk.fail(kind="refuse", step=step, status=status)
    assert ((await bench.run(uri)).failure_class, phases(bench)[-1]) == (kind, "uploaded")


async def test_a_lost_download_is_for_review_once_the_provider_says_that_the_result_is_gone(bench, desk, uri):
    desk.fail(kind="lost_download")
    for _ in range(2):
        failure = await bench.run(uri)
        assert (failure.failure_class, failure.code, failure.possibly_billed) == ("review", "download_lost", True)
    assert len(desk.jobs) == 1


async def test_a_download_that_may_be_cut_is_not_published(bench, desk, uri, monkeypatch):
    async def unsure(self, post, **more):
        return replace(await send(self, post, **more), may_be_cut=True)

    send = Transport.send
    monkeypatch.setattr(Transport, "send", unsure)
    failure = await bench.run(uri)
    assert (failure.code, failure.possibly_billed, files(bench.output)) == ("download_lost", True, [])


async def test_a_download_that_timed_out_is_made_again_if_the_provider_still_has_the_result(bench, desk, uri):
    desk.fail(kind="hang", step="fetch", times=1)
    assert (await bench.run(uri, deadline_s=0.5)).timeout.stage == "fetch"
    assert phases(bench)[-1] == "fetching"
    assert content(await bench.run(uri)) == TRANSLATED


async def test_a_result_whose_success_was_never_committed_is_recovered_from_the_workers_copy(bench, desk, uri, sandbox):
    bench.documents.discard((await bench.run(uri)).artifact)
    result = await bench.run(uri)
    assert (content(result), result.characters, sandbox.meter().billed_items) == (TRANSLATED, 5, 1)


@pytest.mark.parametrize(
    ("kind", "code", "billed"),
    [("failed", "remote_job_failed", False), ("empty_download", "document_invalid_artifact", True)],
)
async def test_a_failed_job_or_an_empty_result_is_never_a_success(bench, desk, uri, kind, code, billed):
    desk.fail(kind=kind)
    failure = await bench.run(uri)
    assert (failure.failure_class, failure.code, failure.billed, files(bench.output)) == ("review", code, billed, [])


async def test_a_provider_without_a_document_api_says_so(bench, uri):
    failure = await bench.run(uri, remote=Remote("uploaded", "A1", "k"))
    assert (failure.failure_class, failure.code) == ("permanent", "document_no_remote_api")


@pytest.mark.parametrize(("tag", "sent"), [("fr-ca", "fr"), ("de-ch", "de"), ("pt-br", "pt-br")])
async def test_a_variant_that_deepl_has_for_text_only_goes_as_its_language(bench, desk, uri, tag, sent):
    assert content(await bench.run(uri, language_to=tag)).decode() == translate("Words", sent.upper())


async def test_options_reach_the_upload_and_headers_every_request(bench, desk, sandbox, uri, monkeypatch):
    settings = ProviderSettings(kind="deepl", url=sandbox.url, api_key="key", headers={"X-Team": "shop"})
    bench.provider, sent = Provider("default", settings), []
    send = Transport.send
    monkeypatch.setattr(Transport, "send", lambda self, post, **more: sent.append(post) or send(self, post, **more))
    assert content(await bench.run(uri, options=Options("g-1", "less"))) == TRANSLATED
    assert b'name="glossary_id"\r\n\r\ng-1' in sent[0].content
    assert b'name="formality"\r\n\r\nless' in sent[0].content
    assert [post.headers["X-Team"] for post in sent] == ["shop"] * 3
