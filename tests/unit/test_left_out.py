"""Comparing two readings of a file, and what becomes of the difference."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streams.core.left_out import MAX_PLACES, Passage, excess, named, shortened, text_of, unaccounted

TEXTS = st.lists(st.text("abcé東 ,1", max_size=12), max_size=8)


def places(*texts):
    return [Passage(f"line {number}", text) for number, text in enumerate(texts, 1)]


def test_lost_text_is_blamed_on_its_own_place_though_its_words_occur_later():
    visible = places("the red box", "Open the box, and take the red key.", "Shut the box")
    assert unaccounted(visible, ["Open the box,", "and take the red key", "Shut the box"]) == [
        {"place": "line 1", "characters": 11}
    ]


def test_a_text_that_is_shown_twice_and_found_once_is_missed_once():
    assert unaccounted(places("Total", "Total"), ["Total"]) == [{"place": "line 2", "characters": 5}]


def test_a_part_of_a_passage_counts_as_that_part_also_without_spaces():
    assert unaccounted(places("私は東京に住む"), ["私はに住む"]) == [{"place": "line 1", "characters": 2}]


@given(TEXTS, st.integers(1, 9), st.randoms())
def test_order_case_and_cuts_make_no_difference(texts, size, random):
    joined = "".join(texts).upper()
    pieces = [joined[at : at + size] for at in range(0, len(joined), size)]
    random.shuffle(pieces)
    assert unaccounted(places(*texts), pieces) == []


@given(TEXTS, st.data())
def test_any_passage_with_a_letter_is_missed_if_it_is_not_found(texts, data):
    lost = data.draw(st.text("abc東", min_size=1, max_size=5))
    assert sum(each["characters"] for each in unaccounted(places(lost, *texts), texts)) >= len(lost)


def test_named_text_is_summed_by_place_and_numbers_are_not_text():
    passages = [Passage("chart 1", " Sales "), Passage("chart 2", "12"), Passage("chart 1", "Cost")]
    assert named(passages) == [{"place": "chart 1", "characters": 9}]


def test_a_block_is_read_without_its_tags():
    assert text_of('a<span id="1">b</span> &lt;c&gt;<br id="2">d') == "ab <c> d"


def test_more_than_the_share_is_refused():
    lost = [{"place": "line 3", "characters": 5}]
    assert excess(lost, 95) is None
    assert excess([], 0, 0) is None
    assert excess(lost, 94) == "5 of 99 characters cannot be translated, which is more than 5%: line 3 (5 characters)."


@pytest.mark.parametrize(
    ("lost", "translated", "max_percent", "is_refused"),
    [(12, 22, 5, False), (100, 101, 5, False), (101, 900, 5, True), (22, 22, 5, True), (1, 900, 0, True)],
)
def test_a_short_page_may_lose_a_caption_but_not_half_of_its_text(lost, translated, max_percent, is_refused):
    left_out = [{"place": "line 3", "characters": lost}]
    assert bool(excess(left_out, translated, max_percent, is_markup=True)) == is_refused
    assert excess(left_out, translated, max_percent)


def test_a_long_list_keeps_its_largest_places_and_its_total():
    short = shortened([{"place": f"line {n}", "characters": n} for n in range(1, 1001)])
    assert (len(short), sum(each["characters"] for each in short)) == (MAX_PLACES, 500_500)
    assert [each["place"] for each in short[-2:]] == ["line 1000", "951 other places"]
