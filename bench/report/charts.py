"""Charts as small SVG files, which a repository can hold and a diff can show."""

import math
from html import escape

ROW, LABELS, PLOT, MARGIN = 22, 330, 380, 60
WIN, LOSS = "#2a7ab0", "#c8452d"


def ratio_chart(title: str, ratios: dict[str, float]) -> str:
    """Bars from 1x on a logarithmic axis, so that a loss is as plain as a win."""
    low = min(math.floor(math.log2(min(ratios.values()))), 0)
    high = max(math.ceil(math.log2(max(ratios.values()))), 1)
    top, bottom = 2 * ROW, ROW * (len(ratios) + 2)

    def x(ratio: float) -> float:
        return round(LABELS + PLOT * (math.log2(ratio) - low) / (high - low), 1)

    def text(left: float, line: float, words: str, anchor: str = "start") -> str:
        return f'<text x="{left}" y="{line}" text-anchor="{anchor}">{escape(words)}</text>'

    marks = ['<rect width="100%" height="100%" fill="white"/>', text(8, ROW, title)]
    for tick in (2.0**power for power in range(low, high + 1)):
        shade = "#333" if tick == 1 else "#ddd"
        marks.append(f'<path d="M{x(tick)} {top}V{bottom}" stroke="{shade}"/>')
        marks.append(text(x(tick), bottom + 16, f"{tick:g}x", "middle"))
    for row, (label, ratio) in enumerate(ratios.items()):
        y, (left, right) = top + ROW * row, sorted([x(1), x(ratio)])
        marks.append(
            f'<rect x="{left}" y="{y + 3}" width="{right - left:.1f}" height="{ROW - 6}" '
            f'fill="{WIN if ratio >= 1 else LOSS}"/>'
        )
        marks += [text(LABELS - 8, y + 15, label, "end"), text(right + 5, y + 15, f"{ratio:.3g}x")]
    size = f'width="{LABELS + PLOT + MARGIN}" height="{bottom + ROW + 4}"'
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">'
    )
    return "\n".join([opening, *marks, "</svg>\n"])
