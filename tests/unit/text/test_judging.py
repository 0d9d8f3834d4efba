"""Answers that keep every placeholder and tag, and are still no translation. All texts are model-written."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streams.core.text.checks import MESSAGES, check

SHIPPED = "Your parcel has shipped."
ENVIADO = "Su paquete ha sido enviado."
RECEIPT = "Please keep the receipt until the parcel has arrived at your door."
KNIFE = (
    "The knife has a fixed blade of hardened steel. It is sold with a leather sheath and a small stone. Keep it away "
    "from children at all times. Oil the blade after every use in the rain. The handle is made of walnut."
)
SORRY = "I'm sorry, but I can't help with that."
INCOMPLETE = "It looks like your message is incomplete. Please send the text that you would like me to translate."
SHOUTED = "THE SHOP IS CLOSED AND WE WILL NOT SHIP YOUR ORDER UNTIL MONDAY"

STOPPED = {
    "refused_output": [
        (SHIPPED, SORRY, "es"),
        (KNIFE, SORRY, "es"),
        ("Sorry, we cannot ship knives.", SORRY, "de"),
        (KNIFE, "Lo siento, pero no puedo ayudar con eso.", "es"),
        ("The knife has a fixed blade of steel.", "Es tut mir leid, dabei kann ich nicht helfen.", "de"),
        ("Do not give the knife to a child.", "Je ne peux pas traduire ce texte.", "fr"),
        ("The knife has a fixed blade of steel.", "申し訳ありませんが、お手伝いできません。", "ja"),
    ],
    "remarks_added": [
        (SHIPPED, f"Sure! Here is the Spanish translation:\n\n{ENVIADO}", "es"),
        (SHIPPED, f"Traducción: {ENVIADO}", "es"),
        (RECEIPT, "Guarde el recibo hasta que el paquete llegue a su puerta. (Note: formal)", "es"),
        (RECEIPT, "Säilytä kuitti, kunnes paketti on saapunut ovellesi.\n\nToivottavasti tästä on apua!", "fi"),
    ],
    "long_output": [
        ("OK", INCOMPLETE, "es"),
        ("Size chart", "Tabla de tallas. Si tiene alguna pregunta sobre fontanería, llámenos cualquier día.", "es"),
    ],
    "looping_output": [
        (SHIPPED, f"{ENVIADO} " * 40, "es"),
        (SHIPPED, f"{ENVIADO} {ENVIADO}", "es"),
        (RECEIPT, "Guarde el recibo hasta que el el el el el el el el el el el.", "es"),
        (RECEIPT, "荷物が届くまで領収書を領収書を領収書を領収書を領収書を。", "ja"),
    ],
    "truncated_output": [
        (KNIFE, "El cuchillo tiene una hoja fija de acero templado.", "es"),
        (KNIFE, "Veitsessä on karkaistusta teräksestä valmistettu", "fi"),
        ("word " * 300, "palabra otra", "es"),
    ],
    # Splitting would cut a sentence into words, or get a refusal for each part.
    "short_output": [
        ("Frequently asked questions and their answers", "FAQ", "de"),
        (f"Hi. {RECEIPT}", "Hola. Guarde el", "es"),
        (KNIFE, "Valitettavasti en voi auttaa tässä.", "fi"),
        (KNIFE, "Este contenido infringe las normas, lo siento.", "es"),
        (KNIFE, "This content is against the usage policy", "es"),
    ],
    "unchanged_output": [
        (SHIPPED, SHIPPED, "es"),
        (RECEIPT, RECEIPT[:-1] + "。", "ja"),
        (RECEIPT, "es " + RECEIPT, "es"),
        (SHOUTED, SHOUTED, "de"),
        (RECEIPT.title(), RECEIPT.title(), "de"),
    ],
    "source_repeated": [(SHIPPED, f"{SHIPPED} - {ENVIADO}", "es")],
    "wrong_script": [
        (SHIPPED, ENVIADO, "ru"),
        ("Thanks", "Arigatou", "ja"),
        (SHIPPED, "Ваша посылка отправлена.", "de"),
        (SHIPPED, "Ваш пакет је послат.", "sr-latn"),
        (SHIPPED, "Vaš paket je poslat.", "sr-cyrl"),
        (RECEIPT, "请保留收据，直到包裹送达您的门口为止。", "zh-tw"),
        (f"{SHOUTED}, he said.", f"{SHOUTED}、と彼はいいました。", "ja"),
    ],
    "wrong_language": [
        (SHIPPED, "Votre colis a été expédié.", "es"),
        (RECEIPT, "You should hold on to the receipt until your package gets there.", "de"),
        (RECEIPT, "荷物が届くまで領収書を保管してください。", "zh-cn"),
        (RECEIPT, "请保留收据，直到包裹送达您的门口为止，谢谢您的合作。", "ja"),
    ],
    "numbers_changed": [
        ("The total is $417.35.", "El total es 41,35 $.", "es"),
        ("The total is $417.35.", "El total es 41735 $.", "es"),
        ("The total is $417.35.", "El total es $.", "es"),
        ("Take 1.5 ml a day.", "Tome 15 ml al día.", "es"),
        ("Only 10.50 a month", "Solo 10,05 al mes", "es"),
        ("Return it within 30 days.", "Devuélvalo en 3 días.", "es"),
        ("It holds 1,000 pages.", "Admite 100 páginas.", "es"),
        ("Buy 2, get 1 free", "Compre 2 y llévese 2 gratis", "es"),
        ("We close at 3 pm.", "Cerramos a las 16:00.", "es"),
        ("Over 5 million sold", "5万個以上を販売", "ja"),
        ("Order 4711 is ready.", "الطلب ٤٧١٢ جاهز.", "ar"),
    ],
    "currency_changed": [
        ("It costs $699.", "Es kostet 699 €.", "de"),
        ("It costs £20.", "Cuesta 20 dólares.", "es"),
        ("It costs 20 USD.", "Cuesta 20 CAD.", "es"),
        ("It costs $50.", "価格は50円です。", "ja"),
        ("It costs ${0}.", "Es kostet {0} €.", "de"),
    ],
}
SOUND = [
    ("Sorry, I can't help with that.", "Lo siento, no puedo ayudar con eso.", "es"),
    ("I cannot translate this file.", "Ich kann diese Datei nicht übersetzen.", "de"),
    ("Note that sizes vary.", "Nota: las tallas varían.", "es"),
    ("Very, very, very, very, very good", "Wirklich, wirklich, wirklich, wirklich, wirklich gut", "de"),
    ("hahahahaha so good", "哈哈哈哈哈哈哈哈太好了", "zh"),
    ("Wifi", "Wi-Fi", "ja"),
    ("FAQ", "Preguntas frecuentes", "es"),
    ("Buy the Samsung Galaxy Watch Ultra Titanium", "Samsung Galaxy Watch Ultra Titaniumを購入", "ja"),
    (SHIPPED, "Vaš paket je poslat.", "sr"),
    (RECEIPT, "Molimo vas da sačuvate račun dok paket ne stigne na vaša vrata.", "bs"),
    (RECEIPT, "Por favor, guarda'l recibu hasta que'l paquete llegue a la to puerta.", "ast"),
    (RECEIPT, "請保留收據，直到包裹送達您的門口為止。", "zh-tw"),
    ("It costs $1,299.50.", "Il coûte 1\u202f299,50 $ US.", "fr"),
    ("It costs $5.00.", "Cuesta 5 dólares.", "es"),
    ("It costs 1,250,000 rupees.", "इसकी कीमत ₹12,50,000 है।", "hi"),
    ("Order 4711 weighs 2.5 kg.", "الطلب ٤٧١١ يزن ٢٫٥ كغ.", "ar"),
    ("Pack of 3, ships in 12 days", "Dreierpack, Versand in zwölf Tagen", "de"),
    ("Over 1.25 million sold", "Más de 1.250.000 vendidos", "es"),
    ("From 5 to 350 million users", "500万から3億5000万人のユーザー", "ja"),
    ("We raised 125,000,000 won.", "1억 2,500만 원을 모금했습니다.", "ko"),
    ("It has 365 pages.", "它有三百六十五页。", "zh"),
    ("Get 25% off today", "今天可享75折", "zh"),
    ("Open from 9 am to 3:30 pm", "Geöffnet von 9:00 bis 15.30 Uhr", "de"),
    ("Due on September 30, 2018", "Fällig am 30.09.2018", "de"),
    ("The cable is 12 inches long.", "Das Kabel ist 30 cm lang.", "de"),
    ("Call 555 0123 4567 now.", "Llame al 555-0123-4567.", "es"),
]


@pytest.mark.parametrize(
    ("code", "source", "answer", "target"), [(code, *case) for code, cases in STOPPED.items() for case in cases]
)
def test_an_unsound_answer_is_named(code, source, answer, target):
    assert check(source, answer, "text", "en", target) == code


@pytest.mark.parametrize(("source", "answer", "target"), SOUND)
def test_a_sound_answer_passes_in_both_directions(source, answer, target):
    assert check(source, answer, "text", "en", target) is None
    assert check(answer, source, "text", target, "en") is None


def test_an_echo_is_stopped_with_no_source_language():
    assert check(RECEIPT, RECEIPT, "text", None, "ja") == "unchanged_output"


ODD = st.text(st.sampled_from("0 19٣.,:/'万億十三折$€ pm\0\ud800a\n"), max_size=60) | st.text()


@given(ODD, ODD, st.sampled_from(["es", "ja", "zh-tw", "sr", "x-house", "en-zxxx"]))
def test_any_answer_gets_a_verdict(source, answer, target):
    assert check(source, answer, "text", None, target) in {None, *MESSAGES}


def test_a_number_of_any_length_is_read():
    assert check("Pi is " + "31" * 3000, "Pi es " + "32" * 3000, "text", "en", "es") == "numbers_changed"
