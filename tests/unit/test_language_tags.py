"""A tag is read as its platform means it, or not at all."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streams.core.languages import language_of, tag_problem

SPELLINGS = {
    "zh-Hant-TW": "zh-rTW zh_TW zh_TW.Big5 zh_TW_#Hant b+zh+Hant+TW zh-cmn-Hant-TW zh-158",
    "zh-Hant": "zh-CHT zh.Big5 cmn-Hant",
    "zh-Hans": "zh zh-CHS cmn zho chi zh-cmn",
    "yue": "zh-yue yue-Hant",
    "yue-HK": "zh-yue-HK",
    "arz": "ar-arz",
    "pt-BR": "pt-rBR b+pt+BR pt_BR.utf8",
    "pt-PT": "pt_PT pt-rPT",
    "es-419": "b+es+419 es-r419 es_LA",
    "sr-Latn": "b+sr+Latn sr@latin sr__#Latn sh hbs",
    "sr-Latn-RS": "sr_RS_latin sr_RS@latin sr_RS.UTF-8@latin sr-Latn-CS sr-RS-Latn",
    "sr-Latn-ME": "sr-ME cnr",
    "sr": "sr-Cyrl sh-Cyrl",
    "uz-Cyrl-UZ": "uz_UZ@cyrillic uz-UZ-Cyrl",
    "pa-Arab-PK": "pa-PK",
    "de-DE": "de_DE.UTF-8 de_DE.ISO-8859-15@euro de-DE_phoneb de-DE-1996 de-DE-u-co-phonebk",
    "ca-ES-valencia": "ca_ES@valencia",
    "ckb-IQ": "ku-Arab-IQ",
    "en": "en-EN eng en-Latn",
    "en-GB": "en-UK",
    "ar": "ar_AR arb",
    "sq": "sq-Latn",
    "ta": "ta-Taml",
    "he": "iw",
    "nb": "no no-bok",
}


@pytest.mark.parametrize("tag", SPELLINGS)
def test_the_spellings_of_one_language_agree(tag):
    for spelling in SPELLINGS[tag].split():
        assert (language_of(spelling).tag, tag_problem(spelling.lower().replace("_", "-"))) == (tag, None), spelling


@pytest.mark.parametrize(
    ("tag", "script"), [("ru", "cyrl"), ("ja-jp", "jpan"), ("az-ir", "arab"), ("zh-us", "hans"), ("tlh", None)]
)
def test_a_tag_implies_its_script_where_that_is_known(tag, script):
    assert language_of(tag).script == script


@pytest.mark.parametrize(
    "tag",
    [
        "xx",
        "qaa",
        "und",
        "x-pirate",
        "pirate",
        "en-x-pirate",
        "de-de-formal",
        "zh-trad",
        "zh-hant-hans",
        "en-xa",
        "en-us-gb",
        "de.foo",
    ],
)
def test_a_tag_with_an_unknown_part_is_not_guessed_at_but_may_be_a_teams_own(tag):
    assert (language_of(tag), tag_problem(tag)) == (None, None)


@pytest.mark.parametrize(
    ("name", "tag"), [("spanish", "es"), ("deutsch", "de"), ("日本語", "ja"), ("chinese (traditional)", "zh-Hant")]
)
def test_a_name_is_answered_with_its_tag(name, tag):
    assert f"Write its BCP 47 tag: {tag}," in tag_problem(name)


@given(st.text() | st.lists(st.sampled_from([*"-+.@#bxu", "zh", "sr", "rtw", "latn", "419", "yue"])).map("".join))
def test_any_text_is_refused_or_read_and_what_is_read_can_be_read_again(text):
    language = language_of(text)
    assert tag_problem(text) is None or "\n" not in tag_problem(text)
    assert language is None or language_of(language.tag) == language
