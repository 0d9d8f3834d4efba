"""The local route, from a file to an artifact or a dead letter."""

import asyncio
import io
import os
import subprocess
import sys
import time

import docx
import msgspec
import pytest

from streams.config.documents import DocumentSettings
from streams.core.calls import Failure
from streams.documents import steps
from streams.documents.artifacts import erase, path_of
from streams.documents.attempt import AttemptFailed
from streams.local.sandbox.pseudo import restore, translate
from tests.documents.support import FIXTURES, JOB_KEY, content, files, pdf_of
from tests.documents.word_files import Piece, inserted, paragraph, run, word_file

pytestmark = pytest.mark.anyio


def python(code):
    return (sys.executable, "-S", "-c", code, "{input}")


@pytest.mark.parametrize(
    ("name", "suffix", "words"),
    [("page.html", ".html", "Welcome"), ("guide.md", ".md", "Buy milk"), ("chinese.pdf", ".txt", "发货通知")],
)
async def test_a_file_becomes_one_artifact_and_nothing_else_is_left(bench, name, suffix, words):
    result = await bench.run(bench.fixture(name), attempt_id="first")
    assert translate(words, "es") in content(result).decode()
    assert files(bench.output) == [bench.output / JOB_KEY / f"first{suffix}"]
    assert (files(bench.scratch), result.repairs) == ([], ())


async def test_a_docx_comes_back_as_docx_and_repeated_text_is_sent_once(bench):
    result = await bench.run(bench.put("Report of 2024.DOCX", (FIXTURES / "report.docx").read_bytes()))
    assert docx.Document(io.BytesIO(content(result))).paragraphs[0].text == translate("Quarterly report", "es")
    assert bench.sent.count("Inside a box") == 1


@pytest.mark.parametrize(
    ("name", "data", "code", "advice"),
    [
        ("a.pdf", (FIXTURES / "encrypted.pdf").read_bytes(), "encrypted", "password"),
        ("a.docx", bytes.fromhex("d0cf11e0a1b11ae1") + bytes(512), "encrypted", "password"),
        ("a.pdf", (FIXTURES / "latin.pdf").read_bytes()[:900], "damaged", "save it again"),
        ("a.docx", (FIXTURES / "latin.docx").read_bytes()[:900], "damaged", "save it again"),
        ("a.pdf", (FIXTURES / "scan.pdf").read_bytes(), "no_text", "OCR"),
        ("a.docx", (FIXTURES / "scan.docx").read_bytes(), "no_text", "OCR"),
        ("a.pdf", (FIXTURES / "no-unicode-map.pdf").read_bytes(), "left_out", "OCR"),
        ("a.txt", b"", "no_text", "OCR"),
        ("a.xyz", b"Words", "unsupported", "[documents.parsers]"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
async def test_an_unusable_file_is_a_dead_letter_with_advice_and_costs_nothing(bench, name, data, code, advice):
    failure = await bench.run(bench.put(name, data))
    assert (failure.failure_class, failure.code, failure.reason) == ("permanent", f"document_{code}", "invalid")
    assert advice in failure.advice
    assert (bench.sent, files(bench.output)) == ([], [])


async def test_a_few_image_pages_are_named_on_the_success_and_more_are_a_dead_letter(bench):
    result = await bench.run(bench.put("a.pdf", pdf_of(latin=9, scan=1)))
    assert result.repairs == ("image_pages_left_out",)
    [page] = result.left_out
    assert page == {"place": "page 10, an image (size estimated)", "characters": sum(map(len, bench.sent))}

    failure = await bench.run(uri := bench.put("b.pdf", pdf_of(latin=8, scan=2)))
    assert (failure.code, failure.message) == (
        "document_no_text",
        "No text can be read on 2 of the PDF's 10 pages: 9, 10.",
    )
    assert "max_image_pages_percent" in failure.advice

    bench.options["max_image_pages_percent"] = 20
    assert (await bench.run(uri)).repairs == result.repairs


@pytest.mark.parametrize("name", ["a.md", "a.html"])
async def test_a_short_page_is_not_refused_for_one_caption(bench, name):
    result = await bench.run(bench.put(name, b'Thanks for your order!\n\n{{< figure title="Our new shop" >}}\n'))
    assert result.left_out == ({"place": "line 3", "characters": 12},)


async def test_more_than_a_small_share_left_out_is_refused_unpaid_until_the_setting_allows_it(bench):
    uri = bench.put("a.docx", word_file([Piece(paragraph(run("Some words"))), inserted("a", "text/plain", "Lost")]))
    failure = await bench.run(uri)
    assert (failure.code, bench.sent) == ("document_left_out", [])
    assert failure.message.endswith("more than 5%: inserted file 1 (4 characters).")
    assert "max_left_out_percent" in failure.advice

    bench.options["max_left_out_percent"] = 30
    assert (await bench.run(uri)).left_out == ({"place": "inserted file 1", "characters": 4},)


async def test_a_pdf_of_500_pages_is_parsed_within_150_mb(bench):
    bench.options["parser_memory_mb"] = 150
    text = restore(content(await bench.run(bench.put("long.pdf", pdf_of(page=500)))).decode())
    assert text.count("Clause 1. ") == text.count("Clause 12. ") == 500
    assert len(text) > 1_000_000


async def test_more_text_than_the_limit_is_refused_before_any_is_sent(bench):
    bench.options["max_characters"] = 10
    failure = await bench.run(bench.put("a.txt", "Eleven long"))
    assert (failure.reason, bench.sent) == ("too_large", [])
    assert "max_characters" in failure.advice


async def test_a_parser_command_gets_no_shell_no_secret_and_no_name_of_the_users(bench, monkeypatch):
    monkeypatch.setenv("RETRANSLATE_PROVIDERS__DEFAULT__API_KEY", "sesame")
    monkeypatch.setenv("SOME_TOKEN", "sesame")
    show = "import os, sys; print(open(sys.argv[1]).read(), sys.argv[1:], dict(os.environ))"
    bench.options["parsers"] = {".PDF": (*python(show), "$HOME; `id`")}
    text = restore(content(await bench.run(bench.put("--odd name.pdf", "Own words"))).decode())
    assert text.startswith("Own words")
    assert "source.pdf', '$HOME; `id`']" in text
    assert "'PATH'" in text
    assert "sesame" not in text


@pytest.mark.parametrize(
    ("command", "kind", "code", "said"),
    [
        (python("print('Half'); raise SystemExit('Bad table')"), "permanent", "parser_failed", "Bad table"),
        (python("import os; print('Half', flush=True); os.abort()"), "permanent", "damaged", "crashed"),
        (python("import os; os.kill(os.getpid(), 9)"), "transient", "parser_interrupted", "ended by"),
        (python("pass"), "permanent", "no_text", "no text"),
        (("no-such-parser", "{input}"), "permanent", "parser_missing", "no-such-parser"),
        (("yes", "{input}"), "permanent", "too_large", "printed more than 1 MB"),
        (python("import time; x = b'x' * 130_000_000; time.sleep(60)"), "permanent", "too_large", "more than 100 MB"),
    ],
    ids=["fails", "crashes", "is killed", "is silent", "is missing", "prints for ever", "takes memory"],
)
async def test_a_parser_that_goes_wrong_delivers_nothing_and_says_why(bench, command, kind, code, said):
    bench.options |= {"parsers": {".own": command}, "max_file_mb": 1, "parser_memory_mb": 100}
    failure = await bench.run(bench.put("a.own", "Words"))
    assert (failure.failure_class, failure.code) == (kind, f"document_{code}")
    assert said in failure.message
    assert (bench.sent, files(bench.output)) == ([], [])


@pytest.mark.parametrize(
    ("name", "module"), [("latin.pdf", "pypdfium2"), ("latin.docx", "docx"), ("guide.md", None), ("page.html", None)]
)
def test_only_pdf_and_docx_need_the_extra_and_they_say_so(tmp_path, name, module):
    options = steps.StepOptions(suffix=(FIXTURES / name).suffix, language_to="es", max_characters=9999, max_file_mb=1)
    (tmp_path / steps.OPTIONS).write_bytes(msgspec.json.encode(options))
    (tmp_path / options.source).write_bytes((FIXTURES / name).read_bytes())
    hide = f"import sys; sys.path[:] = {sys.path!r}; sys.modules.update(pypdfium2=None, docx=None, lxml=None)"
    code = f"{hide}; from streams.documents import steps; steps.perform('parse')"
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
    assert (tmp_path / steps.BLOCKS).exists() == (module is None)
    if module:
        assert "retranslate[documents]" in (tmp_path / steps.FAILURE).read_text()


async def test_a_failure_of_the_translation_is_passed_on_as_it_is(bench):
    async def refuse(blocks, format):
        raise AttemptFailed(Failure("quota", "456"))

    assert await bench.run(bench.put("a.txt", "Words"), translate=refuse) == Failure("quota", "456")


async def test_a_blank_translation_is_never_a_success(bench):
    async def blank(blocks, format):
        return ["Palabras", " "]

    failure = await bench.run(bench.put("a.txt", "Words\n\nMore"), translate=blank)
    assert (failure.failure_class, failure.code, files(bench.output)) == ("review", "document_invalid_artifact", [])


async def test_an_output_that_cannot_be_written_is_found_before_anything_is_paid_for(bench):
    bench.output.write_text("A file where the folder should be")
    failure = await bench.run(bench.put("a.txt", "Words"))
    assert (failure.failure_class, failure.code, bench.sent) == ("transient", "document_storage", [])


async def test_each_attempt_has_its_own_artifact_to_discard_and_a_purge_erases_them_all(bench):
    bench.options["output"] = str(bench.output / "{tenant}")
    uri = bench.put("a.txt", "Words")
    zombie, winner = await asyncio.gather(bench.run(uri, tenant="acme"), bench.run(uri, tenant="acme"))
    other = await bench.run(uri, tenant="acme", job_key="cd" * 32)

    bench.documents.discard(zombie.artifact)
    assert files(bench.output) == [path_of(winner.artifact), path_of(other.artifact)]
    assert erase(DocumentSettings(**bench.options), JOB_KEY) == 1
    assert files(bench.output) == [path_of(other.artifact)]
    with pytest.raises(ValueError, match="not a job key"):
        erase(DocumentSettings(**bench.options), "*")


async def test_the_sweep_removes_what_was_abandoned_and_spares_results_and_work_in_progress(bench):
    delivered = path_of((await bench.run(bench.put("a.txt", "Words"))).artifact)
    abandoned = [bench.scratch / "attempts/old/artifact", bench.output / ".incoming/old"]
    fresh = [bench.output / ".incoming/new", bench.scratch / "attempts/new/artifact"]
    for path in abandoned + fresh:
        path.parent.mkdir(exist_ok=True)
        path.write_text("Half")
    for path in (*abandoned, abandoned[0].parent, delivered, delivered.parent):
        os.utime(path, (time.time() - 3600,) * 2)

    bench.documents.sweep()

    assert {*files(bench.output), *files(bench.scratch)} == {delivered, *fresh}


@pytest.mark.parametrize(
    ("table", "said"),
    [
        ({"roots": ["/srv/{user}"]}, "placeholder"),
        ({"hosts": ["https://files.example.com"]}, "is not a host"),
        ({"hosts": ["files.example.com:https"]}, "is not a host"),
        ({"parsers": {"pdf": ["pdftotext", "{input}"]}}, "suffix"),
        ({"parsers": {".pdf": ["pdftotext {input} -"]}}, "needs a program"),
    ],
)
def test_a_mistake_in_the_settings_is_named(table, said):
    with pytest.raises(msgspec.ValidationError, match=said):
        msgspec.convert(table, DocumentSettings)
