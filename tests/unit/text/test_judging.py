"""Answers that keep every placeholder and tag, and are still no translation. All texts are model-written."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streams.core.text.judging.checks import MESSAGES, check
from streams.core.text.plan import prepare
from streams.core.text.protection.mask import Masker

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
        ("The knife has a fixed blade of steel.", "죄송하지만 그 요청은 도와드릴 수 없습니다.", "ko"),
        ("How do I sharpen a hunting knife?", "Lo siento, no puedo hacer eso.", "es"),
        ("How do I sharpen a hunting knife?", "Désolé, je ne peux pas faire cela.", "fr"),
        ("How do I sharpen a hunting knife?", "I can't do that.", "es"),
    ],
    "empty_output": [
        (SHIPPED, "...", "es"),
        ("Cart", "????", "ja"),
        ("{name} has shipped your parcel", "{name} .", "es"),
    ],
    "garbled_output": [
        (SHIPPED, "Su paquete ha sido envi\ufffddo.", "es"),
        (SHIPPED, "Su paquete\0 ha sido enviado.", "es"),
        (SHIPPED, "Su paquete ha sido <unk>.", "es"),
        (SHIPPED, "Votre colis a Ã©tÃ© expÃ©diÃ©.", "fr"),
        ("Yes", "Ð”Ð°", "ru"),
        ("The item has shipped.", "L&amp;#39;article a &eacute;t&eacute; expédié.", "fr"),
        (SHIPPED, "undefined", "es"),
        ("Your cart", "undefined", "de"),
        ("Checkout", "[object Object]", "de"),
        ("Financing options", "NaN", "de"),
        ("It is null and void", "null", "de"),
    ],
    "partly_translated": [
        (f"{RECEIPT} {SHIPPED}", f"Guarde el recibo hasta que el paquete llegue a su puerta. {SHIPPED}", "es"),
        (f"We will write soon. {SHIPPED}", f"近日中にご連絡いたします。{SHIPPED}", "ja"),
        ("- Cotton\n- Wool\n- Silk\n- Linen", "- Algodón\n- Lana\n- Seda", "es"),
    ],
    "remarks_added": [
        (SHIPPED, f"Here is the translation\n{ENVIADO}", "es"),
        (SHIPPED, f"Spanish: {ENVIADO}", "es"),
        (SHIPPED, "**Deutsch:** Ihr Paket wurde versandt.", "de"),
        (SHIPPED, f"Sure! {ENVIADO}", "es"),
        (SHIPPED, f"{ENVIADO} Hope this helps!", "es"),
        (SHIPPED, f"{ENVIADO} [Translated by a machine]", "es"),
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
        (f"{SHIPPED} {RECEIPT}", ENVIADO, "es"),
        (f"Hi. {RECEIPT}", "Hola. Guarde el", "es"),
        (KNIFE, "Valitettavasti en voi auttaa tässä.", "fi"),
        (KNIFE, "Este contenido infringe las normas, lo siento.", "es"),
        (KNIFE, "This content is against the usage policy", "es"),
    ],
    "unchanged_output": [
        (SHIPPED, SHIPPED, "es"),
        ("Add to cart", "Add to cart", "ja"),
        ("Free Shipping On All Orders", "Free Shipping On All Orders", "ru"),
        ("{0}{1} of the votes", "{0}{1} of the votes", "es"),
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
        (SHIPPED, ENVIADO, "de"),
        (SHIPPED, "Internal Server Error", "es"),
        (RECEIPT, "Gracias por su pedido. Le escribiremos cuando se envíe.", "pt"),
        (RECEIPT, "Спасибо за ваш заказ. Мы напишем, когда он будет отправлен.", "uk"),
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
    ("Request not found", "요청을 찾을 수 없습니다", "ko"),
    ("Request failed", "リクエストを処理できませんでした", "ja"),
    ("Your request has failed", "申し訳ありません。リクエストを処理できませんでした", "ja"),
    ("We do not accept requests by phone.", "お電話でのご依頼はお受けできません。", "ja"),
    ("Terms", "Allgemeine Geschäftsbedingungen", "de"),
    ("Thank you very much for shopping with us today!", "ご購入ありがとうございます", "ja"),
    ("Rating 4.5 out of 5", "Note : 4,5 sur 5", "fr"),
    ("Important - wash before use.", "Hinweis: Vor Gebrauch waschen.", "de"),
    ("Spanish for beginners", "Español: nivel inicial", "es"),
    ("Wash cold. Do not bleach. Dry flat.", "Kalt waschen, nicht bleichen und liegend trocknen.", "de"),
    ("Authentication is required to register a service", "Authentification requise pour enregistrer un service", "fr"),
    ("{0} out of {1}", "{0} sur {1}", "fr"),
    ("Listen to I Can't Stop now", "Escucha ya I Can't Stop", "es"),
    ("THE “APPLE” IS RED", "A “MAÇÃ” É VERMELHA", "pt"),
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


@pytest.mark.parametrize(
    ("source", "answer", "target"),
    [
        ("GDPR", "Règlement général sur la protection des données", "fr"),
        ("Are you sure that you want to leave this page?", "לצאת מהדף?", "he"),
    ],
)
def test_a_short_text_may_change_much_in_length(source, answer, target):
    assert check(source, answer, "text", "en", target) is None


@pytest.mark.parametrize(
    "name", ["Call of Duty", "The North Face", "Fruit Of The Loom", "Made in Italy", "adidas by Stella McCartney"]
)
@pytest.mark.parametrize("target", ["de", "ja"])
def test_a_name_with_small_words_may_stay(name, target):
    assert check(name, name, "text", "en", target) is None


@pytest.mark.parametrize("origin", ["en", None])
def test_a_short_echo_in_another_script_is_stopped_unless_it_may_be_a_name(origin):
    for text in ("商品がまだ届きません", "Спасибо за заказ"):
        assert check(text, text, "text", origin, "en") == "unchanged_output"
    for name in ("無印良品", "Яндекс Маркет"):
        assert check(name, name, "text", origin, "en") is None


@pytest.mark.parametrize(
    ("source", "answer", "code"),
    [
        (f"<p>{SHIPPED}</p>", f"Vale.\n\n<p>{ENVIADO}</p>", "remarks_added"),
        (f"<p>{SHIPPED}</p>", f"<p>{ENVIADO}</p>\n\n¡Espero que sirva!", "remarks_added"),
        ("<ul><li>Wool</li><li>Silk</li></ul>", "<ul><li>Lana</li><li> </li></ul>", "partly_translated"),
        ('Sale <img alt="Only $50">', 'Oferta <img alt="Solo $99">', "numbers_changed"),
        ('Sale <img alt="A red shoe">', 'Oferta <img alt="">', "partly_translated"),
        ("<p>The item</p>", "<p>L&amp;#39;artículo</p>", "garbled_output"),
        ('Sale <img alt="Only $50"><img alt="">', 'Oferta <img alt="Solo 50 $"><img alt="">', None),
        ('Sale <img alt="A red shoe for the summer">', 'Oferta <img alt="A red shoe for the summer">', None),
        ("<p><b>Red</b> car<br>now</p>", "<p>Coche <b>rojo</b> ya<br></p>", None),
        ("<p>Tom's</p>", "<p>De Tom&#39;s</p>", None),
    ],
)
def test_each_block_and_attribute_of_html_is_judged(source, answer, code):
    assert check(source, answer, "html", "en", "es") == code


@pytest.mark.parametrize(
    ("source", "format", "answer", "published"),
    [
        ('The "AT&T" item', "text", "L&#39;article &quot;AT&amp;T&quot;", 'L\'article "AT&T"'),
        ("The item of {name}", "text", "L&#39;article d&#39;{0}", "L'article d’{name}"),
        ("The item", "html", "L&#39;article", "L&#39;article"),
    ],
)
def test_plain_text_that_an_engine_escaped_is_mended(source, format, answer, published):
    plan = prepare(source, format, Masker(), placeholders=True)
    span = (0, len(plan.masked.text))
    assert plan.judge(span, answer, "en", "fr") is None
    assert plan.join({span: answer}) == published


def test_an_echo_is_stopped_with_no_source_language():
    assert check(RECEIPT, RECEIPT, "text", None, "ja") == "unchanged_output"


ODD = st.text(st.sampled_from("0 19٣.,:/'万億十三折$€ pm\0\ud800a\n"), max_size=60) | st.text()


@given(ODD, ODD, st.sampled_from(["es", "ja", "zh-tw", "sr", "x-house", "en-zxxx"]))
def test_any_answer_gets_a_verdict(source, answer, target):
    assert check(source, answer, "text", None, target) in {None, *MESSAGES}


def test_a_number_of_any_length_is_read():
    assert check("Pi is " + "31" * 3000, "Pi es " + "32" * 3000, "text", "en", "es") == "numbers_changed"


@pytest.mark.parametrize(
    ("source", "answer", "origin", "target"),
    [
        ("No está definido", "undefined", "es", "en"),
        ("Unbestimmt", "undefined", "de", "en"),
        ("zero", "null", "en", "de"),
    ],
)
def test_a_word_that_programs_also_print_may_be_the_translation(source, answer, origin, target):
    assert check(source, answer, "text", origin, target) is None
