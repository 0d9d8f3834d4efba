"""The figures of all rounds, as one Markdown table and as JSON."""

import json
from collections import defaultdict
from statistics import median

_HEAD = ("Measure", "Of", "Figure", "Median (least to most)", "Ratio", "Runs")


class Report:
    def __init__(self, cases):
        self._cases = {(case.title, case.who): case for case in cases}
        self._rounds = defaultdict(dict)  # by case, then by round: the figures of a run
        self.failures = []

    def add(self, case, number, figures):
        self._rounds[case.title, case.who][number] = figures

    def latest(self, title, who, figure):
        runs = list(self._rounds[title, who].values())
        return runs[-1][figure] if runs else None

    def rows(self):
        """A ratio is of two runs of one round, since a machine's speed drifts."""
        titles = [title for title, _ in self._cases]
        for key, case in sorted(self._cases.items(), key=lambda each: titles.index(each[0][0])):
            rounds = self._rounds[key]
            for figure in dict.fromkeys(name for figures in rounds.values() for name in figures):
                values = {number: figures[figure] for number, figures in rounds.items() if figure in figures}
                *other, its_figure = case.against.get(figure, (None,))
                others = self._rounds.get(tuple(other), {})
                ratios = [value / others[number][its_figure] for number, value in values.items() if number in others]
                names = {"measure": case.title, "of": case.who, "figure": figure}
                yield names | {"values": [*values.values()], "ratios": ratios}

    def as_json(self, **settings):
        return json.dumps(settings | {"figures": [*self.rows()], "failures": self.failures}, indent=2)

    def as_table(self):
        lines, above = [_HEAD], ()
        for row in self.rows():
            names = row["measure"], row["of"]
            shown = [name if names[: at + 1] != above[: at + 1] else "" for at, name in enumerate(names)]
            values = row["values"]
            digits = 0 if max(map(abs, values)) >= 100 or all(isinstance(value, int) for value in values) else 1
            lines.append((*shown, row["figure"], _spread(values, digits), _spread(row["ratios"], 2), str(len(values))))
            above = names
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        lines.insert(1, ["-" * width for width in widths])
        return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)


def _spread(values, digits):
    if not values:
        return ""
    middle, least, most = (f"{pick(values):,.{digits}f}" for pick in (median, min, max))
    return middle if least == most else f"{middle} ({least} to {most})"
