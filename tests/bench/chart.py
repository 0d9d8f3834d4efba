"""The throughput figures as a bar chart: medians, with a line from the least to the most."""

from itertools import groupby
from operator import itemgetter
from statistics import median

from tests.bench.arena import US

LABEL, BARS, ROW = 240, 400, 26


def draw(rows):
    shapes, y = [], 0
    for title, [*group] in groupby(rows, itemgetter("measure")):
        y += ROW + 8
        shapes.append(f'<text x="12" y="{y}" font-weight="bold">Jobs/s: {title}</text>')
        scale = BARS / max(max(row["values"]) for row in group)
        for row in group:
            y, who, rates = y + ROW, row["of"], row["values"]
            least, most = LABEL + min(rates) * scale, LABEL + max(rates) * scale
            colour = "#2563eb" if who.startswith(US) else "#9ca3af"
            shapes += [
                f'<text x="12" y="{y}">{who}</text>',
                f'<rect x="{LABEL}" y="{y - 13}" width="{median(rates) * scale:.0f}" height="16" fill="{colour}"/>',
                f'<path d="M{least:.0f} {y - 5}H{most:.0f}" stroke="#111" stroke-width="2"/>',
                f'<text x="{most + 8:.0f}" y="{y}">{median(rates):,.0f}</text>',
            ]
    size = f'width="{LABEL + BARS + 80}" height="{y + ROW}"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13" fill="#111">'
    return "\n".join([head, f'<rect {size} fill="#fff"/>', *shapes, "</svg>\n"])
