"""Draws perfd's cost over its peers' as an SVG bar chart, on a logarithmic axis."""

import math
from collections.abc import Iterator, Sequence
from xml.sax.saxutils import escape

from harness import Row

WIDTH, LABELS, MARGIN, STEP = 900, 440, 50, 26
DECADES = range(-3, 2)


def position(ratio: float) -> float:
    exponent = min(max(math.log10(max(ratio, 1e-9)), DECADES[0]), DECADES[-1])
    return LABELS + (WIDTH - LABELS - 20) * (exponent - DECADES[0]) / (len(DECADES) - 1)


def fraction(ratio: float) -> str:
    return f"1/{1 / ratio:,.{0 if ratio < 0.1 else 1}f}" if 0 < ratio < 1 else f"{ratio:.2g}×"


def text(x: float, y: float, anchor: str, words: str) -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{escape(words)}</text>'


def line(x: float, top: float, bottom: float, colour: str, width: int) -> str:
    return f'<path d="M{x:.0f} {top:.0f}V{bottom:.0f}" stroke="{colour}" stroke-width="{width}"/>'


def bar(row: Row, y: float) -> Iterator[str]:
    left, right = sorted((position(row.figure), position(1)))
    colour = "#2a7ab0" if row.figure < 1 else "#c4502d"
    yield text(LABELS - 10, y + 13, "end", row.chart)
    yield f'<rect x="{left:.0f}" y="{y}" width="{right - left:.0f}" height="18" fill="{colour}"/>'
    if row.at_most is not None:
        yield line(position(row.at_most), y - 2, y + 20, "#222", 2)
    yield text(right + 6, y + 13, "start", fraction(row.figure))


def svg(rows: Sequence[Row]) -> str:
    """Of the rows that have a label for the chart."""
    rows = [row for row in rows if row.chart]
    bottom = MARGIN + STEP * len(rows)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{bottom + 30}"'
        ' font-family="sans-serif" font-size="13" fill="#222">',
        '<rect width="100%" height="100%" fill="#fff"/>',
        text(WIDTH / 2, 24, "middle", "perfd's cost over its peer's. A black mark is the target."),
    ]
    for decade in DECADES:
        x = position(10**decade)
        parts.append(line(x, MARGIN - 6, bottom, "#ddd" if decade else "#888", 1))
        parts.append(text(x, bottom + 18, "middle", f"{10**decade:g}"))
    for number, row in enumerate(rows):
        parts.extend(bar(row, MARGIN + STEP * number))
    return "\n".join([*parts, "</svg>\n"])
