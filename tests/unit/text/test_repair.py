import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streams.core.text.repair import repair

WALES = "\U0001f3f4\U000e0067\U000e0062\U000e0077\U000e006c\U000e0073\U000e007f"


def misread(text, encoding="latin-1"):
    return text.encode().decode(encoding)


@pytest.mark.parametrize(
    ("damaged", "repaired", "names"),
    [
        ("Lid \ud83d cracked", "Lid \ufffd cracked", ("lone_surrogates",)),
        ("Halves \ud83d\udd27", "Halves 🔧", ("lone_surrogates",)),
        ("Bolt\x00M6", "BoltM6", ("control_characters",)),
        ("\x00", "", ("control_characters",)),
        ("one\x0btwo\x0cthree", "one\ntwo\nthree", ("control_characters",)),
        ("箱\x81", "箱", ("control_characters",)),
        ("\ufeffDry\u200b flat", "Dry flat", ("invisible_characters",)),
        ("cafÃ© isnâ€™t open", "café isn’t open", ("mojibake",)),
        (misread("日本語のテキスト"), "日本語のテキスト", ("mojibake",)),
        (misread(misread("señor")), "señor", ("mojibake",)),
        (misread("привет", "cp1251"), "привет", ("mojibake",)),
        ("It’s a cafÃ© 箱", "It’s a café 箱", ("mojibake",)),
        ("ï»¿Ã©t\x00Ã©", "été", ("control_characters", "invisible_characters", "mojibake")),
    ],
    ids=ascii,
)
def test_damage_is_repaired_and_named(damaged, repaired, names):
    assert repair(damaged) == (repaired, names)


@pytest.mark.parametrize(
    "text",
    [
        "نامه\u200cها",
        "\U0001f469\u200d\U0001f527",
        WALES,
        "السعر\u200f 50 ريال",
        "បើក\u200bសមាសភាគ (5)\u200b បាន",
        "你好，世界！（全角）",
        "“Curly” ﬁne ½ e\u0301 Donau\u00addampf a\u2060b",
        "Nuts &amp; bolts &eacute;\r\n\ttabbed",
        "“A MAÇÃ” e a IRMÃ…",
        "Ã é uma letra",
        "»Zeit« und »Überschreibung alter Dateien«",
        "CAFÉ\u00a0! « Déjà\u00a0»",
        "Ні, дякую…",
    ],
    ids=ascii,
)
def test_sound_text_is_left_alone(text):
    assert repair(text) == (text, ())


PIECES = st.one_of(
    st.characters(exclude_categories=()),
    st.sampled_from(list("ÃÂâ€™©ï»¿í\xa0\x80\x81\x9d\x00\x0b\u200b\ufeff\ud83d\udd27 aก")),
    st.text("é’箱\u200b\ufeff\x85", max_size=3).map(misread),
)


@settings(derandomize=True, max_examples=500, deadline=None)
@given(st.lists(PIECES, max_size=12).map("".join))
def test_repair_is_idempotent_and_gives_storable_text(text):
    repaired, names = repair(text)
    assert repair(repaired) == (repaired, ())
    assert bool(names) == (repaired != text)
    assert b"\x00" not in repaired.encode()


def test_ftfy_is_not_loaded_for_text_that_cannot_need_it():
    code = "import sys, streams.core.text.repair as r; r.repair('café 箱'); print('ftfy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
