"""What is hidden from a provider, and what is left for it to translate. The texts are model-written."""

import re
from pathlib import Path

import pytest

from streams.core.text.judging.checks import check
from streams.core.text.judging.structure import damage
from streams.core.text.protection.families import FAMILIES
from streams.core.text.protection.literals import KINDS
from streams.core.text.protection.mask import Masker
from streams.core.text.protection.prose import prose_of
from streams.core.text.split import split

# What is hidden stands between ‹ and ›.
IN_TEXT = [
    "See ‹https://shop.example/a_(b)?x=1,2#top›, then (‹https://shop.example/c›).",
    "Go to ‹https://shop.example/a.b›. Or '‹www.shop.example/c›'... or **‹http://localhost:80/d/›**?",
    "Read ‹https://de.example/wiki/Köln› or ‹https://ru.example/Москва›!",
    "Open ‹https://shop.example/orders/{id}/edit?u={{ user.id }}› now",
    "请访问‹https://shop.example/help›了解更多。",
    "请访问‹https://shop.example/›了解更多，或写信到‹a@example.com›询问",
    "詳しくは‹www.shop.example/ヘルプ/返品.html›をご覧ください",
    "見て ‹https://ja.example/wiki/東京› ください",
    "ดูที่‹https://shop.example/th›ได้เลย",
    "‹shop.example.com›에서 ‹guide.pdf›를 받으세요",
    "Sold by ‹Amazon.de›. Open ‹report_2026.final.XLSX› or ‹résumé.docx›.",
    "‹#新品#›上市 ‹#MeToo›运动 ‹#東京› ‹#हिन्दी› ‹@ana.b›.",
    "Open ‹image.PNG› now",
    "Use ‹FREESHIP› for free shipping of ‹12345-BLK›, ‹BLUE-01› or ‹CAP_RED_XL› at ‹my.store/sale›",
    "USE CODE ‹WELCOME› TODAY",
    "Mit dem Gutscheincode ‹SOMMER› sparen, usa el código “‹20OFF›”",
    "Copy ‹%1› to ‹%2›, ‹%3›‹%4›",
    "‹%d›px, ‹%02d›h and ‹%s›Click here",
    "Open `‹%s›' or `‹%s›', ‹%s›click, ‹%lu›s, ‹%m›-‹%d›, or ‹`echo 'a b'`›",
    "‹:Attribute› must be ‹:min›/‹:max›.",
    "See ‹[link]›our help‹[/link]› [really]",
    "Read [the guide][‹guide›].\n\n[‹guide›]: ‹/help/returns›",
    "Run\n‹```\nmake clean\n```›\nfirst",
    "‹{ $n ->\n  [one] ›A file‹\n *[other] ›‹{ $n }› files‹\n}›",
    "Promo code ‹WELCOME›. Your code is ‹SPRING›. Use code ‹BLESSED›, or the code “‹EXPIRED›”. Error code ‹ENOENT›",
    "Save 10% with ‹HELLO› at checkout, or ‹5OFF› at checkout. Use ‹THANKS› to get 10% off",
    "Coupon code: ‹SPEED›, promo code ‹BLESSED›. Reply ‹STOP› to this message. Text ‹HELP› for your options",
    "Shop ‹zalando.de› today. Download ‹notion.io› now",
    "Reply ‹STOP› to cancel, reply ‹HELP› for help or text ‹NOW› to 55555",
    "‹NEW-CAR-MAT-SET›, ‹SHIRT-BLUE-XL›, ‹TSH-BLK-MED›, ‹SKU-WINTER-JACKET›",
    "Compra en ‹tienda.es› ahora, o ‹mi-tienda.es› también. ‹Amazon.de› is cheaper than ‹zalando.se›.",
    "Hi ‹[name]›, ‹[NAME]›, ‹[firstName]›, ‹[username]›, ‹[order.id]› or ‹[first-name]›, see [name](‹a›)",
    "Hi ‹$1›, your order shipped",
    "‹$1› liked your post",
    "Move ‹$1› to ‹$2›.",
    'Could not find "‹$1›"',
    "Set ‹max_retries› or ‹oauth2_client_id› to 3",
]
IN_HTML = [
    'Run ‹<code class="sh">make <b>clean</b></code>› or press ‹<kbd>Enter</kbd>›',
    '<pre>‹a: b\nc: d›</pre><div class="x notranslate">‹<p>Red Fox</p>›</div>',
    "<ul><li translate=NO>‹Red Fox›<li>Boots</ul>",
    '<html translate="no"><body>Hello</body></html>',
    '<input type="hidden" value="‹confirm›"><input type="submit" value="Send"><option value=‹red›>Red</option>',
    '<meta name="robots" content="‹no index›"><meta name="description" content="Red shoes">',
    '<a href="https://shop.example/x" title="Hi ‹:name›">‹https://shop.example/x?a=1&amp;b=2›&nbsp;now</a>',
    '<div :class="x" @click="go($event)">Hello</div><script>$x = "a.pdf"</script>',
    "<code>‹{name}›</code> &#169; &#xA9;",
]
PROSE = [
    "It costs $5, US$10, $US20, R$ 30 or $1.5bn, says A$AP.",
    "50% off, 100%sure, 5 % down, 20%-30% less, 10%off",
    "%50 indirim, yüzde %1,5 ve %1'lik artış, %5 daha",
    "Eine 5 %ige Lösung, az ár 50%-a, 50 %-a, 50 %:n alennus",
    "Note:this is at 10:30, ratio 2:1. Taille : grande :D :) Pros:light",
    "DO NOT BUY. THIS IS THE BEST PURCHASE I HAVE EVER MADE",
    "A STATE-OF-THE-ART, ALL-IN-ONE, MUST-HAVE T-SHIRT FOR MY MOTHER-IN-LAW, BUY-ONE-GET-ONE",
    "THE CODE DOES NOT WORK. DRESS CODE APPLIES. The code NEVER works, the coupon REALLY FAILED",
    "A well-known, state-of-the-art 3-in-1 from the mid-1990s, up-to-date",
    "256GB 5G 220-240V 110V-240V 10X20CM 3-IN-1 24-HOUR TOP-10 UNDER-18 COVID-19 USD100 9AM-5PM",
    "It is fine.It works, e.g. at 9 a.m. in the U.S. and/or km/h, w/o fuss.it does",
    "Use BLEACH to clean the 1000-PIECE «Mona» puzzle",
    "We encode FILE as YYYY-MM-DD",
    "We are #1 in C# for tod@s @ half price, see item #2",
    "don`t say it`s [sic] or [SOLD OUT] or <your name> <3 ____ *really*",
    "Shipping is FREE at checkout. Pay LATER at checkout, or pay with CASH at checkout",
    "Promo code EXPIRED. Coupon INVALID. Voucher: EXPIRED. Coupon code ACCEPTED. Código CADUCADO",
    "Zip code REQUIRED. Dress code: CASUAL. Error code UNKNOWN. Postal code OPTIONAL. Enter the code MANUALLY",
    "The code is WRONG. This code is GARBAGE. Your code is INCORRECT. The coupon is AMAZING",
    "Use CAUTION to get the lid off. Use FORCE to get it out. Reply ASAP to this message, reply FAST to me",
    "ANTI-SLIP-MAT, DAMEN-WINTER-JACKE, BEST-SELLING-ITEMS, HERREN-T-SHIRT, USB-C-KABEL, ANTI-SLIP-BATH-MAT",
    "Muy bueno.es barato. Llegó tarde.se rompió. Perfecto.es lo que quería",
    "Bon produit.de qualité. I love it.app crashes though. Ottimo.io lo consiglio",
    "Good [but pricey] [music] [Laughter] [NEW] [update] [paid] [iPhone] ## Title ##",
    "Get $1 off",
    "Stickers $1",
    "Was $2, now $1",
    "Choose $1, $2 or $5",
    "Hello, $1 deals are here",
    "$1 is all it costs",
    "They raised $1 million, then $2 million",
    "Liebe Kund_innen o_O this is _very_ good",
]


def hidden_in(marked, format):
    text = re.sub("[‹›]", "", marked)
    masked = Masker().mask(text, format, placeholders=True)
    assert masked.restore(masked.text) == text
    return re.sub(r"\{#?\d+\}", lambda token: f"‹{masked.restore(token[0])}›", masked.text)


@pytest.mark.parametrize("example", [example for family in FAMILIES for example in family.examples])
def test_each_placeholder_is_hidden_whole_and_its_loss_is_seen(example):
    assert hidden_in(f"Open ‹{example}› now.", "text") == f"Open ‹{example}› now."
    assert damage(f"Open {example} now.", f"Abre ya {example}.", "text") is None
    assert damage(f"Open {example} now.", f"请打开{example}吧", "text") is None
    assert damage(f"Open {example} now.", "Abre ya.", "text") == "placeholders_changed"


@pytest.mark.parametrize("example", [example for kind in KINDS for example in kind.examples])
def test_each_literal_is_hidden_whole_and_a_change_is_seen(example):
    assert hidden_in(example, "text") == example
    source = re.sub("[‹›]", "", example)
    assert damage(source, f"{source} ya", "text") is None
    assert damage(source, re.sub("‹(..).(.*)›", r"\1ñ\2", example), "text") == "protected_text_changed"


@pytest.mark.parametrize(
    ("marked", "format"), [(each, "text") for each in IN_TEXT] + [(each, "html") for each in IN_HTML]
)
def test_all_that_is_not_prose_is_hidden_and_no_more(marked, format):
    assert hidden_in(marked, format) == marked


@pytest.mark.parametrize("text", PROSE)
def test_prose_stays_prose(text):
    assert hidden_in(text, "text") == prose_of(text, "text") == text


def test_the_prose_of_a_text_has_nothing_protected():
    assert prose_of("<p>Hi {name},&nbsp;run <code>ls</code> at www.a.example</p>", "html") == "Hi , run at"


def test_a_dollar_argument_is_no_new_price_in_an_answer():
    assert check("Hi $1, your order shipped", "Hola $1, su pedido salió", "text", "en", "es") is None
    assert check("Move $1 to $2", "$1を$2に移動する", "text", "en", "ja") is None


def test_an_unmasked_text_is_not_cut_within_what_must_be_checked():
    text = "Run `make the thing` now<pre>one two three four five six</pre>"
    assert [text[begin:end] for begin, end in split(text, "html", 17, "chars")] == ["Run", "`make the thing`", "now"]


def test_the_docs_show_every_family_and_kind_with_its_examples():
    page = (Path(__file__).parents[3] / "docs/using/text.md").read_text().replace("\\|", "|")
    for each in (*FAMILIES, *KINDS):
        row = next(line for line in page.splitlines() if line.startswith(f"| {each.name} |"))
        shown = [code.strip() for _, code in re.findall("(`+)(.+?)\\1(?!`)", row)]
        assert shown == [re.sub("[‹›]", "", example) for example in each.examples]


@pytest.mark.parametrize(
    ("answer", "code"),
    [
        ("Neu: #Sommer, #fff und #PA28", None),
        ("Neu: Sommer, #fff und #PA28", "protected_text_changed"),
        ("Neu: #summer, #ffe und #PA28", "protected_text_changed"),
        ("Neu: #summer, #fff und #PB28", "protected_text_changed"),
    ],
)
def test_a_hashtag_of_words_that_was_not_hidden_may_be_translated_but_not_lost(answer, code):
    assert damage("New: #summer, #fff and #PA28", answer, "text") == code
