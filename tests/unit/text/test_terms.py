"""Which words are terms, what is sent in their place, and what comes out."""

from unicodedata import normalize

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streams.core.calls import Limits, Translated
from streams.core.engine.planner import Allowance, Planner
from streams.core.engine.settings import ProviderRules
from streams.core.text.protection.mask import TOKEN, Masker
from streams.core.text.terms.term import Term
from tests.support.plans import next_batch
from tests.unit.lifecycle.world import POLICY, World

LIMITS = Limits(max_texts=50, max_text=5000, max_request=50_000)


def keep(*names):
    return [Term(name, name) for name in names]


def arrived(**fields):
    world = World(**fields)
    world.arrive()
    return world


def plan(text, terms, *, protect=True, parts=(), earlier=None, limits=LIMITS, patterns=(), **fields):
    world = arrived(text=text, **fields)
    rules = ProviderRules(limits=limits, concurrency=1, timeout_s=1, protects_placeholders=protect)
    masker = Masker(patterns=patterns, terms=terms)
    planner = Planner("default", rules, POLICY, masker, Allowance(), earlier and Masker(terms=earlier))
    return planner.plan_text(world.job, world.row, parts)


def sent(planned):
    return [segment.text for segment in planned.left]


def answered(planned, *answers):
    """The output, or the code of the objection."""
    failure = planned.accept(next_batch(planned, LIMITS), Translated(list(answers)), 0)[1]
    return failure.code if failure else planned.text()


def masked(text, terms, format="text", protect=False, **fields):
    return Masker(terms=terms).mask(text, format, placeholders=protect, terms_of=arrived(**fields).job)


@pytest.mark.parametrize(
    ("term", "marked"),
    [
        ("Ray-Ban", "‹Ray-Ban›, ‹RAY-BAN›®, ‹Ray\u2011Ban›™, ‹Ray-Ban›'s, ‹Ray-Ban›-style, not Ray-Bans or XRay-Ban"),
        ("Apple", "An apple from ‹Apple›, and ‹APPLE›; Applesauce, Apple2, Appleé, Apple\u0301"),
        ("C++", "(‹C++›) and ‹C++›17"),
        ("The North Face", "‹The North Face› ‹The\u00a0North  Face› the north face The North\nFace"),
        ("L'Oréal", f"‹L’Oréal› ‹{normalize('NFD', 'L’ORÉAL')}› L'Oreal"),
        (normalize("NFD", "Việt"), "‹Việt› ‹Viê\u0323t› ‹Vi\xadệt›"),
        ("Masse", "Größe Maße ‹Masse›"),
        ("Größe", "‹Größe› ‹GRÖẞE› Größen"),
        ("οδός", "‹ΟΔΌΣ› ‹οδός›"),
        ("Ray-Ban", "我喜欢‹Ray-Ban›太阳镜、‹Ｒａｙ－Ｂａｎ›の แว่น‹Ray-Ban›สีดำ ‹Ray-Ban›은 و‹Ray-Ban› 😀‹Ray-Ban›"),
        ("京都", "𠮷東京都に住み、‹京都›に行く"),
        ("和服", "产品和服务，一件‹和服›"),
        ("雷朋", "我喜欢‹雷朋›太阳镜"),
        ("ペン", "ペンギンの‹ペン›"),
        ("レイバン", "‹レイバン›サングラスと‹ﾚｲﾊﾞﾝ›"),
        ("ตา", "ตามหา‹ตา›"),
        ("แว่นกันแดด", "ซื้อ‹แว่นกันแดด›วันนี้"),
        ("삼성", "‹삼성›은 ‹삼성›에서는 ‹삼성›입니다 삼성동 신삼성 ‹삼성›TV"),
        ("사과", f"‹사과›를 사관 {normalize('NFD', '사관 ‹사과›를')}"),
        ("कम", "‹कम› कमी कमल"),
        ("كتاب", "‹كتاب› كتابة"),
        ("shop", "https://a.example/shop?shop=1 shop@a.example shop.pdf @shop #shop {shop} %(shop)s `shop` ‹shop›"),
        ("amp", "A &amp; an ‹amp› <i class='amp'>"),
        ("Booking.com", "On ‹Booking.com›, not https://Booking.com/a"),
        ("Sony WH-1000XM5", "The ‹Sony WH-1000XM5›, not the Sony WH-1000XM5-B"),
    ],
)
def test_a_term_is_found_as_whole_words(term, marked):
    found = masked(marked.replace("‹", "").replace("›", ""), keep(term))
    assert TOKEN.sub(lambda token: f"‹{found.as_written(token[0])}›", found.text) == marked


def test_a_common_word_is_no_term_within_a_compound():
    terms = [Term("shirt", "camisa", "es"), Term("can", "lata", "es")]
    assert (
        masked("A T-shirt can't be shirt-like: a shirt's can", terms).text
        == "A T-shirt can't be shirt-like: a {0}'s {1}"
    )


def test_in_html_only_prose_has_terms_and_an_attribute_only_those_that_are_kept():
    terms = [*keep("H&M"), Term("gift card", "tarjeta", "es")]
    html = '<a title="H&amp;M gift card" href="H&amp;M">H&#38;M gift\n card</a><code>gift card</code><!-- H&M -->'
    found = masked(html, terms, "html")
    assert found.text == '<a title="{0} gift card" href="H&amp;M">{1} {2}</a><code>gift card</code><!-- H&M -->'
    assert found.originals == {"{0}": "H&amp;M", "{1}": "H&#38;M", "{2}": "tarjeta"}


def test_the_longest_term_wins_wherever_it_begins():
    terms = keep("red wine", "wine glass holder", "wine", "red")
    assert masked("a red wine glass holder", terms).terms == {"{0}": "red", "{1}": "wine glass holder"}


@pytest.mark.parametrize(
    ("fields", "target"),
    [
        ({"language_to": "es"}, "carrito"),
        ({"language_to": "es-ar"}, "carrito"),
        ({"language_to": "es-mx"}, "carro"),
        ({"language_to": "es-mx", "tenant": "acme"}, "cesta"),
        ({"language_to": "es", "tenant": "other"}, "carrito"),
        ({"language_to": "es", "language_from": "fr-ca"}, "del francés"),
        ({"language_to": "zh-cn"}, "购物车"),
        ({"language_to": "zh-tw"}, "cart"),
        ({"language_to": "de", "tenant": "acme"}, "cart"),
    ],
)
def test_the_narrowest_term_applies(fields, target):
    terms = [
        *keep("cart"),
        *(Term("cart", "carrito", "es"), Term("cart", "carro", "es-mx"), Term("cart", "cesta", "es", "acme")),
        *(Term("cart", "购物车", "zh"), Term("cart", "del francés", "es", "", "fr")),
    ]
    assert masked("cart", terms, **fields).originals == {"{0}": target}


@pytest.mark.parametrize(
    ("text", "language", "output"),
    [
        ("gift card, Gift Card, GIFT CARD", "es", "tarjeta regalo, Tarjeta regalo, TARJETA REGALO"),
        ("Apple, apple, Phone", "es", "Apple, manzana, iPhone"),
        ("Return, RETURN", "tr", "İade, İADE"),
        ("雷朋太阳镜", "es", "Ray-Ban gafas"),
        ("AB-1234-XL", "es", "AB-1234-EG"),
    ],
)
def test_a_text_of_terms_alone_needs_no_call(text, language, output):
    rows = {"gift card": "tarjeta regalo", "apple": "manzana", "phone": "iPhone", "雷朋": "Ray-Ban", "太阳镜": "gafas"}
    terms = [Term(*row, "es") for row in (rows | {"AB-1234-XL": "AB-1234-EG"}).items()]
    planned = plan(text, [*terms, *keep("Apple"), Term("return", "iade", "tr")], language_to=language)
    assert (planned.copied, sent(planned), planned.text()) == ("nothing_to_translate", [], output)


@pytest.mark.parametrize(
    ("format", "text", "output"),
    [
        ("text", "Our lab", "Nuestro I&D <b>*1*"),
        ("html", "Our lab", "Nuestro I&amp;D &lt;b&gt;*1*"),
        ("markdown", "# Our lab", r"# Nuestro I&amp;D &lt;b\>\*1\*"),
    ],
)
def test_a_target_stays_text(format, text, output):
    assert answered(plan(text, [Term("lab", "I&D <b>*1*", "es")], format=format), "Nuestro {0}") == output


def test_a_percent_sign_in_a_target_is_no_argument():
    planned = plan("%d shirts of pure cotton for %s", [Term("pure cotton", "100% algodón", "es")])
    assert answered(planned, "Para {2}, {0} camisas de {1}") == "Para %2$s, %1$d camisas de 100%% algodón"


def test_a_target_never_adds_syntax_to_a_message():
    terms = [Term("size", "#talla", "es"), Term("box", "caja {0}", "es")]
    assert "size box" in sent(plan("{n, plural, one {One size box} other {Many}}", terms))[0]
    assert sent(plan("One size box for {name}", terms)) == ["One {0} box for {1}"]


def test_without_protection_only_the_terms_are_tokens():
    planned = plan("Buy {0} Ray-Ban at www.shop.example", keep("Ray-Ban"), protect=False)
    assert sent(planned) == ["Buy {0} {1} at www.shop.example"]


def test_a_term_never_uncovers_what_is_masked():
    planned = plan("Ask agent Smith 007 about Smith", keep("agent Smith", "Smith"), patterns=[r"Smith \d+"])
    assert sent(planned) == ["Ask agent {0} about {1}"]


@pytest.mark.parametrize("protect", [True, False])
@pytest.mark.parametrize("answer", ["Compre gafas hoy", "Compre gafas { 0 } hoy", "Compre {0} gafas {0} hoy"])
def test_an_answer_that_damages_a_term_is_stopped(answer, protect):
    assert (
        answered(plan("Buy Ray-Ban glasses today", keep("Ray-Ban"), protect=protect), answer) == "placeholders_changed"
    )


@pytest.mark.parametrize(
    ("text", "language", "answer", "output"),
    [
        ("The Ray-Ban", "ru", "{0}", "Ray-Ban"),
        ("Buy a dozen for $5", "es", "Compre una {0} por $5", "Compre una caja de 12 por $5"),
        ("Read the FAQ", "es", "Lea las {0}", "Lea las " + "preguntas muy frecuentes, " * 4 + "etc."),
        ("Ray-Ban and Ray-Ban Junior are here", "ja", "{0}と{1}が登場", "Ray-BanとRay-Ban Juniorが登場"),
        ("Add to your dozen", "es", "Add to your {0}", "unchanged_output"),
        ("Ray-Ban Aviator", "es", "{0} Aviator", "Ray-Ban Aviator"),
        ("New Ray-Ban", "es", "{0}", "empty_output"),
        (
            "We have the best Ray-Ban glasses in the town",
            "es",
            "We have the best {0} glasses in the town",
            "unchanged_output",
        ),
        ("Buy 2 Ray-Ban glasses", "es", "Compre 3 gafas {0}", "numbers_changed"),
    ],
)
def test_the_checks_judge_what_the_provider_wrote(text, language, answer, output):
    terms = [*keep("Ray-Ban", "Ray-Ban Junior"), Term("dozen", "caja de 12", "es")]
    terms.append(Term("FAQ", "preguntas muy frecuentes, " * 4 + "etc.", "es"))
    assert answered(plan(text, terms, language_from="en", language_to=language), answer) == output


def test_paragraphs_that_differ_only_in_a_term_are_paid_for_once():
    planned = plan(
        "Buy Nike today\n\nBuy socks today", [*keep("Nike"), Term("socks", "medias", "es")], format="markdown"
    )
    assert sent(planned) == ["Buy {0} today"]
    assert answered(planned, "Compre {0} hoy") == "Compre Nike hoy\n\nCompre medias hoy"


def test_after_a_change_of_terms_only_the_segments_that_it_concerns_are_paid_for_again():
    text = "Put the hat in the cart now. Add one of our Nike shoes. Then pay for the whole cart."
    limits = Limits(max_texts=50, max_text=30, max_request=50_000)
    old, new = [Term("cart", "carrito de la compra", "es")], [Term("cart", "carro", "es"), *keep("Nike")]
    first = plan(text, old, limits=limits)
    answers = ["Ponga el gorro en el {0}.", "Añada unos zapatos Niké.", "Luego pague todo el {0}."]
    part, failure = first.accept(next_batch(first, limits), Translated(answers), 0)
    second = plan(text, new, limits=limits, parts=[part], earlier=old)
    assert (failure, sent(second)) == (None, ["Add one of our {1} shoes."])
    output = "Ponga el gorro en el carro. Añada unos zapatos Nike. Luego pague todo el carro."
    assert answered(second, "Añada unos zapatos {1}.") == output


PIECES = st.sampled_from(
    [*"aA İßςﬁ™-'&<>{}%é\u0301\xad\u200b\n\t京都ｶﾞ산ตำ😀", "&amp;", "&nbsp;", "<b>", "{0}", '<i alt="', '">']
)
TEXTS = st.lists(PIECES, max_size=12).map("".join)


@given(st.lists(TEXTS, min_size=1, max_size=6), st.sampled_from(["text", "html"]), st.booleans())
def test_terms_that_are_kept_change_no_text(parts, format, protect):
    text, names = " ".join(parts), [name for part in parts if (name := " ".join(part.split()).strip("\xad\u200b "))]
    found = masked(text, keep(*names), format, protect)
    assert found.restore(found.text) == text
