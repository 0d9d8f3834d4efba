import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streams.core.text.judging.checks import check
from streams.core.text.protection.mask import Masker
from streams.core.text.split import split

EVERYTHING = Masker(["email", "phone", "card"], [r"ORD-\d+"])
FILES = "{n, plural, =0 {none} one {# file} other {# files in {dir}}}"


@pytest.mark.parametrize(
    ("kind", "secret"),
    [
        ("email", "o'brien+shop@mail.example.co.uk"),
        ("email", "josé@bücher.example"),
        ("phone", "+1 (555) 010-4477"),
        ("phone", "(020) 7946 0958"),
        ("phone", "06.12.34.56.78"),
        ("phone", "٠٥٠١٢٣٤٥٦٧"),
        ("card", "4111 1111 1111 1111"),
        ("card", "3782-822463-10005"),
        ("card", "4111111111111111"),
        ("card", "2026 4111 1111 1111 1111 123"),
    ],
)
@pytest.mark.parametrize("sentence", ["Use {}.", "请用{}付款"])
def test_each_kind_is_hidden_whole_and_restored(kind, secret, sentence):
    masked = Masker([kind]).mask(sentence.format(secret), "text", placeholders=False)
    assert masked.text == sentence.format("{0}")
    assert masked.restore("Usa {0} ya") == f"Usa {secret} ya"
    assert secret not in repr(masked)


def test_ordinary_numbers_and_kinds_not_asked_for_stay():
    text = "On 2026-03-01 or 1.3.2026 a shop sold 1,299,000 for 12.50 each"
    assert EVERYTHING.mask(text, "text", placeholders=True).text == text
    text = "4111 1111 1111 1112 a@example.com {count}"
    assert Masker(["card"]).mask(text, "text", placeholders=False).text == text


def test_html_hides_secrets_in_attributes_and_behind_entities():
    text = '&lt;<a href="mailto:a@example.com">a&#64;example.com</a> 555&nbsp;010&nbsp;4477&#33; ORD-7'
    masked = EVERYTHING.mask(text, "html", placeholders=False)
    assert masked.text == '&lt;<a href="mailto:{0}">{1}</a> {2}&#33; {3}'
    assert masked.restore(masked.text) == text


def test_a_pattern_that_runs_into_a_tag_takes_all_of_it():
    masked = Masker(patterns=[r"key=\S+"]).mask('Use key=7<img alt="a cat"> now', "html", placeholders=False)
    assert masked.text == "Use {0} now"


@pytest.mark.parametrize(
    "placeholder",
    ["{count}", "%(city)s", "{{ user.name }}", "${total}", "%{n}", "%1$s", "%.2f", "%@", "{p:.2f}", "{d, date, short}"],
)
def test_placeholders_are_protected_when_asked(placeholder):
    assert Masker().mask(f"Ship {placeholder} now", "text", placeholders=True).text == "Ship {0} now"


def test_tokens_avoid_the_texts_own_and_may_come_back_in_any_order():
    masked = Masker().mask("{0} ships {count} to %(city)s, {2}", "text", placeholders=True)
    assert masked.text == "{0} ships {1} to {3}, {2}"
    assert masked.restore("{3} {2} {1} {0}") == "%(city)s {2} {count} {0}"


def test_an_icu_message_has_its_branches_translated_and_its_frame_kept():
    masked = Masker().mask(FILES, "text", placeholders=True)
    assert masked.text == "{#0}none{#1}{2} file{#3}{2} files in {4}{#5}"
    answer = "{#0}ninguno{#1}{2} archivo{#3}en {4}, {2} archivos{#5}"
    assert check(masked.text, answer, "text", "en", "es") is None
    assert masked.restore(answer) == "{n, plural, =0 {ninguno} one {# archivo} other {en {dir}, # archivos}}"
    shuffled = "{#0}ninguno{#3}{2} archivo{#1}en {4}, {2} archivos{#5}"
    assert check(masked.text, shuffled, "text", "en", "es") == "placeholders_changed"


def test_the_deny_list_ignores_case_and_sees_through_entities():
    masker = Masker(deny=[r"\btop secret\b", "straße"])
    assert all(map(masker.denied, ["This is TOP Secret.", "top&#32;secret", "STRASSE"]))
    assert not masker.denied("laptop secretary")
    assert not Masker().denied("top secret")


@pytest.mark.parametrize(
    ("setting", "named"), [({"kinds": ["iban"]}, "iban"), ({"patterns": ["(x"]}, r"\(x"), ({"deny": ["y*"]}, r"y\*")]
)
def test_a_bad_setting_is_named(setting, named):
    with pytest.raises(ValueError, match=named):
        Masker(**setting)


PIECES = ["{", "}", "0", "1", "#", "$", "%", " ", "{0}", "{#1}", "{n}", "%s", "<b>", "</b>", "&#123;", "word ", FILES]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(
    st.lists(st.sampled_from([*PIECES, " a@example.com ", "ORD-77"]), max_size=20).map("".join),
    st.sampled_from(["text", "html"]),
)
def test_an_echo_of_each_span_restores_the_text_and_no_secret_is_sent(text, format):
    masked = EVERYTHING.mask(text, format, placeholders=True)
    assert "example" not in masked.text
    assert "ORD" not in masked.text
    restored, position = "", 0
    for begin, end in split(masked.text, format, 40, "chars"):
        restored += masked.restore(masked.text[position:begin]) + masked.restore(masked.text[begin:end])
        position = end
    assert restored + masked.restore(masked.text[position:]) == text
