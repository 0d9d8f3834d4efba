"""Whether an answer says the same thing over and over, where its source does not."""

import regex

from streams.core.text.judging.lengths import weight
from streams.core.text.scripts import UNSPACED

_MIN_TIMES = 4
_MIN_LOOP = 24  # in all, as `weight` counts
_MIN_SENTENCE = 20  # twice is a loop for a phrase of this length
_KEY_UNITS = 2

# A word, or one character of a script that is written without spaces.
_UNIT = regex.compile(UNSPACED + r"|\p{L}[\p{L}\p{M}]*+|\d++")
_DRAWN_OUT = regex.compile(r"(\p{L}{1,3})\1{3}")  # hahahaha, noooo


def loops(source: str, answer: str) -> bool:
    words = answer.split()
    # Most answers repeat hardly a word.
    if len(set(words)) + 2 >= len(words) and len(answer) < 12 * len(words):
        return False
    times = _most_repeats(answer, strict=True)
    if times < 2:
        return False
    if times < 4 * _MIN_TIMES and _DRAWN_OUT.search(source):
        return False
    in_source = _most_repeats(source, strict=False)
    return times >= 2 * in_source and (times >= _MIN_TIMES or weight(answer) > 1.5 * weight(source))


def _most_repeats(text: str, *, strict: bool) -> int:
    """How often a phrase comes in a row. With `strict`, only what is long or frequent enough for a loop counts."""
    units = _UNIT.findall(text.lower())
    last_seen: dict[tuple[str, ...], int] = {}
    most, period, run = 1, 0, 0
    for at, unit in enumerate(units):
        key = tuple(units[at : at + _KEY_UNITS])
        if period and unit == units[at - period]:
            run += 1
        else:
            period, run = at - last_seen.get(key, at), 1
            if at and unit == units[at - 1]:
                period = 1
        last_seen[key] = at
        if period and run % period == 0 and (times := run // period + 1) > most:
            size = weight("".join(units[at + 1 - period : at + 1])) + 1
            if not strict or size >= _MIN_SENTENCE or (times >= _MIN_TIMES and times * size >= _MIN_LOOP):
                most = times
    return most
