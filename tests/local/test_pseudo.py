"""Pseudo-translation changes the words and nothing else."""

import re

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from streams.local.sandbox.pseudo import restore, translate


@pytest.mark.parametrize(
    "kept",
    [
        *("<a href='/x y'>", "</b>", "<!-- a > b -->", "<script>if (a) b()</script>", "&amp;", "&#x27;"),
        *("{name}", "{{user.name}}", "${total}", "%{count}", "{n, plural, one {# file} other {# files}}"),
        *("%s", "%1$d", "%(name)s", "%.2f", "%@", "$name", "https://example.com/a?b=c", "help@example.com"),
    ],
)
def test_markup_and_placeholders_are_kept(kept):
    assert translate(f"{kept} a {kept} b", "pt-BR") == f"{kept} ⟦pseudo-pt⟧ḁ {kept} ḃ"


@given(st.text().filter(str.strip))
@example("你好，世界")
@example("مرحبا")
@example(" 42 ")
def test_any_text_changes_but_its_digits_and_white_space_do_not(text):
    translated = translate(text, "es-419")
    assert translated != text
    assert re.findall(r"[\d\s]", translated) == re.findall(r"[\d\s]", text)


@given(st.lists(st.text(st.characters(max_codepoint=0xFF))))
def test_pieces_that_were_translated_apart_can_be_restored(pieces):
    assert restore("".join(translate(piece, "de") for piece in pieces)) == "".join(pieces)
