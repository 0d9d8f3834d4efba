"""The file of terms, as people save it, and what is said of a bad one."""

import pytest

from streams.config import terms
from streams.config.load import load, settings_of
from streams.core.text.terms.term import Term
from streams.errors import ConfigError

HEADER = "source,target,language_to\n"
CLEAN = 'source,target,language_to,tenant\nsize,tamaño,es,\ngift card,"cheque, regalo",es-MX,acme\n'
TERMS = (Term("size", "tamaño", "es"), Term("gift card", "cheque, regalo", "es-mx", "acme"))


@pytest.fixture
def read(tmp_path):
    def read(content, more=""):
        (tmp_path / "terms.csv").write_bytes(content.encode() if isinstance(content, str) else content)
        (tmp_path / "retranslate.toml").write_text(f'[terms]\nfile = "terms.csv"\n{more}')
        return load(tmp_path / "retranslate.toml", {}).terms.read({"es-x-shop"})

    return read


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        *(CLEAN.replace("\n", "\r\n").encode(each) for each in ("utf-8-sig", "utf-16", "utf-16-le")),
        CLEAN.replace("\n", "\r"),
        CLEAN + "size,tamaño,ES\n",
        "sep=;\nSource;Target;Language To;Tenant;\n\nsize;tamaño;es\n;;;\ngift card;cheque, regalo;es_MX;acme;\n",
        "Our terms\n\nTENANT\tnote\tsource\ttarget\tlanguage-to\n\tx\tsize\ttamaño\tes\nacme\t"
        "\tgift card\tcheque, regalo\tes-mx",
        '"source", "target", language_to , tenant\n size , tamaño\u00a0, es\n'
        'gift  card, "cheque, regalo", es-MX, acme ',
    ],
)
def test_a_file_beside_the_configuration_is_read_however_it_was_saved(read, content):
    assert read(content) == TERMS


def test_an_older_code_page_is_never_guessed(read):
    content = "source,target,language_to\ncream,crème,fr\n"
    with pytest.raises(ConfigError, match="save it as CSV UTF-8, or name its `encoding`"):
        read(content.encode("cp1252"))
    for encoding in ("cp1252", "utf-8", "utf-16"):  # it may be saved anew, and the key be forgotten
        assert read(content.encode(encoding), 'encoding = "cp1252"') == (Term("cream", "crème", "fr"),)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (HEADER + "cart,carro,es\n\ncart,cesta,spa\n", "Line 4: line 2 has another target"),
        (HEADER + "café,a,en\ncafe\u0301,b,en\n", "Line 3: line 2 has another target"),
        (HEADER + 'a,"b\nc",es\nd,e,Spanish\n', "Line 4: 'spanish' is a language's name"),
        (
            HEADER + "a,b,xx\na,,es\na,b\n",
            "Line 2: 'xx' is not a known .* Line 3: target is empty. Line 4: language_to is",
        ),
        (HEADER + "a,b,es,acme\n", "Line 2: it has more cells"),
        (HEADER + "cart,#N/A,es\n", "Line 2: target holds a spreadsheet error"),
        (HEADER + "cart,???????,ru\n", "Line 2: target lost letters"),
        (HEADER + "cart,\\N,es\n", "Line 2: target is .N, which an export writes"),
        (HEADER + 'a,"b,es\nc,d,es\n', "Line 2: a quote"),
        (HEADER + "a" * 501 + ",b,es\n", "Line 2: source is longer than 500"),
        ("source,target,language_to,tennant\n", "Line 1: .* Did you mean tenant"),
        ("source,target,target,language_to\n", "target is there twice"),
        ("cart,carro,es\n", "needs a header"),
        ("", "needs a header"),
        (b"PK\3\4\xff\xfe\0\x80", "CSV"),
    ],
)
def test_a_bad_file_is_refused_by_line(read, content, message):
    with pytest.raises(ConfigError, match=rf"terms\.csv cannot be used.*{message}"):
        read(content)


@pytest.mark.parametrize(("limit", "value"), [("MAX_TERMS", 1), ("MAX_FILE_BYTES", 50)])
def test_a_file_past_a_limit_is_refused(read, monkeypatch, limit, value):
    monkeypatch.setattr(terms, limit, value)
    with pytest.raises(ConfigError, match="which is the limit"):
        read(CLEAN)


def test_a_language_that_a_provider_maps_is_known(read):
    assert read(HEADER + "a,b,es-x-shop") == (Term("a", "b", "es-x-shop"),)


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"terms": {"keep": ["Nike", " "]}}, r"keep\[1\] is empty"),
        ({"terms": {"file": "/nowhere/terms.csv"}}, "Cannot read the terms in /nowhere/terms.csv"),
        ({"terms": {"keep": ["Nike"]}, "documents": {"route": "remote"}}, "cannot be kept in an uploaded file"),
    ],
)
def test_terms_that_cannot_be_honoured_are_refused(tables, message):
    with pytest.raises(ConfigError, match=message):
        settings_of(tables).masker()
