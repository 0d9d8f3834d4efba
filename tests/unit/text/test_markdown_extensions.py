"""Markdown beyond CommonMark: all of its prose is translated, and nothing else. The texts are model-written."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from mdit_py_plugins.admon import admon_plugin
from mdit_py_plugins.deflist import deflist_plugin
from mdit_py_plugins.footnote import footnote_plugin

from streams.core.formats.markdown import Markdown
from tests.unit.text.test_markdown_jobs import translated

RENDERER = MarkdownIt().enable("table").use(admon_plugin).use(deflist_plugin).use(footnote_plugin)

# What is translated stands between ‹ and ›.
CASES = {
    "admonition": (
        '‹Read this first.›\n\n!!! warning "‹Back up first›"\n\n    ‹This step deletes all your data.›\n\n'
        '=== "‹Linux›"\n\n    ‹Run the installer as root.›\n\n:::tip ‹Save your work›\n\n‹Do it often.›\n\n:::\n'
    ),
    "nested admonitions": (
        '- ‹Step›\n\n    ???+ note "‹note›"\n        ‹One›\n\n\n        ===! "‹Tab›"\n\n            ‹Two›\n\n'
        "                make all\n\n!!! info inline end\n\t‹Three›\n\n!!! tip ‹Plain title›\n\n‹Out›\n\n    make\n"
    ),
    "containers": (
        ":::note[‹A *b* c›]\n‹One›\n:::\n\n::: {.callout-tip}\n- ‹Two›\n:::\n\n::: shop.cart\n\n"
        ":::{note} ‹Three›\n:::\n\n:::{image} cat\n:::\n"
    ),
    "exclamations": "‹!!! Great product›\n\n‹**Wow**!!! so good›\n\n‹??? what is this›\n\n‹::: New in the shop :::›\n",
    "footnote-paragraphs": "‹A claim.›[^a]\n\n[^a]: ‹The first paragraph.›\n\n    ‹The second paragraph.›\n",
    "prices": "‹It costs $10 a month, or about CA$ 14.›\n\n‹From $5 or R$ 25, rated $$ for lunch and $$ at night›\n",
    "opening-rule": "---\n‹Welcome to the course.›\n\n‹Bring a laptop.›\n\n---\n‹Second slide.›\n",
    "opening rule and a label": "---\n‹Note: come early.›\n\n‹Bring a laptop.›\n\n---\n",
    "front matter": "---\n# note\ntitle: ‹Shoes›\n\ndate created: today\ntags:\n- red\nrun: |\n  a b\n---\n‹Boots›\n",
    "template-code": "‹Run this.›\n\n{% highlight python %}\ndef greet():\n    print(name)\n{% endhighlight %}\n",
    "more template code": (
        "‹Run›\n{{< highlight go >}}\na := b\n\n# c\n{{< /highlight >}}\n"
        "‹or› {% highlight sh %}ls{% endhighlight %}\n\n{% highlight sh %}\n\n‹Never closed›\n"
    ),
    "details-pre": "<details><summary>‹Log›</summary>\n<pre>\nerror one\n\nerror two\n</pre>\n</details>\n\n‹After›\n",
    "kept elements": (
        '<div translate="no">\n\nAcme\n\n<div>\n\nCloud\n\n</div>\n\nPro\n\n</div>\n\n‹After›\n\n'
        "> <div><pre>\n> a\n>\n> b\n> </pre></div>\n\n<div><pre>\n\n‹Never closed›\n"
    ),
    "line-syntax": '‹Broker›\n: ‹A server that keeps messages.›\n\n??? tip "‹More›"\n\n‹Some text.›\n{: .warning }\n',
    "more line syntax": (
        "[TOC]\n\n‹One›\n:   ‹Two›\n\n    ‹Three›\n\n*[Pin]: ‹A secret number›\n\n"
        "## ‹Title› {: #top .wide }\n\n‹See [this›](a){: .btn } ‹or *that*›{.red} ‹now›\n"
    ),
    "escaped-math": "‹The area is› \\(a_1 + b^2\\) ‹in total.›\n",
    "more math": "‹So›\n\\[\nx = \\sin y\n\\]\n‹and› $rate$\n\n\\begin{align}\na &= b \\\\\n\n- c\n\\end{align}\n",
    "inline-html": (
        '‹Keep› <span translate="no">Acme Cloud</span> ‹and see› <img src="a.png" alt="‹Our logo›"> '
        '‹or› [‹help›](a.md "‹Opens the help›").\n'
    ),
    "templates in HTML": "<h1>‹Hi› {% if a > b %}‹you›</h1>\n{{< /example >}}\n",
    "a tag on two lines": '<img src="a.png"\n     alt="‹A cup›">\n',
    "a definition's title": '‹See [this›][a]\n\n[a]: /b "‹Opens it›"\n[c]: {{ site.url }}/d\n',
    "blocks": (
        "/// note | ‹A title›\n    type: warning\n\n‹One›\n///\n\n//// html | div.result\n‹Two›\n////\n\n"
        "(top)=\n\n--8<--\nlinks.md\n--8<--\n\n> [!tip] ‹Mind›\n> ‹Three›\n"
    ),
    "terms": "‹One›\n‹Uno›\n: ‹First›\n‹Two›\n: ‹Second›\n",
    "lettered items": "a. ‹One›\n    ```\n    make\n    ```\nb. ‹Two›\n",
    "unknown line syntax": "@@@ ‹1›\n‹One›\n@@@\n",
    "names": "‹Press› ++ctrl+del++ ‹at› www.example.com/a_b, ‹ask› ana@example.com ‹or› [[Front Page]] :tada:\n",
    "labels that the site defines": "‹See [the class›][shop.Cart], [shop.Cart][] ‹and› {ref}`top` ‹now›\n",
    "options": '![‹A cup›](a.png){ width="300" }\n\n[‹Buy›](a){target=_blank}\n',
    "spaces in code": "‹Type› ` #!js a ` ‹now›\n",
    "a formula with blank lines": "$$\na\n\n- bc\n$$\n\n‹After›\n",
    "tags on their own lines": (
        '{% if a_b * c_d %}\n‹One›\n{% endif %}\n\n{{< note kind="a\\_b" >}}\n‹Two›\n{{< /note >}}\n\n'
        '{{< figure\n  src="a.png"\n  - b\n>}}\n\n‹See [this›]({{< relref\n"a/b" >}}) ‹now›\n'
    ),
    "code in a shortcode": '{{< code-toggle file="a" >}}\n[menu]\n\nname = "home"\n{{< /code-toggle >}}\n\n‹After›\n',
    "MDX": (
        "import Tabs from '@theme/Tabs';\nimport {A, B} from './a';\n\nexport const red = () => (\n  <b>c</b>\n);\n\n"
        '<Tabs values={[{value: 1}]} onClick={() => go()}>\n  <TabItem value="a" label="‹Apple›">\n'
        "    ‹It is **sweet**›\n\n    - ‹And [red›](a)\n\n  </TabItem>\n</Tabs>\n\n{/* hidden */}\n\n"
        "‹import duty is due›\n\n    make all\n"
    ),
    "Markdown in HTML": '<figure markdown="span">\n![‹A cup›](cup.png)\n</figure>\n',
    "HTML after a blank line": "<ul>\n\n    <li>\n        <p>‹One›</p>\n    </li>\n\n</ul>\n\n    <p>code</p>\n",
    "directives": (
        "````{note} ‹Title›\n:class: wide\n‹One›\n\n```{tip}\n‹Two›\n```\n\n```sh\nmake\n```\n````\n\n"
        "```{code-block} sh\nmake all\n```\n\n:::{note}\n:class: wide\n‹Three›\n:::\n"
    ),
    "an admonition of a site's own": "!!! recipe ‹Green soup›\n\n    ‹One›\n",
    "a filter in a table": "| ‹Cost› | ‹Note› |\n|-|-|\n| {{ price | money }} ‹each› | ‹One› |\n",
    "JSON front matter": '{\n  "title": "‹Shoes›",\n  "layout": "page"\n}\n\n‹From $6, or 5$ each›\n',
    "VitePress": (
        "<<< @/snippets/cart.js{2}\n\n<<< ./cart.js#top\n\n‹<<< Back to the top›\n\n"
        '<button :class="$style.big" @click="count++">‹Add one›</button> ‹or› <Cart #top v-on:x.once="a > b" />\n'
    ),
    "a home page of VitePress": (
        "---\nhero:\n  text: ‹Shoes for all›\n  style:\n    text: center\nfeatures:\n  - details: ‹Made by hand›\n---\n"
    ),
    "an expression of MDX": "‹Since› {new Date().getFullYear()} ‹we sold› {items.map(size).join(', ')} ‹pairs›\n",
    "comments": (
        "[//]: # (Ask the lawyer first)\n[comment]: <> (Not for the public)\n\n‹One›\n^\n"
        "{::comment}\nNot shown\n\nat all\n{:/comment}\n\n‹Two› {::comment}hidden{:/} ‹three›\n"
    ),
    "tabs and versions of Sphinx": (
        "```{versionadded} 2.1\n‹It can be shared.›\n```\n\n````{tab} ‹Desktop›\n‹Run this›\n```sh\nmake\n```\n````\n\n"
        "```{shop-cli}\n$ shop install the new theme\n```\n"
    ),
    "strings that a template does not show": (
        '{% if plan == "Pro Plus" or tags contains "New In" %}‹One›{% endif %}\n\n'
        '{{ if eq .Type "Blog Post" }}‹Two›{{ end }} {{ a | replace: "Old Name", b }}\n\n'
        '{{</* figure title="An example" */>}}\n'
    ),
    "elements of JSX": (
        "<img src={require('./a.png').default} alt=\"‹A cup›\" />\n\n"
        "<span style={{color: 'red', top: 1}}>‹Red›</span> ‹now›\n\n"
        '<CodeBlock language="js">\n{`function go() {\n\n  return <b>it</b>;\n}`}\n</CodeBlock>\n'
    ),
    "a tab of code": '{{< tab lang="sh" >}}\nbrew install it\n{{< /tab >}}\n{{< tab >}}\n‹One›\n{{< /tab >}}\n',
    "a tooltip with no address": '‹See [this›][a]\n\n[a]: # "‹Opens it›"\n',
    "titles alone": '[![](a.png "‹A cup›")](b "‹Buy›") <abbr title="‹Number›">1</abbr>\n',
}


def unchanged(source):
    """Written again from its blocks, which a job whose answers equal its sources would skip."""
    parsed = Markdown(source)
    return parsed.render({block: block for block in parsed.blocks})


def rendered(text):
    return "".join(RENDERER.render(text).replace("&gt;", ">").split())


@pytest.mark.parametrize("marked", CASES.values(), ids=CASES)
def test_all_prose_is_translated_and_all_else_is_kept(marked):
    source = re.sub("[‹›]", "", marked)
    assert translated(source) == re.sub("‹(.*?)›", lambda prose: prose[1].upper(), marked)
    assert rendered(unchanged(source)) == rendered(source)
    assert Markdown(source).left_out() == []


@pytest.mark.parametrize("source", ["\\\nOne", "One\n    </Tab>", "Type \\{\\{ a }} or &lt;b&gt;"])
def test_what_was_text_stays_text(source):
    assert rendered(unchanged(source)) == rendered(source)


def test_escaped_brackets_around_words_are_prose():
    assert translated(r"A lid \(sold apart\) \[sic\]") == "A LID (SOLD APART) [SIC]"


def test_the_attributes_of_a_link_move_with_it():
    assert Markdown("See [this](a){: .btn } now").blocks == ['See <span id="1">this</span> now']


@pytest.mark.parametrize(
    "answer", ["!!! note", '=== "a"', ":::tip", ": a", "{: .a }", "# a", "[TOC]", "/// a", "{% a %}"]
)
@pytest.mark.parametrize("source", ["Zero\n\nOne", "One\n: Zero"])
def test_an_answer_does_not_become_the_syntax_of_an_extension(source, answer):
    result = translated(source, lambda block: answer if block == "One" else block)
    assert result.replace("\\", "") == source.replace("One", answer)
    assert Markdown(result).shape == Markdown(source).shape


def test_an_answer_cannot_end_a_title_or_an_attribute():
    result = translated('[1](a "Cup") <img alt="Cup">', lambda _: 'a")\n\n&lt;b&gt; &amp;lt;')
    assert RENDERER.render(result).count('="a&quot;) &lt;b&gt; &amp;lt;"') == 2


PIECES = ["a", " ", "\n", "\n\n", "    ", "\t", "> ", "- ", ": ", "[^a]: ", '!!! tip "a"', '=== "a"', ":::tip a"]
PIECES += ["{: .a }", "<div><pre>", "</pre>", "{% comment %}", "{% endcomment %}", "\\[", "\\]", "*", '[a](b "c")']


@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join))
def test_any_mixture_can_be_read(source):
    assert all(Markdown(source).blocks)
