"""The sentences are model-written."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streams.core.text.copying import copy_reason

ENGLISH = "Please keep the receipt until the parcel has arrived at your door."
SPANISH = "Su paquete ha sido enviado y llegará el lunes por la mañana."
GERMAN = "Ihre Bestellung wurde heute verschickt und kommt morgen bei Ihnen an."
PORTUGUESE = "A sua encomenda foi enviada hoje e não deve demorar muito a chegar."
RUSSIAN = "Ваш заказ отправлен сегодня и будет доставлен завтра утром."
SERBIAN = "Ваша поруџбина је послата данас и стићи ће сутра ујутру."
CROATIAN = "Vaša narudžba poslana je danas i stići će sutra ujutro na vašu adresu."
JAPANESE = "ご注文の商品は本日発送されました。明日お届けする予定です。"
SIMPLIFIED = "请用冷水清洗夹克并平铺晾干，远离阳光直射和暖气。"
TRADITIONAL = "請用冷水清洗夾克並平鋪晾乾，遠離陽光直射和暖氣。"


@pytest.mark.parametrize(
    ("text", "format"),
    [("1,299.00", "text"), ("👍 ★★★", "text"), ("{count} / %d", "text"), ('<img src="a.png"> &nbsp;<br>', "html")],
)
def test_a_text_with_no_words_has_nothing_to_translate(text, format):
    assert copy_reason(text, format, "en", "es") == "nothing_to_translate"


@pytest.mark.parametrize(
    ("text", "source", "target"),
    [
        ("Pick a color.", "en", "en"),
        ("Чехол iPhone Pro Max", "ru", "ru"),
        ("A notebook by 無印良品", "en", "en"),
        ("Pick a color.", "en-us", "en_US"),
        ("Pick a color.", "x-house", "x-house"),
        (ENGLISH, None, "en"),
        (SPANISH, None, "es"),
        (SPANISH, "en", "es"),
        (GERMAN, "und", "de"),
        (RUSSIAN, "en", "ru-ru"),
        (JAPANESE, None, "ja"),
        (SIMPLIFIED, "en", "zh-cn"),
    ],
)
def test_a_text_in_the_target_language_is_copied(text, source, target):
    assert copy_reason(text, "text", source, target) == "already_in_target_language"


@pytest.mark.parametrize(
    ("text", "source", "target"),
    [
        (ENGLISH, "en", "es"),
        ("Hotel", None, "es"),
        ("好", None, "en"),
        (GERMAN, "en", "en"),
        ("商品がまだ届きません", "en", "en"),
        ("Спасибо за заказ", "en", "en"),
        ("こんにちは", "ru", "ru"),
        # Varieties.
        (ENGLISH, "en-us", "en-gb"),
        (ENGLISH, None, "en-gb"),
        (PORTUGUESE, "pt", "pt-br"),
        (PORTUGUESE, None, "pt-br"),
        (TRADITIONAL, "zh-tw", "zh-cn"),
        (TRADITIONAL, None, "zh-cn"),
        (SIMPLIFIED, None, "zh-hant"),
        (SERBIAN, "sr-cyrl", "sr-latn"),
        (SERBIAN, None, "sr-latn"),
        # Languages that are taken for each other, and one that the identifier lacks.
        (CROATIAN, None, "hr"),
        (SPANISH, "gl", "es"),
        (SPANISH, "ast", "es"),
        # Mixed.
        (f"{SPANISH} {SPANISH} Free shipping!", None, "es"),
        (f"{GERMAN[:-1]} with your gift card", None, "de"),
        (f"{ENGLISH} {ENGLISH} Muchas gracias por su compra.", None, "en"),
        ("Great product, muy bueno, lo recomiendo a todos", "en", "es"),
        (f"{RUSSIAN} Thanks", None, "ru"),
    ],
)
def test_any_doubt_sends_the_text(text, source, target):
    assert copy_reason(text, "text", source, target) is None


@pytest.mark.parametrize("html", ['<img alt="A red shoe">', f'<p title="Track the parcel">{SPANISH}</p>'])
def test_attributes_that_people_read_are_text_too(html):
    assert copy_reason(html, "html", None, "es") is None


@given(st.text(), st.sampled_from(["text", "html"]))
def test_no_character_upsets_the_identifier(noise, format):
    assert copy_reason(f"{ENGLISH} \0\x85\U0010ffff{noise}", format, "en", "ja") is None
