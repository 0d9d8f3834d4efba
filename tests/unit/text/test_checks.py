import pytest

from streams.core.text.judging.checks import check

SHIP = "Ship {count} crates to %(city)s"
LONG = "Wash the jacket in cold water and dry it flat, away from direct sunlight and radiators."
SPANISH = "Lava la chaqueta en agua fría y sécala en plano, lejos de la luz solar directa y los radiadores."
CHINESE = "请用冷水清洗夹克并平铺晾干，远离阳光直射和暖气。"
FILES = "{n, plural, one {file} other {# files}}"
LINK = '<a href="/g?x=1&amp;y=2" title="Guide">Read</a> it<br/>'

SOUND = [
    (SHIP, "A %(city)s envía {count} cajas", "text", "es"),
    (FILES, "{n,plural,one{archivo} other{# archivos}}", "text", "es"),
    (LONG, SPANISH, "text", "es"),
    (LONG, CHINESE, "text", "zh-cn"),
    (LONG * 9, CHINESE * 9, "text", "zh"),
    (LONG, "ซักเสื้อแจ็คเก็ตในน้ำเย็นและตากราบให้ห่างจากแดด", "text", "th"),
    (LONG, LONG, "text", "en-gb"),
    ("the", "", "text", "ru"),
    ("Thank you very much indeed", "Gracias", "text", "es"),
    ("50% off, 100%sure, 5 % down", "50 % de descuento, 100 % seguro, 5% menos", "text", "es"),
    ("if a < b and c > d type <your name>", "si a <b y c> d escribe <tu nombre>", "text", "es"),
    ("Nuts & bolts aren't < 5 mm", "Tuercas & pernos de 'no' < 5 mm", "text", "es"),
    ("Write &amp; here", "Write &amp; here", "text", "es"),
    (LINK, "<A title='Guía' href='/g?x=1&#38;y=2'>Léela</A><br>", "html", "es"),
    ("<b>red</b> <i>car</i>", "<i>coche</i> <b>rojo</b>", "html", "es"),
]
SUSPECT = [
    ("Dry flat.", "", "text", "empty_output"),
    ("Hi", " \n", "text", "empty_output"),
    ("42", "", "text", "empty_output"),
    ("<p>Dry flat.</p>", "<p>&nbsp;</p>", "html", "empty_output"),
    (LONG, "Lava.", "text", "short_output"),
    (LONG, SPANISH[:48], "text", "short_output"),
    (f"{LONG} " * 3, SPANISH[:48], "text", "truncated_output"),
    (f"{LONG} " * 8, f"{SPANISH} " * 4, "text", "truncated_output"),
    (CHINESE * 3, "Lava la chaqueta en agua fría y sécala en plano, lejos de la luz", "text", "truncated_output"),
    (f"<p>{LONG} {LONG} {LONG} <b>{{0}}</b></p>", "<p>Lava la", "html", "truncated_output"),
    (SHIP, "Envía {cuenta} cajas a %(city)s", "text", "placeholders_changed"),
    (SHIP, "Envía {count} cajas a", "text", "placeholders_changed"),
    ("Call {0}", "Llama {0} {0}", "text", "placeholders_changed"),
    ("Call {0}", "Llama { 0 }", "text", "placeholders_changed"),
    ("Call me", "Llama {0}", "text", "placeholders_changed"),
    (FILES, "{n, plural, uno {archivo} otro {# archivos}}", "text", "placeholders_changed"),
    (LINK, "Léela<br/>", "html", "tags_changed"),
    (LINK, LINK.replace("/g", "/guia"), "html", "tags_changed"),
    ("<b>red</b>", "</b>rojo<b>", "html", "tags_changed"),
    ("Hi<script>go('home')</script>", "Hola<script>go('casa')</script>", "html", "tags_changed"),
    ("A <strong>red</strong> car", "Un <fuerte>rojo</fuerte> coche", "text", "tags_changed"),
    ("Dry flat.", "<html><body>Please sign in</body></html>", "text", "tags_changed"),
    (LONG, LONG + "\n", "text", "unchanged_output"),
    (CHINESE, CHINESE, "text", "unchanged_output"),
    (f"<p>{LONG}</p>", f"<p> {LONG}</p>", "html", "unchanged_output"),
]


@pytest.mark.parametrize(("source", "output", "format", "target"), SOUND)
def test_a_sound_answer_passes(source, output, format, target):
    assert check(source, output, format, "en", target) is None


@pytest.mark.parametrize(("source", "output", "format", "verdict"), SUSPECT)
def test_a_damaged_answer_is_named(source, output, format, verdict):
    assert check(source, output, format, "en", "es") == verdict


@pytest.mark.parametrize(
    ("text", "format", "source", "target"),
    [
        (SPANISH, "text", None, "es"),
        (SPANISH, "text", "en", "es-mx"),
        (LONG, "text", "und", "x-house"),
        ("Hotel", "text", "en", "es"),
        ("你好", "text", "zh-tw", "zh-cn"),
        ("Samsung Galaxy Watch Ultra Titanium Silver Bluetooth", "text", "en", "de"),
        ("Apple iPhone 15 Pro Max 256GB Natural Titanium", "text", "en", "ja"),
        (LONG, "text", "no", "nb"),
        ("https://example.com/a/very/long/path/with/many/words?and=more&of=them", "text", "en", "es"),
        ("1,299.00 4711-0815 " * 9, "text", "en", "es"),
        ("SKU-1 SKU-2 {0} {1} a@example.com x_y " * 9, "text", "en", "es"),
        (f'<p translate="no">{LONG}</p><code>{LONG}</code>', "html", "en", "es"),
    ],
)
def test_an_unchanged_answer_passes_where_no_change_was_due(text, format, source, target):
    assert check(text, text, format, source, target) is None
