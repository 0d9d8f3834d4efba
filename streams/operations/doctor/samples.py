"""What `doctor` has a provider translate. A whole sentence, since one word may rightly come back unchanged."""

from streams.core.languages import language_of
from streams.core.text.judging import remarks

# All say about the same. Model-written, each in the usual script of its language, and Chinese in the simplified one.
_SENTENCES = {
    "ar": "سيصل طلبك صباح الغد، وسنرسل إليك رسالة عندما يغادر المتجر.",
    "ca": "La teva comanda arribarà demà al matí i t'enviarem un missatge.",
    "cs": "Vaše objednávka dorazí zítra ráno a my vám pošleme zprávu.",
    "da": "Din ordre ankommer i morgen tidlig, og vi sender dig en besked.",
    "de": "Ihre Bestellung kommt morgen früh an, und wir senden Ihnen eine Nachricht.",
    "el": "Η παραγγελία σας θα φτάσει αύριο το πρωί και θα σας στείλουμε μήνυμα.",
    "en": "Your order will arrive tomorrow morning, and we will send you a message.",
    "es": "Su pedido llegará mañana por la tarde y le enviaremos un mensaje.",
    "fi": "Tilauksesi saapuu huomenna aamulla, ja lähetämme sinulle viestin.",
    "fr": "Votre commande arrivera demain matin et nous vous enverrons un message.",
    "he": "ההזמנה שלך תגיע מחר בבוקר, ואנחנו נשלח לך הודעה כשהיא תצא מהחנות.",
    "hi": "आपका सामान कल सुबह पहुँच जाएगा और हम आपको संदेश भेज देंगे।",
    "hu": "A rendelése holnap reggel érkezik meg, és üzenetet küldünk Önnek.",
    "id": "Pesanan Anda akan tiba besok pagi, dan kami akan mengirimi Anda pesan.",
    "it": "Il tuo ordine arriverà domani mattina e ti invieremo un messaggio.",
    "ja": "ご注文の商品は明日の朝に届く予定です。発送しましたらお知らせします。",
    "ko": "주문하신 상품은 내일 아침에 도착하며, 저희가 메시지를 보내 드리겠습니다.",
    "nb": "Bestillingen din kommer i morgen tidlig, og vi sender deg en melding.",
    "nl": "Uw bestelling komt morgenochtend aan en wij sturen u een bericht.",
    "pl": "Twoje zamówienie dotrze jutro rano, a my wyślemy Ci wiadomość.",
    "pt": "O seu pedido vai chegar amanhã de manhã e nós enviaremos uma mensagem.",
    "ro": "Comanda dumneavoastră va sosi mâine dimineață și vă vom trimite un mesaj.",
    "ru": "Ваш заказ прибудет завтра утром, и мы отправим вам сообщение.",
    "sv": "Din beställning kommer i morgon bitti, och vi skickar ett meddelande till dig.",
    "th": "สินค้าที่คุณสั่งจะมาถึงพรุ่งนี้เช้า และเราจะส่งข้อความแจ้งให้คุณทราบ",
    "tr": "Siparişiniz yarın sabah size ulaşacak ve size bir mesaj göndereceğiz.",
    "uk": "Ваше замовлення прибуде завтра вранці, і ми надішлемо вам повідомлення.",
    "vi": "Đơn hàng của bạn sẽ đến vào sáng mai và chúng tôi sẽ gửi tin nhắn cho bạn.",
    "zh": "您的订单将于明天上午送达，我们会在发货后给您发送消息。",
}


def code_of(tag: str) -> str:
    return language.code if (language := language_of(tag)) else tag


def other_than(tag: str) -> str:
    """A common language to pair with this one."""
    return "es" if code_of(tag) == "en" else "en"


def sample(language_from: str, language_to: str) -> tuple[str, str]:
    """A sentence and its language, which is another than `language_from` if there is none in that."""
    code = code_of(language_from)
    if code not in _SENTENCES:
        code = other_than(language_to)
    return _SENTENCES[code], code


def is_refusal(answer: str, language_to: str) -> bool:
    """Judged against the English sample: in some source languages, the checks cannot rule out an apology."""
    return remarks.is_refusal(_SENTENCES["en"], answer, language_of("en"), language_of(language_to))
