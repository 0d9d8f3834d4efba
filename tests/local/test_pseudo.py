"""Pseudo-translation changes the words and nothing else."""

import re

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from streams.core.text.judging.checks import check
from streams.core.text.judging.structure import damage
from streams.core.text.protection.families import FAMILIES
from streams.core.text.protection.literals import KINDS
from streams.local.sandbox.pseudo import restore, translate


@pytest.mark.parametrize(
    "kept",
    [
        *("<a href='/x y'>", "</b>", "<!-- a > b -->", "<script>if (a) b()</script>", "&amp;", "&#x27;"),
        *("{name}", "{{user.name}}", "${total}", "%{count}", "<code>a b</code>"),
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


SOURCES = [
    ("en", "Hi"),
    ("en", "iPhone15"),
    ("en", "Please keep receipt 4711 for $12.50 until the parcel has arrived at your door. Thank you!"),
    ("en", "{n, plural, one {You have # new review} other {You have # new reviews}} at www.shop.example/all"),
    ("ru", "Ваш заказ отправлен сегодня и будет доставлен завтра утром."),
    ("ja", "ご注文の商品は本日発送されました。送料は1万2500円です。"),
    ("ko", "주문하신 상품이 오늘 발송되었으며 내일 오전에 도착할 예정입니다."),
]
TARGETS = "es vi ru uk sr sr-Latn el he ar fa ur hi mr bn ta th km my ka hy am bo ja ko"
TARGETS += " zh-CN zh-TW zh-rTW sr_RS@latin pa-PK yue sat x-house"


@pytest.mark.parametrize("target", TARGETS.split())
def test_it_passes_the_output_checks_in_every_script(target):
    for language, text in SOURCES:
        assert check(text, translate(text, target), "text", language, target) is None


def test_text_in_any_script_is_restored_from_latin_letters():
    assert [restore(translate(text, "es")) for _, text in SOURCES] == [text for _, text in SOURCES]


@pytest.mark.parametrize("example", [each for row in (*FAMILIES, *KINDS) for each in row.examples])
def test_it_keeps_all_that_the_checks_protect(example):
    text = example.replace("‹", "").replace("›", "")
    for source in (text, f"Please look at {text} before you order."):
        assert damage(source, translate(source, "es"), "text") is None
