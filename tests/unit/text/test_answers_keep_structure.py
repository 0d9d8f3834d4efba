"""From a text to its outcome, given what a provider does to what it is sent. The cases are model-written."""

import html
from html.parser import HTMLParser

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streams.core.calls import Failure, Limits
from streams.core.text.judging.structure import damage
from streams.core.text.plan import prepare
from streams.core.text.protection.mask import Masker

PLACEHOLDERS, TAGS, PROTECTED = "placeholders_changed", "tags_changed", "protected_text_changed"
FILES = "{n, plural, one {# file} other {# files}}"
GUIDE = "See [the guide](https://shop.example/help/returns)."
FLUENT = "{ $n ->\n  [one] A file\n *[other] Many files\n}"


def outcome(text, reply, format="text", *, protect=True, size=1000):
    """The output, or the code of the objection. `reply` is the answer, pairs to replace, or a function."""
    prepared = prepare(text, format, Masker(), placeholders=protect)
    done = {}
    for begin, end in prepared.left(Limits(max_texts=1, max_text=size, max_request=size), 0, ()):
        answer = prepared.masked.text[begin:end]
        if isinstance(reply, dict):
            for old, new in reply.items():
                answer = answer.replace(old, new)
        else:
            answer = reply(answer) if callable(reply) else reply
        if failure := prepared.judge((begin, end), answer, None, "und"):
            return failure.code
        done[begin, end] = answer
    return prepared.join(done)


# The text, its format, the provider's changes, the output when it is protected, and the objection when it is not.
TRANSLATED_IF_SEEN = [
    ("%1$d%% of the votes", "text", {"%% of": "% of", "of the": "de los"}, "%1$d%% de los votes", PLACEHOLDERS),
    ("Read %zu bytes", "text", {"%zu": "% zu", "Read": "Leídos"}, "Leídos %zu bytes", PLACEHOLDERS),
    ("Read %lld bytes", "text", {"%lld": "% lld", "Read": "Leídos"}, "Leídos %lld bytes", PLACEHOLDERS),
    ("Copy %1 to %2", "text", {"Copy": "Copiar", " to %2": "", " to ": " a "}, "Copiar %1 a %2", PLACEHOLDERS),
    ("Hello :name", "text", {"Hello": "Hola", "name": "nombre"}, "Hola :name", PLACEHOLDERS),
    ("Hi { -brand-name }", "text", {"Hi": "Hola", "brand-name": "marca"}, "Hola { -brand-name }", PLACEHOLDERS),
    ("Hi { $user-name }", "text", {"Hi": "Hola", "user-name": "usuario"}, "Hola { $user-name }", PLACEHOLDERS),
    ("Hi { $name }", "text", {"Hi": "Hola", "name": "nombre"}, "Hola { $name }", PLACEHOLDERS),
    (FLUENT, "text", {"file": "archivo", "one": "uno"}, FLUENT.replace("file", "archivo"), PLACEHOLDERS),
    ("Read <0>this</0>", "text", {"<0>this</0>": "esto", "Read": "Lea"}, "Lea <0>this</0>", PLACEHOLDERS),
    (GUIDE, "text", {"See": "Vea", "help/": "ayuda/"}, GUIDE.replace("See", "Vea"), PROTECTED),
    ("Use code WELCOME", "text", {"Use code": "Usa", "WELCOME": "BIENVENIDO"}, "Usa WELCOME", PROTECTED),
    ('A <i translate="no">Fox</i>', "html", {"A ": "Un ", "Fox": "Zorro"}, 'Un <i translate="no">Fox</i>', PROTECTED),
    ("Run <code>make</code>", "html", {"Run": "Usa", "make": "hacer"}, "Usa <code>make</code>", PROTECTED),
    ('<input value="go"> Send', "html", {"go": "ir", "Send": "Enviar"}, '<input value="go"> Enviar', TAGS),
]


@pytest.mark.parametrize(("text", "format", "changes", "output", "objection"), TRANSLATED_IF_SEEN)
def test_what_a_provider_would_change_is_hidden_or_else_checked(text, format, changes, output, objection):
    assert outcome(text, changes, format) == output
    assert outcome(text, changes, format, protect=False) == objection


@pytest.mark.parametrize(
    ("text", "reply", "expected"),
    [
        ("%d files in %s", "{1} に {0} 個のファイル", "%2$s に %1$d 個のファイル"),
        ("%d files in %s", "{0} archivos en {1}", "%d archivos en %s"),
        ("%.1f%% of %-5s", "{2} の {0}{1}", "%2$-5s の %1$.1f%%"),
        ("%1$d files in %2$s", "{1} に {0} 個", "%2$s に %1$d 個"),
        ("On %b %d, %Y", "El {1} {0} {2}", "El %d %b %Y"),
        ("Move {} to {:.2f}", "{1} へ {0} を移動", PLACEHOLDERS),
        ("%d files in %v", "{1} に {0} 個", PLACEHOLDERS),
        ("%s sent %d to %s", "{0} は {0} に {1} 個", PLACEHOLDERS),
        ("%d files at https://a.example/%s", "{1} に {0} 個", PLACEHOLDERS),
        ("%d percent of it", "{0} % de ello", PLACEHOLDERS),
        ("Read <0>the terms</0>", "Lea {1}los términos{0}", PLACEHOLDERS),
        ("Hello $name", "Hei {0}lle", PLACEHOLDERS),
        ("See www.a.example/b now", "Katso {0}-sivu", PROTECTED),
        ("See www.a.example/b now", "请看{0}页面", "请看www.a.example/b页面"),
        ("See our page", "Vea https://a.example", PROTECTED),
        (GUIDE, {"See [the guide]": "Vea [la guía] "}, GUIDE.replace("See [the guide", "Vea [la guía")),
        (GUIDE, "请看[指南]（{0}）。", "请看[指南](https://shop.example/help/returns)。"),
        (GUIDE, "Vea la guía ({0}).", PROTECTED),
        ("![A shoe](a.png)", "¡[Un zapato]({0})", PROTECTED),
        (f"{FILES} from {{author}}", {" from ": " d'"}, f"{FILES} d’{{author}}"),
        ("A note from {author}", "Une note d'{0}", "Une note d’{author}"),
        ("A note from %s", "Une note d'{0}", "Une note d'%s"),
        ('Delete "{name}"', "Verwijder '{0}'", "Verwijder ‘{name}’"),
        ("See {name} now", "Zie '{0} nu", "Zie ‘{name} nu"),
        ("It''s {name}", "C'est {0}", "C’est {name}"),
        ('{n, plural, one {Delete "{name}"} other {Delete all}}', {'"': "'"}, PLACEHOLDERS),
        (FILES, {"files": "un po'"}, FILES.replace("files", "un po’")),
        (FILES, {"files": "de #1"}, FILES.replace("files", "de '#'1")),
        (f"{FILES} at number 1", {"number ": "#"}, f"{FILES} at #1"),
        (FILES, {"files": "archivos}"}, PLACEHOLDERS),
    ],
)
def test_tokens_that_all_come_back_must_still_make_sense(text, reply, expected):
    assert outcome(text, reply) == expected


def test_arguments_are_not_numbered_with_protection_off():
    assert outcome("%d files in %@", "%@ に %d 個のファイル", protect=False) == PLACEHOLDERS


def test_an_answer_may_number_the_arguments_itself_if_it_has_them_all_and_right():
    assert damage("%d files in %s", "%2$s に %1$d 個", "text") is None
    assert damage("%d files in %s", "%1$s に %2$d 個", "text") == PLACEHOLDERS
    assert damage("%d files in %s", "%2$s に %d 個", "text") == PLACEHOLDERS
    assert outcome("First %s. Then %d.", {"%d": "%1$d"}, protect=False, size=10) == PLACEHOLDERS


def test_arguments_are_numbered_across_segments():
    text = "First %s is here. Then %d files in %@."
    assert outcome(text, {"{1} files in {2}": "{2} has {1}"}, size=25) == "First %1$s is here. Then %3$@ has %2$d."


def test_a_segment_from_within_a_plural_is_held_to_its_syntax():
    text = "{n, plural, other {You have # files. The best is number one. Delete {name} now.}}"
    assert outcome(text, {"number one": "#1"}, size=25) == PLACEHOLDERS
    assert outcome(text, {"Delete ": "Wis '"}, size=25) == PLACEHOLDERS
    assert outcome(text, {"Delete": "Wis"}, size=25) == text.replace("Delete", "Wis")


@pytest.mark.parametrize("protect", [True, False])
@pytest.mark.parametrize("format", ["text", "html"])
@pytest.mark.parametrize(
    "text",
    [
        "<p>Nice &lt;img src=x onerror=alert(1) </p>",
        "Nice &lt;script&gt;alert(1)&lt;/script&gt; <b>shoes</b>",
        "Nice &#60;!-- shoes &lt; 2 kg",
    ],
)
def test_what_a_provider_unescapes_is_escaped_again(text, format, protect):
    assert outcome(text, html.unescape, format, protect=protect) == text.replace("&#60;", "&lt;")


@pytest.mark.parametrize(
    ("source", "output", "format"),
    [
        ("Nice shoes", "Bonitos <img src=x onerror=alert(1) ", "html"),
        ("Nice shoes", "Bonitos <img src=x onerror=alert(1) ", "text"),
        ("Nice shoes", "Bonitos <svg/onload=alert(1)>", "text"),
        ("Nice shoes", "Bonitos <script x>", "text"),
        ("Nice shoes", "Bonitos<br>zapatos", "text"),
        ("Nice shoes", "Bonitos <", "html"),
        ("a <b and c", "a <b onclick=go() c", "html"),
        ('<a href="/a">Hi</a>', '<a href="javascript:go()" href="/a">Hola</a>', "html"),
        ('<a title="a">Hi</a>', '<a title="" onclick="go()">Hola</a>', "html"),
        ('<a title="a">Hi</a>', '<a title=\u00a0"a onclick=go() ">Hola</a>', "html"),
        ('<a title="a">{0}</a>', '<a title="{0}">a</a>', "html"),
        ('<noscript><a title="a">Hi</a></noscript>', '<noscript><a title="</noscript>">Hola</a></noscript>', "html"),
    ],
)
def test_no_answer_has_markup_that_its_source_had_not(source, output, format):
    assert damage(source, output, format) == TAGS


def test_hidden_text_is_not_restored_into_a_tag():
    text = '<a title="Hi">Run</a> `" onclick="go()`'
    assert outcome(text, '<a title="{0}">Usa</a> esto', "html") == TAGS
    assert outcome("Open a.png now", "Abre <{0} ya", "html") == TAGS
    assert outcome("""<input value='a" onclick="go()'> Send""", '<input value="{0}"> Enviar', "html") == TAGS


def markup_of(text):
    found, parser = [], HTMLParser()
    parser.handle_starttag = lambda name, attributes: found.append((name, sorted(key for key, _ in attributes)))
    parser.feed(f"<div>{text}</div><p title=\"a\" id='b'>")
    return sorted(found)


PIECES = [
    *["<b>", "</b>", "&lt;", "&gt;", "&quot;", "img", "a.png", "onerror=go()", "/", "!--", "{x}", "`", "=", "word"],
    " ",
    '<i title="',
    '">',
]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=10).map("".join), st.booleans())
def test_a_provider_that_unescapes_never_adds_an_element_or_attribute(body, protect):
    text = f"Nice {body}"
    output = outcome(text, html.unescape, "html", protect=protect)
    if output.startswith("Nice") and text.count("<i ") == text.count('">') <= 1 and text.find("<i ") <= text.find('">'):
        assert markup_of(output) == markup_of(text)


@pytest.mark.parametrize("key", ["patterns", "deny"])
def test_a_pattern_that_runs_out_of_time_stops_the_text_and_is_named(key):
    masker = Masker(**{key: ["secret", "(a|aa)+$"]})
    failure = prepare("a" * 60 + "!", "text", masker, placeholders=True)
    assert isinstance(failure, Failure)
    assert (failure.failure_class, failure.code) == ("review", "pattern_timeout")
    assert f"masking.{key}[1]" in failure.message
    assert not isinstance(prepare("Hello", "text", masker, placeholders=True), Failure)
