"""A page's title and description are translated, and its settings still read as they did."""

import tomllib

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from streams.core.formats.markdown import Markdown
from tests.unit.text.test_markdown_jobs import translated


def settings(page):
    return tomllib.loads(page.split("+++\n")[1]) if page.startswith("+") else yaml.safe_load(page.split("---\n")[1])


@pytest.mark.parametrize(
    "value",
    [
        "Red shoes  # a comment",
        '"Red: \\"shoes\\""',
        "'Ana''s shoes'",
        "Red\n  shoes",
        "\n  Red shoes",
        ">-\n  Red\n  shoes\n\n  in stock",
        "|-\n  Red\n  shoes",
    ],
)
def test_each_spelling_of_a_value(value):
    source = f"\n---\ndescription: {value}\nslug: red-shoes\n---\n"
    assert settings(translated(source)) == {"description": settings(source)["description"].upper(), "slug": "red-shoes"}
    assert Markdown(source).left_out() == []


def test_only_what_a_reader_sees_is_translated():
    source = (
        "---\ntitle: Use `ls` on {{ site.name }}\nparent: Shop\nmenu:\n- title: Top\n  parent: Main\nlead: true\n---\n"
    )
    assert settings(translated(source)) == {
        "title": "USE `ls` ON {{ site.name }}",
        "parent": "SHOP",
        "menu": [{"title": "TOP", "parent": "Main"}],
        "lead": True,
    }


@pytest.mark.parametrize("source", ["---\ntitle: Shoes\nid: 1\n---\n", '+++\ntitle = "Shoes"\nid = 1\n+++\n'])
@given(st.lists(st.sampled_from([*"a:#\"'\\-[é\x85\x7f\n 1", "No", "---", "id: 2"]), min_size=1).map("".join))
def test_no_answer_changes_another_setting(source, answer):
    result = settings(translated(source, lambda _: f"{answer}".strip() or "No"))
    assert (result["title"].split(), result["id"], len(result)) == (answer.split() or ["No"], 1, 2)
