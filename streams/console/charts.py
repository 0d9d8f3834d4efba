"""Series as shapes for the templates to draw, in per cent of a chart's size."""

import math
from typing import NamedTuple

from streams.ledger.queries.overview import Series
from streams.ledger.tallies import RECOVERY_CLASSES

_RANKED = 7
_RECOVERY_NAMES = ("up to 1 s", "1–10 s", "10–60 s", "1–10 min", "10–60 min", "1–6 h", "6–24 h", "over a day")


class Block(NamedTuple):
    key: str
    value: float
    top: float
    height: float


class Columns(NamedTuple):
    stacks: list[tuple[int, list[Block]]]  # each with its start
    totals: dict[str, float]
    ceiling: float
    step_ms: int


class Bar(NamedTuple):
    name: str
    value: int
    width: float


def columns(series: Series, keys: list[str] | None = None) -> Columns:
    values = {key: series.values.get(key, [0.0] * len(series.starts_ms)) for key in keys or series.values}
    ceiling = _round_up(max(map(sum, zip(*values.values(), strict=True)), default=0))
    stacks = []
    for at, start_ms in enumerate(series.starts_ms):
        top, blocks = 100.0, []
        for key, each in values.items():
            if each[at] > 0:
                height = max(
                    100 * each[at] / ceiling, 0.8
                )  # a least height, so that one dead letter shows beside a million successes
                top -= height
                blocks.append(Block(key, each[at], round(top, 2), round(height, 2)))
        stacks.append((start_ms, blocks))
    return Columns(stacks, {key: sum(each) for key, each in values.items()}, ceiling, series.step_ms)


def ranking(series: Series) -> list[Bar]:
    totals = sorted(((key, sum(each)) for key, each in series.values.items()), key=lambda pair: -pair[1])
    rest = [("all others", sum(total for _, total in totals[_RANKED:]))] if totals[_RANKED:] else []
    return _bars(totals[:_RANKED] + rest)


def recovery(series: Series) -> list[Bar]:
    classes = zip(_RECOVERY_NAMES, RECOVERY_CLASSES, strict=True)
    return _bars([(name, sum(series.values.get(key, ()))) for name, key in classes])


def _bars(totals: list[tuple[str, float]]) -> list[Bar]:
    most = max((total for _, total in totals), default=0)
    return [Bar(name, round(total), round(100 * total / most, 1)) for name, total in totals] if most > 0 else []


def _round_up(value: float) -> float:
    """To a number whose half is round too."""
    unit: float = 10 ** math.floor(math.log10(value)) if value > 0 else 1
    return next(step * unit for step in (2, 4, 6, 8, 10) if step * unit >= value)
